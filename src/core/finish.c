#include "core/finish.h"

#include "core/depend.h"
#include "core/describe.h"
#include "core/hooks/hooks.h"
#include "core/jobs.h"
#include "core/lessons.h"
#include "core/measured/samples.h"
#include "core/notify.h"
#include "core/orders.h"
#include "core/outbox.h"
#include "core/pods/pods.h"
#include "core/preempt.h"
#include "core/replicas.h"
#include "core/run.h"
#include "core/steps/step.h"
#include "core/suspend.h"
#include "core/watch.h"

JobState result_state(const StepResult *result)
{
    switch (result->cause) {
    case STEP_RESULT__CAUSE__EXITED:
        return result->exit_code || result->exit_signal ? JOB_STATE__FAILED : JOB_STATE__COMPLETED;
    case STEP_RESULT__CAUSE__TERMINATED:
        return JOB_STATE__CANCELLED;
    case STEP_RESULT__CAUSE__TIME_LIMIT:
        return JOB_STATE__TIMEOUT;
    case STEP_RESULT__CAUSE__LOST:
    case STEP_RESULT__CAUSE__NODE_FAULT:
        return JOB_STATE__NODE_FAIL;
    case STEP_RESULT__CAUSE__OUT_OF_MEMORY:
        return JOB_STATE__OUT_OF_MEMORY;
    default:
        return JOB_STATE__FAILED;
    }
}

const char *finish_why(const struct entry *entry)
{
    switch (entry->state) {
    case JOB_STATE__TIMEOUT:
        return "DUE TO TIME LIMIT";
    case JOB_STATE__NODE_FAIL:
        return "DUE TO NODE FAILURE";
    case JOB_STATE__PREEMPTED:
        return "DUE TO PREEMPTION";
    case JOB_STATE__REQUEUED:
        return "DUE TO JOB REQUEUE";
    default:
        return "";
    }
}

void finish_time_retirement(struct core *core, struct entry *entry)
{
    seconds age = settings_of(core)->min_job_age;
    timer_set(core, &entry->timer, age ? entry->ending->time + age : FOREVER);
}

void finish_keep_record(struct core *core, struct entry *entry, JobRecord *record, enum phase from)
{
    record->spec = (ProtobufCBinaryData){0};
    entry->ending = xmalloc(sizeof *entry->ending + job_record__get_packed_size(record));
    entry->ending->time = record->end_time;
    entry->ending->length = job_record__pack(record, entry->ending->packed);
    core->unfinished_jobs -= job_task_count(entry);
    array_note_move(core, entry, from, PHASE_ENDED);
    finish_time_retirement(core, entry);
}

static void queue_again(struct core *core, struct entry *entry, JobRecord__Hold hold,
                        enum phase from)
{
    const JobSpec *spec = spec_unpack(entry->spec, &core->scratch);
    replicas_back_off(core, entry);
    /* It may be what brings its nodes down. A service has its back-off instead. */
    if (entry->state == JOB_STATE__NODE_FAIL && from != PHASE_ENDED && !entry->spec->replicas &&
        ++entry->node_failures > settings_of(core)->most_requeues)
        hold = JOB_RECORD__HOLD__BY_OPERATOR;
    entry->attempt++;
    entry->job.is_rerun = true;
    entry->state = JOB_STATE__PENDING;
    entry->reason = REASON__NONE;
    entry->hold = hold;
    entry->job.eligible_time = entry->job.start_time = 0;
    entry->job.time_limit = spec->time_limit;
    sched_adopt(core->sched, &entry->job, spec);
    array_note_move(core, entry, from, PHASE_WAITING);
    vec_push(&core->to_review, entry->job.id);
    job_changed(core, entry);
}

/* A result may come long after the fact, if the controller was down. A node's clock is believed
 * within what is possible, and not as far back as jobs that are retired, which no start loads. */
