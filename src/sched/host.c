#include "sched/host.h"

#include "base/sizes.h"
#include "base/text.h"

static void count_capacity(struct host *host, const struct settings *settings)
{
    const struct node *node = host->node;
    if (!node->memory_unknown && node->memory_mib > node->reserved_memory_mib)
        host->memory_mib = (amount)MIN(node->memory_mib - node->reserved_memory_mib, PLENTY - 1);
    bool counts_memory = node->mirrored || (settings->schedule_memory && !node->memory_unknown);

    host->capacity = NEW_ARRAY(amount, host->width);
    host->capacity[LANE_CPU] = node->mirrored ? (amount)node->mirrored->allocatable->cpu_milli
                                              : (amount)node->cpus * MILLI;
    host->capacity[LANE_MEMORY] = counts_memory ? host->memory_mib : PLENTY;
    host->capacity[LANE_TMP] = (amount)MIN(node->tmp_mib, PLENTY - 1);
    for (uint32_t lane = LANE_DEVICES; lane < host->device_end; lane++)
        host->capacity[lane] = (amount)MIN(host_device(host, lane)->milli, PLENTY - 1);
    for (size_t i = 0; i < host->capped.count; i++)
        host->capacity[host->device_end + i] =
            (amount)host->capped.at[i]->max_cpus_per_node * MILLI;
    if (host->network_lane)
        host->capacity[host->network_lane] = (amount)MIN(node->bandwidth, PLENTY - 1);
    if (host->memory_bandwidth_lane)
        host->capacity[host->memory_bandwidth_lane] =
            (amount)MIN(node->memory_bandwidth, PLENTY - 1);
    for (uint32_t i = 0; host->layout && host->numa_lane && i < host->layout->numa_count; i++)
        host->capacity[host->numa_lane + i] =
            (amount)bitset_count(&host->layout->numa_cpus[i]) * MILLI;
}

static void survey_devices(struct host *host)
{
    const struct device *devices = host->node->devices.at;
    for (uint32_t i = 0; i < host->node->devices.count; i++) {
        if (text_equal(devices[i].kind, "gpu")) {
            host->gpu_lane = host->gpu_lane ? host->gpu_lane : LANE_DEVICES + i;
            host->gpu_end = LANE_DEVICES + i + 1;
        }
    }
}

static void host_init(struct host *host, const struct node *node, const struct cluster *cluster)
{
    host->node = node;
    host->index = node->index;
    host->devices = node->devices.at;
    vec_each (partition, &cluster->partitions)
        if ((*partition)->max_cpus_per_node < node->cpus &&
            bitset_has(&(*partition)->nodes, node->index))
            vec_push(&host->capped, *partition);
    host->device_end = LANE_DEVICES + (uint32_t)node->devices.count;
    host->width = host->device_end + (uint32_t)host->capped.count;
    host->network_lane = node->bandwidth ? host->width++ : 0;
    host->memory_bandwidth_lane = node->memory_bandwidth ? host->width++ : 0;
    host->layout = node->layout;
    if (node->layout && node->layout->numa_count > 1) {
        host->numa_lane = host->width;
        host->width += node->layout->numa_count;
    }

    uint64_t cores = (uint64_t)node->sockets * node->cores_per_socket;
    host->threads = node->cpus == cores * node->threads_per_core ? node->threads_per_core : 1;
    host->whole_cores = cluster->settings.whole_cores;
    count_capacity(host, &cluster->settings);
    survey_devices(host);
}

static void share_hardware(struct host *host, const struct host *neighbour)
{
    bool same = host->width == neighbour->width && host->device_end == neighbour->device_end &&
                !memcmp(host->capacity, neighbour->capacity, host->width * sizeof(amount));
    for (size_t i = 0; same && i < host->node->devices.count; i++) {
        const struct device *a = &host->devices[i], *b = &neighbour->devices[i];
        same = a->kind == b->kind && a->type == b->type && a->shards == b->shards;
    }
    if (same) {
        free(host->capacity);
        host->capacity = neighbour->capacity;
        host->devices = neighbour->devices;
    }
}

