/* Why a job of pods waits, for `kubectl describe pod`. Each job is looked at ever more rarely, and
 * all of them together for a small part of each second. */
#include "core/pods/state.h"

#include "core/describe.h"
#include "core/jobs.h"
#include "model/breach.h"

enum {
    LONGEST_REVIEW_PERIOD = 30,
    JOB_NS = 5000,
    MOST_NS_IN_A_SECOND = 20000000,
};

const char *pods_verdict(struct core *core, const struct entry *entry)
{
    if (!core->pods->session.is_complete)
        return "berth-kube is not connected, so no pod is placed";
    return arena_strdup(&core->scratch,
                        sched_pods_verdict(core->sched, &entry->job, &core->pods->explaining_ns));
}

static const char *cause_of(struct core *core, const struct entry *entry, const JobRecord *record)
{
    struct buf text = {0};
    if (entry->hold)
        return "It is held, until `scontrol release`";
    if (sched_pledged(&entry->job))
        return "It has preempted others, and starts when they have gone";
    switch (record->reason) {
    case REASON__LIMIT:
        buf_puts(&text, "A limit holds it: ");
        breach_describe(&text, record->breach);
        return arena_take(&core->scratch, &text);
    case REASON__PARTITION_DOWN:
    case REASON__PARTITION_INACTIVE:
        return "Its partition starts no jobs at present";
    case REASON__PARTITION_TIME_LIMIT:
        return "Its time limit is longer than its partition allows";
    case REASON__PARTITION_NODE_LIMIT:
        return "Its partition does not allow its number of nodes";
    default:
        return pods_verdict(core, entry);
    }
}

static const char *explain(struct core *core, const struct entry *entry)
{
    struct buf text = {0};
    const JobRecord *record = describe_job(core, entry, 0, &core->scratch);
    buf_printf(&text, "%s.", cause_of(core, entry, record));
    if (record->start_time) {
        buf_puts(&text, " It is expected to start in ");
        duration_format_words(&text, MAX(record->start_time - core->now, 1));
        buf_putc(&text, '.');
    }
    buf_printf(&text, " It is job %u of account %s: see `berth why %u`", entry->job.id,
               entry->job.owner->account, entry->job.id);
    return arena_take(&core->scratch, &text);
}

static void on_review(struct core *core, struct timer *timer)
{
    struct pods *pods = core->pods;
    struct troupe *troupe = CONTAINER_OF(timer, struct troupe, review);
    if (!job_is_waiting(troupe->entry))
        return;
    if (pods->explained_at != core->now)
        pods->explaining_ns = 0;
    pods->explained_at = core->now;
    if (pods->session.is_complete && pods->explaining_ns < MOST_NS_IN_A_SECOND) {
        const char *text = explain(core, troupe->entry);
        vec_each (place, &troupe->places)
            if (place->pod)
                order_note(core, place->pod, text);
        pods->explaining_ns += JOB_NS;
        troupe->review_period = MIN(2 * troupe->review_period, (seconds)LONGEST_REVIEW_PERIOD);
    }
    timer_set(core, timer, core->now + troupe->review_period);
}

void notes_begin(struct core *core, struct troupe *troupe)
{
    troupe->review.fire = on_review;
    troupe->review_period = FIRST_NOTE_DELAY;
    timer_set(core, &troupe->review, core->now + FIRST_NOTE_DELAY);
}
