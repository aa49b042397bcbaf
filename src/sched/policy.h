/* Queue policies: who goes first among jobs of equal tier and priority, and what the others may do
 * when that job must wait. Each is a file in policy/ and a row of the table in policy.c. */
#pragma once

#include "base/times.h"

/* The last runs of one user's jobs, newest first. */
struct past_runs {
    seconds run_time[2];
    uint32_t count;
};

/* What a policy may know of a job. */
struct contender {
    seconds now, submit_time, eligible_time, time_limit;
    double size; /* its share of its partition's CPUs or GPUs, whichever is larger */
    const struct past_runs *past;
};

enum planning {
    PLAN_NOTHING,  /* nobody passes a job that waits */
    PLAN_BY_ORDER, /* a job that can start earlier displaces the bookings of those behind it */
    PLAN_TO_KEEP,  /* it does so only by outranking them on arrival */
};

struct queue_policy {
    const char *name;
    /* Lower goes first. It may set `*review` to the time at which it would answer differently. */
    int64_t (*order)(const struct contender *job, seconds *review);
    enum planning planning;
    uint32_t plan_depth; /* unless the site sets its own */
};

extern const struct queue_policy policy_fcfs, policy_sjf, policy_easy, policy_conservative,
    policy_adaptive, policy_builtin, policy_backfill;

NEVER_NULL const struct queue_policy *queue_policy_named(const char *name);

int64_t order_by_submission(const struct contender *job, seconds *review);
void past_runs_add(struct past_runs *past, seconds run_time);
