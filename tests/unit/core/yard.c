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

static void note_record(struct yard *yard, const JobRecord *job)
{
    bool is_known = false;
    for (size_t i = yard->running.count; i--;) {
        if (yard->running.at[i]->id == job->id) {
            is_known = true;
            vec_remove(&yard->running, i);
        }
    }
    if (job->state != JOB_STATE__RUNNING && !job->completing)
        return;
    vec_push(&yard->running, message_copy(&yard->arena, job));
    if (!is_known)
        buf_printf(&yard->starts, "%jd %u %s\n", (intmax_t)(yard->now - EPOCH), job->id,
                   job->parts[0]->nodelist);
}

static const Reply *collect(struct yard *yard)
{
    while (core_work(yard->core, 1000))
        continue;
    struct outbox *outbox = core_collect(yard->core);
    const Reply *reply = NULL;
    for (size_t i = 0; outbox && outbox->batch && i < outbox->batch->n_jobs; i++)
        note_record(yard, outbox->batch->jobs[i]);
    for (size_t i = 0; outbox && i < outbox->effects.count; i++) {
        const struct effect *effect = &outbox->effects.at[i];
        if (effect->kind == EFFECT_REPLY)
            reply = MESSAGE_UNPACK(&yard->arena, reply, effect->message.data, effect->message.len);
    }
    outbox_destroy(outbox);
    return reply;
}

/* Plays the agents, for the jobs that are out of time or have been told to stop. */
static void end_jobs(struct yard *yard)
{
    for (bool any = true; any; collect(yard)) {
        any = false;
        vec_each (running, &yard->running) {
            const JobRecord *job = *running;
            if (!job->completing && job->start_time + job->time_limit > yard->now)
                continue;
            StepKey key = STEP_KEY__INIT;
            key.job = job->id;
            key.attempt = job->attempt;
            key.step = STEP_SCRIPT;
            StepResult result = STEP_RESULT__INIT;
            result.key = &key;
            result.end_time = yard->now;
            core_step_ended(yard->core, job->grants[0]->node, &result);
            any = true;
        }
    }
}

static const Reply *call(struct yard *yard, const Request *request)
{
    Caller caller = CALLER__INIT;
    caller.uid = caller.gid = yard->uid;
    caller.user = yard->uid ? arena_printf(&yard->arena, "u%u", yard->uid) : "root";
    core_request(yard->core, &(struct origin){CLIENT, &caller, NULL}, request);
    const Reply *reply = collect(yard);
    assert_non_null(reply);
    end_jobs(yard);
    return reply;
}

static struct cluster *load(const char *conf)
{
    char folder[] = "/tmp/berth-yard-XXXXXX";
    assert_non_null(mkdtemp(folder));
    char *path = xasprintf("%s/slurm.conf", folder);
    FILE *file = fopen(path, "w");
    fputs(conf, file);
    fclose(file);
    struct findings findings = {0};
    struct cluster *cluster = config_load(path, &findings);
    unlink(path);
    rmdir(folder);
    free(path);
    if (!cluster)
        fail_msg("%s", findings.errors.at[0].message);
    findings_free(&findings);
    return cluster;
}

struct yard *yard_create(const char *conf)
{
    struct yard *yard = NEW(struct yard);
    struct cluster *cluster = load(conf);
    cluster->settings.node_timeout = 0;
    yard->now = EPOCH;
    yard->uid = 1;
    yard->core = core_create(cluster, &(struct core_options){.emulated = true}, EPOCH);
    core_restore_done(yard->core);
    NodeStatus status = NODE_STATUS__INIT;
    Hello hello = HELLO__INIT;
    hello.boot_id = "1";
    hello.status = &status;
    vec_each (node, &cluster->nodes)
        core_hello(yard->core, (*node)->index + 1, (*node)->name, "", &hello);
    collect(yard);
    return yard;
}

void yard_destroy(struct yard *yard)
{
    core_destroy(yard->core);
    vec_free(&yard->running);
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
        collect(yard);
        end_jobs(yard);
    }
}

/* ---- Commands ---- */

#define REQUEST(name, kind, member, value)                                                         \
    Request name = REQUEST__INIT;                                                                  \
    (name).body_case = REQUEST__BODY_##kind;                                                       \
    (name).member = (value)

job_id yard_sbatch(struct yard *yard, const char *flags)
{
    static uint8_t script[] = "#!/bin/sh\n";
    string_vec words = {0};
    text_split(&yard->arena, arena_printf(&yard->arena, "sbatch %s job.sh", flags), " ", &words);
    struct options options = {&yard->arena, (char *[]){NULL}, .now = yard->now};
    struct error err;
    job_id id = 0;
    if (options_parse_sbatch(&options, (int)words.count, (char **)words.at, &err) == 0) {
        REQUEST(request, SUBMIT, submit, MESSAGE_NEW(&yard->arena, submit));
        request.submit->spec = options.job;
        request.submit->payload = MESSAGE_NEW(&yard->arena, payload);
        request.submit->payload->script = (ProtobufCBinaryData){sizeof script - 1, script};
        const Reply *reply = call(yard, &request);
        id = reply->error ? 0 : reply->submitted->id;
    }
    options_free(&options);
    vec_free(&words);
    return id;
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
    const Reply *reply = call(yard, &request);
    return !reply->error && !reply->n_refusals;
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
    Act *act = act_on(yard, ACT__VERB__UPDATE, assignment_of(yard, words[2])->value);
    for (size_t i = 3; i < count; i++)
        MESSAGE_APPEND(&yard->arena, act, assignments, assignment_of(yard, words[i]));
    return accepts(yard, act);
}

static void administer(struct yard *yard, const Request *request)
{
    uid_t uid = yard->uid;
    yard->uid = 0;
    const Reply *reply = call(yard, request);
    yard->uid = uid;
    if (reply->error)
        fail_msg("%s", reply->error->message);
}

void yard_sacctmgr(struct yard *yard, const char *lines)
{
    struct error err;
    REQUEST(request, CHANGE_ROSTER, change_roster, MESSAGE_NEW(&yard->arena, change_roster));
    if (roster_read_file(request.change_roster, lines, strlen(lines), "lines", &yard->arena, &err) <
        0)
        fail_msg("%s", err.message);
    administer(yard, &request);
}

void yard_drain(struct yard *yard, const char *nodes)
{
    REQUEST(request, UPDATE_NODES, update_nodes, MESSAGE_NEW(&yard->arena, update_nodes));
    request.update_nodes->nodes = nodes;
    MESSAGE_APPEND(&yard->arena, request.update_nodes, assignments,
                   assignment_of(yard, "State=DRAIN"));
    MESSAGE_APPEND(&yard->arena, request.update_nodes, assignments,
                   assignment_of(yard, "Reason=fan"));
    administer(yard, &request);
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
