#include "sched/fit.h"

#include "base/sizes.h"
#include "sched/cell.h"

static amount gpu_milli_of(const struct shape *shape, struct portion portion)
{
    amount milli = 0;
    vec_each (ask, &shape->asks)
        if (ask->is_gpu && !ask->in_shards)
            milli = MIN(milli + amount_times(ask_pieces(ask, portion), ask->piece), PLENTY);
    return milli;
}

static amount tasks_of(const struct shape *shape, struct portion portion)
{
    return amount_times(portion.of[WORKERS], shape->tasks_per_worker);
}

static amount whole(amount milli)
{
    return DIV_CEIL(milli, MILLI);
}

static amount cpu_milli_asked(const struct shape *shape, struct portion portion)
{
    amount milli = shape->cpu_milli_per_task;
    if (!shape->overcommit)
        milli = amount_times(milli, tasks_of(shape, portion));
    if (shape->cpus_per_gpu) {
        amount for_gpus = amount_times(gpu_milli_of(shape, portion), shape->cpus_per_gpu);
        milli = MAX(milli, whole(for_gpus) * MILLI);
    }
    return MAX(milli, shape->min_cpu_milli);
}

/* Of something that is asked for on each node, or by each pod. */
static amount on_node(const struct shape *shape, struct portion portion, amount each)
{
    return shape->is_of_pods ? amount_times(each, portion.of[WORKERS]) : each;
}

static amount memory_asked(const struct shape *shape, struct portion portion, amount cpu_milli)
{
    amount each = (amount)shape->memory.mib;
    if (shape->memory.per == PART__MEMORY_PER__CPU)
        return whole(amount_times(each, cpu_milli));
    if (shape->memory.per == PART__MEMORY_PER__GPU)
        return whole(amount_times(each, gpu_milli_of(shape, portion)));
    return on_node(shape, portion, each);
}

/* On no node in particular. */
static struct usage usage_asked(const struct shape *shape, struct portion portion)
{
    amount cpu_milli = cpu_milli_asked(shape, portion);
    return (struct usage){cpu_milli, memory_asked(shape, portion, cpu_milli),
                          on_node(shape, portion, shape->tmp_mib)};
}

static amount usable_threads(const struct shape *shape, const struct host *host)
{
    return shape->threads_per_core ? MIN(shape->threads_per_core, host->threads) : host->threads;
}

/* The CPUs that a job holds so as to have `milli` to use. A fraction of a CPU is left as it is. */
static amount round_to_cores(const struct shape *shape, const struct host *host,
                             struct portion portion, amount milli)
{
    if (host->threads == 1 || milli % MILLI ||
        !(host->whole_cores || shape->threads_per_core || shape->tasks_per_core))
        return milli;
    amount threads = usable_threads(shape, host);
    amount cores = DIV_CEIL(milli / MILLI, threads);
    if (shape->tasks_per_core) {
        amount sharing = amount_times(shape->tasks_per_core, shape->cpu_milli_per_task);
        amount groups = DIV_CEIL(tasks_of(shape, portion), shape->tasks_per_core);
        cores = MAX(cores, shape->tasks_per_core == 1
                               ? amount_times(groups, DIV_CEIL(whole(sharing), threads))
                               : groups);
    }
    return amount_times(cores, (amount)host->threads * MILLI);
}

amount fit_memory_limit(const struct shape *shape, const struct host *host)
{
    bool binds = host->memory_mib && (host_counts_memory(host) || !shape->memory_is_default);
    amount most = binds ? host->memory_mib : host->capacity[LANE_MEMORY];
    const struct memory_rule *rule = &shape->partition->max_memory;
    return rule->per == PART__MEMORY_PER__NODE && rule->mib ? MIN(most, (amount)rule->mib) : most;
}

