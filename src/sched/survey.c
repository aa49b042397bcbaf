/* A shape against the cluster's hardware: where it could ever run, or why it could not. */
#include <inttypes.h>

#include "base/sizes.h"
#include "sched/cell.h"
#include "sched/fit.h"

/* One thing that a shape needs on each node. */
struct requirement {
    const struct shape *shape;
    const struct ask *ask;
    /* What the node would have to give, and what it has. */
    void (*measure)(const struct requirement *, const struct host *, amount *asked, amount *has);
    void (*format)(struct buf *, uint64_t);
    const char *noun;
};

static void measure_cpus(const struct requirement *requirement, const struct host *host,
                         amount *asked, amount *has)
{
    const struct shape *shape = requirement->shape;
    *asked = usage_given(shape, host, shape->least).cpu_milli;
    *has = host->capacity[host_cpu_lane(host, shape->partition)];
}

static void measure_memory(const struct requirement *requirement, const struct host *host,
                           amount *asked, amount *has)
{
    *asked = usage_given(requirement->shape, host, requirement->shape->least).memory_mib;
    *has = fit_memory_limit(requirement->shape, host);
}

static void measure_tmp(const struct requirement *requirement, const struct host *host,
                        amount *asked, amount *has)
{
    *asked = requirement->shape->tmp_mib;
    *has = host->capacity[LANE_TMP];
}

static void measure_network(const struct requirement *requirement, const struct host *host,
                            amount *asked, amount *has)
{
    *asked = requirement->shape->bandwidth;
    *has = host->network_lane ? host->capacity[host->network_lane] : PLENTY;
}

static void measure_memory_bandwidth(const struct requirement *requirement, const struct host *host,
                                     amount *asked, amount *has)
{
    *asked = requirement->shape->memory_bandwidth;
    *has = host->memory_bandwidth_lane ? host->capacity[host->memory_bandwidth_lane] : PLENTY;
}

static void measure_devices(const struct requirement *requirement, const struct host *host,
                            amount *asked, amount *has)
{
    const struct ask *ask = requirement->ask;
    *asked = amount_times(ask_pieces(ask, requirement->shape->least), ask->piece);
    *has = ask_supply(ask, host, host->capacity) * ask->piece;
    if (!ask->in_shards)
        return;
    *asked = amount_times(*asked, MILLI);
    *has = 0;
    vec_each (device, &host->node->devices)
        if (!ask->type || device->type == ask->type)
            *has = MAX(*has, (amount)device->shards * MILLI);
}

static void describe(const struct requirement *requirement, amount asked, struct buf *out)
{
    requirement->format(out, (uint64_t)asked);
    buf_printf(out, " %s", requirement->noun);
    if (requirement->ask && requirement->ask->type)
        buf_printf(out, ":%s", requirement->ask->type);
}

/* If none of the nodes meets the requirement, says so in `reason`. Otherwise lists it in `all`. */
static void examine(const struct requirement *requirement, const struct fleet *fleet,
                    const struct bitset *nodes, struct buf *reason, struct buf *all)
{
    struct bitset largest = {0};
    amount most = -1, asked_there = 0;
    bitset_each (node, nodes) {
        amount asked, has;
        requirement->measure(requirement, &fleet->hosts[node], &asked, &has);
        if (asked <= has) {
            if (asked) {
                buf_separate(all, ", ");
                describe(requirement, asked, all);
            }
            bitset_free(&largest);
            return;
        }
        if (has > most) {
            bitset_clear(&largest);
            most = has;
            asked_there = asked;
        }
        if (has == most)
            bitset_add(&largest, node);
    }
    if (!reason->length) {
        buf_puts(reason, "asked for ");
        describe(requirement, asked_there, reason);
        buf_puts(reason, " on a node, and the most is ");
        requirement->format(reason, (uint64_t)most);
        buf_puts(reason, " (");
        cluster_format_nodes(fleet->cluster, &largest, reason);
        buf_putc(reason, ')');
    }
    bitset_free(&largest);
}

static void describe_layout(const struct shape *shape, struct buf *out)
{
    const struct {
        uint32_t count;
        const char *noun;
    } rows[] = {
        {shape->min_sockets, "sockets"},
        {shape->min_cores_per_socket, "cores in a socket"},
        {shape->threads_per_core, "threads in a core"},
        {shape->tasks_per_socket, "tasks on a socket at most"},
    };
    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        if (rows[i].count)
            buf_printf(out, ", %u %s", rows[i].count, rows[i].noun);
}

