/* No acknowledged job is lost, a request takes effect once, and no attempt goes backwards. */
#include "audit/audit.h"
#include "describe.h"
#include "model/states.h"
#include "model/task_set.h"

enum {
    MOST_TASKS = 32
};

void audit_open(struct world *world)
{
    world->audit = ARENA_NEW(&world->arena, struct audit);
}

void audit_close(struct world *world)
{
    struct audit *audit = world->audit;
    vec_free(&audit->submissions);
    vec_free(&audit->lives);
    vec_free(&audit->holding);
    vec_free(&audit->steps);
    map_free(&audit->launched);
    map_free(&audit->succeeded);
}

static task_mask parse_tasks(struct world *world, const char *text)
{
    struct task_set set = {0};
    struct error err;
    uint32_t throttle;
    task_mask tasks = 0;
    EXPECT(world, task_set_parse(&set, text, MOST_TASKS, &throttle, &err) == 0, "%s", err.message);
    task_each (task, &set)
        tasks |= 1U << task;
    task_set_free(&set);
    return tasks;
}

static task_mask tasks_of(struct world *world, const JobRecord *job)
{
    return *job->array_tasks ? parse_tasks(world, job->array_tasks) : 1U << job->array_task;
}

/* Names are a letter and a number. */
static size_t number_in(const char *name)
{
    return strtoul(name + 1, NULL, 10);
}

/* ---- What clients ask, and are told ---- */

struct submission *audit_add_submission(struct world *world, JobSpec *spec)
{
    struct submission *submission = ARENA_NEW(&world->arena, struct submission);
    spec->name = arena_printf(&world->arena, "j%zu", world->audit->submissions.count);
    submission->spec = spec;
    submission->tasks =
        *spec->array ? parse_tasks(world, spec->array) : (1U << MAX(spec->replicas, 1)) - 1;
    vec_push(&world->audit->submissions, submission);
    return submission;
}

struct submission *audit_submission_of(const struct world *world, job_id id)
{
    return world->audit->lives.at[id]->submission;
}

const char *audit_name_step(struct world *world)
{
    vec_push(&world->audit->steps, (StepKey)STEP_KEY__INIT);
    return TEXT(world, "s%zu", world->audit->steps.count - 1);
}

void audit_acknowledged(struct world *world, struct submission *submission, job_id id)
{
    EXPECT(world, submission->id == id, "%s is acknowledged as job %u, which is not what is stored",
           submission->spec->name, id);
    submission->is_acknowledged = true;
}

static bool is_same_step(const StepKey *a, const StepKey *b)
{
    return a->job == b->job && a->attempt == b->attempt && a->step == b->step;
}

void audit_step_acknowledged(struct world *world, const StepRecord *step)
{
    EXPECT(world, is_same_step(&world->audit->steps.at[number_in(step->spec->name)], step->key),
           "step %s is acknowledged, and not stored", key_text(world, step->key));
}

static void expect_stopped(struct world *world, const struct life *life)
{
    const JobRecord *job = life->record;
    EXPECT(world,
           !life->submission->is_cancelled || life->submission->was_requeued ||
               (job_state_is_final(job->state) && !job->requeue_follows),
           "%s, though it was cancelled", job_text(world, job));
}

void audit_cancelled(struct world *world, struct submission *submission)
{
    submission->is_cancelled = true;
    vec_each (life, &world->audit->lives)
        if (*life && (*life)->submission == submission)
            expect_stopped(world, *life);
}

/* ---- What is stored ---- */

static struct life *life_of(struct world *world, const JobRecord *job)
{
    struct audit *audit = world->audit;
    struct submission *submission = audit->submissions.at[number_in(job->name)];
    job_id id = job->array_id ? job->array_id : job->id;
    EXPECT(world, !submission->id || submission->id == id, "one request has made jobs %u and %u",
           submission->id, id);
    world->tallies[TALLY_SUBMISSIONS] += !submission->id;
    submission->id = id;

    while (audit->lives.count <= job->id)
        vec_push(&audit->lives, NULL);
    if (!audit->lives.at[job->id]) {
        audit->lives.at[job->id] = ARENA_NEW(&world->arena, struct life);
        audit->lives.at[job->id]->submission = submission;
    }
    struct life *life = audit->lives.at[job->id];
    EXPECT(world, life->submission == submission, "the id %u is given twice", job->id);
    return life;
}

static node_mask nodes_of(const JobRecord *job)
{
    node_mask nodes = 0;
    for (size_t i = 0; i < job->n_grants; i++)
        nodes |= 1U << node_named(job->grants[i]->node);
    return nodes;
}

