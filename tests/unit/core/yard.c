#include "yard.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "options/options.h"
#include "options/roster_command.h"
#include "wire/job_ref.h"

enum {
    EPOCH = 1800000000,
    CLIENT = 100000,
};

/* Returns whether it tells of a start. */
static bool note_record(struct yard *yard, const JobRecord *job)
{
    if (text_starts_with(job->user, "kube:")) /* no agent runs it */
        return false;
    bool is_known = false;
    for (size_t i = yard->running.count; i--;) {
        if (yard->running.at[i]->id == job->id) {
            is_known = true;
            vec_remove(&yard->running, i);
        }
    }
    if (job->state != JOB_STATE__RUNNING && !job->completing)
        return false;
    vec_push(&yard->running, job);
    return !is_known;
}

static void note_start(struct yard *yard, const JobRecord *job)
{
    buf_printf(&yard->starts, "%jd %u", (intmax_t)(yard->now - EPOCH), job->id);
    for (size_t i = 0; i < job->n_grants; i++)
        buf_printf(&yard->starts, " %s:%s", job->grants[i]->node, job->grants[i]->cpu_ids);
    buf_putc(&yard->starts, '\n');
    if (yard->on_start)
        yard->on_start(yard, job);
}

static void store(struct yard *yard, const Batch *batch)
{
    VEC(const JobRecord *) started = {0};
    vec_push(&yard->stored, message_copy(&yard->arena, batch));
    batch = vec_last(&yard->stored);
    for (size_t i = 0; i < batch->n_jobs; i++)
        if (note_record(yard, batch->jobs[i]))
            vec_push(&started, batch->jobs[i]);
    vec_each (job, &started)
        note_start(yard, *job);
    vec_free(&started);
}

static void note_order(struct yard *yard, const struct effect *effect)
{
    const Order *order =
        MESSAGE_UNPACK(&yard->arena, order, effect->message.data, effect->message.len);
    if (order->body_case == ORDER__BODY_TERMINATE && order->terminate->at_once)
        vec_push(&yard->killed, (struct kill){effect->peer - 1, order->terminate->key});
}

/* Returns the reply to that client, if there is one. */
static const Reply *collect_for(struct yard *yard, peer_id client)
{
    while (core_work(yard->core, 1000))
        continue;
    struct outbox *outbox = core_collect(yard->core);
    const Reply *reply = NULL;
    if (outbox && outbox->batch)
        store(yard, outbox->batch);
    for (size_t i = 0; outbox && i < outbox->effects.count; i++) {
        const struct effect *effect = &outbox->effects.at[i];
        if (effect->kind == EFFECT_ORDER)
            note_order(yard, effect);
        if (effect->kind != EFFECT_REPLY)
            continue;
        const Reply *sent =
            MESSAGE_UNPACK(&yard->arena, reply, effect->message.data, effect->message.len);
        reply = effect->peer == client ? sent : reply;
        if (yard->on_reply)
            yard->on_reply(yard, effect->peer, sent);
    }
    outbox_destroy(outbox);
    return reply;
}

static const Reply *collect(struct yard *yard)
{
    return collect_for(yard, CLIENT);
}

/* ---- Agents ---- */

static StepKey *script_of(struct yard *yard, const JobRecord *job)
{
    StepKey *key = MESSAGE_NEW(&yard->arena, step_key);
    key->job = job->id;
    key->attempt = job->attempt;
    key->step = STEP_SCRIPT;
    return key;
}

static void report_end(struct yard *yard, const char *node, StepKey *key, uint32_t code)
{
    StepResult result = STEP_RESULT__INIT;
    result.key = key;
    result.end_time = yard->now;
    result.exit_code = code;
    core_step_ended(yard->core, node, &result);
}

/* For the jobs that are out of time or have been told to stop. */
static void end_jobs(struct yard *yard)
{
    for (bool any = true; any; collect(yard)) {
        any = yard->killed.count;
        vec_each (kill, &yard->killed)
            report_end(yard, core_cluster(yard->core)->nodes.at[kill->node]->name, kill->key, 0);
        yard->killed.count = 0;
        vec_each (job, &yard->running) {
            if ((*job)->completing || (*job)->start_time + (*job)->time_limit <= yard->now) {
                report_end(yard, (*job)->grants[0]->node, script_of(yard, *job), 0);
                any = true;
            }
        }
    }
}

static void settle(struct yard *yard)
{
    collect(yard);
    end_jobs(yard);
}

void yard_exit(struct yard *yard, const JobRecord *job, uint32_t code)
{
    report_end(yard, job->grants[0]->node, script_of(yard, job), code);
    settle(yard);
}

static void connect_agents(struct yard *yard)
{
    NodeStatus status = NODE_STATUS__INIT;
    vec_each (node, &core_cluster(yard->core)->nodes) {
        Hello hello = HELLO__INIT;
        hello.boot_id = "1";
        hello.status = &status;
        vec_each (job, &yard->running)
            if (text_equal((*job)->grants[0]->node, (*node)->name))
                MESSAGE_APPEND(&yard->arena, &hello, running, script_of(yard, *job));
        core_hello(yard->core, (*node)->index + 1, (*node)->name, "", &hello);
    }
    settle(yard);
}