/* Explains why none of these nodes can hold the least portion. */
static int refuse_hardware(const struct shape *shape, const struct fleet *fleet,
                           const struct bitset *nodes, struct error *err)
{
    if (cells_refuse(shape, fleet, nodes, err) < 0)
        return -1;
    struct buf reason = {0}, all = {0};
    vec_each (ask, &shape->asks) {
        struct requirement devices = {shape, ask, measure_devices, count_format_milli,
                                      ask->in_shards ? "shard" : ask->kind};
        examine(&devices, fleet, nodes, &reason, &all);
    }
    const struct requirement others[] = {
        {shape, NULL, measure_cpus, count_format_milli, "CPUs"},
        {shape, NULL, measure_memory, size_format_mib, "of memory"},
        {shape, NULL, measure_tmp, size_format_mib, "of temporary disk"},
        {shape, NULL, measure_network, rate_format_bits, "of bandwidth"},
        {shape, NULL, measure_memory_bandwidth, rate_format_bits, "of memory bandwidth"},
    };
    for (size_t i = 0; i < ARRAY_LEN(others); i++)
        examine(&others[i], fleet, nodes, &reason, &all);
    if (!reason.length) {
        describe_layout(shape, &all);
        buf_printf(&reason, "asked for a node with %s, and none of ", buf_text(&all));
        cluster_format_nodes(fleet->cluster, nodes, &reason);
        buf_puts(&reason, " has it all");
    }
    error_set(err, ERR_IMPOSSIBLE, NOT_AVAILABLE "%s", buf_text(&reason));
    buf_free(&reason);
    buf_free(&all);
    return -1;
}

/* The options that may keep a part off nodes of its partition, with `word` between them. */
static void name_filters(const Part *part, const char *word, struct buf *out)
{
    const char *const options[][2] = {{"constraint", part->constraint}, {"exclude", part->exclude}};
    for (size_t i = 0; i < ARRAY_LEN(options); i++) {
        if (*options[i][1]) {
            buf_separate(out, word);
            buf_printf(out, "--%s=%s", options[i][0], options[i][1]);
        }
    }
    for (size_t i = 0; i < part->n_volumes; i++) {
        buf_separate(out, word);
        buf_printf(out, "--volume=%s", part->volumes[i]->name);
    }
    if (!out->length)
        buf_puts(out, "its rules");
}

/* `node` is one that it must have, or NULL if it may have none at all. */
static int refuse_filters(const struct shape *shape, const Part *part, const char *node,
                          struct error *err)
{
    struct buf filters = {0};
    name_filters(part, node ? " or " : " and ", &filters);
    if (node)
        error_set(err, ERR_IMPOSSIBLE,
                  NOT_AVAILABLE "--nodelist names %s, which is ruled out by %s", node,
                  buf_text(&filters));
    else
        error_set(err, ERR_IMPOSSIBLE, NOT_AVAILABLE "no node of partition %s is left by %s",
                  shape->partition->name, buf_text(&filters));
    buf_free(&filters);
    return -1;
}

static int check_required(const struct shape *shape, const Part *part, const struct fleet *fleet,
                          struct error *err)
{
    bitset_each (node, &shape->required) {
        const char *name = fleet->hosts[node].node->name;
        if (!bitset_has(&shape->partition->nodes, node))
            return fail(err, ERR_IMPOSSIBLE,
                        "Requested nodes not in this partition: %s is not in %s", name,
                        shape->partition->name);
        if (!bitset_has(&shape->allowed, node))
            return refuse_filters(shape, part, name, err);
        if (!bitset_has(&shape->eligible, node)) {
            struct bitset only = {0};
            bitset_add(&only, node);
            refuse_hardware(shape, fleet, &only, err);
            bitset_free(&only);
            return -1;
        }
    }
    return 0;
}

/* `what` was asked for, and the eligible nodes have too little: `has`. */
static int refuse_count(const struct shape *shape, const struct fleet *fleet, const char *what,
                        uint64_t asked, uint64_t has, struct error *err)
{
    struct buf nodes = {0};
    cluster_format_nodes(fleet->cluster, &shape->eligible, &nodes);
    error_set(err, ERR_IMPOSSIBLE,
              NOT_AVAILABLE "asked for %" PRIu64 " %s, and the most that partition %s can give "
                            "this job is %" PRIu64 " (on %s)",
              asked, what, shape->partition->name, has, buf_text(&nodes));
    buf_free(&nodes);
    return -1;
}

static int compare_descending(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)b, *(const uint32_t *)a);
}

typedef VEC(uint32_t) count_vec;

