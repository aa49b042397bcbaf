/* The first node that fits, in the order of the nodes' names. */
#include "sched/placement.h"

const struct placement_policy placement_first = {.name = "first"};
