/* srun's dealings with the controller. */
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "cli/cli.h"
#include "cli/job_command.h"
#include "cli/srun/signals.h"
#include "cli/srun/srun.h"
#include "model/states.h"
#include "model/step_number.h"

enum {
    QUIET_WAIT_MS = 500, /* a shorter wait is not worth a message */
};

static Request *new_request(struct srun *srun, Request__BodyCase body)
{
    Request *request = MESSAGE_NEW(&srun->arena, request);
    request->body_case = body;
    return request;
}

static JobFilter *own_filter(struct srun *srun, bool step_only)
{
    JobRef *ref = MESSAGE_NEW(&srun->arena, job_ref);
    ref->id = srun->job_id;
    ref->has_step = step_only;
    ref->step = step_only ? srun->step->key->step : 0;
    JobFilter *filter = MESSAGE_NEW(&srun->arena, job_filter);
    MESSAGE_APPEND(&srun->arena, filter, refs, ref);
    return filter;
}

Request *launch_await(struct srun *srun, Await__Until until, bool attend)
{
    Await *await = MESSAGE_NEW(&srun->arena, await);
    await->until = until;
    await->attend = attend;
    await->key = srun->step ? srun->step->key : MESSAGE_NEW(&srun->arena, step_key);
    await->key->job = srun->step ? await->key->job : srun->job_id;
    Request *request = new_request(srun, REQUEST__BODY_AWAIT);
    request->await = await;
    return request;
}

/* If this fails, the controller cancels it anyway when nobody attends it. */
void launch_cancel(struct srun *srun)
{
    if (!srun->owns_job && !srun->step)
        return;
    Request *request = new_request(srun, REQUEST__BODY_ACT);
    request->act = MESSAGE_NEW(&srun->arena, act);
    request->act->verb = ACT__VERB__CANCEL;
    request->act->jobs = own_filter(srun, !srun->owns_job);
    job_command_ask_briefly(request, &srun->arena);
}

const StepRecord *launch_find_result(struct srun *srun)
{
    Request *request = new_request(srun, REQUEST__BODY_LIST_HISTORY);
    ListHistory *list = request->list_history = MESSAGE_NEW(&srun->arena, list_history);
    list->filter = own_filter(srun, false);
    list->until = FOREVER;
    list->steps = list->all_attempts = true;

    const Reply *reply = job_command_ask_briefly(request, &srun->arena);
    const StepKey *own = srun->step->key;
    for (size_t i = 0; reply && i < reply->n_steps; i++) {
        const StepKey *key = reply->steps[i]->key;
        if (key && key->job == own->job && key->attempt == own->attempt && key->step == own->step)
            return reply->steps[i];
    }
    return NULL;
}

int launch_find_job(struct srun *srun, struct error *err)
{
    if (srun->job)
        return 0;
    Request *request = launch_await(srun, AWAIT__UNTIL__JOB_STARTED, false);
    const Reply *reply = client_call(&srun->client, request, &srun->arena, err);
    if (reply && !reply->n_jobs)
        return fail(err, ERR_NOT_FOUND, "Invalid job id specified");
    srun->job = reply ? reply->jobs[0] : NULL;
    return reply ? 0 : -1;
}

/* Waits for resources, until a signal or --immediate ends the wait. `waiting` is said if the answer
 * is slow, and `granted` when it then comes. */
static Reply *await_grant(struct srun *srun, Request *request, const char *waiting,
                          const char *granted, struct error *err)
{
    const struct command_flags *flags = &srun->options.flags;
    int64_t now = clock_steady_ms(), speak_at = flags->quiet ? NEVER : now + QUIET_WAIT_MS;
    int64_t give_up_at = flags->immediate ? now + MIN(flags->immediate, INT32_MAX) * 1000 : NEVER;
    bool spoke = false;

    struct call call;
    call_start(&call, &srun->client, request, &srun->arena);
    call.was_sent = srun->owns_job;
    while (call.request) {
        bool is_queued = call.delayed || request->body_case == REQUEST__BODY_AWAIT;
        if (is_queued && !spoke && (spoke = now >= speak_at))
            cli_notice("%s", waiting);
        int64_t wake_at = is_queued ? MIN(give_up_at, spoke ? NEVER : speak_at) : NEVER;
        struct pollfd fds[] = {call_prepare(&call, now, &wake_at), {srun->signal_fd, POLLIN, 0}};
        int ready = poll_until(fds, ARRAY_LEN(fds), now, wake_at);
        now = clock_steady_ms();

        if (ready > 0 && fds[0].revents) {
            call_serve(&call, now);
        } else if (ready > 0 && signals_take_fatal()) {
            error_set(err, ERR_STATE, "the wait was interrupted by a signal");
            return NULL;
        } else if (is_queued && now >= give_up_at) { /* a slow answer is no sign of busy nodes */
            if (request->body_case != REQUEST__BODY_AWAIT ||
                !job_command_has_nodes(srun->job_id, &srun->arena)) {
                error_set(err, ERR_BUSY, "Requested nodes are busy");
                return NULL;
            }
            give_up_at = NEVER;
        }
    }
    if (!call.reply)
        *err = call.refusal;
    else if (spoke && (!call.reply->n_jobs || call.reply->jobs[0]->state == JOB_STATE__RUNNING))
        cli_notice("%s", granted);
    return call.reply;
}