struct usage usage_given(const struct shape *shape, const struct host *host, struct portion portion)
{
    struct usage usage = {.tmp_mib = on_node(shape, portion, shape->tmp_mib)};
    usage.cpu_milli = round_to_cores(shape, host, portion, cpu_milli_asked(shape, portion));
    if (shape->exclusive)
        usage.cpu_milli = MAX(usage.cpu_milli, host->capacity[LANE_CPU]);

    amount usable_milli = usage.cpu_milli;
    if (shape->threads_per_core)
        usable_milli = usable_milli / host->threads * usable_threads(shape, host);
    usage.memory_mib = memory_asked(shape, portion, usable_milli);

    /* A default that a whole node cannot meet must not keep the job off it. */
    bool wants_all = shape->memory.per == PART__MEMORY_PER__NODE && !shape->memory.mib;
    if (wants_all)
        usage.memory_mib = MIN(host->memory_mib, fit_memory_limit(shape, host));
    else if (shape->memory_is_default && shape->exclusive)
        usage.memory_mib = MIN(usage.memory_mib, fit_memory_limit(shape, host));

    const struct memory_rule *most = &shape->partition->max_memory;
    if (most->per == PART__MEMORY_PER__CPU && most->mib) {
        if (wants_all)
            usage.memory_mib = MIN(usage.memory_mib, amount_times(host->node->cpus, most->mib));
        amount paid = amount_times(DIV_CEIL(usage.memory_mib, (amount)most->mib), MILLI);
        if (paid > whole(usage.cpu_milli) * MILLI)
            usage.cpu_milli = round_to_cores(shape, host, portion, paid);
    }
    return usage;
}

amount ask_piece_of(const struct ask *ask, const struct device *device)
{
    if (device->kind != ask->kind || (ask->type && device->type != ask->type))
        return 0;
    if (!ask->in_shards)
        return ask->piece;
    return ask->piece <= device->shards ? MAX(ask->piece * MILLI / device->shards, 1) : 0;
}

amount ask_supply(const struct ask *ask, const struct host *host, const amount *room)
{
    amount pieces = 0;
    for (uint32_t lane = LANE_DEVICES; lane < host->device_end; lane++) {
        if (room[lane] <= 0)
            continue;
        amount piece = ask_piece_of(ask, host_device(host, lane));
        if (piece && room[lane] >= piece)
            pieces += room[lane] < 2 * piece ? 1 : room[lane] / piece;
    }
    return pieces;
}

amount ask_wanted(const struct shape *shape, const struct ask *ask, struct portion portion)
{
    amount wanted = ask_pieces(ask, portion);
    for (const struct ask *typed = shape->asks.at; !ask->type && typed < ask; typed++)
        if (typed->kind == ask->kind)
            wanted = MIN(wanted + ask_pieces(typed, portion), PLENTY);
    return wanted;
}

static bool holds_devices(const struct shape *shape, const struct host *host, const amount *room,
                          struct portion portion)
{
    vec_each (ask, &shape->asks)
        if (ask_supply(ask, host, room) < ask_wanted(shape, ask, portion))
            return false;
    for (uint32_t lane = LANE_DEVICES; shape->exclusive && lane < host->device_end; lane++)
        if (room[lane] < host->capacity[lane])
            return false;
    return true;
}

bool fit_has_layout(const struct shape *shape, const struct host *host)
{
    const struct node *node = host->node;
    return node->sockets >= shape->min_sockets &&
           node->cores_per_socket >= shape->min_cores_per_socket &&
           node->threads_per_core >= shape->threads_per_core;
}

static bool holds_rate(const amount *room, uint32_t lane, amount rate)
{
    return !rate || !lane || rate <= room[lane];
}

