#include "core/queue.h"

#include "core/array.h"
#include "core/depend.h"
#include "core/finish.h"
#include "core/hold.h"
#include "core/hooks/hooks.h"
#include "core/jobs.h"
#include "core/outbox.h"
#include "core/replicas.h"

static bool dies_with_dependency(struct core *core, const struct entry *entry)
{
    return settings_of(core)->kill_invalid_dependency ||
           spec_unpack(entry->spec, &core->scratch)->kill_on_invalid_dependency;
}

static Reason obstacle(const struct core *core, const struct entry *entry, enum verdict dependency)
{
    if (entry->hold == JOB_RECORD__HOLD__BY_RESTORE)
        return REASON__HELD_RESTORED;
    if (hold_is_for_failures(core, entry))
        return REASON__HELD_MAX_REQUEUE;
    if (entry->hold)
        return entry->hold == JOB_RECORD__HOLD__BY_USER ? REASON__HELD_USER : REASON__HELD_ADMIN;
    if (dependency != VERDICT_MET)
        return dependency == VERDICT_NEVER ? REASON__DEPENDENCY_NEVER : REASON__DEPENDENCY;
    if (job_begin_time(entry) > core->now)
        return REASON__BEGIN_TIME;
    if (entry->member && !array_has_room_for(entry))
        return REASON__ARRAY_TASK_LIMIT;
    return REASON__NONE;
}

/* A task that waits only for its turn in an array or a service keeps its age. */
static seconds eligible_time(const struct core *core, const struct entry *entry, Reason reason)
{
    if (reason == REASON__BEGIN_TIME)
        return job_begin_time(entry);
    if (reason != REASON__NONE && reason != REASON__ARRAY_TASK_LIMIT && reason != REASON__PRIORITY)
        return 0;
    return entry->job.eligible_time ? MIN(entry->job.eligible_time, core->now) : core->now;
}

void queue_count(struct core *core, const struct entry *entry)
{
    sched_count(core->sched, &entry->job, job_task_count(entry));
}

void queue_review(struct core *core, struct entry *entry)
{
    if (!job_is_waiting(entry))
        return;
    seconds wakeup = entry->spec->latest_start + 1;
    if (wakeup <= core->now) {
        finish_job(core, entry, JOB_STATE__DEADLINE, REASON__PAST_DEADLINE);
        return;
    }
    enum verdict dependency = depend_check(core, entry, &wakeup);
    if (dependency == VERDICT_NEVER && entry->reason != REASON__DEPENDENCY_NEVER &&
        (!entry->hold || dies_with_dependency(core, entry)))
        hooks_dependency_failed(core, entry);
    if (dependency == VERDICT_NEVER && dies_with_dependency(core, entry)) {
        finish_job(core, entry, JOB_STATE__CANCELLED, REASON__DEPENDENCY_NEVER);
        return;
    }

    Reason reason = replicas_steer(core, entry, obstacle(core, entry, dependency), &wakeup);
    queue_count(core, entry);
    seconds eligible = eligible_time(core, entry, reason);
    if (eligible != entry->job.eligible_time || reason != REASON__NONE)
        sched_dequeue(core->sched, &entry->job);
    if (eligible != entry->job.eligible_time)
        job_changed(core, entry);
    entry->job.eligible_time = eligible;
    entry->reason = reason;
    if (reason == REASON__NONE)
        sched_enqueue(core->sched, &entry->job);
    timer_set(core, &entry->timer,
              reason == REASON__BEGIN_TIME ? MIN(wakeup, job_begin_time(entry)) : wakeup);
}
