/* Where each rank of the step runs. */
#pragma once

#include "base/error.h"
#include "wire/pmi.pb-c.h"

struct place {
    uint32_t node, local_rank;
    uint32_t app, app_rank; /* an application's ranks are consecutive */
};

struct world {
    const PmiWorld *map;
    uint32_t size;
    struct place *places; /* by rank */
    uint32_t own_index;
    const PmiNode *own;
};

/* The map must outlive the world. `own_rank` is any of this node's. */
int world_open(struct world *world, const PmiWorld *map, uint32_t own_rank, struct arena *arena,
               struct error *err);

/* The value of PMI_process_mapping: "(vector,(0,2,4))" puts four ranks on each of two nodes from
 * node 0. Readers repeat it until every rank has a place, so a long one is cut to its period. NULL
 * if it takes more than `most` bytes even so. */
const char *world_mapping(const struct world *world, size_t most, struct arena *arena);
