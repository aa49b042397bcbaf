/* As in Slurm, a step holds all of the job's CPUs on its nodes unless it is exact, which asking for
 * CPUs for each task implies. Memory and devices are held only by a step that asks for them; the
 * others see all of the job's. */
#include "core/step_place.h"

#include "base/sizes.h"
#include "base/text.h"
#include "core/step_refusal.h"
#include "sched/constraint.h"

enum {
    MOST_TASKS_PER_NODE = 512 /* under --overcommit */
};

/* One node of the job. */
struct site {
    NodeGrant *whole; /* what the job has there */
    NodeGrant *free;  /* and what no step holds */
    struct bitset free_cpus;
    bool is_shared; /* some step holds CPUs */
    uint32_t capacity, tasks;
};

struct placing {
    const StepSpec *spec;
    const Part *ask;
    struct arena *arena;
    VEC(struct site) sites;
};

static bool is_exact(const StepSpec *spec)
{
    return spec->exact || spec->part->cpu_milli_per_task || spec->part->cpus_per_gpu;
}

static bool device_matches(const DeviceAsk *ask, const DeviceGrant *device)
{
    return text_equal(ask->kind, device->kind) &&
           (!*ask->type || text_equal(ask->type, device->type));
}

static bool asks_for_kind(const Part *ask, const char *kind)
{
    for (size_t i = 0; i < ask->n_devices; i++)
        if (text_equal(ask->devices[i]->kind, kind))
            return true;
    return false;
}

static uint64_t devices_on(const NodeGrant *grant, const DeviceAsk *ask)
{
    uint64_t milli = 0;
    for (size_t i = 0; i < grant->n_devices; i++)
        if (device_matches(ask, grant->devices[i]))
            milli += grant->devices[i]->milli;
    return milli;
}

static const DeviceAsk any_gpu = {.kind = "gpu", .type = ""};

static uint64_t less(uint64_t amount, uint64_t taken)
{
    return amount - MIN(amount, taken);
}

static void subtract_held(struct site *site, const StepSpec *spec, const NodeGrant *held)
{
    struct bitset cpus = {0};
    bitset_parse(&cpus, held->cpu_ids, UINT32_MAX);
    bitset_subtract(&site->free_cpus, &cpus);
    bitset_free(&cpus);

    NodeGrant *free = site->free;
    site->is_shared = true;
    free->cpu_milli = less(free->cpu_milli, held->cpu_milli);
    if (spec->part->memory_per)
        free->memory_mib = less(free->memory_mib, held->memory_mib);
    for (size_t i = 0; i < held->n_devices; i++) {
        const DeviceGrant *taken = held->devices[i];
        for (size_t j = 0; j < free->n_devices && asks_for_kind(spec->part, taken->kind); j++) {
            DeviceGrant *device = free->devices[j];
            if (device->number == taken->number && text_equal(device->kind, taken->kind))
                device->milli = less(device->milli, taken->milli);
        }
    }
}

static void subtract_steps(struct placing *placing, const struct entry *entry)
{
    struct map by_name = {0};
    vec_each (site, &placing->sites)
        map_put_text(&by_name, site->whole->node, site);
    vec_each (step, &entry->run->steps) {
        const StepRecord *record = (*step)->record;
        for (size_t i = 0; i < record->n_grants && !record->spec->overlap; i++) {
            struct site *site = map_get_text(&by_name, record->grants[i]->node);
            if (site && site->whole->part == record->grants[i]->part)
                subtract_held(site, record->spec, record->grants[i]);
        }
    }
    map_free(&by_name);
}

