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

void census_update(struct census *census, const struct fleet *fleet, const struct bitset *eligible,
                   gist need);
/* Each of these checks some nodes, and appends those that stay. */
void census_list(struct census *census, const struct fleet *fleet, node_vec *nodes);
void census_list_block(struct census *census, const struct fleet *fleet, size_t block,
                       node_vec *nodes);
/* The caller is to lower the floors to the ranks of these. */
void census_take_unranked(struct census *census, const struct fleet *fleet, node_vec *nodes);
/* Whether that many nodes stay when they are checked. */
bool census_has(struct census *census, const struct fleet *fleet, size_t count);
/* Forgets the floors. */
void census_unrank(struct census *census);
void census_free(struct census *census);
