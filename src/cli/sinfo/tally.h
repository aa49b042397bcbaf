/* What the nodes of one line of sinfo add up to. */
#pragma once

#include "base/vec.h"
#include "wire/listing.pb-c.h"

/* The values in which the nodes of a line may differ. */
enum measure {
    MEASURE_CPUS,
    MEASURE_SOCKETS,
    MEASURE_CORES,
    MEASURE_THREADS,
    MEASURE_MEMORY,
    MEASURE_DISK,
    MEASURE_WEIGHT,
    MEASURE_LOAD, /* in hundredths */
    MEASURE_FREE_MEMORY,
    MEASURE_COUNT,
};

struct spread {
    bool known;
    uint64_t least, most;
};

struct shares {
    uint64_t allocated, idle, other;
};

/* Zeroed is empty. */
struct node_tally {
    VEC(uint32_t) members; /* indices into the site's nodes */
    struct shares nodes, cpus;
    struct spread spreads[MEASURE_COUNT];
};

void tally_add(struct node_tally *tally, const NodeInfo *node, uint32_t index);
void tally_clear(struct node_tally *tally);
void tally_free(struct node_tally *tally);
