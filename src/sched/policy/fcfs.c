/* First come, first served: no job passes one that waits. */
#include "sched/policy.h"

const struct queue_policy policy_fcfs = {
    .name = "fcfs",
    .order = order_by_submission,
    .planning = PLAN_NOTHING,
};
