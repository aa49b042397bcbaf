#include "core/steps/step.h"

#include "base/text.h"
#include "core/finish.h"
#include "core/hooks/hooks.h"
#include "core/jobs.h"
#include "core/master.h"
#include "core/measured/samples.h"
#include "core/orders.h"
#include "core/outbox.h"
#include "core/pods/pods.h"
#include "core/request.h"
#include "core/run.h"
#include "core/steps/whole.h"
#include "core/submit.h"
#include "core/watch.h"

/* How far a node's timer and the controller's clock may disagree about a time limit. */
enum {
    CLOCK_SLACK = 2
};

struct step *step_create(struct entry *entry, const StepRecord *record)
{
    struct step *step = NEW(struct step);
    step->entry = entry;
    step->record = message_copy(&step->arena, record);
    if (!step->record->usage)
        step->record->usage = MESSAGE_NEW(&step->arena, usage);
    vec_push(&entry->run->steps, step);
    return step;
}

void step_destroy(struct step *step)
{
    link_remove(&step->changed);
    bitset_free(&step->unreported);
    arena_free(&step->arena);
    free(step);
}

struct step *step_find(const struct entry *entry, const StepKey *key)
{
    if (!entry->run || entry->attempt != key->attempt)
        return NULL;
    vec_each (step, &entry->run->steps)
        if ((*step)->record->key->step == key->step)
            return *step;
    return NULL;
}

int step_pending_on(const struct step *step, const struct host *host)
{
    bitset_each (index, &step->unreported)
        if (text_equal(step->record->grants[index]->node, host->node->name))
            return (int)index;
    return -1;
}

static struct host *host_of(const struct core *core, const NodeGrant *grant)
{
    return core->hosts.at[cluster_find_node(core->cluster, grant->node)->index];
}

/* ---- Orders ---- */

static Launch *prepare_launch(struct core *core, struct step *step)
{
    const StepRecord *record = step->record;
    Launch *launch = run_prepare_launch(core, step->entry);
    launch->key = record->key;
    launch->step = record->spec;
    launch->step_layout = step_layout_of(record->grants, record->n_grants, &core->scratch);
    step_list_shares(core, record, launch);
    if (record->spec->copy)
        launch->task_prolog = launch->task_epilog = "";
    if (!record->spec->interactive) {
        launch->master_address = master_of_step(core, record)->record->address;
        launch->master_port = record->master_port;
    }
    return launch;
}

static void send_launch(struct core *core, struct step *step, Launch *launch, uint32_t index)
{
    const struct host *host = host_of(core, step->record->grants[index]);
    launch->node_index = index;
    launch->step_grant = step->record->grants[index];
    launch->job_grant = step_job_grant(core, step->entry, host->node, launch->step_grant->part);
    step_aim_shares(core, step, host->node, launch);
    order_launch(core, host, launch, step->record->payload);
}

void step_launch_on(struct core *core, struct step *step, uint32_t grant)
{
    send_launch(core, step, prepare_launch(core, step), grant);
}

void step_stop(struct core *core, struct step *step, JobState state, const char *why)
{
    StepRecord *record = step->record;
    if (record->state != JOB_STATE__RUNNING)
        return;
    record->state = state;
    bitset_each (index, &step->unreported)
        order_terminate(core, host_of(core, record->grants[index]), *record->key, why);
    step_changed(core, step);
}

void step_signal(struct core *core, struct step *step, uint32_t signal)
{
    const StepRecord *record = step->record;
    bitset_each (index, &step->unreported)
        order_signal(core, host_of(core, record->grants[index]), *record->key, signal, false);
}

void step_retime(struct core *core, struct step *step)
{
    const StepRecord *record = step->record;
    bitset_each (index, &step->unreported)
        order_retime(core, host_of(core, record->grants[index]), *record->key, step->entry);
}

/* ---- Starting ---- */

StepStarted *step_describe_routes(struct core *core, const struct step *step)
{
    struct arena *arena = &core->scratch;
    const StepRecord *record = step->record;
    StepStarted *started = MESSAGE_NEW(arena, step_started);
    started->step = step->record;
    for (size_t i = 0; i < record->n_grants; i++) {
        const NodeRecord *node = host_of(core, record->grants[i])->record;
        StepRoute *route = MESSAGE_NEW(arena, step_route);
        route->node = node->name;
        route->address = node->address;
        route->port = node->port;
        if (core->options.step_key)
            route->key =
                core->options.step_key(core->options.context, node->name, record->key, arena);
        MESSAGE_APPEND(arena, started, routes, route);
    }
    return started;
}

/* No number is given twice in an attempt, since a node starts each at most once. A copy's comes
 * from its payload's id, which no other step has. */
static uint32_t take_number(struct run *run, const StepRecord *record)
{
    if (record->spec->copy)
        return STEP_FIRST_COPY + (uint32_t)(record->payload % STEP_COPY_COUNT);
    if (!record->spec->interactive || run->had_interactive_step)
        return run->next_step++;
    run->had_interactive_step = true;
    return STEP_INTERACTIVE;
}

static struct step *begin(struct core *core, struct entry *entry, StepRecord *record,
                          const Payload *payload)
{
    StepKey key = run_script_key(entry);
    record->key = &key;
    record->state = JOB_STATE__RUNNING;
    record->start_time = core->now;
    record->nodelist = step_layout_of(record->grants, record->n_grants, &core->scratch)->nodelist;
    record->master_port = master_port_for_step(core, entry, record);
    record->payload = outbox_put_payload(core, payload);
    key.step = take_number(entry->run, record);

    struct step *step = step_create(entry, record);
    StepSpec *spec = step->record->spec;
    if (spec->mpi == MPI__SITE_DEFAULT && !spec->interactive)
        spec->mpi = settings_of(core)->mpi_default;
    record->key = NULL;
    Launch *launch = prepare_launch(core, step);
    for (uint32_t i = 0; i < record->n_grants; i++) {
        bitset_add(&step->unreported, i);
        send_launch(core, step, launch, i);
    }
    step_changed(core, step);
    job_changed(core, entry);
    watch_expect_client(core, entry);
    return step;
}

