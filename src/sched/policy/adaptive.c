/* Jobs that are likely to be short and small go first, until another has waited too long. */
#include <math.h>

#include "sched/policy.h"

enum {
    OVERDUE = 40 * HOUR,
    SHORTEST_PREDICTION = 10,
};

static double predicted_run(const struct contender *job)
{
    double sum = 0;
    for (uint32_t i = 0; i < job->past->count; i++)
        sum += (double)job->past->run_time[i];
    double mean = job->past->count ? sum / job->past->count : (double)job->time_limit;
    return MAX(MIN(mean, (double)job->time_limit), SHORTEST_PREDICTION);
}

static int64_t order(const struct contender *job, seconds *review)
{
    if (job->now - job->eligible_time >= OVERDUE)
        return job->eligible_time - FOREVER;
    *review = job->eligible_time + OVERDUE;
    return llround(1000 * log2(predicted_run(job) * (double)job->time_limit * job->size));
}

const struct queue_policy policy_adaptive = {
    .name = "adaptive",
    .order = order,
    .planning = PLAN_BY_ORDER,
    .plan_depth = 1,
};
