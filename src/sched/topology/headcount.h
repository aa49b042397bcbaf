/* Running sums by domain, which rule out a shape's rules without a search. They may err high. */
#pragma once

#include "sched/shape.h"

struct headcount {
    VEC(struct dial) dials;
};

/* `is_confined`: the job is kept to some of its eligible nodes, as by a reservation. */
void headcount_init(struct headcount *headcount, const struct shape *shape, bool is_confined);
void headcount_free(struct headcount *headcount);
/* Adds a node that can hold so much, or with a sign of -1 takes it away. */
void headcount_count(struct headcount *headcount, uint32_t node, struct portion most, int sign);
bool headcount_is_enough(const struct headcount *headcount);
/* Whether the node is in a domain that has enough, at each level that the shape must stay within.
 */
bool headcount_has_use_for(const struct headcount *headcount, uint32_t node);

/* No less than the shape could get of a room with that gist. */
struct portion shape_rough_most(const struct shape *shape, gist room);

/* Drops the nodes whose domain has too little for a shape that must stay within it. Returns whether
 * the rest may meet its rules. `rooms`, by node, are the most that is free there; or NULL. */
bool set_rules_sift(struct fleet *fleet, const struct shape *shape, bool is_confined,
                    const gist *rooms, node_vec *nodes);