static void expect_sequel(struct world *world, const struct life *life, const JobRecord *job)
{
    const JobRecord *old = life->record;
    const struct submission *submission = life->submission;
    bool follows;
    if (job->attempt != old->attempt)
        follows = job->attempt == old->attempt + 1 && old->end_time && old->requeue_follows &&
                  submission->spec->requeue != JOB_SPEC__REQUEUE__NO;
    else if (old->end_time)
        follows = submission->was_requeued && job->requeue_follows && job->state == old->state;
    else
        follows =
            !old->n_grants || (job->state != JOB_STATE__PENDING && nodes_of(job) == life->nodes &&
                               job->start_time == old->start_time &&
                               (job_state_is_live(old->state) || !job_state_is_live(job->state)));
    EXPECT(world, follows, "%s cannot follow %s", job_text(world, job), job_text(world, old));
}

static void note_end(struct world *world, struct life *life)
{
    const JobRecord *job = life->record;
    struct submission *submission = life->submission;
    world->tallies[TALLY_PREEMPTIONS] += job->state == JOB_STATE__PREEMPTED;
    world->tallies[TALLY_NODE_FAILURES] += job->state == JOB_STATE__NODE_FAIL;
    world->tallies[TALLY_TIMEOUTS] += job->state == JOB_STATE__TIMEOUT;
    world->audit->last_progress = world->now;
    life->node_failures += job->state == JOB_STATE__NODE_FAIL;
    EXPECT(world,
           job->state != JOB_STATE__COMPLETED || submission->spec->form != JOB_SPEC__FORM__BATCH ||
               audit_script_succeeded(world, job),
           "%s, though its script did not succeed", job_text(world, job));
    if (job->requeue_follows)
        return;
    task_mask tasks = tasks_of(world, job);
    submission->ever_started |= tasks;
    submission->ever_ended |= tasks;
    *(job->state == JOB_STATE__COMPLETED ? &submission->ever_completed
                                         : &submission->ever_failed) |= tasks;
}

static void note_holding(struct audit *audit, struct life *life)
{
    for (size_t i = 0; i < audit->holding.count; i++)
        if (audit->holding.at[i] == life)
            vec_remove(&audit->holding, i);
    if (life->nodes && !life->record->end_time)
        vec_push(&audit->holding, life);
}

/* Returns whether the record is the first to tell of its attempt's start. */
static bool take_record(struct world *world, struct life *life, const JobRecord *job)
{
    const JobRecord *old = life->record;
    if (old)
        expect_sequel(world, life, job);
    bool is_same_attempt = old && old->attempt == job->attempt;
    bool starts = job->n_grants && !(is_same_attempt && old->n_grants);
    life->record = job;
    life->nodes = nodes_of(job);
    expect_stopped(world, life);
    note_holding(world->audit, life);
    if (starts) {
        EXPECT(world,
               life->node_failures <= MOST_NODE_FAILURES || life->submission->spec->replicas ||
                   life->submission->was_requeued,
               "%s after %u node failures", job_text(world, job), life->node_failures);
        world->tallies[TALLY_STARTS]++;
        world->audit->last_progress = world->now;
        life->submission->ever_started |= tasks_of(world, job);
    }
    if (job->end_time && !(is_same_attempt && old->end_time))
        note_end(world, life);
    if (job->hold || job->hold_on_requeue)
        life->node_failures = 0;
    return starts;
}

static void take_step(struct world *world, const StepRecord *step)
{
    StepKey *known = &world->audit->steps.at[number_in(step->spec->name)];
    EXPECT(world, !known->job || is_same_step(known, step->key),
           "one request has made steps %s and %s", key_text(world, known),
           key_text(world, step->key));
    world->tallies[TALLY_STEPS] += !known->job;
    *known = *step->key;
}

/* Each task is in exactly one record. */
static void expect_whole(struct world *world, const struct submission *submission)
{
    task_mask found = 0;
    vec_each (life, &world->audit->lives) {
        if (!*life || (*life)->submission != submission)
            continue;
        task_mask tasks = tasks_of(world, (*life)->record);
        EXPECT(world, !(found & tasks), "a task of job %u is stored twice", submission->id);
        found |= tasks;
    }
    EXPECT(world, found == submission->tasks, "a task of job %u is lost", submission->id);
}

void audit_batch(struct world *world, const Batch *batch, const struct causes *causes)
{
    VEC(struct start) starts = {0};
    for (size_t i = 0; i < batch->n_jobs; i++) {
        struct life *life = life_of(world, batch->jobs[i]);
        struct start start = {life,  batch->jobs[i], life->record, life->submission->spec,
                              batch, causes};
        if (take_record(world, life, start.job))
            vec_push(&starts, start);
    }
    for (size_t i = 0; i < batch->n_jobs; i++)
        if (batch->jobs[i]->array_id)
            expect_whole(world, audit_submission_of(world, batch->jobs[i]->id));
    for (size_t i = 0; i < batch->n_steps; i++)
        take_step(world, batch->steps[i]);
    vec_each (start, &starts)
        audit_start(world, start);
    vec_free(&starts);
}

void audit_every_task_ended(struct world *world)
{
    vec_each (submission, &world->audit->submissions)
        EXPECT(world, !(*submission)->id || (*submission)->ever_ended == (*submission)->tasks,
               "job %u has gone without ending", (*submission)->id);
}
