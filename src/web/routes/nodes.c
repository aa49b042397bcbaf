/* Nodes, with who holds each GPU. */
#include <math.h>

#include "base/map.h"
#include "base/sizes.h"
#include "base/text.h"
#include "model/topology.h"
#include "view/gpus.h"
#include "view/job_fields.h"
#include "view/job_walk.h"
#include "view/node_fields.h"
#include "view/site.h"
#include "view/use_fields.h"
#include "web/routes.h"

static json_t *measured(int64_t number)
{
    return number < 0 || number == NO_NUMBER ? json_null() : json_integer(number);
}

static json_t *gpus_to_json(const NodeInfo *node)
{
    json_t *list = json_array();
    for (size_t i = 0; i < node->n_devices; i++) {
        const DeviceInfo *gpu = node->devices[i];
        if (!device_is_gpu(gpu))
            continue;
        const GpuSample *sample = gpu_sample_of(node, gpu);
        double busy = gpu_busy_share(node, gpu);
        json_array_append_new(
            list, JSON_MEMBERS(
                      {"number", json_integer(gpu->number)}, {"type", json_text(gpu->type)},
                      {"state", json_string(gpu_state_names[gpu_state_of(node, gpu)])},
                      {"held", json_milli(gpu->used_milli * MILLI / MAX(gpu->milli, 1U))},
                      {"percent", measured(busy < 0 ? -1 : lround(100 * busy))},
                      {"memory_mib",
                       measured(sample && sample->has_memory ? (int64_t)sample->memory_mib : -1)},
                      {"jobs", json_array()}));
    }
    return list;
}

static json_t *labels_to_json(const NodeInfo *node)
{
    json_t *labels = json_object();
    for (size_t i = 0; i < node->n_labels; i++)
        if (!node->labels[i]->overridden && !json_object_get(labels, node->labels[i]->key))
            json_object_set_new(labels, node->labels[i]->key, json_text(node->labels[i]->value));
    return labels;
}

static json_t *node_in_brief(const struct row *row)
{
    const NodeInfo *node = row->node;
    struct buf words = {0};
    node_state_words(&words, row);
    char *flags = buf_text(&words);
    json_t *state = json_text(strsep(&flags, "+")), *flag_list = json_array();
    while (flags)
        json_array_append_new(flag_list, json_text(strsep(&flags, "+")));
    buf_free(&words);
    return JSON_MEMBERS({"name", json_text(node->record->name)}, {"state", state},
                        {"flags", flag_list}, {"reason", json_text(node->record->reason)},
                        {"partitions", json_array()},
                        {"features", json_texts(node->features, node->n_features)},
                        {"labels", labels_to_json(node)}, {"cpus", json_integer(node->cpus)},
                        {"cpus_held", json_milli(node->used_cpu_milli)},
                        {"memory_mib", json_integer((json_int_t)node->memory_mib)},
                        {"memory_held_mib", json_integer((json_int_t)node->used_memory_mib)},
                        {"cpu_percent", measured(node_cpu_percent(row))}, {"jobs", json_array()},
                        {"gpus", gpus_to_json(node)});
}

struct chart {
    json_t *nodes, *holders;
    struct map by_name; /* of the nodes' objects */
};

/* Jobs come in order, so one with two parts on a node is the last there. */
static void add_holder(json_t *held, uint32_t id)
{
    json_t *jobs = json_object_get(held, "jobs");
    if (jobs && json_integer_value(json_array_get(jobs, json_array_size(jobs) - 1)) != id)
        json_array_append_new(jobs, json_integer(id));
}

static json_t *find_gpu(const json_t *node, uint32_t number)
{
    const json_t *gpus = json_object_get(node, "gpus");
    for (size_t i = 0; i < json_array_size(gpus); i++)
        if (json_integer_value(json_object_get(json_array_get(gpus, i), "number")) == number)
            return json_array_get(gpus, i);
    return NULL;
}

static void add_job(const struct row *row, void *context)
{
    struct chart *chart = context;
    const JobRecord *job = row->job;
    if (row->part_number)
        return;
    for (size_t i = 0; i < job->n_grants; i++) {
        const NodeGrant *grant = job->grants[i];
        json_t *node = map_get_text(&chart->by_name, grant->node);
        add_holder(node, job->id);
        for (size_t k = 0; k < grant->n_devices; k++)
            if (text_equal(grant->devices[k]->kind, "gpu"))
                add_holder(find_gpu(node, grant->devices[k]->number), job->id);
    }
    struct buf id = {0}, label = {0};
    buf_put_number(&id, job->id, 0);
    row_label(&label, row);
    json_object_set_new(chart->holders, buf_text(&id),
                        JSON_MEMBERS({"job", json_text(buf_text(&label))},
                                     {"name", json_text(job->name)}, {"user", json_text(job->user)},
                                     {"account", json_text(job->account)}));
    buf_free(&id);
    buf_free(&label);
}

static int add_running_jobs(struct chart *chart, struct exchange *exchange, struct error *err)
{
    JobFilter filter = JOB_FILTER__INIT;
    MESSAGE_APPEND(&exchange->arena, &filter, states, JOB_STATE__RUNNING);
    MESSAGE_APPEND(&exchange->arena, &filter, states, JOB_STATE__SUSPENDED);
    filter.completing = true;
    ListJobs query = LIST_JOBS__INIT;
    query.filter = &filter;
    query.details = true;
    return walk_queue(
        &(struct job_walk){&exchange->client, &exchange->display, add_job, .context = chart}, query,
        err);
}

static void add_nodes(struct chart *chart, const Reply *site, const struct display *display)
{
    for (uint32_t i = 0; i < site->n_nodes; i++) {
        struct row row = site_node_row(site, i, display);
        json_t *node = node_in_brief(&row);
        map_put_text(&chart->by_name, row.record->name, node);
        json_array_append_new(chart->nodes, node);
    }
    for (size_t i = 0; i < site->n_partitions; i++) {
        const PartitionInfo *partition = site->partitions[i];
        for (size_t k = 0; k < partition->n_nodes; k++)
            json_array_append_new(
                json_object_get(json_array_get(chart->nodes, partition->nodes[k]), "partitions"),
                json_text(partition->name));
    }
}

int list_nodes(struct exchange *exchange, struct error *err)
{
    const Reply *site = exchange_ask(exchange, REQUEST__BODY_LIST_NODE_DETAILS, NULL, err);
    if (!site)
        return -1;
    struct chart chart = {.nodes = json_array(), .holders = json_object()};
    json_t *levels = json_array();
    for (size_t i = 0; i < site->n_levels; i++)
        if (!text_equal(site->levels[i], LEVEL_HOST))
            json_array_append_new(levels, json_text(site->levels[i]));
    json_t *answer = JSON_MEMBERS({"now", json_integer(site->now)}, {"levels", levels},
                                  {"nodes", chart.nodes}, {"jobs", chart.holders});
    add_nodes(&chart, site, &exchange->display);
    int result = add_running_jobs(&chart, exchange, err);
    map_free(&chart.by_name);
    if (result == 0)
        return exchange_answer(exchange, answer);
    json_decref(answer);
    return -1;
}