static seconds end_time(const struct core *core, const struct entry *entry)
{
    seconds time = core->now;
    if (entry->run && entry->run->ended_at)
        time = MIN(time, entry->run->ended_at);
    return MAX(time, MAX(entry->job.start_time, core->counters.jobs_retired_until + 1));
}

static void count_ending(Statistics *statistics, const JobRecord *record)
{
    if (record->state == JOB_STATE__NODE_FAIL || record->reason == REASON__LAUNCH_FAILURE)
        statistics->jobs_failed++;
    else if (record->state == JOB_STATE__COMPLETED || record->state == JOB_STATE__FAILED)
        statistics->jobs_completed++;
    else if (!record->requeue_follows && record->state != JOB_STATE__PREEMPTED)
        statistics->jobs_cancelled++;
}

static void leave_nodes(struct core *core, const struct entry *entry)
{
    vec_each (grant, &entry->job.allocation->grants)
        order_vacate(core, core->hosts.at[grant->node], run_script_key(entry));
}

/* A script that fails after one of its steps ran out of memory is taken to have failed of that. */
static void blame_memory(struct entry *entry, JobRecord *record)
{
    if (record->state == JOB_STATE__FAILED && record->derived_exit_signal == SIGNAL_OUT_OF_MEMORY) {
        record->state = entry->state = JOB_STATE__OUT_OF_MEMORY;
        record->reason = entry->reason = REASON__MEMORY_LIMIT;
    }
}

void finish_conclude(struct core *core, struct entry *entry, JobRecord *record)
{
    blame_memory(entry, record);
    enum phase from = entry->run ? PHASE_RUNNING : PHASE_WAITING;
    record->completing = false;
    record->end_time = end_time(core, entry);
    link_remove(&entry->changed);
    outbox_put_job(core, entry, record);

    count_ending(&core->statistics, record);
    if (entry->run) {
        sched_backdate(core->sched, &entry->job, record->end_time);
        lessons_add(core, entry->spec, entry->job.owner, record->end_time - record->start_time);
        leave_nodes(core, entry);
        run_destroy(core, entry);
        timer_set(core, &entry->timer, FOREVER);
    }
    sched_forget(core->sched, &entry->job);
    if (record->requeue_follows)
        queue_again(core, entry, record->hold_on_requeue, from);
    else
        finish_keep_record(core, entry, record, from);
    if (job_is_pods(entry))
        pods_job_ended(core, entry, record);
    hooks_job_ended(core, entry, record, record->n_grants && !job_is_pods(entry));
    watch_job_moved(core, entry);
}

void finish_if_quiet(struct core *core, struct entry *entry)
{
    const struct run *run = entry->run;
    if (run && !job_is_running(entry) && !run->script_running && !run->steps.count &&
        !(job_is_pods(entry) ? pods_remain(core, entry) : hooks_delay_end(core, entry)))
        finish_conclude(core, entry, describe_job(core, entry, WITH_GRANTS, &core->scratch));
}

/* `by` is NULL unless a user cancelled it. */
static void end_waiting(struct core *core, struct entry *entry, JobState state, Reason reason,
                        const uid_t *by)
{
    struct arena arena = {0}; /* not the scratch one: a single request may cancel a million */
    sched_dequeue(core->sched, &entry->job);
    JobRecord *record = describe_job(core, entry, 0, &arena);
    record->state = entry->state = state;
    record->reason = entry->reason = reason;
    record->reason_detail = "";
    record->start_time = entry->job.start_time = core->now;
    record->cancelled_by_user = by != NULL;
    record->cancelled_by = by ? *by : 0;
    depend_clear(entry);
    finish_conclude(core, entry, record);
    arena_free(&arena);
}

