#include "core/run.h"

#include "base/sizes.h"
#include "core/array.h"
#include "core/describe.h"
#include "core/hooks/hooks.h"
#include "core/jobs.h"
#include "core/master.h"
#include "core/measured/idle.h"
#include "core/measured/load.h"
#include "core/measured/meter.h"
#include "core/metrics.h"
#include "core/orders.h"
#include "core/outbox.h"
#include "core/pods/pods.h"
#include "core/steps/step.h"
#include "core/suspend.h"
#include "core/uplinks.h"
#include "core/watch.h"

/* Shepherds enforce the time limit. The core steps in this much later, for a job that has none. */
enum {
    TIME_LIMIT_SLACK = 5
};

seconds run_kill_time(const struct core *core, const struct entry *entry)
{
    seconds time = entry->job.start_time + entry->job.time_limit;
    return MIN(time + settings_of(core)->over_time_limit, FOREVER);
}

seconds run_time_left(const struct core *core, const struct entry *entry)
{
    seconds time = run_kill_time(core, entry);
    return time == FOREVER ? FOREVER : MAX(time - suspend_clock(core, entry), (seconds)1);
}

seconds run_stop_patience(const struct core *core)
{
    const struct settings *settings = settings_of(core);
    return settings->unkillable_timeout ? settings->kill_wait + settings->unkillable_timeout
                                        : FOREVER;
}

seconds run_stop_time(const struct core *core, const struct entry *entry)
{
    const struct eviction *eviction = &entry->run->eviction;
    seconds time = run_kill_time(core, entry) + TIME_LIMIT_SLACK;
    return eviction->time ? MIN(time, eviction->deadline) : time;
}

void run_set_timer(struct core *core, struct entry *entry)
{
    timer_set(core, &entry->timer,
              job_is_running(entry)
                  ? MIN(run_stop_time(core, entry), suspend_review_time(core, entry))
                  : core->now + run_stop_patience(core));
    hooks_job_timed(core, entry);
}

void run_occupy(struct core *core, struct entry *entry, struct allocation *allocation)
{
    entry->job.allocation = allocation;
    sched_occupy(core->sched, &entry->job);
    if (idle_is_lent(entry->run))
        sched_lend(core->sched, &entry->job, true);
    vec_each (grant, &allocation->grants) {
        struct host *host = core->hosts.at[grant->node];
        /* Two parts of a job may share a node. */
        if (!host->jobs.count || vec_last(&host->jobs) != entry)
            vec_push(&host->jobs, entry);
    }
}

void run_vacate(struct core *core, struct entry *entry)
{
    if (!entry->job.allocation)
        return;
    sched_release(core->sched, &entry->job);
    if (!entry->run->is_tentative)
        uplinks_leave(core, entry);
    vec_each (grant, &entry->job.allocation->grants) {
        struct host *host = core->hosts.at[grant->node];
        host->last_busy = core->now;
        for (size_t i = host->jobs.count; i--;)
            if (host->jobs.at[i] == entry)
                vec_remove(&host->jobs, i);
        load_refresh(core, host);
    }
    allocation_destroy(entry->job.allocation);
    entry->job.allocation = NULL;
}

void run_create(struct core *core, struct entry *entry, struct allocation *allocation)
{
    entry->run = NEW(struct run);
    run_occupy(core, entry, allocation);
    array_note_move(core, entry, PHASE_WAITING, PHASE_RUNNING);
    run_set_timer(core, entry);
}

void run_destroy(struct core *core, struct entry *entry)
{
    run_vacate(core, entry);
    vec_each (step, &entry->run->steps)
        step_destroy(*step);
    vec_free(&entry->run->steps);
    metrics_free(entry->run);
    suspend_forget(core, entry);
    meter_free(entry->run);
    idle_free(core, entry->run);
    buf_free(&entry->run->script_usage);
    free(entry->run->failure);
    free(entry->run->span);
    free(entry->run->relaxed);
    free(entry->run);
    entry->run = NULL;
}

void run_set_failure(struct entry *entry, const char *failure)
{
    free(entry->run->failure);
    entry->run->failure = xstrdup(failure);
}

struct host *run_first_host(const struct core *core, const struct entry *entry)
{
    return core->hosts.at[entry->job.allocation->grants.at[0].node];
}

StepKey run_script_key(const struct entry *entry)
{
    StepKey key = STEP_KEY__INIT;
    key.job = entry->job.id;
    key.attempt = entry->attempt;
    key.step = STEP_SCRIPT;
    return key;
}

Launch *run_prepare_launch(struct core *core, struct entry *entry)
{
    struct arena *arena = &core->scratch;
    Launch *launch = MESSAGE_NEW(arena, launch);
    launch->job = describe_job(core, entry, WITH_SPEC, arena);
    launch->time_left = run_time_left(core, entry);
    hooks_describe_tasks(core, launch);
    launch->master_address = run_first_host(core, entry)->record->address;
    launch->master_port = entry->run->master_port;
    for (uint32_t part = 0; part < entry->spec->parts; part++) {
        Layout *layout = MESSAGE_NEW(arena, layout);
        layout->nodelist = launch->job->parts[part]->nodelist;
        MESSAGE_APPEND(arena, launch, job_layouts, layout);
    }
    vec_each (grant, &entry->job.allocation->grants) {
        Layout *layout = launch->job_layouts[grant->part];
        MESSAGE_APPEND(arena, layout, tasks, grant->tasks);
        MESSAGE_APPEND(arena, layout, cpus, DIV_CEIL(grant->cpu_milli, MILLI));
    }
    return launch;
}