static int find_sites(struct core *core, const struct entry *entry, uint32_t part,
                      struct placing *placing, struct error *err)
{
    struct bitset named = {0}, excluded = {0};
    struct constraint constraint = {0};
    const Part *ask = placing->ask;
    int result = 0;
    /* The step of a lone srun has the job's own constraint, which has been met. */
    bool constrained = *ask->constraint && entry->spec->form != JOB_SPEC__FORM__ONE_STEP;
    if (constrained && constraint_resolve(&constraint, core->cluster, ask->constraint, err) < 0)
        result = fail_within(err, "Invalid feature specification");
    else if (constraint.choices.count || constraint.quotas.count)
        result = fail(err, ERR_UNSUPPORTED, "a step's --constraint cannot have counts or brackets");
    else if ((*ask->nodelist &&
              cluster_select_nodes(core->cluster, ask->nodelist, &named, err) < 0) ||
             (*ask->exclude &&
              cluster_select_nodes(core->cluster, ask->exclude, &excluded, err) < 0))
        result = -1;

    uint32_t position = 0;
    vec_each (grant, &entry->job.allocation->grants) {
        if (grant->part != part || position++ < placing->spec->relative ||
            bitset_has(&excluded, grant->node) || core->hosts.at[grant->node]->record->down ||
            (*ask->nodelist && !bitset_has(&named, grant->node)) ||
            (constrained && !bitset_has(&constraint.nodes, grant->node)))
            continue;
        struct site site = {.whole = grant_to_record(grant, core->cluster, placing->arena),
                            .free = grant_to_record(grant, core->cluster, placing->arena)};
        bitset_copy(&site.free_cpus, &grant->cpu_ids);
        vec_push(&placing->sites, site);
    }
    if (result == 0 && (!placing->sites.count || placing->sites.count < bitset_count(&named)))
        result = fail(err, ERR_IMPOSSIBLE,
                      "Requested node configuration is not available: the step asks for nodes "
                      "that job %u does not have",
                      entry->job.id);
    constraint_free(&constraint);
    bitset_free(&named);
    bitset_free(&excluded);
    return result;
}

/* ---- How many tasks go where ---- */

static uint64_t cpu_milli_per_task(const Part *ask)
{
    return ask->cpu_milli_per_task ? ask->cpu_milli_per_task : MILLI;
}

/* How many whole GPUs the step would have on this node. Of a count for the whole step, how many it
 * could have. */
static uint64_t gpus_at(const Part *ask, const struct site *site)
{
    uint64_t milli = asks_for_kind(ask, "gpu") ? 0 : devices_on(site->whole, &any_gpu);
    for (size_t i = 0; i < ask->n_devices; i++)
        if (text_equal(ask->devices[i]->kind, "gpu"))
            milli += MIN(ask->devices[i]->milli, devices_on(site->free, ask->devices[i]));
    return DIV_CEIL(milli, MILLI);
}

static uint32_t capacity_of(const struct placing *placing, const struct site *site)
{
    const Part *ask = placing->ask;
    const NodeGrant *free = site->free;
    if (site->is_shared && (!is_exact(placing->spec) || !free->cpu_milli))
        return 0;

    /* A job may have been given more tasks than CPUs, or a fraction of a CPU. */
    uint64_t tasks = free->cpu_milli / cpu_milli_per_task(ask);
    if (ask->overcommit)
        tasks = MAX(tasks, (uint64_t)MOST_TASKS_PER_NODE);
    else if (!site->is_shared && !ask->cpu_milli_per_task)
        tasks = MAX(tasks, (uint64_t)site->whole->tasks);
    if (ask->tasks_per_node)
        tasks = MIN(tasks, (uint64_t)ask->tasks_per_node);
    if (!ask->tasks && ask->tasks_per_gpu && gpus_at(ask, site))
        tasks = MIN(tasks, gpus_at(ask, site) * ask->tasks_per_gpu);

    bool counts_memory = site->whole->memory_mib && ask->memory_mib;
    if (counts_memory && ask->memory_per == PART__MEMORY_PER__NODE)
        tasks = ask->memory_mib <= free->memory_mib ? tasks : 0;
    if (counts_memory && ask->memory_per == PART__MEMORY_PER__CPU) {
        /* Tasks that share a CPU share its memory. */
        uint64_t cpus = free->memory_mib / ask->memory_mib;
        if (!cpus || (!ask->overcommit && cpus * MILLI < free->cpu_milli))
            tasks = MIN(tasks, cpus * MILLI / cpu_milli_per_task(ask));
    }

    for (size_t i = 0; i < ask->n_devices; i++) {
        const DeviceAsk *device = ask->devices[i];
        uint64_t there = devices_on(free, device);
        if (device->milli && device->per == DEVICE_ASK__PER__TASK)
            tasks = MIN(tasks, there / device->milli);
        else if (there <
                 (device->per == DEVICE_ASK__PER__JOB ? MIN(device->milli, 1U) : device->milli))
            tasks = 0;
    }
    return (uint32_t)MIN(tasks, (uint64_t)UINT32_MAX);
}