static bool are_one_model(const struct host *a, const struct host *b)
{
    const string_vec *features = &a->node->features, *others = &b->node->features;
    bool same = host_device(a, a->gpu_lane)->type == host_device(b, b->gpu_lane)->type &&
                features->count == others->count;
    for (size_t i = 0; same && i < features->count; i++)
        same = text_equal(features->at[i], others->at[i]);
    return same;
}

static void number_models(struct host *hosts, size_t count)
{
    const struct host *first_of[MOST_MODELS] = {0};
    for (struct host *host = hosts; host < hosts + count; host++) {
        if (!host->gpu_lane)
            continue;
        while (host->model < MOST_MODELS - 1 && first_of[host->model] &&
               !are_one_model(first_of[host->model], host))
            host->model++;
        first_of[host->model] = first_of[host->model] ? first_of[host->model] : host;
    }
}

struct host *hosts_create(const struct cluster *cluster)
{
    struct host *hosts = NEW_ARRAY(struct host, cluster->nodes.count);
    for (size_t i = 0; i < cluster->nodes.count; i++) {
        host_init(&hosts[i], cluster->nodes.at[i], cluster);
        if (i)
            share_hardware(&hosts[i], &hosts[i - 1]);
    }
    number_models(hosts, cluster->nodes.count);
    return hosts;
}

void hosts_destroy(struct host *hosts, size_t count)
{
    for (size_t i = count; i--;) {
        if (!i || hosts[i].capacity != hosts[i - 1].capacity)
            free(hosts[i].capacity);
        vec_free(&hosts[i].capped);
    }
    free(hosts);
}

uint32_t host_cpu_lane(const struct host *host, const struct partition *partition)
{
    for (uint32_t i = 0; i < host->capped.count; i++)
        if (host->capped.at[i] == partition)
            return host->device_end + i;
    return LANE_CPU;
}

void host_add_cpu_ids(const struct host *host, amount *room, int sign, const struct bitset *ids)
{
    for (uint32_t i = 0; i < host->layout->numa_count; i++)
        room[host->numa_lane + i] +=
            sign * (amount)bitset_count_common(ids, &host->layout->numa_cpus[i]) * MILLI;
}

void host_add_grant(const struct host *host, amount *room, int sign, const struct grant *grant,
                    const struct partition *partition)
{
    uint32_t cap_lane = host_cpu_lane(host, partition);
    if (cap_lane != LANE_CPU)
        room[cap_lane] += sign * (amount)grant->cpu_milli;
    room[LANE_CPU] += sign * (amount)grant->cpu_milli;
    room[LANE_MEMORY] += sign * (amount)grant->memory_mib;
    room[LANE_TMP] += sign * (amount)grant->tmp_mib;
    if (host->network_lane)
        room[host->network_lane] += sign * (amount)grant->bandwidth;
    if (host->memory_bandwidth_lane)
        room[host->memory_bandwidth_lane] += sign * (amount)grant->memory_bandwidth;
    if (host->numa_lane)
        host_add_cpu_ids(host, room, sign, &grant->cpu_ids);
    vec_each (share, &grant->devices)
        room[LANE_DEVICES + share->device] += sign * (amount)share->milli;
}

gist host_gist(const struct host *host, const amount *room)
{
    amount whole = 0, largest = 0, other = 0;
    for (uint32_t lane = host->gpu_lane; lane < host->gpu_end; lane++) {
        whole += room[lane] >= MILLI ? gist_clamp(room[lane]) : 0;
        largest = MAX(largest, room[lane]);
    }
    if (host->device_end - LANE_DEVICES > host->gpu_end - host->gpu_lane)
        for (uint32_t lane = LANE_DEVICES; lane < host->device_end; lane++)
            other += lane < host->gpu_lane || lane >= host->gpu_end ? gist_clamp(room[lane]) : 0;
    return (gist){gist_clamp(room[LANE_CPU]), gist_clamp(room[LANE_MEMORY]),
                  gist_clamp(MAX(whole, largest)), gist_clamp(other)};
}
