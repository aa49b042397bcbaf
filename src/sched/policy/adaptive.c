/* Jobs that are likely to be short and small go first, until another has waited too long.
 *
 * How long is too long follows the site: its backlog, and how long its jobs run. A fixed age would
 * be a needless wait at one site, and first come, first served at another. */
#include <math.h>

#include "sched/policy.h"

enum {
    LONGEST_PATIENCE = 3 * DAY,
    LONGEST_WITHOUT_BACKLOG = 36 * HOUR,
    /* A job is ranked again after this, and whenever its wait has grown by the factor. In a long
     * queue it is later, so that only a few jobs are ranked again each second. */
    FIRST_REVIEW = 10 * MINUTE,
    REVIEW_FACTOR = 3,
    REVIEWS_PER_SECOND = 4,
    COSTLIEST_ORDER = 40000,
};

/* Time limits overstate short jobs many times over. Where all jobs are short, a patience that went
 * by limits alone would be far longer than anyone has to wait in order of arrival. */
static double ceiling(double typical_run)
{
    if (typical_run <= 0)
        return LONGEST_PATIENCE;
    double runs = 2 + typical_run / HOUR;
    return MIN(MAX(runs * typical_run, HOUR), LONGEST_PATIENCE);
}

static seconds patience(const struct contender *job)
{
    double own = 0.75 * (double)job->time_limit + 0.3 * job->typical_run;
    double fair = 0.6 * job->backlog + MIN(own, LONGEST_WITHOUT_BACKLOG);
    return (seconds)ceil(MIN(fair, ceiling(job->typical_run)));
}

static int64_t order(const struct contender *job, struct standing *standing)
{
    if (!standing->deadline)
        standing->deadline = job->eligible_time + patience(job);
    if (job->now >= standing->deadline) {
        seconds utmost = job->eligible_time + LONGEST_PATIENCE;
        standing->has_deferred_enough = job->defers && job->now >= utmost;
        if (job->defers && job->now < utmost)
            standing->review = utmost;
        return job->eligible_time - FOREVER;
    }

    seconds waited = job->now - job->eligible_time;
    seconds first_review = MAX(FIRST_REVIEW, (seconds)job->waiting / REVIEWS_PER_SECOND);
    standing->review =
        MIN(standing->deadline, job->eligible_time + MAX(REVIEW_FACTOR * waited, first_review));
    double limit = (double)job->time_limit;
    double prediction = job->usual_run > 0 ? MIN(job->usual_run, limit) : limit;
    double cost = prediction * limit * sqrt(job->size) / (1 + (double)waited / HOUR);
    return llround(1000 * log2(cost));
}

/* An order is the logarithm of a cost. That of a whole partition for two weeks has no merit. */
static double merit(int64_t rank)
{
    return MAX(0, MIN(1 - (double)rank / COSTLIEST_ORDER, 1.0));
}

const struct queue_policy policy_adaptive = {
    .name = "adaptive",
    .order = order,
    .merit = merit,
    .promise = LONGEST_PATIENCE,
    .planning = PLAN_BY_ORDER,
    .plan_depth = 1,
};
