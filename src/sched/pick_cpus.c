/* CPU ids run by socket, then core, then thread. */
#include "base/sizes.h"
#include "sched/pick.h"

struct picking {
    const struct host *host;
    const struct bitset *busy;
    struct bitset *taken;
    uint32_t wanted;
};

static bool is_free(const struct picking *picking, uint32_t cpu)
{
    return !bitset_has(picking->busy, cpu) && !bitset_has(picking->taken, cpu);
}

/* Takes up to `most` CPUs from cores `first` to `end`, if they are in `cores` or that is NULL. */
static void take_cores(struct picking *picking, const struct bitset *cores, uint32_t first,
                       uint32_t end, uint32_t most)
{
    uint32_t threads = picking->host->threads;
    uint32_t spare = picking->wanted - MIN(most, picking->wanted);
    for (uint32_t core = first; core < end && picking->wanted > spare; core++) {
        bool free = !cores || bitset_has(cores, core);
        for (uint32_t thread = 0; free && thread < threads; thread++)
            free = is_free(picking, core * threads + thread);
        for (uint32_t thread = 0; free && thread < threads && picking->wanted; thread++) {
            bitset_add(picking->taken, core * threads + thread);
            picking->wanted--;
        }
    }
}

/* Takes up to `most` threads whose cores are partly in use, or whatever is left. */
static void take_threads(struct picking *picking, uint32_t most, bool partly_used)
{
    uint32_t threads = picking->host->threads;
    for (uint32_t cpu = 0; most && cpu < picking->host->node->cpus; cpu++) {
        bool suits = !partly_used;
        for (uint32_t thread = 0; thread < threads; thread++)
            suits |= bitset_has(picking->busy, cpu / threads * threads + thread);
        if (suits && is_free(picking, cpu)) {
            bitset_add(picking->taken, cpu);
            picking->wanted--;
            most--;
        }
    }
}

static uint32_t core_count(const struct host *host)
{
    return host->node->cpus / host->threads;
}

/* An equal number beside each device, then more beside any. */
static void take_near_devices(struct picking *picking, const struct grant *grant)
{
    const struct host *host = picking->host;
    uint32_t located = 0;
    vec_each (share, &grant->devices)
        located += host->node->devices.at[share->device].cores.word_count != 0;
    for (int round = 0; located && round < 2; round++) {
        uint32_t each = round ? picking->wanted : MAX(picking->wanted / located, 1);
        vec_each (share, &grant->devices)
            take_cores(picking, &host->node->devices.at[share->device].cores, 0, core_count(host),
                       each);
    }
}

static void take_by_socket(struct picking *picking, uint32_t most_on_each)
{
    uint32_t size = picking->host->node->cores_per_socket, cores = core_count(picking->host);
    for (uint32_t first = 0; size && first < cores; first += size)
        take_cores(picking, NULL, first, MIN(first + size, cores), most_on_each);
}

/* Takes all that is wanted from the fullest socket that has it, if one does. */
static void take_one_socket(struct picking *picking)
{
    const struct node *node = picking->host->node;
    uint32_t size = node->cores_per_socket * picking->host->threads;
    if (node->sockets < 2 || picking->wanted > size || picking->wanted < 2)
        return;
    uint32_t best = 0, best_free = UINT32_MAX;
    for (uint32_t socket = 0; (socket + 1) * size <= node->cpus; socket++) {
        uint32_t free = 0;
        for (uint32_t cpu = socket * size; cpu < (socket + 1) * size; cpu++)
            free += is_free(picking, cpu);
        if (free >= picking->wanted && free < best_free) {
            best = socket;
            best_free = free;
        }
    }
    if (best_free != UINT32_MAX)
        take_cores(picking, NULL, best * node->cores_per_socket,
                   (best + 1) * node->cores_per_socket, picking->wanted);
}

void pick_cpus(const struct shape *shape, const struct host *host, const struct bitset *busy,
               struct grant *grant)
{
    if (grant->cpu_milli % MILLI)
        return;
    struct picking picking = {host, busy, &grant->cpu_ids, (uint32_t)(grant->cpu_milli / MILLI)};
    if (shape->tasks_per_socket < grant->tasks && shape->tasks_per_socket)
        take_by_socket(&picking, (uint32_t)((uint64_t)picking.wanted * shape->tasks_per_socket /
                                            grant->tasks));
    take_near_devices(&picking, grant);
    take_threads(&picking, picking.wanted % host->threads, true);
    take_one_socket(&picking);
    take_cores(&picking, NULL, 0, core_count(host), picking.wanted);
    take_threads(&picking, picking.wanted, false);
}
