/* From what a user typed to a shape: the counts, before any hardware is looked at. */
#include "sched/shape.h"

#include <inttypes.h>

#include "base/sizes.h"
#include "sched/cell.h"
#include "sched/placement.h"

enum {
    MOST_OVERCOMMITTED_TASKS = 512 /* on a node */
};

/* The counts of a request while they are reconciled. Zero is not known yet. */
struct counts {
    amount workers, workers_per_node, loose;
    amount min_nodes, max_nodes;
};

static amount bounded(uint64_t number)
{
    return (amount)MIN(number, (uint64_t)PLENTY);
}

static void read_memory(struct shape *shape, const Part *part, bool has_gpus)
{
    const struct partition *partition = shape->partition;
    shape->memory = (struct memory_rule){part->memory_per, (uint64_t)bounded(part->memory_mib)};
    if (part->memory_per && (has_gpus || part->memory_per != PART__MEMORY_PER__GPU))
        return;
    shape->memory_is_default = true;
    shape->memory = partition->default_memory;
    if (has_gpus && partition->default_memory_per_gpu_mib)
        shape->memory =
            (struct memory_rule){PART__MEMORY_PER__GPU, partition->default_memory_per_gpu_mib};
}

static void read_amounts(struct shape *shape, const Part *part, const struct settings *settings)
{
    bool has_gpus = false;
    vec_each (ask, &shape->asks)
        has_gpus |= ask->is_gpu && !ask->in_shards;
    read_memory(shape, part, has_gpus);

    shape->cpus_per_gpu = part->cpus_per_gpu;
    if (!part->cpus_per_gpu && !part->cpu_milli_per_task)
        shape->cpus_per_gpu = shape->partition->default_cpus_per_gpu;
    shape->cpu_milli_per_task =
        part->cpu_milli_per_task ? bounded(part->cpu_milli_per_task) : MILLI;
    shape->min_cpu_milli = (amount)part->min_cpus_per_node * MILLI;
    shape->tmp_mib = bounded(part->tmp_mib);
    shape->exclusive = shape->partition->exclusive || part->sharing == PART__SHARING__EXCLUSIVE;
    shape->overcommit = part->overcommit;
    shape->contiguous = part->contiguous;
    shape->min_sockets = part->sockets_per_node;
    shape->min_cores_per_socket = part->cores_per_socket;
    shape->threads_per_core = part->threads_per_core;
    if (!part->overcommit) {
        shape->tasks_per_socket = part->tasks_per_socket;
        shape->tasks_per_core =
            part->tasks_per_core ? part->tasks_per_core : settings->one_task_per_core;
    }
}

static int read_nodes(struct shape *shape, const Part *part, const struct cluster *cluster,
                      struct error *err)
{
    struct bitset excluded = {0};
    int result = 0;
    if ((*part->nodelist && cluster_select_nodes(cluster, part->nodelist, &shape->required, err)) ||
        (*part->exclude && cluster_select_nodes(cluster, part->exclude, &excluded, err)))
        result = fail_within(err, "Invalid node name specified");
    else if (bitset_overlaps(&shape->required, &excluded))
        result = fail(err, ERR_INVALID,
                      "Invalid node name specified: --nodelist and --exclude name the same node");
    else
        result = constraint_resolve(&shape->constraint, cluster, part->constraint, err);

    bitset_copy(&shape->allowed, &shape->partition->nodes);
    bitset_intersect(&shape->allowed, &shape->constraint.nodes);
    bitset_parse(&excluded, part->closed_nodes, cluster->nodes.count);
    bitset_subtract(&shape->allowed, &excluded);
    bitset_free(&excluded);

    /* A list that is longer than --nodes allows is a list to choose from. */
    if (part->max_nodes && bitset_count(&shape->required) > part->max_nodes) {
        bitset_intersect(&shape->allowed, &shape->required);
        bitset_clear(&shape->required);
    }
    shape->required_count = (uint32_t)bitset_count(&shape->required);
    return result;
}

