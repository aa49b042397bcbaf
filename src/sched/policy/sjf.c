/* Shortest job first, by time limit: no job passes a shorter one that waits. */
#include "sched/policy.h"

static int64_t order(const struct contender *job, struct standing *standing UNUSED)
{
    return job->time_limit;
}

const struct queue_policy policy_sjf = {.name = "sjf", .order = order, .planning = PLAN_NOTHING};
