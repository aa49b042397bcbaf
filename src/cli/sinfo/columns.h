/* What sinfo can show. Nodes share a line if they agree in every column that is not a sum. */
#pragma once

#include "cli/view/format.h"

enum {
    SUMS = OWN_TRAIT,                 /* counts or lists the nodes */
    SPREADS = OWN_TRAIT << 1,         /* gives a range, unless --exact keeps the nodes apart */
    NAMES_PARTITION = OWN_TRAIT << 2, /* so a partition has a line even with no nodes */
};

extern const struct catalogue sinfo_columns;
/* The sort key #P. */
extern const struct column sinfo_configured_order;
