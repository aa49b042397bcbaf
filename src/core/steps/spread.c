/* How many of a step's tasks go on which of its job's nodes. */
#include "core/steps/site.h"

enum {
    MOST_TASKS_PER_NODE = 512 /* under --overcommit */
};

/* How many whole GPUs the step would have on this node. Of a count for the whole step, how many it
 * could have. */
static uint64_t gpus_at(const Part *ask, const struct site *site)
{
    uint64_t milli = asks_for_kind(ask, "gpu") ? 0 : gpus_on(site->whole);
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

/* Gives each of `count` sites one task: those that are named, and then the first that have room, or
 * else the roomiest. Returns how many tasks they have room for. */
static uint64_t choose_sites(struct placing *placing, size_t count, bool roomiest)
{
    uint64_t capacity = 0;
    bool takes_named = placing->named <= count;
    vec_each (site, &placing->sites) {
        site->tasks = takes_named && site->mentions;
        if (site->tasks && !site->capacity)
            return 0;
        capacity += site->tasks ? site->capacity : 0;
        count -= site->tasks;
    }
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

/* Deals tasks round the chosen sites, up to the job's own count on each or to what fits. Each turn
 * completes a site's next `plane` tasks. Returns how many are left. */
static uint64_t deal(struct placing *placing, uint64_t tasks, uint32_t plane, bool beyond_job)
{
    bool has_room = true;
    for (uint64_t level = plane; tasks && has_room; level += plane) {
        has_room = false;
        vec_each (site, &placing->sites) {
            uint32_t most = beyond_job ? site->capacity : MIN(site->capacity, site->whole->tasks);
            uint64_t goal = MIN(level, (uint64_t)most);
            uint64_t more = site->tasks && site->tasks < goal ? MIN(goal - site->tasks, tasks) : 0;
            site->tasks += (uint32_t)more;
            tasks -= more;
            has_room |= site->tasks && site->tasks < most;
        }
    }
    return tasks;
}

static void deal_all(struct placing *placing, uint64_t tasks)
{
    const struct distribution *how = &placing->how;
    if (how->packs)
        deal(placing, tasks, ENDLESS_PLANE, true);
    else if (how->plane > 1 && how->plane < ENDLESS_PLANE)
        deal(placing, tasks, how->plane, true);
    else
        deal(placing, deal(placing, tasks, 1, false), 1, true);
}

static bool follow_list(struct placing *placing)
{
    vec_each (site, &placing->sites)
        if ((site->tasks = site->mentions) > site->capacity)
            return false;
    return placing->named > 0;
}

/* The fewest sites, from the first on, that have room for the tasks. */
static size_t count_to_hold(const struct placing *placing, uint64_t tasks)
{
    size_t count = 0;
    uint64_t capacity = 0;
    vec_each (site, &placing->sites) {
        count += capacity < tasks && site->capacity;
        capacity += site->capacity;
    }
    return count;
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

bool placing_spread(struct placing *placing)
{
    const Part *ask = placing->ask;
    size_t usable = 0, all = placing->sites.count;
    vec_each (site, &placing->sites)
        usable += (site->capacity = capacity_of(placing, site)) > 0;
    if (placing->how.is_arbitrary)
        return follow_list(placing);

    size_t least = ask->min_nodes ? ask->min_nodes : ask->tasks && !*ask->nodelist ? 1 : all;
    size_t most = ask->max_nodes ? ask->max_nodes : ask->min_nodes ? ask->min_nodes : all;
    if (ask->tasks && ask->tasks_per_node && !ask->min_nodes)
        most = MAX(least, DIV_CEIL((size_t)ask->tasks, ask->tasks_per_node));
    if (ask->tasks) {
        least = MIN(least, (size_t)ask->tasks);
        most = MIN(most, (size_t)ask->tasks);
    }
    if (ask->tasks && placing->how.packs)
        most = MIN(most, MAX(least, count_to_hold(placing, ask->tasks)));
    size_t count = MIN(most, usable);
    if (!count || count < least)
        return false;

    uint64_t tasks = ask->tasks ? ask->tasks : (uint64_t)ask->tasks_per_node * count;
    uint64_t capacity = choose_sites(placing, count, false);
    if (!capacity)
        return false;
    if (!tasks && ask->tasks_per_gpu)
        tasks = tasks_for_gpus(placing);
    if ((tasks && tasks < count) ||
        (capacity < tasks && choose_sites(placing, count, true) < tasks))
        return false;
    if (tasks)
        deal_all(placing, tasks - count);
    else
        deal(placing, UINT64_MAX, ENDLESS_PLANE, false);
    return true;
}
