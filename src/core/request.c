#include "core/request.h"

#include "base/text.h"
#include "core/act.h"
#include "core/controllers.h"
#include "core/drill.h"
#include "core/hooks/trigger_requests.h"
#include "core/interactive.h"
#include "core/list.h"
#include "core/measured/read_use.h"
#include "core/metrics.h"
#include "core/node_update.h"
#include "core/outbox.h"
#include "core/partitions.h"
#include "core/pods/pods.h"
#include "core/receipts.h"
#include "core/reconfigure.h"
#include "core/reservations.h"
#include "core/roster/accounts.h"
#include "core/statistics.h"
#include "core/steps/step.h"
#include "core/submit.h"
#include "core/tokens.h"
#include "core/topology.h"
#include "core/watch.h"
#include "core/why.h"

struct route {
    request_handler *handler;
    enum role least_role; /* handlers then check who owns each job */
    bool changes;
};

/* What is not here is refused. */
static const struct route routes[] = {
    [REQUEST__BODY_PING] = {handle_ping, ROLE_UNVOUCHED, false},
    [REQUEST__BODY_LIST_JOBS] = {handle_list_jobs, ROLE_UNVOUCHED, false},
    [REQUEST__BODY_LIST_HISTORY] = {handle_list_history, ROLE_UNVOUCHED, false},
    [REQUEST__BODY_LIST_NODES] = {handle_list_nodes, ROLE_UNVOUCHED, false},
    [REQUEST__BODY_LIST_NODE_DETAILS] = {handle_list_nodes, ROLE_UNVOUCHED, false},
    [REQUEST__BODY_LIST_SETTINGS] = {handle_list_settings, ROLE_UNVOUCHED, false},
    [REQUEST__BODY_READ_STATISTICS] = {handle_read_statistics, ROLE_UNVOUCHED, false},
    [REQUEST__BODY_LIST_ROSTER] = {handle_list_roster, ROLE_UNVOUCHED, false},
    [REQUEST__BODY_LIST_TOPOLOGY] = {handle_list_topology, ROLE_UNVOUCHED, false},
    [REQUEST__BODY_LIST_SHARES] = {handle_list_shares, ROLE_UNVOUCHED, false},
    [REQUEST__BODY_DRILL] = {handle_drill, ROLE_UNVOUCHED, false},
    [REQUEST__BODY_EXPLAIN] = {handle_explain, ROLE_UNVOUCHED, false},
    [REQUEST__BODY_READ_USE] = {handle_read_use, ROLE_UNVOUCHED, false},
    [REQUEST__BODY_AWAIT] = {handle_await, ROLE_UNVOUCHED, false},
    [REQUEST__BODY_START_STEP] = {handle_start_step, ROLE_UNVOUCHED, true},
    [REQUEST__BODY_LOCATE_STEP] = {handle_locate_step, ROLE_UNVOUCHED, false},
    [REQUEST__BODY_ENTER_JOB] = {handle_enter_job, ROLE_USER, false},
    [REQUEST__BODY_RELEASE] = {handle_release, ROLE_USER, true},
    [REQUEST__BODY_RECORD_METRICS] = {handle_record_metrics, ROLE_UNVOUCHED, true},
    [REQUEST__BODY_ACT] = {handle_act, ROLE_UNVOUCHED, true},
    [REQUEST__BODY_READ_PAYLOAD] = {handle_read_payload, ROLE_USER, false},
    [REQUEST__BODY_SUBMIT] = {handle_submit, ROLE_USER, true},
    [REQUEST__BODY_LIST_TRIGGERS] = {handle_list_triggers, ROLE_UNVOUCHED, false},
    [REQUEST__BODY_SET_TRIGGER] = {handle_set_trigger, ROLE_USER, true},
    [REQUEST__BODY_CLEAR_TRIGGERS] = {handle_clear_triggers, ROLE_USER, true},
    [REQUEST__BODY_IDENTIFY] = {handle_identify, ROLE_UNVOUCHED, false},
    [REQUEST__BODY_FOLLOW] = {handle_follow, ROLE_UNVOUCHED, false},
    [REQUEST__BODY_READ_LOG] = {handle_read_log, ROLE_USER, false},
    [REQUEST__BODY_ISSUE_TOKEN] = {handle_issue_token, ROLE_USER, true},
    [REQUEST__BODY_LIST_TOKENS] = {handle_list_tokens, ROLE_USER, false},
    [REQUEST__BODY_REVOKE_TOKENS] = {handle_revoke_tokens, ROLE_USER, true},
    [REQUEST__BODY_CHANGE_ROSTER] = {handle_change_roster, ROLE_USER, true},
    [REQUEST__BODY_KUBE_REPORT] = {handle_kube_report, ROLE_USER, false}, /* it needs no receipt */
    [REQUEST__BODY_KUBE_POLL] = {handle_kube_poll, ROLE_USER, false},
    [REQUEST__BODY_UPDATE_NODES] = {handle_update_nodes, ROLE_OPERATOR, true},
    [REQUEST__BODY_CHANGE_RESERVATION] = {handle_change_reservation, ROLE_OPERATOR, true},
    [REQUEST__BODY_UPDATE_PARTITION] = {handle_update_partition, ROLE_ADMIN, true},
    [REQUEST__BODY_TAKE_OVER] = {handle_take_over, ROLE_ADMIN, true},
    [REQUEST__BODY_RECONFIGURE] = {handle_reconfigure, ROLE_ADMIN, true},
    [REQUEST__BODY_READ_BACKUP] = {handle_read_backup, ROLE_ADMIN, false},
};