bool fit_holds(const struct shape *shape, const struct host *host, const amount *room,
               struct portion portion)
{
    if (shape->tasks_per_socket &&
        tasks_of(shape, portion) > amount_times(shape->tasks_per_socket, host->node->sockets))
        return false;
    struct usage usage = usage_given(shape, host, portion);
    return usage.cpu_milli <= room[LANE_CPU] &&
           (!host->capped.count ||
            usage.cpu_milli <= room[host_cpu_lane(host, shape->partition)]) &&
           usage.memory_mib <= MIN(MAX(room[LANE_MEMORY], 0), fit_memory_limit(shape, host)) &&
           usage.tmp_mib <= MAX(room[LANE_TMP], 0) &&
           holds_rate(room, host->network_lane, shape->bandwidth) &&
           holds_rate(room, host->memory_bandwidth_lane, shape->memory_bandwidth) &&
           holds_devices(shape, host, room, portion) &&
           (!(host->numa_lane || shape_is_confined(shape)) ||
            cells_hold(shape, host, room, portion, usage.cpu_milli));
}

bool fit_most(const struct shape *shape, const struct host *host, const amount *room,
              struct portion *most)
{
    *most = shape->most;
    if (fit_holds(shape, host, room, shape->most))
        return true;
    if (shape_is_rigid(shape) || !fit_holds(shape, host, room, shape->least))
        return false;
    struct portion trial = shape->least;
    for (int kind = DEALT_KINDS; kind--;) {
        uint32_t fits = shape->least.of[kind];
        while (fits < most->of[kind]) {
            trial.of[kind] = most->of[kind] - (most->of[kind] - fits) / 2;
            if (fit_holds(shape, host, room, trial))
                fits = trial.of[kind];
            else
                most->of[kind] = trial.of[kind] - 1;
        }
        trial.of[kind] = shape_is_confined(shape) ? fits : shape->least.of[kind];
    }
    return true;
}

gist fit_gist(const struct shape *shape, const struct host *host, struct portion portion)
{
    struct usage usage = usage_given(shape, host, portion);
    amount gpu = 0, other = 0;
    vec_each (ask, &shape->asks) {
        amount milli = gist_clamp(amount_times(ask_pieces(ask, portion), ask->piece));
        if (!ask->is_gpu)
            other += milli;
        else if (ask->in_shards)
            gpu = 1;
        else
            gpu += ask->piece < MILLI ? ask->piece : milli;
    }
    return (gist){gist_clamp(usage.cpu_milli), gist_clamp(usage.memory_mib), gist_clamp(gpu),
                  gist_clamp(other)};
}

/* The portions of `min_nodes` nodes together. */
static struct portion least_in_all(const struct shape *shape)
{
    struct portion all = shape->total;
    if (!all.of[WORKERS])
        all.of[WORKERS] = shape->least.of[WORKERS] * shape->min_nodes;
    return all;
}

amount shape_least_pieces(const struct shape *shape, const struct ask *ask)
{
    return MAX(ask_pieces(ask, least_in_all(shape)), amount_times(ask->per_node, shape->min_nodes));
}

PartTotals shape_least_totals(const struct shape *shape, struct arena *arena)
{
    struct portion all = least_in_all(shape);
    struct usage pooled = usage_asked(shape, all), each = usage_asked(shape, shape->least);
    PartTotals totals = PART_TOTALS__INIT;
    totals.nodes = MAX(shape->min_nodes, 1);
    totals.tasks = (uint32_t)MAX(tasks_of(shape, all), 1);
    totals.cpu_milli = (uint64_t)MAX(pooled.cpu_milli, amount_times(each.cpu_milli, totals.nodes));
    totals.memory_mib =
        (uint64_t)MAX(pooled.memory_mib, amount_times(each.memory_mib, totals.nodes));
    totals.memory_per = shape->memory.per;
    totals.memory_each_mib = shape->memory.mib;
    for (size_t i = 0; arena && i < shape->asks.count; i++) {
        const struct ask *ask = &shape->asks.at[i];
        amount milli = amount_times(shape_least_pieces(shape, ask), ask->piece);
        totals_add_device(&totals, ask->in_shards ? "shard" : ask->kind, ask->type ? ask->type : "",
                          (uint64_t)amount_times(milli, ask->in_shards ? MILLI : 1), arena);
    }
    return totals;
}