/* Gives each of `count` sites one task: the first that have room, or else the roomiest. */
static uint64_t choose_sites(struct placing *placing, size_t count, bool roomiest)
{
    uint64_t capacity = 0;
    vec_each (site, &placing->sites)
        site->tasks = 0;
    for (struct site *from = placing->sites.at; count; count--) {
        struct site *best = NULL, *end = placing->sites.at + placing->sites.count;
        for (struct site *site = from; site < end && (roomiest || !best); site++)
            if (site->capacity && !site->tasks && (!best || site->capacity > best->capacity))
                best = site;
        if (!best)
            break;
        best->tasks = 1;
        capacity += best->capacity;
        from = roomiest ? from : best + 1;
    }
    return capacity;
}

/* Deals tasks round the chosen sites, up to the job's own count on each or to what fits. */
static uint64_t deal(struct placing *placing, uint64_t tasks, bool beyond_job)
{
    for (bool dealt = true; tasks && dealt;) {
        dealt = false;
        vec_each (site, &placing->sites) {
            uint32_t most = beyond_job ? site->capacity : MIN(site->capacity, site->whole->tasks);
            if (tasks && site->tasks && site->tasks < most) {
                site->tasks++;
                tasks--;
                dealt = true;
            }
        }
    }
    return tasks;
}

/* What --ntasks-per-gpu comes to on the chosen sites. */
static uint64_t tasks_for_gpus(const struct placing *placing)
{
    const Part *ask = placing->ask;
    uint64_t gpus = 0, in_all = 0;
    vec_each (site, &placing->sites)
        gpus += site->tasks ? gpus_at(ask, site) : 0;
    for (size_t i = 0; i < ask->n_devices; i++)
        if (ask->devices[i]->per == DEVICE_ASK__PER__JOB &&
            text_equal(ask->devices[i]->kind, "gpu"))
            in_all += DIV_CEIL(ask->devices[i]->milli, MILLI);
    return (in_all ? in_all : gpus) * ask->tasks_per_gpu;
}

static bool spread_tasks(struct placing *placing)
{
    const Part *ask = placing->ask;
    size_t usable = 0, all = placing->sites.count;
    vec_each (site, &placing->sites)
        usable += (site->capacity = capacity_of(placing, site)) > 0;

    size_t least = ask->min_nodes ? ask->min_nodes : ask->tasks && !*ask->nodelist ? 1 : all;
    size_t most = ask->max_nodes ? ask->max_nodes : ask->min_nodes ? ask->min_nodes : all;
    if (ask->tasks && ask->tasks_per_node && !ask->min_nodes)
        most = MAX(least, DIV_CEIL((size_t)ask->tasks, ask->tasks_per_node));
    if (ask->tasks) {
        least = MIN(least, (size_t)ask->tasks);
        most = MIN(most, (size_t)ask->tasks);
    }
    size_t count = MIN(most, usable);
    if (!count || count < least)
        return false;

    uint64_t tasks = ask->tasks ? ask->tasks : (uint64_t)ask->tasks_per_node * count;
    uint64_t capacity = choose_sites(placing, count, false);
    if (!tasks && ask->tasks_per_gpu)
        tasks = tasks_for_gpus(placing);
    if ((tasks && tasks < count) ||
        (capacity < tasks && choose_sites(placing, count, true) < tasks))
        return false;
    if (tasks)
        deal(placing, deal(placing, tasks - count, false), true);
    else
        deal(placing, UINT64_MAX, false);
    return true;
}

