#include "sim/replay.h"

#include "base/heap.h"
#include "model/states.h"
#include "sim/console.h"
#include "sim/rig.h"

enum {
    /* The core's clock is this far ahead of the trace's, since for the core 0 means "never". */
    CLOCK_LEAD = DAY,
    /* Jobs that have waited this long on an empty cluster are given up. */
    PATIENCE = 30 * DAY,
};

/* A job of the workload, from its submission on. */
struct player {
    job_id id; /* its array's, if it is a task; 0 if it was refused */

    seconds saved; /* the run time that its checkpoints hold */

    /* While its script runs. */
    struct heap_node place;
    seconds end, natural_end; /* the second is when it would, if nothing took its place */
    uint64_t start_order;
    const char *node;
    uint32_t script_job, attempt;
    StepResult__Cause cause;
};

struct replay {
    const struct workload *workload;
    const struct testbed *testbed;
    struct schedule *schedule;
    struct rig rig;
    struct player *players; /* for each job of the workload */
    struct map by_id;       /* of submissions: for an array, the first task */
    struct map running;     /* by `script_job` */
    struct heap ends;
    size_t submitted, settled; /* the second counts those that have started or been dropped */
    size_t interrupted;        /* jobs that were preempted, and have not started again */
    uint64_t starts;
    seconds last_activity;
    struct arena scratch;
};

/* ---- The stand-in agents ---- */

static bool ends_sooner(const struct heap_node *left, const struct heap_node *right)
{
    const struct player *a = CONTAINER_OF(left, struct player, place);
    const struct player *b = CONTAINER_OF(right, struct player, place);
    return a->end != b->end ? a->end < b->end : a->start_order < b->start_order;
}

static void on_launch(void *context, const char *node, const Launch *launch)
{
    struct replay *replay = context;
    const JobRecord *record = launch->job;
    job_id id = record->array_id ? record->array_id : record->id;
    struct player *player = map_get(&replay->by_id, &id, sizeof id);
    player += record->array_task;
    size_t index = (size_t)(player - replay->players);
    seconds needed = replay->workload->jobs.at[index].run_time - player->saved;

    struct outcome *outcome = &replay->schedule->outcomes[index];
    if (outcome->start == NO_TIME) {
        replay->settled++;
        outcome->last_wait = record->start_time - record->eligible_time;
    } else {
        replay->interrupted--;
        vec_push(&replay->schedule->requeued, *outcome);
        outcome->earlier_time += outcome->run_time;
        outcome->last_wait = record->start_time - player->end;
    }
    outcome->wait += outcome->last_wait;
    outcome->start = record->start_time - CLOCK_LEAD;
    outcome->run_time = MIN(needed, launch->time_left);
    outcome->held = amounts_of_record(record);
    player->end = player->natural_end = record->start_time + outcome->run_time;
    player->start_order = replay->starts++;
    player->node = node;
    player->script_job = record->id;
    player->attempt = record->attempt;
    player->cause =
        needed > launch->time_left ? STEP_RESULT__CAUSE__TIME_LIMIT : STEP_RESULT__CAUSE__EXITED;
    heap_place(&replay->ends, &player->place);
    map_put(&replay->running, &player->script_job, sizeof player->script_job, player);
}

static void on_retime(void *context, job_id job, seconds end, StepResult__Cause cause)
{
    struct replay *replay = context;
    struct player *player = map_get(&replay->running, &job, sizeof job);
    if (!player || end >= player->end)
        return;
    player->end = end;
    player->cause = cause;
    heap_place(&replay->ends, &player->place);
}

/* Nothing else here stops a job early. */
static void note_preemption(struct replay *replay, struct player *player)
{
    struct outcome *outcome = &replay->schedule->outcomes[player - replay->players];
    seconds interval = replay->testbed->checkpoint;
    outcome->run_time -= player->natural_end - player->end;
    seconds lost = interval ? outcome->run_time % interval : outcome->run_time;
    player->saved += outcome->run_time - lost;
    outcome->lost_time += lost;
    outcome->preemptions++;
    replay->interrupted++;
}

static struct player *next_to_end(const struct replay *replay)
{
    struct heap_node *top = heap_top(&replay->ends);
    return top ? CONTAINER_OF(top, struct player, place) : NULL;
}