/* ---- The controller ---- */

const Reply *yard_request(struct yard *yard, peer_id client, const Request *request)
{
    Caller caller = CALLER__INIT;
    caller.uid = caller.gid = yard->uid;
    caller.user = yard->uid ? arena_printf(&yard->arena, "u%u", yard->uid) : "root";
    core_request(yard->core, &(struct origin){client, &caller, NULL}, request);
    return collect_for(yard, client);
}

static const Reply *call(struct yard *yard, const Request *request)
{
    const Reply *reply = yard_request(yard, CLIENT, request);
    assert_non_null(reply);
    yard->refusal = reply->error        ? reply->error->message
                    : reply->n_refusals ? reply->refusals[0]->message
                                        : "";
    end_jobs(yard);
    return reply;
}

static struct cluster *load(struct yard *yard)
{
    const struct site_files *site = &yard->files;
    struct {
        const char *path, *text;
    } files[] = {
        {"slurm.conf", site->slurm},
        {"gres.conf", site->gres},
        {"topology.conf", site->topology},
    };
    char folder[] = "/tmp/berth-yard-XXXXXX";
    assert_non_null(mkdtemp(folder));
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        files[i].path = arena_printf(&yard->arena, "%s/%s", folder, files[i].path);
        FILE *file = files[i].text ? fopen(files[i].path, "w") : NULL;
        if (file) {
            fputs(files[i].text, file);
            fclose(file);
        }
    }
    struct findings findings = {0};
    struct cluster *cluster = config_load(files[0].path, &findings);
    for (size_t i = 0; i < ARRAY_LEN(files); i++)
        unlink(files[i].path);
    rmdir(folder);
    if (!cluster)
        fail_msg("%s", findings.errors.at[0].message);
    else
        cluster->settings.node_timeout = 0;
    findings_free(&findings);
    return cluster;
}

static void start(struct yard *yard)
{
    yard->core = core_create(load(yard), &(struct core_options){.emulated = true}, yard->now);
    if (yard->stored.count)
        stored_restore(&yard->stored, yard->core, &yard->arena);
    else
        core_restore_done(yard->core);
    connect_agents(yard);
}

struct yard *yard_create_from(struct site_files files)
{
    struct yard *yard = NEW(struct yard);
    *yard = (struct yard){files, .now = EPOCH, .uid = 1};
    start(yard);
    return yard;
}

struct yard *yard_create(const char *conf)
{
    return yard_create_from((struct site_files){.slurm = conf});
}

void yard_restart(struct yard *yard)
{
    core_destroy(yard->core);
    start(yard);
}

void yard_reconfigure(struct yard *yard)
{
    assert_true(core_reconfigure(yard->core, 0, load(yard), &(struct findings){0}));
    settle(yard);
}

void yard_destroy(struct yard *yard)
{
    core_destroy(yard->core);
    vec_free(&yard->running);
    vec_free(&yard->killed);
    vec_free(&yard->stored);
    buf_free(&yard->starts);
    arena_free(&yard->arena);
    free(yard);
}

void yard_pass(struct yard *yard, seconds time)
{
    for (seconds end = yard->now + time; yard->now < end;) {
        seconds next = MIN(end, MAX(core_wakeup(yard->core), yard->now + 1));
        vec_each (job, &yard->running)
            next = MIN(next, (*job)->start_time + (*job)->time_limit);
        core_set_time(yard->core, yard->now = next);
        end_jobs(yard);
        settle(yard);
    }
}

/* ---- Commands ---- */

#define REQUEST(name, kind, member, value)                                                         \
    Request name = REQUEST__INIT;                                                                  \
    (name).body_case = REQUEST__BODY_##kind;                                                       \
    (name).member = (value)

static job_id sbatch(struct yard *yard, const char *flags, bool test_only)
{
    static uint8_t script[] = "#!/bin/sh\n";
    string_vec words = {0};
    text_split(&yard->arena, arena_printf(&yard->arena, "sbatch %s job.sh", flags), " ", &words);
    struct options options = {&yard->arena, (char *[]){NULL}, .now = yard->now};
    struct error err;
    job_id id = 0;
    if (options_parse_sbatch(&options, (int)words.count, (char **)words.at, &err) < 0) {
        yard->refusal = arena_strdup(&yard->arena, err.message);
    } else {
        REQUEST(request, SUBMIT, submit, MESSAGE_NEW(&yard->arena, submit));
        request.submit->spec = options.job;
        request.submit->test_only = test_only;
        request.submit->payload = MESSAGE_NEW(&yard->arena, payload);
        request.submit->payload->script = (ProtobufCBinaryData){sizeof script - 1, script};
        const Reply *reply = call(yard, &request);
        id = reply->error ? 0 : reply->submitted->id;
    }
    options_free(&options);
    vec_free(&words);
    return id;
}