/* Sets `call->deferred`, and does no more, if the step has to wait. */
static int try_start(struct core *core, struct call *call, struct error *err)
{
    const StartStep *request = call->request->start_step;
    if (!request->spec || !request->spec->part || !request->spec->process || !request->payload)
        return fail(err, ERR_INVALID, "the request describes no step");
    struct entry *entry = job_find(core, request->job);
    if (!entry)
        return fail_no_such_job(err);
    /* Not even an administrator: a step runs the caller's command as the job's owner. */
    if (job_check_owner(core, call, entry, err) < 0 || pods_check_entry(entry, err) < 0 ||
        submit_check_sizes(core, request->spec, request->payload, err) < 0)
        return -1;
    if (job_is_waiting(entry))
        return fail(err, ERR_STATE, "Job is pending execution");
    if (!job_is_running(entry))
        return fail(err, ERR_FINISHED, "Job/step already completing or completed");
    if (entry->state == JOB_STATE__SUSPENDED) {
        call->deferred = !request->spec->immediate;
        return call->deferred ? 0 : fail(err, ERR_BUSY, "Job is suspended");
    }
    if (hooks_are_preparing(core, entry)) {
        call->deferred = true;
        return 0;
    }
    if (request->asks_for_hooks && (call->reply->srun_hooks = hooks_for_srun(core)))
        return 0;

    StepRecord record = STEP_RECORD__INIT;
    record.spec = request->spec;
    if (step_place_whole(core, entry, request->job - entry->job.id, &record, err) < 0) {
        call->deferred = err->code == ERR_BUSY && !request->spec->immediate;
        return call->deferred ? 0 : -1;
    }
    call->reply->step_started =
        step_describe_routes(core, begin(core, entry, &record, request->payload));
    return 0;
}

int handle_start_step(struct core *core, struct call *call, struct error *err)
{
    if (try_start(core, call, err) < 0)
        return -1;
    if (call->deferred) {
        call->reply->provisional = true;
        outbox_effect(core, EFFECT_REPLY, call->origin->client, call->reply, 0);
        watch_park(core, call, job_find(core, call->request->start_step->job));
    }
    return 0;
}

bool step_retry(struct core *core, const struct origin *origin, const Request *request)
{
    return request_serve(core, origin, request, try_start);
}

/* ---- Ending ---- */

static void conclude(struct core *core, struct step *step)
{
    StepRecord *record = step->record;
    struct run *run = step->entry->run;
    /* An order to stop that came after the tasks had ended by themselves decides nothing. */
    if (record->state == JOB_STATE__RUNNING ||
        (record->state == JOB_STATE__CANCELLED && !step->was_stopped))
        record->state =
            record->exit_code || record->exit_signal ? JOB_STATE__FAILED : JOB_STATE__COMPLETED;
    record->end_time = MAX(step->ended_at, record->start_time);
    outbox_put_step(core, step);
    outbox_release_payload(core, record->payload);

    size_t index = 0;
    while (run->steps.at[index] != step)
        index++;
    vec_remove(&run->steps, index);
    finish_step_ended(core, step->entry, record);
    step_destroy(step);
}

static void on_time_limit(struct core *core, struct step *step)
{
    if (run_time_left(core, step->entry) > CLOCK_SLACK) {
        step_stop(core, step, JOB_STATE__TIMEOUT, "DUE TO TIME LIMIT");
        return;
    }
    /* It is the job's limit. Say so now, before the script sees srun fail and exits by itself. */
    step->was_stopped = true;
    finish_job(core, step->entry, JOB_STATE__TIMEOUT, REASON__TIME_LIMIT);
}

void step_result(struct core *core, struct step *step, uint32_t grant, const StepResult *result)
{
    StepRecord *record = step->record;
    JobState state = result_state(result);
    bitset_remove(&step->unreported, grant);
    record->exit_code = MAX(record->exit_code, result->exit_code);
    record->exit_signal = MAX(record->exit_signal, result->exit_signal);
    step->ended_at =
        MAX(step->ended_at, result->end_time ? MIN(result->end_time, core->now) : core->now);
    const Usage *usage = samples_conclude(core, host_of(core, record->grants[grant]), step->entry,
                                          record->key, result->usage);
    if (usage)
        usage_add(record->usage, usage, &step->arena);
    if (!*record->failure)
        record->failure = arena_strdup(&step->arena, result->failure);
    step->was_stopped |= result->cause != STEP_RESULT__CAUSE__EXITED;
    step_changed(core, step);

    bool kill_on_bad_exit = record->spec->kill_on_bad_exit || settings_of(core)->kill_on_bad_exit;
    if (state == JOB_STATE__TIMEOUT)
        on_time_limit(core, step);
    else if (result->cause != STEP_RESULT__CAUSE__EXITED ||
             (state == JOB_STATE__FAILED && kill_on_bad_exit))
        step_stop(core, step, state, "");
    if (bitset_next(&step->unreported, 0) == BITSET_END)
        conclude(core, step);
}

void step_node_lost(struct core *core, struct step *step, const struct host *host)
{
    int grant = step_pending_on(step, host);
    if (grant < 0)
        return;
    StepResult result = STEP_RESULT__INIT;
    result.cause = STEP_RESULT__CAUSE__LOST;
    result.failure = arena_printf(&core->scratch, "Node failure on %s", host->node->name);
    step_result(core, step, (uint32_t)grant, &result);
}