static void end_due_jobs(struct replay *replay)
{
    for (struct player *player; (player = next_to_end(replay)) && player->end <= replay->rig.now;) {
        heap_remove(&replay->ends, &player->place);
        map_remove(&replay->running, &player->script_job, sizeof player->script_job);
        if (player->end < player->natural_end)
            note_preemption(replay, player);
        StepKey key = STEP_KEY__INIT;
        key.job = player->script_job;
        key.attempt = player->attempt;
        key.step = STEP_SCRIPT;
        rig_report_end(&replay->rig, player->node, key, player->cause);
        replay->last_activity = MAX(replay->last_activity, replay->rig.now);
    }
}

/* ---- The stand-in users ---- */

/* With this run's job ids, and without the jobs that it refused. */
static const char *dependency_text(struct replay *replay, const struct dependency *recorded)
{
    struct dependency dependency = {.any = recorded->any};
    vec_each (condition, &recorded->conditions) {
        struct condition own = *condition;
        own.job = own.kind == SINGLETON ? 0 : replay->players[own.job].id;
        if (own.job || own.kind == SINGLETON)
            vec_push(&dependency.conditions, own);
    }
    struct buf text = {0};
    dependency_format(&dependency, &text);
    dependency_free(&dependency);
    return arena_take(&replay->scratch, &text);
}

static job_id submit_job(struct replay *replay, const struct trace_job *job, struct error *err)
{
    struct arena *arena = &replay->scratch;
    arena_reset(arena);
    JobSpec *spec = testbed_spec(replay->testbed, core_cluster(replay->rig.core), job, arena);
    if (!spec) {
        error_set(err, ERR_INVALID, "asks for no %s: give --%s as well",
                  replay->testbed->pool.gpu_milli ? "GPUs" : "CPUs",
                  replay->testbed->pool.gpu_milli ? "cpus" : "gpus");
        return 0;
    }
    spec->time_limit = job->time_limit;
    spec->begin = job->begin > job->submit ? job->begin + CLOCK_LEAD : 0;
    if (job->dependency)
        spec->dependency = dependency_text(replay, job->dependency);
    if (spec->replicas) { /* those of them that the history has */
        spec->replicas = MAX(job->array_size, 1);
        spec->min_replicas = 0;
    } else if (job->array_size) {
        spec->array = arena_printf(arena, job->array_throttle ? "0-%u%%%u" : "0-%u",
                                   job->array_size - 1, job->array_throttle);
    }
    return rig_submit(&replay->rig, &job->submitter, spec, err);
}

/* A refusal starts with its kind, and the particulars follow a colon. */
static void drop_refused(struct replay *replay, const struct trace_job *job, const char *refusal)
{
    int length = (int)strcspn(refusal, ":");
    const char *cause = arena_printf(&replay->scratch, "refused: %.*s", length, refusal);
    drops_add(&replay->schedule->drops, cause, "job %s%s", job->label, refusal + length);
    replay->settled++;
}

static seconds next_submission(const struct replay *replay)
{
    if (replay->submitted == replay->workload->jobs.count)
        return FOREVER;
    return replay->workload->jobs.at[replay->submitted].submit + CLOCK_LEAD;
}

static void submit_due_jobs(struct replay *replay)
{
    while (next_submission(replay) <= replay->rig.now) {
        const struct trace_job *job = &replay->workload->jobs.at[replay->submitted];
        struct player *player = &replay->players[replay->submitted];
        struct error err;
        job_id id = submit_job(replay, job, &err);
        for (uint32_t task = 0; task < MAX(job->array_size, 1); task++) {
            player[task].id = id;
            if (!id)
                drop_refused(replay, job + task, err.message);
            replay->submitted++;
        }
        if (id)
            map_put(&replay->by_id, &player->id, sizeof player->id, player);
        replay->last_activity = MAX(replay->last_activity, job->begin + CLOCK_LEAD);
    }
}

/* ---- The run ---- */

