/* The input of the packing experiment: a list of nodes, and of pods that each need one of them. */
#pragma once

#include "sim/sheet.h"

struct pod_node {
    const char *name, *model;
    uint32_t cpus, gpus;
    uint64_t memory_mib;
};

struct pod {
    const char *name;
    const char *models; /* those allowed, separated by '|'; "" for any */
    uint64_t cpu_milli, memory_mib;
    uint32_t gpus, gpu_milli; /* the second is of each GPU */
};

/* Zeroed is empty. */
struct pod_lists {
    VEC(struct pod_node) nodes;
    VEC(struct pod) pods; /* in the order in which they are offered */
    uint64_t gpu_milli;   /* of all the nodes */
    struct drops drops;   /* of pods */
    struct arena arena;
};

static inline uint64_t pod_demand(const struct pod *pod)
{
    return (uint64_t)pod->gpus * pod->gpu_milli;
}

int pods_load_nodes(struct pod_lists *lists, const char *path, struct notation notation,
                    struct error *err);
int pods_load(struct pod_lists *lists, const char *path, struct notation notation,
              struct error *err);
/* Shuffles both lists, then adds copies of random pods or takes pods away until they ask for
 * `factor` times the nodes' GPUs. */
int pods_inflate(struct pod_lists *lists, double factor, uint64_t seed, struct error *err);
void pods_free(struct pod_lists *lists);
