/* Who may ask for what. */
#include "world.h"

#include "base/error.h"
#include "options/roster_command.h"

static bool is_denied(const Reply *reply)
{
    return reply && ((reply->error && reply->error->code == ERR_DENIED) ||
                     (reply->n_refusals && reply->refusals[0]->code == ERR_DENIED));
}

/* A request of that kind about job 1, which is Alice's. */
static Request *request_of(struct world *world, const ProtobufCFieldDescriptor *field)
{
    struct arena *arena = &world->arena;
    if (field->id == REQUEST__BODY_SUBMIT)
        return submission(world, new_spec(world));
    Request *request = MESSAGE_NEW(arena, request);
    request->body_case = (Request__BodyCase)field->id;
    request->ping = message_new(arena, field->descriptor);

    if (field->id == REQUEST__BODY_ACT) {
        request->act->verb = ACT__VERB__HOLD;
        request->act->jobs = MESSAGE_NEW(arena, job_filter);
        MESSAGE_APPEND(arena, request->act->jobs, refs, MESSAGE_NEW(arena, job_ref));
        request->act->jobs->refs[0]->id = 1;
    } else if (field->id == REQUEST__BODY_AWAIT) {
        request->await->key = MESSAGE_NEW(arena, step_key);
        request->await->key->job = 1;
        request->await->attend = true;
    } else if (field->id == REQUEST__BODY_START_STEP) {
        request->start_step->job = 1;
        request->start_step->payload = MESSAGE_NEW(arena, payload);
        request->start_step->spec = MESSAGE_NEW(arena, step_spec);
        request->start_step->spec->part = MESSAGE_NEW(arena, part);
        request->start_step->spec->process = MESSAGE_NEW(arena, process);
    } else if (field->id == REQUEST__BODY_RECORD_METRICS) {
        request->record_metrics->job = 1;
    } else if (field->id == REQUEST__BODY_LOCATE_STEP || field->id == REQUEST__BODY_ENTER_JOB) {
        request->locate_step->id = 1;
    } else if (field->id == REQUEST__BODY_RELEASE) {
        request->release->job = 1;
    } else if (field->id == REQUEST__BODY_READ_USE) {
        request->read_use->job = MESSAGE_NEW(arena, job_ref);
        request->read_use->job->id = 1;
    } else if (field->id == REQUEST__BODY_EXPLAIN) {
        request->explain->id = 1;
    } else if (field->id == REQUEST__BODY_READ_PAYLOAD) {
        request->read_payload->job = 1;
    } else if (field->id == REQUEST__BODY_CHANGE_ROSTER) {
        struct error err;
        assert_int_equal(roster_read_command(request->change_roster,
                                             (const char *[]){"add", "account", "physics"}, 3,
                                             arena, &err),
                         0);
    }
    return request;
}

static const struct {
    uid_t uid;
    const char *via;
} callers[] = {
    {ALICE, NULL},     {BOB, NULL},  {OLIVE, NULL}, {ROOT, NULL},
    {ROOT, "trusted"}, {ROOT, "n2"}, {OLIVE, "n2"},
};

/* A column for each caller: the owner, another user, an operator, root, root on a host in
 * AdminHosts, root on any other host, and an operator there. */
static const char *const allowed[] = {
    [REQUEST__BODY_PING] = "yyyyyyy",
    [REQUEST__BODY_LIST_JOBS] = "yyyyyyy",
    [REQUEST__BODY_LIST_HISTORY] = "yyyyyyy",
    [REQUEST__BODY_LIST_NODES] = "yyyyyyy",
    [REQUEST__BODY_LIST_NODE_DETAILS] = "yyyyyyy",
    [REQUEST__BODY_LIST_SETTINGS] = "yyyyyyy",
    [REQUEST__BODY_LIST_TOPOLOGY] = "yyyyyyy",
    [REQUEST__BODY_LIST_SHARES] = "yyyyyyy",
    [REQUEST__BODY_EXPLAIN] = "yyyyyyy",
    [REQUEST__BODY_LIST_ROSTER] = "yyyyyyy",
    [REQUEST__BODY_CHANGE_ROSTER] = "--yyy--",
    [REQUEST__BODY_READ_STATISTICS] = "yyyyyyy",
    [REQUEST__BODY_CHANGE_RESERVATION] = "--yyy--",
    [REQUEST__BODY_SUBMIT] = "yyyyy-y",
    [REQUEST__BODY_ACT] = "y-yyy--",
    [REQUEST__BODY_READ_USE] = "y-yyy--",
    [REQUEST__BODY_AWAIT] = "y------",
    [REQUEST__BODY_START_STEP] = "y------",
    [REQUEST__BODY_LOCATE_STEP] = "y--yy--",
    [REQUEST__BODY_ENTER_JOB] = "y------",
    [REQUEST__BODY_RELEASE] = "y------",
    [REQUEST__BODY_RECORD_METRICS] = "y------",
    [REQUEST__BODY_DRILL] = "yyyyyyy",
    [REQUEST__BODY_LIST_TRIGGERS] = "yyyyyyy",
    [REQUEST__BODY_SET_TRIGGER] = "yyyyy-y",
    [REQUEST__BODY_CLEAR_TRIGGERS] = "yyyyy-y",
    [REQUEST__BODY_READ_PAYLOAD] = "y--yy--",
    [REQUEST__BODY_IDENTIFY] = "yyyyyyy",
    [REQUEST__BODY_FOLLOW] = "yyyyyyy",
    [REQUEST__BODY_READ_LOG] = "yyyyy-y", /* the store then says whose job it is */
    [REQUEST__BODY_ISSUE_TOKEN] = "yyyyy-y",
    [REQUEST__BODY_LIST_TOKENS] = "yyyyy-y",
    [REQUEST__BODY_REVOKE_TOKENS] = "yyyyy-y",
    [REQUEST__BODY_UPDATE_NODES] = "--yyy--",
    [REQUEST__BODY_UPDATE_PARTITION] = "---yy--",
    [REQUEST__BODY_TAKE_OVER] = "---yy--",
    [REQUEST__BODY_RECONFIGURE] = "---yy--",
    [REQUEST__BODY_KUBE_REPORT] = "---yy--",
    [REQUEST__BODY_KUBE_POLL] = "---yy--",
    [REQUEST__BODY_READ_BACKUP] = "---yy--",
};

