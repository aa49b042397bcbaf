/* Queue policies: who goes first among jobs of equal tier and priority, and what the others may do
 * when that job must wait. Each is a file in policy/ and a row of the table in policy.c. */
#pragma once

#include "base/times.h"

/* What a policy may know of a job. Durations that are not known are 0. */
struct contender {
    seconds now, submit_time, eligible_time, time_limit;
    double size;        /* its share of its partition's CPUs or GPUs, whichever is larger */
    double backlog;     /* how long the jobs that wait there would fill it: see line.c */
    uint64_t waiting;   /* jobs, in the whole cluster */
    bool defers;        /* its priority is below the usual one */
    double usual_run;   /* of its user's recent jobs */
    double typical_run; /* of the jobs that have filled the cluster lately */
};

/* What a policy keeps with a job while it is enqueued. */
struct standing {
    seconds review;               /* when to be asked again; FOREVER before each call */
    seconds deadline : 63;        /* the policy's own; 0 at first */
    bool has_deferred_enough : 1; /* it now ranks as if it had the usual priority; false at first */
};

enum planning {
    PLAN_NOTHING,  /* nobody passes a job that waits */
    PLAN_BY_ORDER, /* a job that can start earlier displaces the bookings of those behind it */
    PLAN_TO_KEEP,  /* it does so only by outranking them on arrival */
};

struct queue_policy {
    const char *name;
    /* Lower goes first. */
    int64_t (*order)(const struct contender *job, struct standing *standing);
    /* Optional: an order as a factor of multifactor priority, from 0 to 1 for the first. */
    double (*merit)(int64_t order);
    seconds promise; /* a job that has been eligible this long cannot be overtaken; or 0 */
    enum planning planning;
    uint32_t plan_depth; /* unless the site sets its own */
};

extern const struct queue_policy policy_fcfs, policy_sjf, policy_easy, policy_conservative,
    policy_adaptive, policy_builtin, policy_backfill;

NEVER_NULL const struct queue_policy *queue_policy_named(const char *name);

int64_t order_by_submission(const struct contender *job, struct standing *standing);
