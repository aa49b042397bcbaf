/* Where and when each tag is carried, and where and when a job keeps it out with --apart.
 *
 * --apart holds over the whole of both jobs' spans, whichever came first. --near holds at the job's
 * start. A job is never bound by itself. */
#pragma once

#include "sched/commons/ties.h"
#include "sched/timeline.h"

/* Zeroed is empty. */
struct tags {
    struct map boards; /* by key, for the tags that anybody carries or keeps out */
};

/* Where the tags let one part of a job run. Zeroed is anywhere. */
struct bounds {
    struct bitset off;
    struct bitset only; /* if it `is_confined` */
    bool is_confined;
    bool is_hemmed; /* a booking has a part in them, so a shorter job may have wider ones */
};

void tags_copy(struct tags *copy, const struct tags *tags);
void tags_free(struct tags *tags);

/* A `sign` of 1 enters the job, and -1 strikes it out. */
void tags_hold(struct tags *tags, int sign, const struct ties *ties,
               const struct allocation *allocation, struct span span);
/* Narrows the bounds to what one tie allows. Returns how many entries it looked at. */
size_t tags_narrow(const struct tags *tags, const struct tie *tie, struct span span,
                   struct bounds *bounds);
bool tags_admit(const struct tags *tags, const struct ties *ties,
                const struct allocation *allocation, struct span span);
/* False if the tie is a --near that no node meets. */
bool tags_have_anchor(const struct tags *tags, const struct tie *tie, struct span span);
/* The first time after `time` at which the job's bounds may widen, or NEVER. */
seconds tags_next_change(const struct tags *tags, const struct ties *ties, seconds time);

static inline bool bounds_allow(const struct bounds *bounds, uint32_t node)
{
    return !bitset_has(&bounds->off, node) &&
           (!bounds->is_confined || bitset_has(&bounds->only, node));
}

void bounds_free(struct bounds *bounds);
