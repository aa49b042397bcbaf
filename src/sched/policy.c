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

int64_t order_by_submission(const struct contender *job, seconds *review UNUSED)
{
    return job->submit_time;
}

void past_runs_add(struct past_runs *past, seconds run_time)
{
    memmove(past->run_time + 1, past->run_time, sizeof past->run_time - sizeof run_time);
    past->run_time[0] = run_time;
    past->count = MIN(past->count + 1, ARRAY_LEN(past->run_time));
}