void run_launch_script(struct core *core, struct entry *entry)
{
    StepKey key = run_script_key(entry);
    Launch *launch = run_prepare_launch(core, entry);
    launch->key = &key;
    launch->job_grant =
        grant_to_record(&entry->job.allocation->grants.at[0], core->cluster, &core->scratch);
    order_launch(core, run_first_host(core, entry), launch, entry->payload);
}

void run_release(struct core *core, struct entry *entry)
{
    if (entry->spec->form == JOB_SPEC__FORM__BATCH) {
        entry->run->script_running = true;
        entry->run->script_state = JOB_STATE__RUNNING;
        run_launch_script(core, entry);
    } else if (job_is_pods(entry)) {
        pods_job_started(core, entry);
    } else {
        watch_expect_client(core, entry);
    }
    job_changed(core, entry);
    watch_job_moved(core, entry);
}

static void confirm(struct core *core, struct entry *entry)
{
    entry->run->is_tentative = false;
    core->statistics.jobs_started++;
    uplinks_join(core, entry);
    if (run_first_host(core, entry)->last) /* or else at its first sample, if there ever is one */
        idle_follow_rules(core, entry);

    if (job_is_pods(entry) || !hooks_delay_start(core, entry)) {
        run_release(core, entry);
        return;
    }
    job_changed(core, entry);
    watch_job_moved(core, entry);
}

void run_start(struct core *core, const struct decision *decision)
{
    struct entry *entry = CONTAINER_OF(decision->job, struct entry, job);
    if (job_is_bundle(entry))
        entry = array_split_task(core, entry, entry->member->tasks.ranges.at[0].first);
    sched_dequeue(core->sched, &entry->job);

    entry->state = JOB_STATE__RUNNING;
    entry->job.start_time = core->now;
    entry->job.time_limit = decision->time_limit;
    if (entry->spec->deadline)
        entry->job.time_limit =
            MIN(entry->job.time_limit, MAX(entry->spec->deadline - core->now, (seconds)1));
    run_create(core, entry, decision->allocation);
    entry->run->span = xstrdup(topology_span(&core->cluster->topology, decision->allocation));
    entry->run->relaxed = *decision->relaxed ? xstrdup(decision->relaxed) : NULL;
    entry->run->topology_wait = decision->topology_wait;
    entry->run->master_port = master_port_for_job(core, entry);
    entry->run->is_tentative = true;
    if (sched_may_preempt(core->sched) && !job_is_pods(entry))
        vec_push(&core->tentative, entry->job.id);
    else
        confirm(core, entry);
}

bool runs_confirm(struct core *core)
{
    bool any = core->tentative.count;
    vec_each (id, &core->tentative) {
        struct entry *entry = job_find(core, *id);
        if (entry->run && entry->run->is_tentative)
            confirm(core, entry);
        arena_reset(&core->scratch);
    }
    core->tentative.count = 0;
    return any;
}

static void take_back(struct core *core, struct entry *entry)
{
    const JobSpec *spec = spec_unpack(entry->spec, &core->scratch);
    run_destroy(core, entry);
    sched_forget(core->sched, &entry->job);
    entry->state = JOB_STATE__PENDING;
    entry->job.start_time = 0;
    entry->job.time_limit = spec->time_limit;
    sched_adopt(core->sched, &entry->job, spec);
    array_note_move(core, entry, PHASE_RUNNING, PHASE_WAITING);
    vec_push(&core->to_review, entry->job.id);
    job_changed(core, entry);
}

static bool asks_to_be_near(const JobSpec *spec)
{
    for (size_t i = 0; i < spec->n_parts; i++)
        for (size_t j = 0; j < spec->parts[i]->n_rules; j++)
            if (spec->parts[i]->rules[j]->kind == RULE__KIND__NEAR)
                return true;
    return false;
}

void run_take_back(struct core *core, struct entry *entry)
{
    take_back(core, entry);
    bool is_later = false;
    vec_each (id, &core->tentative) {
        struct entry *other = job_find(core, *id);
        if (is_later && other->run && asks_to_be_near(spec_unpack(other->spec, &core->scratch)))
            take_back(core, other);
        is_later |= other == entry;
    }
}

void run_set_time_limit(struct core *core, struct entry *entry, seconds limit)
{
    entry->job.time_limit = suspend_pad_limit(core, entry, limit);
    sched_retime(core->sched, &entry->job);
    run_set_timer(core, entry);
    if (entry->run->script_running)
        order_retime(core, run_first_host(core, entry), run_script_key(entry), entry);
    vec_each (step, &entry->run->steps)
        step_retime(core, *step);
    job_changed(core, entry);
}
