/* Gathering nodes into the lines of sinfo. */
#pragma once

#include "base/bitset.h"
#include "cli/view/table.h"

struct grouping {
    const Reply *site;
    const struct display *display;
    struct bitset nodes, partitions; /* those that were selected, by index */
    bool exact;                      /* --exact */
    bool by_node;                    /* --Node: a line for each node of each partition */
};

void lines_gather(const struct grouping *grouping, struct table *table);