_Static_assert(ARRAY_LEN(routes) <= ARRAY_LEN(((struct core *)NULL)->requests), "a count for each");

static bool is_listed(const char *name, const string_vec *names)
{
    return text_is_among(name, names->at, names->count);
}

static enum role role_of(const struct core *core, const struct origin *origin)
{
    const struct settings *settings = settings_of(core);
    const Caller *caller = origin->caller;
    const struct user *user = roster_find_user(core->roster, caller->user);
    UserRecord__Level level = user ? user->record->level : USER_RECORD__LEVEL__NONE;
    enum role role = ROLE_USER;
    if (level == USER_RECORD__LEVEL__OPERATOR || is_listed(caller->user, &settings->operators))
        role = ROLE_OPERATOR;
    if (level == USER_RECORD__LEVEL__ADMINISTRATOR || caller->uid == 0 ||
        caller->uid == core->options.controller_uid ||
        text_equal(caller->user, settings->controller_user) ||
        is_listed(caller->user, &settings->administrators))
        role = ROLE_ADMIN;

    if (!origin->host || core->options.trust_every_host ||
        is_listed(origin->host, &settings->admin_hosts))
        return role;
    /* Elsewhere a listed person is an ordinary user. Root's jobs would be root on other nodes. */
    bool is_system = caller->uid == 0 || caller->uid == core->options.controller_uid;
    return is_system ? ROLE_UNVOUCHED : ROLE_USER;
}

int refuse_unvouched(const struct call *call, struct error *err)
{
    return fail(err, ERR_DENIED,
                "Access/permission denied: %s is not trusted on %s. Work on the controller's "
                "host, or add this one to AdminHosts",
                call->origin->caller->user, call->origin->host);
}

static int check_route(const struct core *core, const struct call *call, const struct route *route,
                       struct error *err)
{
    const char *wanted = call->request->cluster, *own = settings_of(core)->cluster_name;
    if (!route || !route->handler)
        return fail(err, ERR_UNSUPPORTED,
                    "the controller is older than this command, and does "
                    "not know its request");
    if (*wanted && !text_list_has(wanted, own) && !text_list_has(wanted, "all"))
        return fail(err, ERR_INVALID, "No cluster '%s' is known: this one is '%s'", wanted, own);
    /* To setresuid() this means "stay as you are", which on a node is root. */
    if (call->origin->caller->uid == (uid_t)-1 || call->origin->caller->gid == (gid_t)-1)
        return fail(err, ERR_DENIED, "Access/permission denied: no user or group has the id -1");
    if (call->role == ROLE_UNVOUCHED && route->least_role > ROLE_UNVOUCHED)
        return refuse_unvouched(call, err);
    if (call->role < route->least_role)
        return fail(err, ERR_DENIED, "Access/permission denied: only %s may do this%s",
                    route->least_role == ROLE_ADMIN ? "an administrator" : "an operator",
                    call->origin->host ? ", on the controller's host or one in AdminHosts" : "");
    return 0;
}

static const struct route *route_of(const Request *request)
{
    return (size_t)request->body_case < ARRAY_LEN(routes) ? &routes[request->body_case] : NULL;
}

bool request_serve(struct core *core, const struct origin *origin, const Request *request,
                   request_handler *handler)
{
    Reply reply = REPLY__INIT;
    struct call call = {origin, request, role_of(core, origin), .reply = &reply};
    struct error err;
    if (handler(core, &call, &err) < 0) {
        outbox_refuse(core, origin->client, &err);
    } else if (!call.deferred) {
        reply.n_warnings = call.warnings.lines.count;
        reply.warnings = call.warnings.lines.at;
        outbox_effect(core, EFFECT_REPLY, origin->client, &reply, 0);
        if (route_of(request)->changes)
            receipt_keep(core, origin, request, &reply);
    }
    warnings_free(&call.warnings);
    return !call.deferred;
}

static int dispatch(struct core *core, struct call *call, struct error *err)
{
    const struct route *route = route_of(call->request);
    if (call->role < ROLE_OPERATOR && node_update_is_own(core, call))
        call->role = ROLE_OPERATOR;
    if (check_route(core, call, route, err) < 0)
        return -1;
    core->requests[route - routes]++;
    accounts_enrol_starter(core, call);
    if (route->changes && receipt_replay(core, call->origin, call->request)) {
        call->deferred = true;
        return 0;
    }
    if (route->changes && core->frozen)
        return fail(err, ERR_STORAGE, "the controller cannot store changes, so it takes none: %s",
                    core->frozen);
    return route->handler(core, call, err);
}

void core_request(struct core *core, const struct origin *origin, const Request *request)
{
    watch_forget_client(core, origin->client);
    struct origin actual = *origin;
    struct error err;
    if (request->bearer.len && token_redeem(core, request->bearer, &actual, &err) < 0)
        outbox_refuse(core, origin->client, &err);
    else
        request_serve(core, &actual, request, dispatch);
    core_settle(core);
}
