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

struct census_block {
    uint64_t nodes;
    uint64_t unranked; /* those that the floor does not allow for */
    rank floor;
};

/* Zeroed is empty. A node that loses its room stays until it is next checked. */
struct census {
    uint64_t seen; /* changes */
    size_t count;
    gist need;
    struct census_block *blocks;
    struct bitset peopled; /* the blocks that have any node */
    uint64_t ranked_under; /* the edition of the job mix */
};

/* `node` is each of those of a block that have a bit in `bits`. */
#define census_block_each(node, block, bits)                                                       \
    for (uint64_t left_ = (bits), (node) = 0;                                                      \
         left_ && ((node) = (block)*CENSUS_BLOCK + __builtin_ctzll(left_), 1); left_ &= left_ - 1)

void census_update(struct census *census, const struct fleet *fleet, const struct bitset *eligible,
                   gist need);
/* Checks a block's nodes that have a bit in `among`, and returns those that stay. */
uint64_t census_check(struct census *census, const struct fleet *fleet, size_t block,
                      uint64_t among);
/* Whether that many nodes stay when they are checked. */
bool census_has(struct census *census, const struct fleet *fleet, size_t count);
/* Forgets the floors. */
void census_unrank(struct census *census);
void census_free(struct census *census);
