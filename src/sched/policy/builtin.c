/* Slurm's sched/builtin: strict priority order. */
#include "sched/policy.h"

const struct queue_policy policy_builtin = {
    .name = "builtin",
    .order = order_by_submission,
    .planning = PLAN_NOTHING,
};
