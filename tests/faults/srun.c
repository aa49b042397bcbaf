#include "srun.h"

#include "audit/audit.h"

static void await(struct world *world, struct client *client, Await__Until until, StepKey *key,
                  answer_handler *then)
{
    Await request = AWAIT__INIT;
    request.until = until;
    request.key = key;
    request.attend = true;
    client_call(world, client, REQUEST(AWAIT, .await = &request), then);
}

static void on_step_started(struct world *world, struct client *client, const Reply *reply)
{
    if (!reply || reply->error)
        return;
    const StepRecord *step = reply->step_started->step;
    audit_step_acknowledged(world, step);
    await(world, client, AWAIT__UNTIL__STEP_ENDED, step->key, NULL);
}

static void start_step(struct world *world, struct client *client, job_id job)
{
    struct arena *arena = &world->scratch;
    StartStep *start = MESSAGE_NEW(arena, start_step);
    start->job = job;
    start->payload = MESSAGE_NEW(arena, payload);
    start->spec = MESSAGE_NEW(arena, step_spec);
    start->spec->name = audit_name_step(world);
    start->spec->process = MESSAGE_NEW(arena, process);
    start->spec->part = MESSAGE_NEW(arena, part);
    start->spec->part->tasks = below(world, 2);
    start->spec->overlap = one_in(world, 3);
    client_call(world, client, REQUEST(START_STEP, .start_step = start), on_step_started);
}

struct client *srun_in_job(struct world *world, uid_t uid, job_id job)
{
    struct client *client = client_create(world, uid, TEXT(world, "srun --jobid=%u", job));
    start_step(world, client, job);
    return client;
}

static void on_job_started(struct world *world, struct client *client, const Reply *reply)
{
    if (reply && !reply->error)
        start_step(world, client, reply->jobs[0]->id);
}

void srun_await_job(struct world *world, struct client *client, job_id job)
{
    StepKey key = STEP_KEY__INIT;
    key.job = job;
    await(world, client, AWAIT__UNTIL__JOB_STARTED, &key, on_job_started);
}