/* ---- What they hold there ---- */

static void give_devices(struct arena *arena, struct site *site, const DeviceAsk *ask,
                         uint64_t milli, NodeGrant *grant)
{
    for (size_t i = 0; i < site->free->n_devices && milli; i++) {
        DeviceGrant *device = site->free->devices[i];
        if (!device->milli || !device_matches(ask, device))
            continue;
        DeviceGrant *given = arena_memdup(arena, device, sizeof *device);
        given->milli = MIN(device->milli, milli);
        device->milli -= given->milli;
        milli -= given->milli;
        MESSAGE_APPEND(arena, grant, devices, given);
    }
}

/* An amount for the whole step is split as evenly as the nodes allow. False if they have too few.
 */
static bool share_out_devices(struct placing *placing, const DeviceAsk *ask, StepRecord *record)
{
    uint64_t wanted = ask->milli, nodes = MAX(record->n_grants, (size_t)1);
    for (bool gave = true; wanted && gave;) {
        NodeGrant **grant = record->grants;
        gave = false;
        vec_each (site, &placing->sites) {
            if (!site->tasks)
                continue;
            uint64_t one = MIN(MIN(wanted, devices_on(site->free, ask)),
                               MAX((uint64_t)MILLI, wanted / nodes / MILLI * MILLI));
            give_devices(placing->arena, site, ask, one, *grant++);
            wanted -= one;
            gave |= one > 0;
        }
    }
    return !wanted;
}

static NodeGrant *grant_devices(struct placing *placing, struct site *site)
{
    const Part *ask = placing->ask;
    NodeGrant *grant = arena_memdup(placing->arena, site->whole, sizeof *grant);
    grant->tasks = site->tasks;
    grant->n_devices = 0;
    for (size_t i = 0; i < site->whole->n_devices; i++)
        if (!asks_for_kind(ask, site->whole->devices[i]->kind))
            MESSAGE_APPEND(placing->arena, grant, devices, site->whole->devices[i]);
    for (size_t i = 0; i < ask->n_devices; i++) {
        const DeviceAsk *device = ask->devices[i];
        uint64_t times = device->per == DEVICE_ASK__PER__TASK ? site->tasks : 1;
        if (device->per != DEVICE_ASK__PER__JOB)
            give_devices(placing->arena, site, device, times * device->milli, grant);
    }
    return grant;
}

static void grant_cpus_and_memory(struct placing *placing, struct site *site, NodeGrant *grant)
{
    const Part *ask = placing->ask;
    uint64_t gpus = 0;
    for (size_t i = 0; i < grant->n_devices; i++)
        gpus += text_equal(grant->devices[i]->kind, "gpu");

    if (is_exact(placing->spec)) {
        uint64_t wanted =
            MAX(site->tasks * cpu_milli_per_task(ask), gpus * ask->cpus_per_gpu * MILLI);
        grant->cpu_milli = MIN(wanted, site->free->cpu_milli);
        uint64_t left = DIV_CEIL(grant->cpu_milli, MILLI);
        bitset_each (cpu, &site->free_cpus)
            if (!left || !left--)
                bitset_remove(&site->free_cpus, cpu);
        grant->cpu_ids = bitset_text(&site->free_cpus, placing->arena);
    }

    uint64_t times = ask->memory_per == PART__MEMORY_PER__CPU   ? DIV_CEIL(grant->cpu_milli, MILLI)
                     : ask->memory_per == PART__MEMORY_PER__GPU ? gpus
                                                                : 1;
    if (ask->memory_mib && times && ask->memory_mib <= grant->memory_mib / times)
        grant->memory_mib = times * ask->memory_mib;
}

