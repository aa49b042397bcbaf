#include "shepherd/timing.h"

enum {
    /* A warning that is due before the job starts leaves it this long to set up its handler. */
    SETTLING_S = 10,
    /* A script must run out of time before its steps do, or it would go on, and end as a failure.
     */
    STEP_SLACK_MS = 2000,
    ROUNDING_MS = 2000, /* by which an order that only repeats the limit may differ from it */
};

static int64_t after(int64_t now, seconds duration)
{
    return duration >= INT32_MAX ? NEVER : now + MAX(duration, 0) * 1000;
}

void timing_start(struct timing *timing, const struct step *step, int64_t now)
{
    seconds own_limit = step->request ? step->request->time_limit : 0;
    *timing = (struct timing){
        .job_deadline = after(now, step->launch->time_left),
        .step_deadline = own_limit > 0 ? after(now, own_limit) : NEVER,
        .slack = step->request && step->spec->form == JOB_SPEC__FORM__BATCH ? STEP_SLACK_MS : 0,
        .lead = -1,
        .paused_at = NEVER,
    };

    const TimeWarning *warning = step->spec->warning;
    if (!warning || !warning->signal || warning->script_only != !step->request)
        return;
    seconds limit = step->job->time_limit, lead = MIN(MAX(warning->lead, 0), INT32_MAX);
    if (limit > 0 && lead >= limit)
        lead = MAX(limit - SETTLING_S, limit / 2);
    timing->lead = lead * 1000;
    /* A step that starts after the warning, perhaps to save the work, is spared it. */
    timing->warned = step->request && timing_warning(timing) <= now;
}

void timing_move(struct timing *timing, seconds time_left, int64_t now)
{
    int64_t earlier = timing->job_deadline;
    now = MIN(now, timing->paused_at);
    timing->job_deadline = after(now, time_left);
    if (timing->job_deadline - ROUNDING_MS > earlier && timing->job_deadline - timing->lead > now)
        timing->warned = false;
}

bool timing_pause(struct timing *timing, bool paused, int64_t now)
{
    if (paused == (timing->paused_at != NEVER))
        return false;
    if (!paused && timing->job_deadline != NEVER)
        timing->job_deadline += now - timing->paused_at;
    if (!paused && timing->step_deadline != NEVER)
        timing->step_deadline += now - timing->paused_at;
    timing->paused_at = paused ? now : NEVER;
    return true;
}

int64_t timing_deadline(const struct timing *timing)
{
    if (timing->paused_at != NEVER)
        return NEVER;
    if (timing->job_deadline == NEVER)
        return timing->step_deadline;
    return MIN(timing->job_deadline + timing->slack, timing->step_deadline);
}

int64_t timing_warning(const struct timing *timing)
{
    if (timing->lead < 0 || timing->warned || timing->job_deadline == NEVER ||
        timing->paused_at != NEVER)
        return NEVER;
    return timing->job_deadline - timing->lead;
}
