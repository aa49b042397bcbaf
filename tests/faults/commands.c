#include "commands.h"

#include "describe.h"
#include "options/options.h"
#include "options/roster_command.h"
#include "srun.h"
#include "wire/job_ref.h"

static void on_submitted(struct world *world, struct client *client, const Reply *reply)
{
    struct submission *submission = client->context;
    if (!reply || reply->error)
        return;
    audit_acknowledged(world, submission, reply->submitted->id);
    if (submission->spec->form == JOB_SPEC__FORM__ONE_STEP)
        srun_await_job(world, client, reply->submitted->id);
}

void run_submit(struct world *world, uid_t uid, const char *flags, bool is_srun)
{
    string_vec words = {0};
    text_split(&world->arena, TEXT(world, "sbatch %s job.sh", flags), " ", &words);
    struct options options = {&world->arena, (char *[]){NULL}, .now = controller_clock(world)};
    struct error err;
    EXPECT(world, options_parse_sbatch(&options, (int)words.count, (char **)words.at, &err) == 0,
           "sbatch %s: %s", flags, err.message);
    JobSpec *spec = message_copy(&world->arena, options.job);
    options_free(&options);
    vec_free(&words);

    spec->form = is_srun ? JOB_SPEC__FORM__ONE_STEP : JOB_SPEC__FORM__BATCH;
    spec->process = MESSAGE_NEW(&world->arena, process); /* or it would tell of this one */
    spec->submit_host = spec->submit_dir = spec->submit_line = "";
    struct submission *submission = audit_add_submission(world, spec);
    Submit submit = SUBMIT__INIT;
    submit.spec = spec;
    submit.payload = MESSAGE_NEW(&world->scratch, payload);
    submit.payload->script = (ProtobufCBinaryData){strlen(spec->name), (uint8_t *)spec->name};

    struct client *client = client_create(
        world, uid, TEXT(world, "%s -J%s %s", is_srun ? "srun" : "sbatch", spec->name, flags));
    client->context = submission;
    client_call(world, client, REQUEST(SUBMIT, .submit = &submit), on_submitted);
}

static Assignment **assignments_of(struct world *world, const char *settings, size_t *count)
{
    string_vec words = {0};
    text_split(&world->scratch, settings, " ", &words);
    Assignment **assignments = ARENA_ARRAY(&world->scratch, Assignment *, words.count);
    for (*count = 0; *count < words.count; ++*count) {
        const char *word = words.at[*count];
        size_t length = strcspn(word, "=");
        Assignment *assignment = assignments[*count] = MESSAGE_NEW(&world->scratch, assignment);
        assignment->key = arena_strndup(&world->scratch, word, length);
        assignment->value = word + length + 1;
    }
    vec_free(&words);
    return assignments;
}

static void on_cancelled(struct world *world, struct client *client, const Reply *reply)
{
    if (reply && !reply->error && !reply->n_refusals)
        audit_cancelled(world, client->context);
}

static void on_acted(UNUSED struct world *world, struct client *client, const Reply *reply)
{
    struct submission *submission = client->context;
    submission->is_impossible |=
        reply && reply->n_refusals && reply->refusals[0]->code == ERR_IMPOSSIBLE;
}

void run_act(struct world *world, Act__Verb verb, job_id job, const char *tasks,
             const char *settings)
{
    const char *jobs = TEXT(world, "%u%s", job, tasks);
    Act act = ACT__INIT;
    struct error err;
    act.verb = verb;
    act.jobs = MESSAGE_NEW(&world->scratch, job_filter);
    act.assignments = assignments_of(world, settings, &act.n_assignments);
    EXPECT(world, job_refs_parse(act.jobs, jobs, &world->scratch, &err) == 0, "%s", err.message);

    struct submission *submission = audit_submission_of(world, job);
    submission->was_requeued |= verb == ACT__VERB__REQUEUE || verb == ACT__VERB__REQUEUE_HELD;
    bool cancels_all = verb == ACT__VERB__CANCEL && job == submission->id && !*tasks;
    struct client *client =
        client_create(world, ROOT,
                      TEXT(world, "scontrol %s %s %s",
                           enum_text(world, &act__verb__descriptor, verb), jobs, settings));
    client->context = submission;
    client_call(world, client, REQUEST(ACT, .act = &act), cancels_all ? on_cancelled : on_acted);
}

static void administer(struct world *world, const char *command, Request *request)
{
    client_call(world, client_create(world, ROOT, command), request, NULL);
}

void run_update_nodes(struct world *world, const char *nodes, const char *settings)
{
    UpdateNodes update = UPDATE_NODES__INIT;
    update.nodes = nodes;
    update.assignments = assignments_of(world, settings, &update.n_assignments);
    administer(world, TEXT(world, "scontrol update NodeName=%s %s", nodes, settings),
               REQUEST(UPDATE_NODES, .update_nodes = &update));
}

void run_update_partition(struct world *world, const char *name, const char *settings)
{
    UpdatePartition update = UPDATE_PARTITION__INIT;
    update.name = name;
    update.assignments = assignments_of(world, settings, &update.n_assignments);
    administer(world, TEXT(world, "scontrol update PartitionName=%s %s", name, settings),
               REQUEST(UPDATE_PARTITION, .update_partition = &update));
}

void run_reserve(struct world *world, ChangeReservation__Verb verb, const char *settings)
{
    ChangeReservation change = CHANGE_RESERVATION__INIT;
    change.verb = verb;
    change.name = RESERVATION_NAME;
    change.assignments = assignments_of(world, settings, &change.n_assignments);
    administer(world,
               TEXT(world, "scontrol %s reservation=%s %s",
                    enum_text(world, &change_reservation__verb__descriptor, verb), change.name,
                    settings),
               REQUEST(CHANGE_RESERVATION, .change_reservation = &change));
}

void run_sacctmgr(struct world *world, const char *lines)
{
    ChangeRoster *change = MESSAGE_NEW(&world->scratch, change_roster);
    struct error err;
    EXPECT(world, roster_read_file(change, lines, strlen(lines), "", &world->scratch, &err) == 0,
           "%s", err.message);
    administer(world, TEXT(world, "sacctmgr %s", lines),
               REQUEST(CHANGE_ROSTER, .change_roster = change));
}

void run_reconfigure(struct world *world)
{
    administer(world, "scontrol reconfigure",
               REQUEST(RECONFIGURE, .reconfigure = &(Empty)EMPTY__INIT));
}
