/* Within a node: which devices, and which CPUs. */
#pragma once

#include "sched/fit.h"

struct pick {
    const struct shape *shape;
    const struct host *host;
    struct portion portion;
    /* What is wasted by a GPU with each number of thousandths free. NULL: take the fullest. */
    const float *share_waste;
    /* What is free at all times. Devices that are taken at some other time go first, so that the
     * rest stay free for long. NULL if that does not matter. */
    const amount *always_free;
};

/* Takes the portion, which must fit, out of the room. Fills in the grant, if there is one, except
 * for its CPU ids. */
void pick_portion(const struct pick *pick, amount *room, struct grant *grant);

/* The same on a node with a layout, for a grant that will be held: the devices are the best
 * connected, and the CPUs are counted in the NUMA domains nearest to them. */
void pick_near(const struct pick *pick, amount *room, struct grant *grant);
/* Its two halves. `barred` has lanes, and may be NULL. */
void pick_portion_except(const struct pick *pick, const struct bitset *barred, amount *room,
                         struct grant *grant);
void pick_numa_cpus(const struct shape *shape, const struct host *host, numa_set among,
                    amount *room, struct grant *grant);

/* Gives the grant CPU ids that are not `busy`: whole cores, and near its devices, if it can.
 * It keeps as many in each NUMA domain as it had. */
void pick_cpus(const struct shape *shape, const struct host *host, const struct bitset *busy,
               struct grant *grant);
