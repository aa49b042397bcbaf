/* The nodes that might hold some of a shape at present, kept up to date from the journal.
 *
 * Bookings are left out of account: they depend on a job's time limit, and are checked on the node.
 * Each block of 64 nodes also has a floor under the ranks of its nodes, so that the best of many
 * are found without ranking them all. */
#pragma once

#include "sched/fleet.h"

enum {
    CENSUS_BLOCK = 64
};

/* How good a node is for a shape. Lower is better. */
typedef uint64_t rank;

#define RANK_WORST UINT64_MAX

/* Zeroed is empty. */
struct census {
    uint64_t seen; /* changes */
    size_t count;
    struct bitset nodes;
    struct bitset unranked; /* nodes that their block's floor does not allow for */
    rank *floors;
    uint64_t ranked_under; /* the edition of the job mix */
};

void census_update(struct census *census, const struct fleet *fleet, const struct bitset *eligible,
                   gist need);
/* For a node that turns out not to fit. It returns when it next changes. */
void census_strike(struct census *census, uint32_t node);
/* Forgets the floors. */
void census_unrank(struct census *census);
void census_free(struct census *census);
