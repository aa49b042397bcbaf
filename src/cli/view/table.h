/* The rows of squeue and sinfo, from when they arrive until they can be sorted.
 *
 * A row is kept as its cells, without padding, and one number for each sort key. So a page of the
 * controller's can be freed as soon as it has been read, and sorting compares only integers. */
#pragma once

#include "base/map.h"
#include "cli/view/format.h"

/* Set `format`, and zero the rest. */
struct table {
    const struct format *format;
    struct buf cells;         /* each followed by a NUL */
    VEC(int64_t) numbers;     /* for each row: its keys, then where its cells start */
    struct sort_words *words; /* for each key */
    struct arena arena;
    struct buf scratch;
};

void table_add(struct table *table, const struct row *row);
/* Writes the rows to standard output, once. Those that tie stay in the order of their arrival. */
void table_print(struct table *table, bool with_heading);
void table_free(struct table *table);
