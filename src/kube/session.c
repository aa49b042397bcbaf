#include "kube/session.h"

#include <poll.h>
#include <sys/random.h>

#include "base/log.h"
#include "base/text.h"

enum {
    LONGEST_REST_MS = 2000,
    REPLY_PATIENCE_MS = 60000,
};

void session_init(struct session *session, struct mirror *mirror, struct orders *orders)
{
    *session = (struct session){.mirror = mirror, .orders = orders};
    client_init(&session->reports.client);
    client_init(&session->polls.client);
}

static void end(struct session *session)
{
    client_close(&session->reports.client);
    client_close(&session->polls.client);
    session->reports.awaits_reply = session->polls.awaits_reply = false;
    session->is_known = session->is_complete = session->was_greeted = false;
    session->number = 0;
    orders_abandon(session->orders);
}

void session_free(struct session *session)
{
    end(session);
    arena_free(&session->arena);
}

static int ask(struct session *session, struct session_line *line, Request *request, int64_t now_ms,
               struct error *err)
{
    line->awaits_reply = true;
    line->asked_ms = now_ms;
    return client_send(&line->client, request, &session->arena, err);
}

/* Returns 1 with the reply, or 0 if none has come. */
static int hear(struct session *session, struct session_line *line, int64_t now_ms,
                const Reply **reply, struct error *err)
{
    if (!line->awaits_reply)
        return 0;
    if (poll(&(struct pollfd){line->client.fd, POLLIN, 0}, 1, 0) <= 0)
        return now_ms - line->asked_ms < REPLY_PATIENCE_MS
                   ? 0
                   : fail(err, ERR_UNREACHABLE, "the controller does not answer");
    line->awaits_reply = false;
    *reply = client_receive(&line->client, REPLY_PATIENCE_MS, &session->arena, err);
    return *reply ? 1 : -1;
}

static int report(struct session *session, int64_t now_ms, struct error *err)
{
    KubeReport body = KUBE_REPORT__INIT;
    body.begins = !session->number;
    if (body.begins) {
        if (getrandom(&session->number, sizeof session->number, 0) < 0)
            return fail_errno(err, "cannot get random bytes");
        session->number |= 1;
    }
    body.session = session->number;
    /* The first is empty, so that one who is turned away has not gathered everything in vain. */
    if (!body.begins) {
        mirror_take_changes(session->mirror, &body, &session->arena);
        orders_take_refusals(session->orders, &body, &session->arena);
        body.completes = !session->is_complete && !mirror_has_changes(session->mirror);
        session->is_complete |= body.completes;
    }
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_KUBE_REPORT;
    request.kube_report = &body;
    return ask(session, &session->reports, &request, now_ms, err);
}

static int tend_reports(struct session *session, int64_t now_ms, struct error *err)
{
    const Reply *reply;
    int heard = hear(session, &session->reports, now_ms, &reply, err);
    if (heard < 0)
        return -1;
    if (heard && !session->is_known) {
        session->is_known = true;
        mirror_restate(session->mirror);
    } else if (heard && session->is_complete && !session->was_greeted) {
        log_info("the controller has the cluster's nodes and pods, and is placing pods");
        session->was_greeted = true;
        session->failures = 0;
        session->last_failure = (struct error){0};
    }
    bool has_news = !session->is_complete || mirror_has_changes(session->mirror) ||
                    orders_have_refusals(session->orders);
    return has_news && !session->reports.awaits_reply ? report(session, now_ms, err) : 0;
}

static int tend_polls(struct session *session, int64_t now_ms, struct error *err)
{
    const Reply *reply = NULL;
    if (hear(session, &session->polls, now_ms, &reply, err) < 0)
        return -1;
    for (size_t i = 0; reply && i < reply->n_kube_orders; i++)
        orders_take(session->orders, reply->kube_orders[i]);
    if (!session->is_known || session->polls.awaits_reply)
        return 0;
    KubePoll body = KUBE_POLL__INIT;
    body.session = session->number;
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_KUBE_POLL;
    request.kube_poll = &body;
    return ask(session, &session->polls, &request, now_ms, err);
}

void session_tend(struct session *session, int64_t now_ms)
{
    if (!mirror_is_current(session->mirror)) {
        if (session->number)
            log_warning("no pod is placed until the API server can be followed again");
        end(session);
        return;
    }
    if (now_ms < session->rests_until_ms)
        return;
    struct error err;
    if (tend_reports(session, now_ms, &err) < 0 || tend_polls(session, now_ms, &err) < 0) {
        if (!text_equal(err.message, session->last_failure.message))
            log_warning("no pod is placed for now: %s", err.message);
        session->last_failure = err;
        int64_t rest_ms = backoff_ms(session->failures++);
        session->rests_until_ms = now_ms + MIN(rest_ms, LONGEST_REST_MS);
        end(session);
    }
    arena_reset(&session->arena);
}

size_t session_fds(const struct session *session, int fds[SESSION_FDS])
{
    size_t count = 0;
    if (session->reports.awaits_reply)
        fds[count++] = session->reports.client.fd;
    if (session->polls.awaits_reply)
        fds[count++] = session->polls.client.fd;
    return count;
}
