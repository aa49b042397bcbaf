/* The node that ends up fullest, over all kinds of resource. */
#include "sched/placement.h"

static double cost(const struct trial *trial)
{
    return -fullness_of(trial->host, trial->after).mean;
}

const struct placement_policy placement_pack = {.name = "pack", .cost = cost};
