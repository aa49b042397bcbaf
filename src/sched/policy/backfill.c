/* Slurm's sched/backfill: priority order, with bookings for the first jobs that must wait. */
#include "sched/policy.h"

const struct queue_policy policy_backfill = {
    .name = "backfill",
    .order = order_by_submission,
    .planning = PLAN_BY_ORDER,
    .plan_depth = 100,
};