TEST(every_request_by_every_role)
{
    for (unsigned i = 0; i < request__descriptor.n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &request__descriptor.fields[i];
        if (!(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF))
            continue;
        assert_true(field->id < ARRAY_LEN(allowed));
        for (size_t j = 0; j < ARRAY_LEN(callers); j++) {
            struct world *world = world_create();
            submit(world, ALICE, new_spec(world));
            world->via = callers[j].via;
            peer_id client = send_request(world, callers[j].uid, request_of(world, field));
            if (is_denied(reply_to(world, client)) != (allowed[field->id][j] == '-'))
                fail_msg("%s by caller %zu", field->name, j);
            world_destroy(world);
        }
    }
}

TEST(a_request_of_no_known_kind_is_refused)
{
    struct world *world = world_create();
    assert_int_equal(ask(world, ROOT, &(Request)REQUEST__INIT)->error->code, ERR_UNSUPPORTED);
    world_destroy(world);
}

TEST(no_verb_works_on_another_users_job)
{
    struct world *world = world_create();
    job_id id = submit(world, ALICE, new_spec(world));
    for (Act__Verb verb = ACT__VERB__CANCEL; verb <= ACT__VERB__UPDATE; verb++)
        assert_contains(act(world, BOB, verb, "1"), "Access/permission denied");
    assert_int_equal(job(world, id)->state, JOB_STATE__RUNNING);
    world_destroy(world);
}

TEST(a_user_undoes_their_own_hold_and_not_an_operators)
{
    struct world *world = world_create();
    JobSpec *spec = new_spec(world);
    spec->hold = true;
    job_id id = submit(world, ALICE, spec);
    act(world, OLIVE, ACT__VERB__HOLD, "1");
    assert_int_equal(job(world, id)->reason, REASON__HELD_ADMIN);
    act(world, ALICE, ACT__VERB__HOLD_AS_USER, "1");
    assert_contains(act(world, ALICE, ACT__VERB__RELEASE, "1"), "held by an operator");

    act(world, OLIVE, ACT__VERB__HOLD_AS_USER, "1");
    assert_string_equal(act(world, ALICE, ACT__VERB__RELEASE, "1"), "");
    assert_int_equal(job(world, id)->state, JOB_STATE__RUNNING);
    world_destroy(world);
}

TEST(only_an_operator_gives_a_job_more_time_or_priority)
{
    struct world *world = world_create();
    JobSpec *spec = new_spec(world);
    spec->time_limit = HOUR;
    job_id id = submit(world, ALICE, spec);
    assert_contains(update(world, ALICE, "1", "TimeLimit", "+1"), "only an operator");
    assert_contains(update(world, ALICE, "1", "EndTime", "now+2hours"), "only an operator");
    assert_contains(update(world, ALICE, "1", "Priority", "99"), "only an operator");
    assert_contains(update(world, ALICE, "1", "Nice", "-5"), "only an operator");
    assert_string_equal(update(world, ALICE, "1", "TimeLimit", "30"), "");
    assert_string_equal(update(world, OLIVE, "1", "TimeLimit", "+60"), "");
    assert_int_equal(job(world, id)->time_limit, 90 * MINUTE);
    world_destroy(world);
}

TEST(no_host_can_vouch_for_the_id_that_would_leave_a_job_root)
{
    struct world *world = world_create();
    world->via = "n1";
    const Reply *reply = ask(world, (uid_t)-1, submission(world, new_spec(world)));
    assert_non_null(reply->error);
    assert_contains(reply->error->message, "the id -1");
    world_destroy(world);
}
