/* What each GPU of a node is doing. docs/api.md defines the states. */
#pragma once

#include <stdbool.h>

#include "wire/listing.pb-c.h"

enum gpu_state {
    GPU_FREE,
    GPU_USED,
    GPU_IDLE,
    GPU_STRANDED,
    GPU_UNAVAILABLE,
    GPU_STATE_COUNT,
};

extern const char *const gpu_state_names[GPU_STATE_COUNT];

bool device_is_gpu(const DeviceInfo *device);
bool node_takes_jobs(const NodeInfo *node);
bool gpu_is_drained(const NodeInfo *node, const DeviceInfo *gpu);
enum gpu_state gpu_state_of(const NodeInfo *node, const DeviceInfo *gpu);
/* The node's last, or NULL. */
const GpuSample *gpu_sample_of(const NodeInfo *node, const DeviceInfo *gpu);
/* From 0 to 1, or negative if it was not measured. */
double gpu_busy_share(const NodeInfo *node, const DeviceInfo *gpu);
