#include "sched/policy.h"

#include "base/text.h"

/* The first is the default. */
static const struct queue_policy *const policies[] = {
    &policy_adaptive,     &policy_fcfs,    &policy_sjf,      &policy_easy,
    &policy_conservative, &policy_builtin, &policy_backfill,
};

const struct queue_policy *queue_policy_named(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(policies); i++)
        if (text_equal_nocase(policies[i]->name, name))
            return policies[i];
    return policies[0];
}

int64_t order_by_submission(const struct contender *job, struct standing *standing UNUSED)
{
    return job->submit_time;
}
