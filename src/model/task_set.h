/* A set of array task ids, as --array spells it: 0-15,20-30:2. Zeroed is empty. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

struct task_range {
    uint32_t first, last, step; /* `last` is a member */
};

struct task_set {
    VEC(struct task_range) ranges; /* ascending, and not overlapping */
};

/* Fills an empty set. The text may be in brackets. With `throttle`, it may end in %N, and 0 is
 * stored if it does not. Ids of `limit` or more are ERR_LIMIT. */
int task_set_parse(struct task_set *set, const char *text, uint64_t limit, uint32_t *throttle,
                   struct error *err);
void task_set_format(const struct task_set *set, struct buf *out);
void task_set_free(struct task_set *set);

uint32_t task_set_count(const struct task_set *set);
/* That of its one range, or 1 if it has several. */
uint32_t task_set_step(const struct task_set *set);
bool task_set_has(const struct task_set *set, uint32_t task);
/* Does nothing if the task is not a member. */
void task_set_remove(struct task_set *set, uint32_t task);

/* These change `set`. */
void task_set_intersect(struct task_set *set, const struct task_set *other);
void task_set_subtract(struct task_set *set, const struct task_set *other);

/* Visits the members in ascending order. `break` does not leave the loop. */
#define task_each(task, set)                                                                       \
    vec_each (task##_range, &(set)->ranges)                                                        \
        for (uint64_t(task) = task##_range->first; (task) <= task##_range->last;                   \
             (task) += task##_range->step)
