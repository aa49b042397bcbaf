/* Partitions, with what their nodes have and hold. */
#include "base/text.h"
#include "view/gpus.h"
#include "view/site.h"
#include "web/routes.h"

struct stock {
    uint64_t cpus, held_cpu_milli, gpu_milli, held_gpu_milli;
    string_vec gpu_types;
};

static void add_stock(struct stock *stock, const NodeInfo *node)
{
    stock->cpus += node->cpus;
    stock->held_cpu_milli += node->used_cpu_milli;
    for (size_t i = 0; i < node->n_devices; i++) {
        const DeviceInfo *gpu = node->devices[i];
        if (!device_is_gpu(gpu))
            continue;
        stock->gpu_milli += gpu->milli;
        stock->held_gpu_milli += gpu->used_milli;
        if (*gpu->type && !text_is_among(gpu->type, stock->gpu_types.at, stock->gpu_types.count))
            vec_push(&stock->gpu_types, gpu->type);
    }
}

static json_t *partition_in_brief(const Reply *site, const PartitionInfo *partition)
{
    struct stock stock = {0};
    struct buf nodes = {0};
    for (size_t i = 0; i < partition->n_nodes; i++)
        add_stock(&stock, site->nodes[partition->nodes[i]]);
    site_put_nodes(&nodes, site, partition->nodes, partition->n_nodes);
    json_t *value = JSON_MEMBERS(
        {"name", json_text(partition->name)}, {"state", json_text(partition->state)},
        {"default", json_boolean(partition->is_default)},
        {"hidden", json_boolean(partition->hidden)}, {"nodes", json_text(buf_text(&nodes))},
        {"node_count", json_integer((json_int_t)partition->n_nodes)},
        {"cpus", json_integer((json_int_t)stock.cpus)},
        {"cpus_held", json_milli(stock.held_cpu_milli)}, {"gpus", json_milli(stock.gpu_milli)},
        {"gpus_held", json_milli(stock.held_gpu_milli)},
        {"gpu_types", json_texts(stock.gpu_types.at, stock.gpu_types.count)},
        {"default_time", json_moment(partition->default_time)},
        {"max_time", json_moment(partition->max_time)},
        {"priority_tier", json_integer(partition->priority_tier)});
    buf_free(&nodes);
    vec_free(&stock.gpu_types);
    return value;
}

int list_partitions(struct exchange *exchange, struct error *err)
{
    const Reply *site = exchange_ask(exchange, REQUEST__BODY_LIST_NODES, NULL, err);
    if (!site)
        return -1;
    json_t *list = json_array();
    for (size_t i = 0; i < site->n_partitions; i++)
        json_array_append_new(list, partition_in_brief(site, site->partitions[i]));
    return exchange_answer(exchange, JSON_MEMBERS({"partitions", list}));
}