static void stop_running(struct core *core, struct entry *entry, JobState state, Reason reason)
{
    suspend_note_stop(core, entry);
    entry->state = state;
    entry->reason = reason;
    replicas_note_stop(core, entry);
    run_set_timer(core, entry);
    sched_note_leaving(core->sched, &entry->job);
    if (entry->run->script_running)
        order_terminate(core, run_first_host(core, entry), run_script_key(entry),
                        finish_why(entry));
    vec_each (step, &entry->run->steps)
        step_stop(core, *step, JOB_STATE__CANCELLED, finish_why(entry));
    if (job_is_pods(entry))
        pods_job_stopped(core, entry);
    job_changed(core, entry);
}

void finish_job(struct core *core, struct entry *entry, JobState state, Reason reason)
{
    if (job_is_waiting(entry))
        end_waiting(core, entry, state, reason, NULL);
    else if (job_is_running(entry))
        stop_running(core, entry, state, reason);
    finish_if_quiet(core, entry);
}

static void stop_preempted(struct core *core, struct entry *entry)
{
    entry->run->requeue_follows = entry->run->eviction.requeues;
    stop_running(core, entry, JOB_STATE__PREEMPTED, REASON__NONE);
}

void finish_preempt(struct core *core, struct entry *entry)
{
    if (job_is_pods(entry) && !pods_job_gives_way(core, entry))
        return;
    stop_preempted(core, entry);
    finish_if_quiet(core, entry);
}

void finish_cancel(struct core *core, struct entry *entry, uid_t by)
{
    struct run *run = entry->run;
    if (job_is_waiting(entry)) {
        end_waiting(core, entry, JOB_STATE__CANCELLED, REASON__NONE, &by);
    } else if (run && (job_is_running(entry) || run->requeue_follows)) {
        run->requeue_follows = false;
        run->cancelled_by_user = true;
        run->cancelled_by = by;
        stop_running(core, entry, JOB_STATE__CANCELLED, REASON__NONE);
        finish_if_quiet(core, entry);
    } else if (run && entry->spec->replicas && entry->state == JOB_STATE__TIMEOUT) {
        /* Its node may yet tell of a crash within the limit, for which it would be replaced. */
        run->cancelled_by_user = true;
        run->cancelled_by = by;
        job_changed(core, entry);
    }
}

static void revive(struct core *core, struct entry *entry)
{
    JobRecord *record = describe_job(core, entry, WITH_GRANTS, &core->scratch);
    record->requeue_follows = true;
    outbox_put_job(core, entry, record);
    free(entry->ending);
    entry->ending = NULL;
    core->unfinished_jobs += job_task_count(entry);
    timer_set(core, &entry->timer, FOREVER);
    queue_again(core, entry, entry->hold, PHASE_ENDED);
    depend_set(core, entry, record->dependency); /* if it ended while it was waiting for that */
    depend_split_ready(core, entry);
    watch_job_moved(core, entry);
}

void finish_requeue(struct core *core, struct entry *entry)
{
    if (entry->ending) {
        revive(core, entry);
        return;
    }
    entry->run->requeue_follows = true;
    entry->run->hold_on_requeue = entry->hold;
    job_changed(core, entry);
    finish_job(core, entry, JOB_STATE__REQUEUED, REASON__NONE);
}

static void fail_with_node(struct core *core, struct entry *entry)
{
    if (!job_is_running(entry))
        return;
    const JobSpec *spec = spec_unpack(entry->spec, &core->scratch);
    entry->run->requeue_follows = spec->requeue == JOB_SPEC__REQUEUE__YES;
    stop_running(core, entry, JOB_STATE__NODE_FAIL, REASON__NODE_DOWN);
}

void finish_device_lost(struct core *core, struct entry *entry, const char *cause)
{
    if (!job_is_running(entry))
        return;
    run_set_failure(entry, cause);
    notify_job(core, entry, cause);
    fail_with_node(core, entry);
    finish_if_quiet(core, entry);
}

static void keep_script_usage(struct core *core, struct entry *entry, const Usage *reported)
{
    StepKey key = run_script_key(entry);
    const Usage *usage = samples_conclude(core, run_first_host(core, entry), entry, &key, reported);
    if (usage)
        message_pack_onto(&entry->run->script_usage, usage);
}