static const Submitted *submit(struct srun *srun, struct error *err)
{
    Request *request = new_request(srun, REQUEST__BODY_SUBMIT);
    request->submit = MESSAGE_NEW(&srun->arena, submit);
    request->submit->spec = srun->options.job;
    request->submit->test_only = srun->options.flags.test_only;
    const Reply *reply = client_call(&srun->client, request, &srun->arena, err);
    if (reply)
        cli_show_warnings(reply);
    if (reply && !reply->submitted)
        error_set(err, ERR_INVALID, "the controller's answer names no job");
    return reply ? reply->submitted : NULL;
}

int launch_forecast(struct srun *srun, struct error *err)
{
    const Submitted *submitted = submit(srun, err);
    if (!submitted)
        return fail_within(err, "allocation failure");
    job_command_show_forecast(submitted);
    return 0;
}

static int await_job(struct srun *srun, struct error *err)
{
    uint32_t id = srun->job_id;
    const Reply *reply =
        await_grant(srun, launch_await(srun, AWAIT__UNTIL__JOB_STARTED, true),
                    arena_printf(&srun->arena, "job %u queued and waiting for resources", id),
                    arena_printf(&srun->arena, "job %u has been allocated resources", id), err);
    if (!reply)
        return -1;
    srun->job = reply->n_jobs ? reply->jobs[0] : NULL;
    if (!srun->job || !job_state_is_live(srun->job->state))
        return fail(err, ERR_FINISHED, "Job allocation %u has been revoked (%s)", id,
                    srun->job ? job_state_name(srun->job->state) : "unknown");
    return 0;
}

void launch_adopt_step(struct srun *srun, const StepStarted *started)
{
    srun->step = started->step;
    for (size_t i = 0; i < started->step->n_grants; i++)
        srun->task_count += started->step->grants[i]->tasks;
    for (size_t i = 0; i < started->n_routes; i++)
        vec_push(&srun->nodes,
                 (struct node_link){.key = started->step->key, .route = started->routes[i]});

    struct buf name = {0};
    buf_printf(&name, "%u.", srun->job_id);
    step_number_format(&name, started->step->key->step, 0);
    srun->step_name = arena_take(&srun->arena, &name);
}

static int start_step(struct srun *srun, Payload *payload, struct error *err)
{
    Request *request = new_request(srun, REQUEST__BODY_START_STEP);
    request->start_step = MESSAGE_NEW(&srun->arena, start_step);
    request->start_step->job = srun->job_id;
    request->start_step->spec = srun->spec;
    request->start_step->payload = payload;
    request->start_step->asks_for_hooks = !srun->hooks && !srun->copy;

    uint32_t id = srun->job_id;
    const Reply *reply = await_grant(
        srun, request,
        arena_printf(
            &srun->arena,
            "Job %u step creation temporarily disabled, retrying (Requested nodes are busy)", id),
        arena_printf(&srun->arena, "Step created for job %u", id), err);
    if (!reply)
        return -1;
    if (reply->srun_hooks && !srun->hooks) {
        hooks_adopt(srun, reply->srun_hooks);
        return 0;
    }
    const StepStarted *started = reply->step_started;
    if (!started || !started->step || !started->step->key)
        return fail(err, ERR_INVALID, "the controller's answer names no step");

    cli_show_warnings(reply);
    launch_adopt_step(srun, started);
    return 0;
}

static Payload *gather_payload(struct srun *srun, struct error *err)
{
    struct buf environment = {0};
    Payload *payload = NULL;
    if (options_export(&srun->options, srun->spec->process, &environment, err) == 0) {
        payload = MESSAGE_NEW(&srun->arena, payload);
        payload->environment.len = environment.length;
        payload->environment.data =
            arena_memdup(&srun->arena, buf_text(&environment), environment.length);
    }
    buf_free(&environment);
    return payload;
}

int launch_step(struct srun *srun, struct error *err)
{
    Payload *payload = gather_payload(srun, err);
    if (!payload)
        return -1;
    srun->job_id = srun->options.flags.job_id;
    if (!srun->job_id) {
        const Submitted *submitted = submit(srun, err);
        if (!submitted)
            return fail_within(err, "Unable to allocate resources");
        srun->job_id = submitted->id;
        srun->owns_job = true;
    }

    if ((srun->signal_fd = signals_catch(err)) < 0)
        return -1;
    if (srun->owns_job && await_job(srun, err) < 0)
        return fail_within(err, "Unable to allocate resources");
    if (bcast_programs(srun, payload, err) < 0)
        return -1;
    hooks_run_own_prolog(srun);
    /* The first answer may be the site's hooks, and then no step has started. */
    if (start_step(srun, payload, err) < 0 || (!srun->step && start_step(srun, payload, err) < 0))
        return fail_within(err, "Unable to create step for job %u", srun->job_id);
    return 0;
}
