/* The packing experiment. Each pod is submitted as a job that never ends, and is cancelled if it
 * does not start at once. */
#pragma once

#include "sim/pods.h"
#include "sim/variant.h"

struct placed_pod {
    const struct pod *pod;
    const struct pod_node *node;
    const char *gpus; /* their indices, joined by '|' */
};

/* Percentages are of the nodes' GPUs. */
struct packing {
    const char *placement;
    VEC(struct placed_pod) placed;
    double arrived, allocated; /* at the end */
    /* For each whole percentage of arrived demand, the mean allocation over the steps that round to
     * it; NAN if none does. */
    VEC(double) curve;
    struct arena arena;
};

/* Fills a zeroed packing. `placement` may be NULL, for the default. */
void fill_run(const struct pod_lists *lists, const char *placement, struct packing *packing);
/* The allocation when `arrived` percent had been asked for, or else at the end. */
double packing_allocation(const struct packing *packing, double arrived);
void packing_free(struct packing *packing);