/* Whether the job has what --cpus-per-gpu and --mem-per-gpu ask for. A step that sees the job's
 * GPUs without asking for any counts as having one, since an exclusive job has more than it asked
 * for. */
static bool covers_gpus(const Part *ask, const struct site *site, const NodeGrant *grant)
{
    const NodeGrant *whole = site->whole;
    uint64_t milli = devices_on(grant, &any_gpu);
    if (!asks_for_kind(ask, "gpu"))
        milli = MIN(milli, (uint64_t)MILLI);
    bool counts_memory = whole->memory_mib && ask->memory_per == PART__MEMORY_PER__GPU;
    return milli * ask->cpus_per_gpu <= whole->cpu_milli &&
           (!counts_memory || !milli || ask->memory_mib <= (whole->memory_mib + 1) * MILLI / milli);
}

static bool fill_grants(struct placing *placing, StepRecord *record)
{
    record->n_grants = 0;
    if (!spread_tasks(placing))
        return false;
    vec_each (site, &placing->sites)
        if (site->tasks)
            MESSAGE_APPEND(placing->arena, record, grants, grant_devices(placing, site));
    for (size_t i = 0; i < placing->ask->n_devices; i++) {
        const DeviceAsk *device = placing->ask->devices[i];
        if (device->per == DEVICE_ASK__PER__JOB && !share_out_devices(placing, device, record))
            return false;
    }
    NodeGrant **grant = record->grants;
    vec_each (site, &placing->sites) {
        if (!site->tasks)
            continue;
        if (!covers_gpus(placing->ask, site, *grant))
            return false;
        grant_cpus_and_memory(placing, site, *grant++);
    }
    return true;
}

/* 1 if it fits, 0 if not. */
static int try_place(struct core *core, const struct entry *entry, uint32_t part,
                     bool beside_others, StepRecord *record, struct error *err)
{
    struct placing placing = {record->spec, record->spec->part, &core->scratch, {0}};
    int result = find_sites(core, entry, part, &placing, err);
    if (result == 0) {
        if (beside_others)
            subtract_steps(&placing, entry);
        result = fill_grants(&placing, record);
    }
    vec_each (site, &placing.sites)
        bitset_free(&site->free_cpus);
    vec_free(&placing.sites);
    return result;
}

/* Into how many shards the job's GPUs divide, or 0. */
static uint32_t shards_per_gpu(const struct core *core, const struct entry *entry)
{
    uint32_t most = 0;
    vec_each (grant, &entry->job.allocation->grants)
        vec_each (share, &grant->devices)
            most =
                MAX(most, core->cluster->nodes.at[grant->node]->devices.at[share->device].shards);
    return most;
}

/* A job holds shards as a share of a GPU, so its steps ask for them as that too. */
static StepSpec *shards_as_shares(struct core *core, const struct entry *entry, StepSpec *spec)
{
    uint32_t shards = asks_for_kind(spec->part, "shard") ? shards_per_gpu(core, entry) : 0;
    if (!shards)
        return spec;
    spec = message_copy(&core->scratch, spec);
    for (size_t i = 0; i < spec->part->n_devices; i++) {
        DeviceAsk *ask = spec->part->devices[i];
        if (text_equal(ask->kind, "shard")) {
            ask->kind = "gpu";
            ask->milli /= shards;
        }
    }
    return spec;
}

int step_place(struct core *core, const struct entry *entry, uint32_t part, StepRecord *record,
               struct error *err)
{
    if (part >= entry->spec->parts)
        return fail(err, ERR_INVALID, "job %u has no part %u", entry->job.id, part);
    record->spec = shards_as_shares(core, entry, record->spec);
    int fits = try_place(core, entry, part, !record->spec->overlap, record, err);
    if (fits)
        return fits < 0 ? -1 : 0;
    if (try_place(core, entry, part, false, record, err) > 0)
        return fail(err, ERR_BUSY, "Requested nodes are busy");
    return step_refuse(core, entry, part, record->spec->part, err);
}