/* FOREVER when nothing more will happen. */
static seconds next_instant(const struct replay *replay)
{
    const struct player *ending = next_to_end(replay);
    seconds event = MIN(ending ? ending->end : FOREVER, next_submission(replay));
    seconds wakeup = MAX(core_wakeup(replay->rig.core), replay->rig.now + 1);
    bool none_waits = replay->settled == replay->submitted && !replay->interrupted;
    bool is_over = event == FOREVER && (none_waits || wakeup > replay->last_activity + PATIENCE);
    return is_over ? FOREVER : MIN(event, wakeup);
}

static void play(struct replay *replay)
{
    struct progress progress =
        progress_begin(replay->schedule->label, replay->workload->jobs.count, "jobs");
    for (seconds now = replay->rig.now; now < FOREVER; now = next_instant(replay)) {
        rig_set_time(&replay->rig, now);
        end_due_jobs(replay);
        submit_due_jobs(replay);
        rig_schedule(&replay->rig);
        progress_update(&progress, replay->settled);
    }
    progress_end(&progress);
}

static void drop_the_waiting(struct replay *replay)
{
    for (size_t i = 0; i < replay->workload->jobs.count; i++) {
        job_id id = replay->players[i].id;
        if (!id || replay->schedule->outcomes[i].start != NO_TIME)
            continue;
        arena_reset(&replay->scratch);
        const char *reason = reason_name(rig_reason(&replay->rig, id));
        drops_add(&replay->schedule->drops,
                  arena_printf(&replay->scratch, "would wait for ever: %s", reason), "job %s",
                  replay->workload->jobs.at[i].label);
    }
}

static void schedule_begin(struct schedule *schedule, const struct workload *workload,
                           struct amounts capacity)
{
    schedule->capacity = capacity;
    schedule->outcomes = NEW_ARRAY(struct outcome, workload->jobs.count);
    for (size_t i = 0; i < workload->jobs.count; i++)
        schedule->outcomes[i].start = NO_TIME;
    drops_copy(&schedule->drops, &workload->drops);
}

int replay_run(const struct workload *workload, const struct testbed *testbed,
               struct schedule *schedule, struct error *err)
{
    struct cluster *cluster = testbed_build(testbed, workload, err);
    if (!cluster)
        return -1;
    schedule_begin(schedule, workload, testbed->capacity);
    schedule->variant = variant_apply(schedule->variant, cluster, &schedule->drops.arena);
    if (!schedule->label)
        schedule->label = schedule->variant.policy;

    struct replay replay = {workload, testbed, schedule, .ends.before = ends_sooner};
    replay.players = NEW_ARRAY(struct player, workload->jobs.count);
    rig_open(&replay.rig, cluster, testbed->accounts.records, next_submission(&replay),
             (struct rig_listener){on_launch, &replay, on_retime});
    int result = accounts_install(&testbed->accounts, workload, &replay.rig, err);
    if (result == 0) {
        play(&replay);
        drop_the_waiting(&replay);
    }

    rig_close(&replay.rig);
    heap_free(&replay.ends);
    map_free(&replay.by_id);
    map_free(&replay.running);
    arena_free(&replay.scratch);
    free(replay.players);
    return result < 0 || replay.starts ? result : drops_left_nothing(&schedule->drops, "job", err);
}

bool schedule_from_records(const struct workload *workload, const struct testbed *testbed,
                           struct schedule *schedule)
{
    size_t recorded = 0;
    vec_each (job, &workload->jobs)
        recorded += job->recorded_start != NO_TIME;
    if (recorded <= workload->jobs.count / 2)
        return false;

    const struct amounts *real = &workload->recorded_capacity;
    schedule_begin(schedule, workload, real->cpu_milli ? *real : testbed->capacity);
    schedule->label = "recorded";
    vec_each (job, &workload->jobs) {
        schedule->outcomes[job - workload->jobs.at] =
            (struct outcome){job->recorded_start, job->recorded_wait, job->recorded_wait,
                             job->run_time, .held = job->size.total};
        if (job->recorded_start == NO_TIME)
            drops_add(&schedule->drops, "no recorded start", "job %s", job->label);
    }
    return true;
}

void schedule_free(struct schedule *schedule)
{
    free(schedule->outcomes);
    vec_free(&schedule->requeued);
    drops_free(&schedule->drops);
}
