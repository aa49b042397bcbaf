/* The connection to the controller, once ways.c has made it. */
#include "agent/agent.h"

#include <inttypes.h>

#include "agent/logs.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

enum {
    WELCOME_BEAT_MS = 10000, /* the pace until a Welcome sets one */
    BRISK_BEAT_MS = 2000,    /* the same, where another controller may take over */
    MOST_UNANSWERED = 3,
};

void uplink_complain(struct agent *agent, const char *why)
{
    if (!agent->uplink.complained)
        log_warning("no link to the controller: %s; dialling until there is one", why);
    agent->uplink.complained = true;
}

void uplink_lose(struct agent *agent, const char *why)
{
    uplink_complain(agent, why);
    agent->uplink.channel = NULL;
    uv_timer_stop(&agent->uplink.heartbeat);
    ledger_disconnected(&agent->ledger);
    relay_reset(agent);
    ways_seek(agent);
}

static void hang_up(struct agent *agent, const char *why)
{
    channel_close(agent->uplink.channel);
    uplink_lose(agent, why);
}

void uplink_renew(struct agent *agent, const char *why)
{
    if (agent->uplink.channel)
        hang_up(agent, why);
}

void uplink_send(struct agent *agent, const Report *report)
{
    if (agent->uplink.channel)
        channel_send(agent->uplink.channel, report);
}

static NodeStatus *status_of(struct agent *agent)
{
    NodeStatus *status = host_status(&agent->host, &agent->scratch);
    premises_describe(&agent->premises, status);
    return status;
}

static void send_status(struct agent *agent)
{
    Report report = REPORT__INIT;
    report.body_case = REPORT__BODY_HEARTBEAT;
    report.heartbeat = status_of(agent);
    uplink_send(agent, &report);
}

static void beat(uv_timer_t *timer)
{
    struct agent *agent = timer->data;
    if (++agent->uplink.unanswered > MOST_UNANSWERED) {
        hang_up(agent, "it has stopped answering");
    } else if (agent->ledger.connected) {
        send_status(agent);
    }
    agent_settle(agent);
}

void uplink_greet(struct agent *agent, struct channel *channel)
{
    Hello hello = HELLO__INIT;
    agent->uplink.channel = channel;
    agent->uplink.unanswered = 0;
    agent->uplink.connections++;
    hello.boot_id =
        arena_printf(&agent->scratch, "%s/%016" PRIx64, agent->host.boot_id, agent->spool.id);
    hello.port = listener_port(agent->peer_listener);
    hello.status = status_of(agent);
    const Finding *finding = agent->discovery.finding;
    if (finding) {
        hello.survey = finding->survey;
        hello.facts = finding->facts;
        hello.n_facts = finding->n_facts;
    }
    ledger_fill_hello(&agent->ledger, &hello, &agent->scratch);

    Report report = REPORT__INIT;
    report.body_case = REPORT__BODY_HELLO;
    report.hello = &hello;
    uplink_send(agent, &report);
    uint64_t interval_ms = agent->uplink.ways.all.count > 1 ? BRISK_BEAT_MS : WELCOME_BEAT_MS;
    uv_timer_start(&agent->uplink.heartbeat, beat, interval_ms, interval_ms);
}

static void adopt_settings(struct agent *agent, const Welcome *welcome)
{
    arena_reset(&agent->welcome_arena);
    agent->welcome = message_copy(&agent->welcome_arena, welcome);

    uint64_t interval_ms = (uint64_t)MAX(welcome->heartbeat_interval, 1) * 1000;
    uv_timer_start(&agent->uplink.heartbeat, beat, interval_ms, interval_ms);
    for (size_t i = 0; i < welcome->n_controllers; i++)
        ways_add(agent, welcome->controllers[i]);
    ways_settle(agent);
    agent->uplink.complained = false;
    sampler_configure(agent);
    log_info("%s is a %s of cluster %s, with %zu steps running", agent->name,
             welcome->node ? "node" : "login host", welcome->cluster, agent->ledger.running);
}

static void on_welcome(struct agent *agent, const Welcome *welcome)
{
    struct error err;
    switch (ledger_welcome(&agent->ledger, welcome)) {
    case LEDGER_ACCEPTED:
        if (spool_set_controller(&agent->spool, welcome->incarnation, welcome->epoch, &err) < 0 ||
            premises_arrange(agent, welcome, &err) < 0) {
            log_error("%s", err.message);
            hang_up(agent, "the spool cannot be written");
        } else {
            adopt_settings(agent, welcome);
            send_status(agent); /* with what is enforced */
            gpus_welcomed(agent);
        }
        break;
    case LEDGER_OLD_EPOCH:
        hang_up(agent, "the one that answers has been replaced by a newer one");
        break;
    case LEDGER_PURGING:
        log_warning("the controller's state is new: killing %zu stale steps", agent->ledger.stale);
        ways_hurry(agent);
        hang_up(agent, "stale steps must go first");
        break;
    }
}

void uplink_obey(struct agent *agent, const Order *order)
{
    agent->uplink.unanswered = 0;
    if (!order)
        hang_up(agent, "it sent a malformed order");
    else if (order->body_case == ORDER__BODY_NOT_LEADER)
        hang_up(agent, order->not_leader);
    else if (order->body_case == ORDER__BODY_WELCOME)
        on_welcome(agent, order->welcome);
    else if (order->body_case == ORDER__BODY_REPLY)
        relay_reply(agent, order->reply);
    else if (order->body_case == ORDER__BODY_SAMPLE)
        sampler_obey(agent, order->sample);
    else if (order->body_case == ORDER__BODY_READ_LOG)
        logs_read(agent, order->read_log);
    else
        ledger_obey(&agent->ledger, order, clock_now());
}

void uplink_start(struct agent *agent)
{
    struct uplink *uplink = &agent->uplink;
    uv_timer_init(agent->loop, &uplink->heartbeat);
    uplink->heartbeat.data = agent;
    string_vec addresses = {0};
    if (uplink->address_file)
        ways_add(agent, NULL);
    else
        text_split(&agent->scratch, uplink->addresses, ",", &addresses);
    vec_each (address, &addresses)
        ways_add(agent, *address);
    vec_free(&addresses);
    ways_seek(agent);
}
