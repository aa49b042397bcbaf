/* The interface of PlacementPolicy=plugin:FILE.so. This header stands alone.
 *
 * A plugin defines berth_placement_cost(). Of the nodes that a job fits, after its preferences and
 * their weights, the one with the lowest cost is taken. The function must be pure, since its
 * answers are cached, and quick, since the controller waits for it.
 *
 * CPUs and devices count in thousandths. Later releases add fields only at the ends of structs. */
#pragma once

#include <stdint.h>

struct berth_resource {
    const char *kind; /* cpu, memory, tmp (both in MiB), or a name from gres.conf */
    const char *type; /* a100, or "" */
    int64_t total;    /* on the node */
    int64_t free;     /* before the job */
    int64_t wanted;   /* by the job, on this node */
};

struct berth_candidate {
    const char *node;
    const char *const *features;
    uint32_t feature_count;
    /* CPUs, memory and scratch space, then each device. */
    const struct berth_resource *const *resources;
    uint32_t resource_count;
    uint32_t tasks; /* that the job would have on this node */
};

typedef double berth_placement_function(const struct berth_candidate *candidate);

berth_placement_function berth_placement_cost;
