/* One walk through the waiting jobs: what pass.c and strict.c share. */
#pragma once

#include "sched/scheduler.h"

struct walk {
    struct sched *sched;
    struct decision *decision; /* NULL if the walk is only to book */
    size_t kept;               /* the bookings of the jobs that have been passed */
    size_t cursor;             /* in the line */
    gist fresh;
    uint64_t fresh_as_of;
    bool has_claims;
    bool is_spoilt; /* jobs that were parked have come back, at places that it has passed */
};

static inline bool walk_preempt(struct walk *walk, struct entry *entry, struct turn turn,
                                enum occasion occasion)
{
    return entry->demand->preempts && walk->decision &&
           preempt_try(walk->sched, entry, turn, occasion);
}

/* Jobs within their teams' guarantees go before the rest of their tier. */
static inline bool walk_serve_claims(struct walk *walk, const struct demand *next,
                                     const struct bitset *closed)
{
    return walk->has_claims &&
           guarantee_serve(walk->sched, next,
                           (struct turn){walk->kept, closed, .decision = walk->decision});
}

/* For the policies that keep no plan. */
enum sched_result walk_strictly(struct walk *walk);