static int read_preference(struct shape *shape, const Part *part, const struct cluster *cluster,
                           struct error *err)
{
    if (!*part->prefer)
        return 0;
    struct constraint preference = {0};
    int result = constraint_resolve(&preference, cluster, part->prefer, err);
    vec_each (quota, &preference.quotas)
        bitset_unite(&shape->preferred, &quota->nodes);
    (preference.quotas.count ? bitset_intersect : bitset_copy)(&shape->preferred,
                                                               &preference.nodes);
    shape->has_preference = true;
    constraint_free(&preference);
    return result;
}

/* With --ntasks-per-gpu, a worker is one GPU and its tasks. */
static int group_tasks_by_gpu(struct shape *shape, const Part *part, struct counts *counts,
                              struct error *err)
{
    shape->tasks_per_worker = MAX(part->tasks_per_gpu, 1);
    if (!part->tasks_per_gpu)
        return 0;
    if (part->tasks % part->tasks_per_gpu)
        return fail(err, ERR_INVALID, "--ntasks=%u is not a multiple of --ntasks-per-gpu=%u",
                    part->tasks, part->tasks_per_gpu);
    counts->workers = part->tasks / part->tasks_per_gpu;
    counts->workers_per_node = DIV_CEIL(counts->workers_per_node, part->tasks_per_gpu);
    vec_each (ask, &shape->asks) {
        if (ask->is_gpu) {
            ask->per_worker = 1;
            break;
        }
    }
    return 0;
}

/* Devices that are counted in two ways fix the number of workers, or of nodes. */
static int reconcile_ask(struct ask *ask, struct counts *counts, struct error *err)
{
    if (ask->per_node && ask->per_worker && !counts->workers_per_node)
        counts->workers_per_node = MAX(ask->per_node / ask->per_worker, 1);
    if (!ask->loose || (!ask->per_node && !ask->per_worker))
        return 0;

    amount each = ask->per_node ? ask->per_node : ask->per_worker;
    amount implied = counts->loose / each;
    bool agrees = ask->per_node ? implied >= counts->min_nodes &&
                                      (!counts->max_nodes || implied <= counts->max_nodes)
                                : !counts->workers || counts->workers == implied;
    if (counts->loose % each || !agrees)
        return fail(err, ERR_INVALID,
                    "Invalid generic resource (gres) specification: %" PRId64 " %s in all, at "
                    "%" PRId64 " for each %s, does not match the number of %ss",
                    counts->loose, ask->kind, each, ask->per_node ? "node" : "task",
                    ask->per_node ? "node" : "task");
    if (ask->per_node)
        counts->min_nodes = counts->max_nodes = implied;
    else
        counts->workers = implied;
    ask->loose = false;
    counts->loose = 0;
    return 0;
}

static amount nodes_named(const struct shape *shape)
{
    amount in_quotas = 0;
    vec_each (quota, &shape->constraint.quotas)
        in_quotas += quota->count;
    return MAX(in_quotas, shape->required_count);
}

static int count_nodes(struct shape *shape, const Part *part, struct counts *counts,
                       struct error *err)
{
    bool given = counts->min_nodes || counts->max_nodes;
    shape->even = given || part->spread || part_spreads(part) || counts->workers_per_node;
    shape->wide = part->spread || counts->max_nodes > MAX(counts->min_nodes, 1);

    amount named = nodes_named(shape);
    if (counts->workers)
        counts->min_nodes = MIN(counts->min_nodes, counts->workers);
    else if (!counts->workers_per_node)
        counts->workers_per_node = 1;
    counts->min_nodes = MAX(MAX(counts->min_nodes, named), 1);
    if (!given && (!counts->workers || counts->workers >= shape->partition->min_nodes))
        counts->min_nodes = MAX(counts->min_nodes, shape->partition->min_nodes);
    if (counts->workers && counts->workers_per_node)
        counts->min_nodes =
            MAX(counts->min_nodes, DIV_CEIL(counts->workers, counts->workers_per_node));

