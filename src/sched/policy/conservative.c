/* Conservative backfill: every job is booked, and its booking only ever moves earlier. */
#include "sched/policy.h"

const struct queue_policy policy_conservative = {
    .name = "conservative",
    .order = order_by_submission,
    .planning = PLAN_TO_KEEP,
    .plan_depth = UINT32_MAX,
};
