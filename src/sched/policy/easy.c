/* EASY backfill: the first job that must wait is booked, and others may pass if they spare it. */
#include "sched/policy.h"

const struct queue_policy policy_easy = {
    .name = "easy",
    .order = order_by_submission,
    .planning = PLAN_BY_ORDER,
    .plan_depth = 1,
};
