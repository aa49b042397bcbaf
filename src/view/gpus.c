#include "view/gpus.h"

#include "base/sizes.h"
#include "base/text.h"

#define IDLE_BELOW 0.05

enum {
    LEAST_USEFUL_MIB = 1024
};

const char *const gpu_state_names[] = {"free", "used", "idle", "stranded", "unavailable"};

bool device_is_gpu(const DeviceInfo *device)
{
    return !device->is_pool && text_equal(device->kind, "gpu");
}

const GpuSample *gpu_sample_of(const NodeInfo *node, const DeviceInfo *gpu)
{
    for (size_t i = 0; node->use && i < node->use->n_gpus; i++)
        if (node->use->gpus[i]->number == gpu->number)
            return node->use->gpus[i];
    return NULL;
}

double gpu_busy_share(const NodeInfo *node, const DeviceInfo *gpu)
{
    const GpuSample *sample = gpu_sample_of(node, gpu);
    return sample && sample->measured_ms ? (double)sample->busy_ms / (double)sample->measured_ms
                                         : -1;
}

bool node_takes_jobs(const NodeInfo *node)
{
    return node->responding && !node->record->down && !node->record->drain;
}

bool gpu_is_drained(const NodeInfo *node, const DeviceInfo *gpu)
{
    const NodeRecord *record = node->record;
    for (size_t i = 0; i < record->n_drained_devices; i++)
        if (record->drained_devices[i]->number == gpu->number &&
            text_equal(record->drained_devices[i]->kind, gpu->kind))
            return true;
    return false;
}

static bool is_full(const NodeInfo *node)
{
    uint64_t memory_mib = node->memory_mib - MIN(node->memory_mib, node->reserved_memory_mib);
    return node->used_cpu_milli + MILLI > (uint64_t)node->cpus * MILLI ||
           (node->used_memory_mib && node->used_memory_mib + LEAST_USEFUL_MIB > memory_mib);
}

enum gpu_state gpu_state_of(const NodeInfo *node, const DeviceInfo *gpu)
{
    double busy = gpu_busy_share(node, gpu);
    if (gpu->used_milli)
        return busy >= 0 && busy < IDLE_BELOW ? GPU_IDLE : GPU_USED;
    if (gpu_is_drained(node, gpu) || !node_takes_jobs(node))
        return GPU_UNAVAILABLE;
    return is_full(node) ? GPU_STRANDED : GPU_FREE;
}
