/* Which of a demand's ties keep it from a placement, and who holds what it lacks. */
#pragma once

#include "sched/commons/commons.h"

struct snag {
    const struct tie *tie;
    /* Of a volume or an uplink, in bits a second. Otherwise the snag is about the tie's tag. */
    const struct channel *channel;
    amount needed, free;
    VEC(job_id) jobs; /* in ascending order: running, or with a pledge */
};

typedef VEC(struct snag) snag_vec;

/* For a view in which place() fails. The snags are those of the placement that the demand would
 * have without its ties, and any that no placement escapes. There are none if only room is lacking.
 * They point into the demand and the view's calendar. */
void snags_find(struct sched *sched, const struct view *view, struct demand *demand,
                snag_vec *snags);
void snags_free(snag_vec *snags);

/* A sentence, without its full stop. */
void snag_format(const struct snag *snag, struct buf *out);
