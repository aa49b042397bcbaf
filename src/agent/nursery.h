/* The agent's side of the nursery: a berth-shepherd that stands by, and forks one for each step.
 * Running a program costs as much as a short job does, and forking a small one far less. */
#pragma once

#include "base/error.h"

/* Set `program`, and `fd` to -1. */
struct nursery {
    const char *program;
    int fd;
};

/* Has a shepherd made, and starts the nursery first if none is running. The caller still closes the
 * two descriptors. Returns one that reaches its end when that shepherd is gone, or never came. */
int nursery_order(struct nursery *nursery, int charge_fd, int claim_fd, struct error *err);