    if (!counts->max_nodes) {
        bool can_grow = counts->workers
                            ? !counts->workers_per_node || part->spread || part_spreads(part)
                            : counts->loose;
        counts->max_nodes = can_grow ? INT32_MAX : counts->min_nodes;
    }
    const char *bound = "nodes";
    if (counts->workers && counts->workers < counts->max_nodes) {
        counts->max_nodes = counts->workers;
        bound = "tasks";
    }
    if (counts->loose && counts->loose < counts->max_nodes) {
        counts->max_nodes = counts->loose;
        bound = "GPUs";
    }
    if (counts->min_nodes > counts->max_nodes)
        return fail(err, ERR_INVALID,
                    "Node count specification invalid: the job needs %" PRId64 " nodes, and asks "
                    "for only %" PRId64 " %s",
                    counts->min_nodes, counts->max_nodes, bound);
    return 0;
}

static int keep_counts(struct shape *shape, const struct counts *counts, struct error *err)
{
    amount workers = counts->workers ? counts->workers
                                     : amount_times(counts->workers_per_node, counts->min_nodes);
    if (amount_times(workers, shape->tasks_per_worker) > INT32_MAX)
        return fail(err, ERR_LIMIT, "a job can have at most %d tasks", INT32_MAX);

    amount most = counts->workers_per_node ? counts->workers_per_node : counts->workers;
    if (counts->workers)
        most = MIN(most, counts->workers - counts->min_nodes + 1);
    if (counts->workers && shape->overcommit)
        most = MIN(most, MOST_OVERCOMMITTED_TASKS);
    shape->min_nodes = (uint32_t)counts->min_nodes;
    shape->max_nodes = (uint32_t)MIN(counts->max_nodes, INT32_MAX);
    shape->total = (struct portion){{(uint32_t)counts->workers, (uint32_t)counts->loose}};
    shape->least = (struct portion){{counts->workers ? 1 : (uint32_t)most, counts->loose != 0}};
    shape->most = (struct portion){
        {(uint32_t)most, counts->loose ? (uint32_t)(counts->loose - counts->min_nodes + 1) : 0}};
    return 0;
}

int shape_read(struct shape *shape, const Part *part, const struct partition *partition,
               const struct cluster *cluster, struct error *err)
{
    shape->partition = partition;
    shape->policy = placement_policy_of(partition);
    uint32_t loose = 0;
    int result = shape_read_asks(shape, part, cluster, &loose, err);
    read_amounts(shape, part, &cluster->settings);
    shape_read_cells(shape, part);

    struct counts counts = {
        .workers = part->tasks,
        .workers_per_node = part->tasks_per_node,
        .loose = loose,
        .min_nodes = part->min_nodes,
        .max_nodes = part->max_nodes,
    };
    if (!counts.workers && !counts.workers_per_node)
        counts.workers_per_node = amount_times(part->tasks_per_socket, part->sockets_per_node);
    if (result < 0 || read_nodes(shape, part, cluster, err) < 0 ||
        read_preference(shape, part, cluster, err) < 0 ||
        group_tasks_by_gpu(shape, part, &counts, err) < 0)
        return -1;
    vec_each (ask, &shape->asks)
        if (reconcile_ask(ask, &counts, err) < 0)
            return -1;
    if (count_nodes(shape, part, &counts, err) < 0 || keep_counts(shape, &counts, err) < 0)
        return -1;
    return set_rules_read(shape, part, &cluster->topology, err);
}

void shape_free(struct shape *shape)
{
    constraint_free(&shape->constraint);
    set_rules_free(&shape->rules);
    census_free(&shape->census);
    bitset_free(&shape->required);
    bitset_free(&shape->preferred);
    bitset_free(&shape->allowed);
    bitset_free(&shape->eligible);
    vec_free(&shape->asks);
}
