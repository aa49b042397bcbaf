/* Soft rules: holding out for them, and giving way.
 *
 * Placement knows only hard rules. A request with soft ones has a *variant* for each way to keep,
 * widen or drop them: a request of its own, with hard rules alone. The request itself is the one
 * that drops them all. A job waits by the variant that keeps the rules which it still holds out
 * for, so jobs at different stages share no queue and no record of failure. When place() finds room
 * for a variant, it tries the stricter ones too, and the allocation tells which it was placed by.
 */
#pragma once

#include "base/list.h"
#include "model/job.h"

struct decision;
struct demand;
struct request;
struct sched;

/* A stage of a job's wait. */
struct holdout {
    struct request *variant;
    seconds until; /* since it became eligible */
};

/* The part of a request that concerns its soft rules. */
struct softness {
    /* Of the request itself. */
    VEC(struct request *) variants; /* its own, the strictest first */
    VEC(struct holdout) holdouts;
    char *hopeless; /* the soft rules that could never be met, or NULL */

    /* Of a variant. */
    struct request *origin;
    uint64_t holders; /* the jobs that wait by it */
    struct link link; /* while there are any */
    /* For how long its jobs could have started but for its rules; and since when, if they can now.
     */
    seconds forgone, forgoing_since;

    char *relaxed; /* of both: the rules that it does not keep, or NULL */
};

/* ---- variants.c ---- */

/* `may_break`: the spec's hard rules are soft too. */
bool spec_has_soft_rules(const JobSpec *spec, bool may_break);
/* Makes the request, and its variants, for a spec that has soft rules. */
NEVER_NULL struct request *variants_create(struct sched *sched, const JobSpec *spec,
                                           struct qos *qos, const struct job *job);

/* ---- patience.c ---- */

/* The request that the job was adopted with. */
NEVER_NULL struct request *ticket_origin(const struct ticket *ticket);
/* The stage that the job is at, or would be if it were enqueued now; NULL if it is past the last.
 */
const struct holdout *patience_stage(const struct sched *sched, const struct ticket *ticket);
/* When that stage ends for the job. */
seconds patience_end(const struct sched *sched, const struct ticket *ticket,
                     const struct holdout *stage);
/* Whether the job waits by a variant that it has outgrown. */
bool patience_has_run_out(const struct sched *sched, const struct ticket *ticket);
/* For a job that has no entries: makes `ticket->request` that of its stage, or again its own. */
void patience_follow(struct sched *sched, struct ticket *ticket);
void patience_leave(struct sched *sched, struct ticket *ticket);

/* At the end of a pass: notes which jobs wait only because they hold out. */
void patience_observe(struct sched *sched);
/* When a job that waits only because it holds out will stop that, or FOREVER. */
seconds patience_gives_way_at(const struct sched *sched, const struct ticket *ticket);
/* Adds to a decision to start a job what it has given up, and how long it held out. */
void patience_report(const struct sched *sched, struct decision *decision);