/* Narrows `most` and `min_nodes` to what the largest nodes can take of one kind. */
static int survey_dealt(struct shape *shape, const struct fleet *fleet, int kind, count_vec *counts,
                        struct error *err)
{
    if (!shape->total.of[kind])
        return 0;
    vec_sort(counts, compare_descending);
    uint64_t sum = 0;
    uint32_t nodes = 0;
    while (sum < shape->total.of[kind] && nodes < MIN(counts->count, shape->max_nodes))
        sum += counts->at[nodes++];
    if (sum < shape->total.of[kind]) {
        uint64_t each = kind == WORKERS ? shape->tasks_per_worker : 1;
        return refuse_count(shape, fleet, kind == WORKERS ? "tasks" : "gpu",
                            shape->total.of[kind] * each, sum * each, err);
    }
    shape->most.of[kind] = counts->at[0];
    shape->min_nodes = MAX(shape->min_nodes, nodes);
    return 0;
}

/* With few nodes, each must take what the others cannot. */
static void raise_least(struct shape *shape)
{
    for (int kind = 0; kind < DEALT_KINDS; kind++) {
        amount rest =
            shape->total.of[kind] - amount_times(shape->max_nodes - 1, shape->most.of[kind]);
        if (rest > shape->least.of[kind])
            shape->least.of[kind] = (uint32_t)MIN(rest, shape->most.of[kind]);
    }
}

void shape_limit_nodes(struct shape *shape, const struct fleet *fleet, uint32_t max_nodes)
{
    shape->max_nodes = MAX(MIN(shape->max_nodes, max_nodes), shape->min_nodes);
    raise_least(shape);
    shape->need = (gist){INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX};
    bitset_each (node, &shape->eligible)
        shape->need = gist_min(shape->need, fit_gist(shape, &fleet->hosts[node], shape->least));
}

/* One GPU on each of two nodes would meet --within=island, and is not what anybody means by it. */
static bool wants_one_node(const struct shape *shape, const Part *part, const struct fleet *fleet)
{
    if (!shape_is_confined(shape) || !shape->asks.count || part->min_nodes || part->max_nodes ||
        shape->min_nodes > 1 || shape->max_nodes == 1 || shape->even)
        return false;
    struct shape whole = *shape;
    whole.within_numa = whole.within_island = false;
    whole.max_nodes = 1;
    raise_least(&whole);
    bitset_each (node, &shape->allowed) {
        const struct host *host = &fleet->hosts[node];
        struct portion most;
        if ((!shape->required_count || bitset_has(&shape->required, node)) &&
            fit_has_layout(&whole, host) && fit_most(&whole, host, host->capacity, &most))
            return true;
    }
    return false;
}

int shape_survey(struct shape *shape, const Part *part, const struct fleet *fleet,
                 struct error *err)
{
    if (!bitset_count(&shape->partition->nodes))
        return fail(err, ERR_IMPOSSIBLE, NOT_AVAILABLE "partition %s has no nodes",
                    shape->partition->name);
    size_t allowed = bitset_count(&shape->allowed);
    if (!allowed)
        return refuse_filters(shape, part, NULL, err);
    if (wants_one_node(shape, part, fleet))
        shape->max_nodes = 1;
    shape->max_nodes = MAX(MIN(shape->max_nodes, allowed), shape->min_nodes);
    raise_least(shape);

    count_vec counts[DEALT_KINDS] = {0};
    bitset_each (node, &shape->allowed) {
        const struct host *host = &fleet->hosts[node];
        struct portion most;
        if (!fit_has_layout(shape, host) || !fit_most(shape, host, host->capacity, &most))
            continue;
        bitset_add(&shape->eligible, node);
        shape->models |= UINT64_C(1) << host->model;
        for (int kind = 0; kind < DEALT_KINDS; kind++)
            vec_push(&counts[kind], most.of[kind]);
    }

    size_t eligible = counts[WORKERS].count;
    int result = check_required(shape, part, fleet, err);
    if (result == 0 && !eligible)
        result = refuse_hardware(shape, fleet, &shape->allowed, err);
    else if (result == 0 && eligible < shape->min_nodes)
        result = refuse_count(shape, fleet, "nodes", shape->min_nodes, eligible, err);
    for (int kind = 0; kind < DEALT_KINDS; kind++) {
        if (result == 0 && eligible)
            result = survey_dealt(shape, fleet, kind, &counts[kind], err);
        vec_free(&counts[kind]);
    }
    if (result == 0)
        shape_limit_nodes(shape, fleet, (uint32_t)eligible);
    if (result == 0)
        set_rules_survey(shape, &fleet->cluster->topology);
    return result;
}
