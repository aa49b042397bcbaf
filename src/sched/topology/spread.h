/* Dealing workers to chosen nodes so that the domains of some levels get nearly equal numbers. */
#pragma once

#include "sched/choose.h"

struct evenness {
    const struct level *level;
    uint32_t domains; /* those that count, whether or not any of the nodes is in them */
    uint32_t skew;
};

/* The workers that a domain can have, whatever the others have. */
struct quota_range {
    int64_t low, high;
};

/* Of so many workers, which come in lots of `each`. */
struct quota_range spread_range(const struct evenness *spread, int64_t workers, int64_t each);

/* Sets the workers that each offer is `given`, as evenly as can be. False if that is not even
 * enough. Over several levels it is a search, which ends when `steps_left` runs out. */
bool spread_workers(struct fleet *fleet, const struct shape *shape, const struct evenness *spreads,
                    size_t count, offer_vec *chosen, int64_t *steps_left);
