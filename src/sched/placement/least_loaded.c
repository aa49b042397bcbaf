/* Slurm's LLN: the node with the most idle CPUs. */
#include "sched/placement.h"

static double cost(const struct trial *trial)
{
    return -(double)trial->before[LANE_CPU];
}

const struct placement_policy placement_least_loaded = {.name = "LLN", .cost = cost};
