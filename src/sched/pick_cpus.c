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

/* The cores beside a device, or NULL if they are not known or it is not what the CPUs are for. */
static const struct bitset *cores_beside(const struct host *host, const struct device_share *share,
                                         bool gpus_only)
{
    uint32_t lane = LANE_DEVICES + share->device;
    const struct bitset *cores = &host->node->devices.at[share->device].cores;
    bool is_gpu = lane >= host->gpu_lane && lane < host->gpu_end;
    return cores->word_count && (is_gpu || !gpus_only) ? cores : NULL;
}

/* An equal number beside each device, then more beside any. */
static void take_near_devices(struct picking *picking, const struct grant *grant, bool gpus_only)
{
    const struct host *host = picking->host;
    uint32_t located = 0;
    vec_each (share, &grant->devices)
        located += cores_beside(host, share, gpus_only) != NULL;
    for (int round = 0; located && round < 2; round++) {
        uint32_t each = round ? picking->wanted : MAX(picking->wanted / located, 1);
        vec_each (share, &grant->devices) {
            const struct bitset *cores = cores_beside(host, share, gpus_only);
            if (cores)
                take_cores(picking, cores, 0, core_count(host), each);
        }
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

/* The same for NUMA domains. */
static void take_one_domain(struct picking *picking)
{
    const struct layout *layout = picking->host->layout;
    const struct bitset *best = NULL;
    size_t best_free = SIZE_MAX;
    for (uint32_t domain = 0; domain < layout->numa_count; domain++) {
        const struct bitset *cpus = &layout->numa_cpus[domain];
        size_t free = bitset_count(cpus) - bitset_count_common(cpus, picking->busy) -
                      bitset_count_common(cpus, picking->taken);
        if (free >= picking->wanted && free < best_free) {
            best = cpus;
            best_free = free;
        }
    }
    uint32_t threads = picking->host->threads;
    for (uint32_t core = 0; best && picking->wanted && core < core_count(picking->host); core++)
        if (bitset_has(best, (size_t)core * threads))
            take_cores(picking, NULL, core, core + 1, picking->wanted);
}

static void take_best(const struct shape *shape, const struct host *host, const struct bitset *busy,
                      size_t wanted, struct grant *grant)
{
    struct picking picking = {host, busy, &grant->cpu_ids, (uint32_t)wanted};
    if (shape->tasks_per_socket < grant->tasks && shape->tasks_per_socket)
        take_by_socket(&picking, (uint32_t)(grant->cpu_milli / MILLI * shape->tasks_per_socket /
                                            grant->tasks));
    if (host->layout) {
        take_near_devices(&picking, grant, true);
        take_near_devices(&picking, grant, false);
    }
    take_threads(&picking, picking.wanted % host->threads, true);
    if (host->layout && host->layout->numa_count > 1)
        take_one_domain(&picking);
    take_one_socket(&picking);
    take_cores(&picking, NULL, 0, core_count(host), picking.wanted);
    take_threads(&picking, picking.wanted, false);
}

/* Which ids will be free is not known, only how many. So the first of each domain stand in for
 * those that are busy. */
void pick_numa_cpus(const struct shape *shape, const struct host *host, numa_set among,
                    amount *room, struct grant *grant)
{
    if (grant->cpu_milli % MILLI)
        return;
    struct bitset busy = {0};
    for (uint32_t domain = 0; domain < host->layout->numa_count; domain++) {
        uint32_t lane = host->numa_lane + domain;
        amount used = host->capacity[lane] - (among & numa_only(domain) ? room[lane] : 0);
        const struct bitset *cpus = &host->layout->numa_cpus[domain];
        for (size_t cpu = 0; used > 0 && (cpu = bitset_next(cpus, cpu)) != BITSET_END;
             used -= MILLI)
            bitset_add(&busy, cpu++);
    }
    take_best(shape, host, &busy, grant->cpu_milli / MILLI, grant);
    host_add_cpu_ids(host, room, -1, &grant->cpu_ids);
    bitset_free(&busy);
}

static void replace_stand_ins(const struct shape *shape, const struct host *host,
                              const struct bitset *busy, struct grant *grant)
{
    const struct layout *layout = host->layout;
    struct bitset stand_ins = grant->cpu_ids, barred = {0};
    grant->cpu_ids = (struct bitset){0};
    for (uint32_t domain = 0; domain < layout->numa_count; domain++) {
        size_t wanted = bitset_count_common(&stand_ins, &layout->numa_cpus[domain]);
        if (!wanted)
            continue;
        bitset_copy(&barred, busy);
        for (uint32_t other = 0; other < layout->numa_count; other++)
            if (other != domain)
                bitset_unite(&barred, &layout->numa_cpus[other]);
        take_best(shape, host, &barred, wanted, grant);
    }
    bitset_free(&stand_ins);
    bitset_free(&barred);
}

void pick_cpus(const struct shape *shape, const struct host *host, const struct bitset *busy,
               struct grant *grant)
{
    if (grant->cpu_milli % MILLI)
        return;
    if (host->numa_lane)
        replace_stand_ins(shape, host, busy, grant);
    else
        bitset_clear(&grant->cpu_ids); /* a pledge may outlast the node's layout */
    size_t missing = grant->cpu_milli / MILLI - bitset_count(&grant->cpu_ids);
    if (missing)
        take_best(shape, host, busy, missing, grant);
}
