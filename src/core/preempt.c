#include "core/preempt.h"

#include <signal.h>

#include "core/array.h"
#include "core/describe.h"
#include "core/finish.h"
#include "core/jobs.h"
#include "core/measured/idle.h"
#include "core/orders.h"
#include "core/outbox.h"
#include "core/run.h"
#include "core/steps/step.h"

static const TimeWarning *warning_of(struct core *core, const struct entry *entry)
{
    const TimeWarning *warning = spec_unpack(entry->spec, &core->scratch)->warning;
    return warning && warning->signal ? warning : NULL;
}

/* With the job's own --signal, or else as Slurm does: the tasks, and not the batch script. */
static void warn(struct core *core, struct entry *entry, seconds grace)
{
    const TimeWarning *warning = warning_of(core, entry);
    if (warning && warning->script_only) {
        if (entry->run->script_running)
            order_signal(core, run_first_host(core, entry), run_script_key(entry), warning->signal,
                         true);
    } else if (warning || grace) {
        vec_each (step, &entry->run->steps) {
            step_signal(core, *step, SIGCONT);
            step_signal(core, *step, warning ? warning->signal : SIGTERM);
        }
    }
}

static void evict(struct core *core, const struct victim *victim, job_id preemptor)
{
    struct entry *entry = CONTAINER_OF(victim->job, struct entry, job);
    if (!entry->run) /* it was taken back with an earlier victim */
        return;
    if (entry->run->is_tentative) {
        run_take_back(core, entry);
        return;
    }
    const JobSpec *spec = spec_unpack(entry->spec, &core->scratch);
    entry->run->eviction = (struct eviction){
        .preemptor = preemptor,
        .time = core->now,
        .deadline = core->now + victim->grace,
        .requeues = victim->requeues && spec->form == JOB_SPEC__FORM__BATCH &&
                    spec->requeue == JOB_SPEC__REQUEUE__YES,
    };
    outbox_log(core, "job %u is preempted by job %u", entry->job.id, preemptor);
    core->statistics.jobs_preempted++;
    idle_note_eviction(core, entry);
    preempt_recall_victim(core, entry);
    warn(core, entry, victim->grace);
    job_changed(core, entry);
    if (victim->grace)
        run_set_timer(core, entry);
    else
        finish_preempt(core, entry);
}

void preempt_begin(struct core *core, const struct decision *decision)
{
    struct entry *entry = CONTAINER_OF(decision->job, struct entry, job);
    if (job_is_bundle(entry))
        entry = array_split_task(core, entry, entry->member->tasks.ranges.at[0].first);
    uint64_t preempted = core->statistics.jobs_preempted;
    for (size_t i = 0; i < decision->victim_count; i++)
        evict(core, &decision->victims[i], entry->job.id);
    core->statistics.preemptions += core->statistics.jobs_preempted != preempted;
    sched_pledge(core->sched, &entry->job, decision->allocation);
    vec_push(&core->to_review, entry->job.id);
    array_note_pledge(core, entry);
    job_changed(core, entry);
}

bool preempt_note_lapses(struct core *core)
{
    bool any = false;
    for (job_id id; (id = sched_take_lapsed(core->sched)); any = true) {
        struct entry *entry = job_find(core, id);
        if (entry)
            array_note_pledge(core, entry);
        if (entry && job_is_waiting(entry))
            job_changed(core, entry);
    }
    return any;
}

/* A job that is warned may well save its work and exit with 0. One that heard nothing is done. */
bool preempt_explains_exit(struct core *core, const struct entry *entry, JobState state)
{
    const struct run *run = entry->run;
    if (!run->eviction.time || (run->ended_at && run->ended_at < run->eviction.time))
        return false;
    bool was_warned = run->next_step || warning_of(core, entry);
    return state == JOB_STATE__FAILED || (state == JOB_STATE__COMPLETED && was_warned);
}

/* ---- Records ---- */

static JobRecord *describe_pledge(const struct core *core, const struct allocation *allocation,
                                  struct arena *arena)
{
    JobRecord *pledge = MESSAGE_NEW(arena, job_record);
    vec_each (partition, &allocation->partitions) {
        PartTotals *part = MESSAGE_NEW(arena, part_totals);
        part->partitions = (*partition)->name;
        MESSAGE_APPEND(arena, pledge, parts, part);
    }
    vec_each (grant, &allocation->grants)
        MESSAGE_APPEND(arena, pledge, grants, grant_to_record(grant, core->cluster, arena));
    return pledge;
}

void preempt_describe(const struct core *core, const struct entry *entry, JobRecord *record,
                      struct arena *arena)
{
    const struct allocation *pledged = sched_pledged(&entry->job);
    if (pledged)
        record->pledge = describe_pledge(core, pledged, arena);
    if (!entry->run)
        return;
    const struct eviction *eviction = &entry->run->eviction;
    record->preempt_eligible_time = sched_preemptable_from(core->sched, &entry->job);
    record->preempt_time = eviction->time;
    record->preempt_deadline = eviction->deadline;
    record->preempted_by = eviction->preemptor;
    record->preempt_requeues = eviction->requeues;
}

void preempt_recall_victim(struct core *core, struct entry *entry)
{
    const struct eviction *eviction = &entry->run->eviction;
    if (eviction->time)
        sched_evict(core->sched, &entry->job, eviction->preemptor, eviction->deadline);
    else if (!job_is_running(entry))
        sched_note_leaving(core->sched, &entry->job);
}

void preempt_recall_pledge(struct core *core, struct entry *entry, const JobRecord *record)
{
    if (!record->pledge)
        return;
    struct error its_nodes_are_gone;
    struct allocation *allocation =
        allocation_from_record(record->pledge, core->cluster, &its_nodes_are_gone);
    if (allocation)
        sched_pledge(core->sched, &entry->job, allocation);
    if (sched_pledged(&entry->job))
        array_note_pledge(core, entry);
    else
        job_changed(core, entry);
}
