/* The node whose most-used resource ends up least used. */
#include "sched/placement.h"

static double cost(const struct trial *trial)
{
    return fullness_of(trial->host, trial->after).most;
}

const struct placement_policy placement_dominant = {.name = "dominant", .cost = cost};