void finish_node_lost(struct core *core, struct entry *entry, struct host *host)
{
    struct run *run = entry->run;
    bool is_first = host == run_first_host(core, entry);
    if (is_first || !spec_unpack(entry->spec, &core->scratch)->no_kill)
        fail_with_node(core, entry);
    hooks_node_lost(core, entry, host);
    if (is_first && run->script_running) {
        keep_script_usage(core, entry, NULL);
        run->script_running = false;
        run->script_state = JOB_STATE__CANCELLED;
        job_changed(core, entry);
    }
    /* The end of the last step concludes the job, and frees `run`. */
    for (size_t i = run->steps.count; i--;)
        step_node_lost(core, run->steps.at[i], host);
    finish_if_quiet(core, entry);
}

/* The core's timer may find a job over its limit only because its node could not report. */
static bool ended_in_time(const struct core *core, const struct entry *entry, JobState state)
{
    seconds ended_at = entry->run->ended_at;
    return entry->state == JOB_STATE__TIMEOUT &&
           (state == JOB_STATE__COMPLETED || state == JOB_STATE__FAILED) && ended_at &&
           ended_at < run_kill_time(core, entry);
}

/* The job ends as its script, or its only step, did. */
static void follow_leader(struct core *core, struct entry *entry, JobState state,
                          const char *failure)
{
    struct run *run = entry->run;
    if (!job_is_running(entry) && !ended_in_time(core, entry, state))
        return;
    if (*failure)
        run_set_failure(entry, failure);
    if (job_is_running(entry) && preempt_explains_exit(core, entry, state))
        stop_preempted(core, entry);
    else if (state == JOB_STATE__NODE_FAIL)
        fail_with_node(core, entry);
    else if (state == JOB_STATE__TIMEOUT)
        stop_running(core, entry, state, REASON__TIME_LIMIT);
    else if (state == JOB_STATE__OUT_OF_MEMORY)
        stop_running(core, entry, state, REASON__MEMORY_LIMIT);
    else if (state != JOB_STATE__FAILED)
        stop_running(core, entry, state, REASON__NONE);
    else if (*failure)
        stop_running(core, entry, state, REASON__LAUNCH_FAILURE);
    else
        stop_running(core, entry, state,
                     run->exit_signal ? REASON__RAISED_SIGNAL : REASON__NON_ZERO_EXIT);
}

void finish_script_ended(struct core *core, struct entry *entry, const StepResult *result)
{
    struct run *run = entry->run;
    JobState state = result_state(result);
    bool cut_short = state == JOB_STATE__TIMEOUT || state == JOB_STATE__NODE_FAIL;
    run->script_running = false;
    run->script_state = cut_short ? JOB_STATE__CANCELLED : state;
    run->exit_code = result->exit_code;
    run->exit_signal = result->exit_signal;
    run->ended_at = MAX(run->ended_at, result->end_time);
    keep_script_usage(core, entry, result->usage);
    job_changed(core, entry);
    follow_leader(core, entry, state, result->failure);
    finish_if_quiet(core, entry);
}

void finish_step_ended(struct core *core, struct entry *entry, const StepRecord *step)
{
    struct run *run = entry->run;
    if (!step->spec->copy) {
        run->derived_exit_code = MAX(run->derived_exit_code, step->exit_code);
        run->derived_exit_signal = MAX(run->derived_exit_signal, step->exit_signal);
    }
    if (run->ended_at)
        run->ended_at = MAX(run->ended_at, step->end_time);
    if (entry->spec->form == JOB_SPEC__FORM__ONE_STEP && step->key->step == 0) {
        run->ended_at = step->end_time;
        run->exit_code = step->exit_code;
        run->exit_signal = step->exit_signal;
        follow_leader(core, entry, step->state, step->failure);
    }
    job_changed(core, entry);
    watch_step_ended(core, entry, step);
    finish_if_quiet(core, entry);
}
