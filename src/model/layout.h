/* What lies near what, within a node: its NUMA domains, and how its devices are linked.
 *
 * Nodes with equal hardware share one layout, which belongs to the cluster's arena. A node whose
 * files say nothing of its inside has none. */
#pragma once

#include "base/bitset.h"

enum {
    MOST_NUMA_DOMAINS = 64,
};

#define NO_ISLAND UINT32_MAX

/* A bit for each NUMA domain. */
typedef uint64_t numa_set;

/* Where a device is. Its domain and its island are independent of each other. */
struct spot {
    numa_set numa;    /* empty if that is not known */
    uint32_t island;  /* the GPUs that links join, directly or not; NO_ISLAND for other kinds */
    const char *name; /* the system's, such as mlx5_0; or "" */
};

/* Between two devices. */
struct bond {
    uint32_t link; /* NVLink or xGMI, as a count or a rate; 0 if there is none */
    uint32_t path; /* how short the way is without that, from 0 to LAYOUT_BEST_PATH */
};

#define LAYOUT_BEST_PATH 255

struct layout {
    uint32_t numa_count, island_count, device_count; /* there is always a domain */
    const struct bitset *numa_cpus;                  /* each domain's CPU ids */
    const numa_set *island_numa;                     /* where each island's GPUs are */
    const struct spot *spots;                        /* in the order of the node's devices */
    const struct bond *bonds;                        /* a row for each device */
};

static inline const struct bond *layout_bond(const struct layout *layout, size_t a, size_t b)
{
    return &layout->bonds[a * layout->device_count + b];
}

/* Higher is better. In a sum of these, the weakest link still outweighs all the paths. */
static inline uint64_t layout_closeness(const struct layout *layout, size_t a, size_t b)
{
    const struct bond *bond = layout_bond(layout, a, b);
    return (uint64_t)bond->link << 20 | bond->path;
}

static inline numa_set numa_only(uint32_t domain)
{
    return UINT64_C(1) << domain;
}
