#include "sim/rig.h"

#include <assert.h>

#include "core/roster/draft.h"

enum {
    CLIENT = 1,
    FIRST_LINK = 2, /* of the agents, by node index */
    SLICE_MICROSECONDS = 10000,
};

static const struct submitter administrator = {0, "root", ""};

/* A stand-in job ends at once on SIGTERM, and takes no notice of a warning signal. */
static void obey(struct rig *rig, const struct effect *effect)
{
    const Order *order =
        MESSAGE_UNPACK(&rig->scratch, order, effect->message.data, effect->message.len);
    const struct node *node = core_cluster(rig->core)->nodes.at[effect->peer - FIRST_LINK];
    const struct rig_listener *listener = &rig->listener;
    if (order->body_case == ORDER__BODY_LAUNCH)
        listener->launch(listener->context, node->name, order->launch);
    else if (order->body_case == ORDER__BODY_TERMINATE)
        listener->retime(listener->context, order->terminate->key->job, rig->now,
                         STEP_RESULT__CAUSE__TERMINATED);
    else if (order->body_case == ORDER__BODY_RETIME)
        listener->retime(listener->context, order->retime->key->job,
                         rig->now + order->retime->time_left, STEP_RESULT__CAUSE__TIME_LIMIT);
}

/* Returns the reply that was among the effects, if any. It lasts until the next delivery. */
static const Reply *deliver_effects(struct rig *rig)
{
    struct outbox *outbox = core_collect(rig->core);
    if (!outbox)
        return NULL;
    const Reply *reply = NULL;
    arena_reset(&rig->scratch);
    vec_each (effect, &outbox->effects) {
        if (effect->kind == EFFECT_ORDER)
            obey(rig, effect);
        else if (effect->kind == EFFECT_REPLY)
            reply = MESSAGE_UNPACK(&rig->scratch, reply, effect->message.data, effect->message.len);
    }
    outbox_destroy(outbox);
    return reply;
}

static const Reply *call(struct rig *rig, const struct submitter *submitter, const Request *request)
{
    Caller caller = CALLER__INIT;
    caller.uid = caller.gid = submitter->uid;
    caller.user = submitter->user;
    core_request(rig->core, &(struct origin){.client = CLIENT, .caller = &caller}, request);
    const Reply *reply = deliver_effects(rig);
    assert(reply);
    return reply;
}

static void add_entry(Batch *batch, const char *family, const void *record, struct arena *arena)
{
    Entry *entry = MESSAGE_NEW(arena, entry);
    entry->family = family;
    entry->value = message_pack(arena, record);
    MESSAGE_APPEND(arena, batch, entries, entry);
}

static void restore_roster(struct rig *rig, const RosterRecords *roster)
{
    Batch batch = BATCH__INIT;
    for (size_t i = 0; i < roster->n_associations; i++)
        add_entry(&batch, ASSOCIATION_FAMILY, roster->associations[i], &rig->scratch);
    for (size_t i = 0; i < roster->n_users; i++)
        add_entry(&batch, USER_FAMILY, roster->users[i], &rig->scratch);
    for (size_t i = 0; i < roster->n_qos; i++)
        add_entry(&batch, QOS_FAMILY, roster->qos[i], &rig->scratch);
    core_restore(rig->core, &batch);
}

void rig_open(struct rig *rig, struct cluster *cluster, const RosterRecords *roster, seconds now,
              struct rig_listener listener)
{
    cluster->settings.node_timeout = 0; /* so that the agents need send no heartbeats */
    cluster->settings.min_job_age = 1;
    cluster->settings.without_estimates = true; /* they decide nothing, and nobody asks for them */
    struct core_options options = {.emulated = true, .incarnation = 1, .epoch = 1};
    *rig = (struct rig){core_create(cluster, &options, now), listener, .now = now};
    if (roster)
        restore_roster(rig, roster);
    core_restore_done(rig->core);

    Hello hello = HELLO__INIT;
    hello.boot_id = "simulated";
    vec_each (node, &cluster->nodes) {
        core_hello(rig->core, FIRST_LINK + (*node)->index, (*node)->name, "", &hello);
        deliver_effects(rig);
    }
}

void rig_close(struct rig *rig)
{
    core_destroy(rig->core);
    arena_free(&rig->scratch);
}

int rig_change_roster(struct rig *rig, const ChangeRoster *change, struct error *err)
{
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_CHANGE_ROSTER;
    request.change_roster = (ChangeRoster *)change;
    const Refusal *refusal = call(rig, &administrator, &request)->error;
    return refusal ? fail(err, refusal->code, "%s", refusal->message) : 0;
}

void rig_set_time(struct rig *rig, seconds now)
{
    rig->now = now;
    core_set_time(rig->core, now);
}

job_id rig_submit(struct rig *rig, const struct submitter *submitter, const JobSpec *spec,
                  struct error *err)
{
    static char script[] = "#!/bin/sh\n";
    Payload payload = PAYLOAD__INIT;
    payload.script = (ProtobufCBinaryData){sizeof script - 1, (uint8_t *)script};
    Process process = PROCESS__INIT;
    JobSpec batch = *spec;
    batch.form = JOB_SPEC__FORM__BATCH;
    batch.process = &process;

    Submit submit = SUBMIT__INIT;
    submit.spec = &batch;
    submit.payload = &payload;
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_SUBMIT;
    request.submit = &submit;
    const Reply *reply = call(rig, submitter, &request);
    if (reply->error)
        error_set(err, reply->error->code, "%s", reply->error->message);
    return reply->error ? 0 : reply->submitted->id;
}

static JobFilter *filter_for(struct arena *arena, job_id id)
{
    JobRef *ref = MESSAGE_NEW(arena, job_ref);
    ref->id = id;
    JobFilter *filter = MESSAGE_NEW(arena, job_filter);
    MESSAGE_APPEND(arena, filter, refs, ref);
    return filter;
}

void rig_cancel(struct rig *rig, job_id id)
{
    Act act = ACT__INIT;
    act.verb = ACT__VERB__CANCEL;
    act.jobs = filter_for(&rig->scratch, id);
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_ACT;
    request.act = &act;
    call(rig, &administrator, &request);
}

Reason rig_reason(struct rig *rig, job_id id)
{
    ListJobs list = LIST_JOBS__INIT;
    list.filter = filter_for(&rig->scratch, id);
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_LIST_JOBS;
    request.list_jobs = &list;
    const Reply *reply = call(rig, &administrator, &request);
    return reply->n_jobs ? reply->jobs[0]->reason : REASON__NONE;
}

void rig_report_end(struct rig *rig, const char *node, StepKey key, StepResult__Cause cause)
{
    StepResult result = STEP_RESULT__INIT;
    result.key = &key;
    result.cause = cause;
    result.end_time = rig->now;
    core_step_ended(rig->core, node, &result);
}

void rig_schedule(struct rig *rig)
{
    for (bool more = true; more; deliver_effects(rig))
        more = core_work(rig->core, SLICE_MICROSECONDS);
}
