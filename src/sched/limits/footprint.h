/* The least that the jobs of a demand could be given on the hardware that there is. It tells
 * most jobs that a limit holds from the rest, without placing them. */
#pragma once

#include "model/tres.h"
#include "sched/demand.h"

struct footprint {
    tres_vec asked;
    tres_vec given, on_a_node; /* after rounding to cores, --exclusive, and a lack of choice */
    bool is_exact;             /* any placement on the fewest nodes holds just that */
    struct bitset samples;     /* idle, these nodes can do for a job all that the cluster could */
    /* On those, with no limits; NULL if it is exact, or none is found. */
    struct allocation *example;
};

/* Worked out when it is first wanted. The demand must have no bar. */
NEVER_NULL const struct footprint *footprint_of(struct sched *sched, struct demand *demand);
void footprint_destroy(struct footprint *footprint);
