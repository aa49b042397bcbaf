/* The CPUs, memory and devices that a step's tasks hold on their nodes. */
#include "core/steps/site.h"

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

/* A task that leaves threads of a core idle holds them all the same. */
static uint64_t with_idle_threads(const Part *ask, const struct node *node, uint64_t cpu_milli)
{
    uint32_t each = node->cpus / MAX(node->sockets * node->cores_per_socket, 1U);
    if (!ask->threads_per_core || ask->threads_per_core >= each)
        return cpu_milli;
    return DIV_CEIL(cpu_milli, (uint64_t)ask->threads_per_core * MILLI) * each * MILLI;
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
        grant->cpu_milli = MIN(with_idle_threads(ask, site->node, wanted), site->free->cpu_milli);
        uint64_t seen = 0, count = DIV_CEIL(grant->cpu_milli, MILLI);
        bitset_each (cpu, &site->free_cpus)
            if (++seen > count)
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
    uint64_t milli = gpus_on(grant);
    if (!asks_for_kind(ask, "gpu"))
        milli = MIN(milli, (uint64_t)MILLI);
    bool counts_memory = whole->memory_mib && ask->memory_per == PART__MEMORY_PER__GPU;
    return milli * ask->cpus_per_gpu <= whole->cpu_milli &&
           (!counts_memory || !milli || ask->memory_mib <= (whole->memory_mib + 1) * MILLI / milli);
}

bool placing_grant(struct placing *placing, StepRecord *record)
{
    record->n_grants = 0;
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
