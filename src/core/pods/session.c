/* berth-kube's session: who may have one, its reports and its polls. */
#include "core/pods/state.h"

#include "base/text.h"
#include "core/outbox.h"

enum {
    LONGEST_POLL = 10,
    LONGEST_SILENCE = 30,
    /* For this long after a poll is answered, no other berth-kube may take the session. */
    LONGEST_PAUSE = 5,
};

static void end_session(struct core *core, const char *cause)
{
    struct session *session = &core->pods->session;
    if (!session->id)
        return;
    outbox_log(core, "no more pods are placed until berth-kube reports again: %s", cause);
    struct error err;
    error_set(&err, ERR_STATE, "the session has ended: %s", cause);
    outbox_refuse(core, session->poller, &err);
    session->id = session->poller = 0;
    session->is_complete = false;
    timer_set(core, &session->timer, FOREVER);
    mirror_offer_all(core);
}

static void expect_poll(struct core *core)
{
    core->pods->session.poller = 0;
    timer_set(core, &core->pods->session.timer, core->now + LONGEST_SILENCE);
}

static void on_session_timer(struct core *core, UNUSED struct timer *timer)
{
    if (!core->pods->session.poller) {
        end_session(core, "it has fallen silent");
        return;
    }
    orders_answer_poll(core);
    expect_poll(core);
}

void pods_send_orders(struct core *core)
{
    const struct session *session = &core->pods->session;
    if (session->poller && session->is_complete && !list_is_empty(&core->pods->due)) {
        orders_answer_poll(core);
        expect_poll(core);
    }
}

void pods_client_left(struct core *core, peer_id client)
{
    if (client != core->pods->session.poller)
        return;
    core->pods->session.poller = 0;
    end_session(core, "it has hung up");
}

void pods_skip_time(struct core *core, seconds gap)
{
    timer_postpone(core, &core->pods->session.timer, gap);
}

void pods_reconfigured(struct core *core)
{
    end_session(core, "the configuration was read again");
    core->pods->mirror_is_outdated |= core->cluster->mirror != NULL;
}

/* ---- Requests ---- */

static int check_caller(const struct core *core, const struct call *call, struct error *err)
{
    const struct settings *settings = settings_of(core);
    const char *named = settings->kubernetes.user, *user = call->origin->caller->user;
    const char *host = call->origin->host;
    /* Root on any node could claim to be that user. */
    bool is_vouched = !host || core->options.trust_every_host ||
                      text_is_among(host, settings->admin_hosts.at, settings->admin_hosts.count);
    if (call->role != ROLE_ADMIN && !(*named && text_equal(named, user) && is_vouched))
        return fail(err, ERR_DENIED,
                    "Access/permission denied: only the KubernetesUser or an administrator may "
                    "speak for Kubernetes, on the controller's host or one in AdminHosts");
    if (!core->cluster->mirror)
        return fail(err, ERR_UNSUPPORTED,
                    "the cluster takes no pods: slurm.conf needs a row such as "
                    "NamespaceName=vision Account=vision");
    return 0;
}

static int check_session(const struct core *core, uint64_t id, struct error *err)
{
    if (id && id == core->pods->session.id)
        return 0;
    return fail(err, ERR_STATE, "the controller does not know this session, so begin another");
}

static bool is_in_use(const struct core *core)
{
    const struct session *session = &core->pods->session;
    seconds silent_since = session->timer.due - LONGEST_SILENCE;
    return session->id && (session->poller || core->now - silent_since < LONGEST_PAUSE);
}

static int check_report(const struct core *core, const KubeReport *report, struct error *err)
{
    const struct session *session = &core->pods->session;
    if (core->frozen)
        return fail(err, ERR_STORAGE, "the controller cannot store changes, so it takes none: %s",
                    core->frozen);
    if (!report->begins && check_session(core, report->session, err) < 0)
        return -1;
    if (!report->session)
        return fail(err, ERR_INVALID, "a session needs a number");
    if (report->begins && is_in_use(core) && session->id != report->session)
        return fail(err, ERR_BUSY, "another berth-kube is connected");
    for (size_t i = 0; i < report->n_nodes; i++)
        if (mirror_check_node(report->nodes[i], err) < 0)
            return -1;
    for (size_t i = 0; i < report->n_pods; i++)
        if (!*report->pods[i]->uid)
            return fail(err, ERR_INVALID, "a pod has no uid");
    return 0;
}

static void begin_session(struct core *core, const Caller *caller, uint64_t id)
{
    struct session *session = &core->pods->session;
    end_session(core, "it has begun anew");
    core->pods->listing++;
    *session = (struct session){
        .id = id, .uid = caller->uid, .gid = caller->gid, .timer.fire = on_session_timer};
    expect_poll(core);
}

static void complete_session(struct core *core)
{
    mirror_drop_unlisted(core);
    names_drop_unlisted(core);
    pods_drop_unlisted(core);
    core->pods->session.is_complete = true;
    pods_settle(core);
    mirror_offer_all(core);
    pods_review_all(core);
    outbox_log(core, "berth-kube has reported %zu nodes and %zu pods",
               core->cluster->mirror->node_count, core->pods->by_uid.count);
}

int handle_kube_report(struct core *core, struct call *call, struct error *err)
{
    const KubeReport *report = call->request->kube_report;
    if (check_caller(core, call, err) < 0 || check_report(core, report, err) < 0)
        return -1;
    if (report->begins)
        begin_session(core, call->origin->caller, report->session);
    for (size_t i = 0; i < report->n_namespaces; i++)
        names_take_namespace(core, report->namespaces[i]);
    for (size_t i = 0; i < report->n_nodes; i++)
        mirror_take_node(core, report->nodes[i]);
    for (size_t i = 0; i < report->n_pods; i++) {
        pod_take_report(core, report->pods[i]);
        arena_reset(&core->scratch);
    }
    if (report->completes && !core->pods->session.is_complete)
        complete_session(core);
    if (core->pods->keys_are_outdated && core->pods->session.is_complete)
        pods_settle(core);
    for (size_t i = 0; i < report->n_refusals; i++)
        pod_take_refusal(core, report->refusals[i]);
    pools_serve(core);
    return 0;
}

int handle_kube_poll(struct core *core, struct call *call, struct error *err)
{
    struct session *session = &core->pods->session;
    if (check_caller(core, call, err) < 0 ||
        check_session(core, call->request->kube_poll->session, err) < 0)
        return -1;
    if (session->poller)
        return fail(err, ERR_BUSY, "the session has a poll waiting already");
    session->poller = call->origin->client;
    timer_set(core, &session->timer, core->now + LONGEST_POLL);
    call->deferred = true;
    return 0;
}
