#include "view/why/answer.h"

#include "model/states.h"
#include "view/job_fields.h"
#include "view/site.h"

static int ask(struct answer *answer, struct client *client, JobRef *ref, struct error *err)
{
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_EXPLAIN;
    request.explain = ref;
    const Reply *reply = client_call(client, &request, &answer->arena, err);
    if (reply && reply->explanation && reply->explanation->job) {
        display_note_reply(&answer->display, reply);
        answer->why = reply->explanation;
        return 0;
    }
    if (reply)
        return fail(err, ERR_UNSUPPORTED, "the controller's answer has no job in it");
    if (err->code != ERR_NOT_FOUND ||
        !site_ask(client, REQUEST__BODY_PING, &answer->display, &answer->arena, err))
        return -1;
    return history_find_job(answer, client, ref, err);
}

static const char *field(struct answer *answer, void (*put)(struct buf *, const struct row *))
{
    struct buf text = {0};
    put(&text, &(struct row){&answer->display, .job = answer->why->job});
    return arena_take(&answer->arena, &text);
}

int answer_find(struct answer *answer, struct client *client, JobRef *ref, struct error *err)
{
    if (ask(answer, client, ref, err) < 0)
        return -1;
    JobState state = answer->why->job->state;
    if (job_state_is_final(state))
        history_explain_end(answer);
    else if (state != JOB_STATE__PENDING && history_find_victims(answer, client, err) < 0)
        return -1;
    if (idleness_explain(answer, client, ref, err) < 0)
        return -1;
    answer->name = field(answer, row_label);
    answer->state = field(answer, row_state);
    answer->reason = field(answer, row_reason_name);
    return 0;
}