job_id yard_sbatch(struct yard *yard, const char *flags)
{
    return sbatch(yard, flags, false);
}

void yard_test_only(struct yard *yard, const char *flags)
{
    sbatch(yard, flags, true);
}

static Act *act_on(struct yard *yard, Act__Verb verb, const char *jobs)
{
    struct error err;
    Act *act = MESSAGE_NEW(&yard->arena, act);
    act->verb = verb;
    act->jobs = MESSAGE_NEW(&yard->arena, job_filter);
    assert_int_equal(job_refs_parse(act->jobs, jobs, &yard->arena, &err), 0);
    return act;
}

static bool accepts(struct yard *yard, Act *act)
{
    REQUEST(request, ACT, act, act);
    call(yard, &request);
    return !*yard->refusal;
}

bool yard_scancel(struct yard *yard, job_id id)
{
    return accepts(yard, act_on(yard, ACT__VERB__CANCEL, arena_printf(&yard->arena, "%u", id)));
}

static Assignment *assignment_of(struct yard *yard, const char *word)
{
    Assignment *assignment = MESSAGE_NEW(&yard->arena, assignment);
    assignment->key = arena_strndup(&yard->arena, word, strcspn(word, "="));
    assignment->value = strchr(word, '=') + 1;
    return assignment;
}

bool yard_scontrol(struct yard *yard, const char *const *words, size_t count)
{
    if (text_equal(words[1], "release"))
        return accepts(yard, act_on(yard, ACT__VERB__RELEASE, words[2]));
    if (text_equal(words[1], "requeue"))
        return accepts(yard, act_on(yard, ACT__VERB__REQUEUE, words[2]));
    Act *act = act_on(yard, ACT__VERB__UPDATE, assignment_of(yard, words[2])->value);
    for (size_t i = 3; i < count; i++)
        MESSAGE_APPEND(&yard->arena, act, assignments, assignment_of(yard, words[i]));
    return accepts(yard, act);
}

static bool administer(struct yard *yard, const Request *request)
{
    uid_t uid = yard->uid;
    yard->uid = 0;
    call(yard, request);
    yard->uid = uid;
    return !*yard->refusal;
}

void yard_sacctmgr(struct yard *yard, const char *lines)
{
    struct error err;
    REQUEST(request, CHANGE_ROSTER, change_roster, MESSAGE_NEW(&yard->arena, change_roster));
    if (roster_read_file(request.change_roster, lines, strlen(lines), "lines", &yard->arena, &err) <
        0)
        fail_msg("%s", err.message);
    if (!administer(yard, &request))
        fail_msg("%s", yard->refusal);
}

static Assignment **assignments_of(struct yard *yard, const char *settings, size_t *count)
{
    string_vec words = {0};
    text_split(&yard->arena, settings, " ", &words);
    Assignment **assignments = ARENA_ARRAY(&yard->arena, Assignment *, words.count);
    for (*count = 0; *count < words.count; ++*count)
        assignments[*count] = assignment_of(yard, words.at[*count]);
    vec_free(&words);
    return assignments;
}

bool yard_update_nodes(struct yard *yard, const char *nodes, const char *settings)
{
    UpdateNodes update = UPDATE_NODES__INIT;
    update.nodes = nodes;
    update.assignments = assignments_of(yard, settings, &update.n_assignments);
    REQUEST(request, UPDATE_NODES, update_nodes, &update);
    return administer(yard, &request);
}

void yard_drain(struct yard *yard, const char *nodes)
{
    assert_true(yard_update_nodes(yard, nodes, "State=DRAIN Reason=fan"));
}

bool yard_reserve(struct yard *yard, ChangeReservation__Verb verb, const char *settings)
{
    ChangeReservation change = CHANGE_RESERVATION__INIT;
    change.verb = verb;
    change.name = "kept";
    change.assignments = assignments_of(yard, settings, &change.n_assignments);
    REQUEST(request, CHANGE_RESERVATION, change_reservation, &change);
    return administer(yard, &request);
}

/* ---- Questions ---- */

const Reply *yard_squeue(struct yard *yard)
{
    REQUEST(request, LIST_JOBS, list_jobs, MESSAGE_NEW(&yard->arena, list_jobs));
    request.list_jobs->details = true;
    return call(yard, &request);
}

const DrillReport *yard_drill(struct yard *yard, const char *failure)
{
    REQUEST(request, DRILL, drill, MESSAGE_NEW(&yard->arena, drill));
    MESSAGE_APPEND(&yard->arena, request.drill, failures, failure);
    return call(yard, &request)->drill;
}

const Explanation *yard_why(struct yard *yard, job_id id)
{
    REQUEST(request, EXPLAIN, explain, MESSAGE_NEW(&yard->arena, job_ref));
    request.explain->id = id;
    return call(yard, &request)->explanation;
}

const JobRecord *yard_started(struct yard *yard, job_id id)
{
    vec_each (job, &yard->running)
        if ((*job)->id == id || (*job)->array_id == id)
            return *job;
    return NULL;
}
