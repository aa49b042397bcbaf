#include "host.h"

#include "audit/audit.h"
#include "controller.h"
#include "describe.h"

enum {
    FIRST_PAUSE_MS = 100,
    LONGEST_PAUSE_MS = 5000,
    WELCOME_BEAT_MS = 10000,
    MOST_UNANSWERED = 3,
};

static void dial(struct world *world, struct alarm *alarm);

seconds host_clock(const struct world *world, const struct host *host)
{
    return world_clock(world, host->skew);
}

static void send_report(struct world *world, struct host *host, const Report *report)
{
    if (host->link)
        link_send(world, &host->link->far, message_pack(&world->scratch, report),
                  report->body_case == REPORT__BODY_ENDED);
}

#define REPORT(which, ...)                                                                         \
    (&(Report){.base = PROTOBUF_C_MESSAGE_INIT(&report__descriptor),                               \
               .body_case = REPORT__BODY_##which,                                                  \
               __VA_ARGS__})

/* ---- The ledger's effects ---- */

static void erase_claim(struct world *world, struct host *host, struct step_id id)
{
    audit_erasure(world, host, id);
    const struct shepherd *shepherd = shepherd_find(host, id);
    for (size_t i = 0; i < host->spool.count; i++)
        if (host->spool.at[i] == shepherd)
            vec_remove(&host->spool, i);
}

void agent_settle(struct world *world, struct host *host)
{
    for (size_t i = 0; i < host->ledger.effects.count; i++) {
        struct ledger_effect effect = host->ledger.effects.at[i];
        if (effect.kind == LEDGER_START)
            shepherd_start(world, host, effect.message);
        else if (effect.kind == LEDGER_TELL)
            shepherd_obey(world, shepherd_find(host, effect.id), effect.message);
        else if (effect.kind == LEDGER_REPORT)
            send_report(world, host, REPORT(ENDED, .ended = (StepResult *)effect.message));
        else if (effect.kind == LEDGER_ERASE)
            erase_claim(world, host, effect.id);
        else
            audit_vacating(world, host, effect.id);
    }
    ledger_clear_effects(&host->ledger);
}

void agent_report_gpu(struct world *world, struct host *host, uint32_t number)
{
    GpuFault fault = GPU_FAULT__INIT;
    fault.number = number;
    fault.cause = "Xid 79";
    send_report(world, host, REPORT(GPU_FAULT, .gpu_fault = &fault));
}

/* ---- The uplink ---- */

static void dial_later(struct world *world, struct host *host)
{
    alarm_set(world, &host->redial, between(world, 1, host->redial_pause), dial);
    host->redial_pause = MIN(2 * host->redial_pause, (millis)LONGEST_PAUSE_MS);
}

static void hang_up(struct world *world, struct host *host)
{
    if (host->link)
        link_close(world, &host->link->far, true);
    host->link = NULL;
    alarm_stop(world, &host->heartbeat);
    ledger_disconnected(&host->ledger);
    dial_later(world, host);
}

static void beat(struct world *world, struct alarm *alarm)
{
    struct host *host = CONTAINER_OF(alarm, struct host, heartbeat);
    alarm_set(world, alarm, host->heartbeat_interval, beat);
    if (++host->unanswered > MOST_UNANSWERED)
        hang_up(world, host);
    else if (host->ledger.connected)
        send_report(world, host, REPORT(HEARTBEAT, .heartbeat = &(NodeStatus)NODE_STATUS__INIT));
}

static void take_welcome(struct world *world, struct host *host, const Welcome *welcome)
{
    if (ledger_welcome(&host->ledger, welcome) != LEDGER_ACCEPTED) {
        hang_up(world, host);
        return;
    }
    host->incarnation = welcome->incarnation;
    host->epoch = welcome->epoch;
    host->redial_pause = FIRST_PAUSE_MS;
    host->heartbeat_interval = SECONDS(welcome->heartbeat_interval);
    alarm_set(world, &host->heartbeat, host->heartbeat_interval, beat);
}

static void on_order(struct world *world, struct link_end *end, ProtobufCBinaryData bytes)
{
    struct host *host = end->connection->owner;
    const Order *order = MESSAGE_UNPACK(&world->arena, order, bytes.data, bytes.len);
    trace_order(world, host->name, order);
    host->unanswered = 0;
    if (order->body_case == ORDER__BODY_WELCOME)
        take_welcome(world, host, order->welcome);
    else
        ledger_obey(&host->ledger, order, host_clock(world, host));
    agent_settle(world, host);
}

static void on_lost(struct world *world, struct link_end *end, UNUSED bool hung_up)
{
    hang_up(world, end->connection->owner);
}

static void dial(struct world *world, struct alarm *alarm)
{
    struct host *host = CONTAINER_OF(alarm, struct host, redial);
    bool may_dial = !host->ledger.stale && world->now >= host->cut_off_until;
    struct connection *link = host->link = may_dial ? controller_accept(world) : NULL;
    if (!link) {
        dial_later(world, host);
        return;
    }
    link->owner = host;
    link->host = host->name;
    link->far.receive = on_order;
    link->far.lost = on_lost;
    host->unanswered = 0;
    host->heartbeat_interval = WELCOME_BEAT_MS;
    alarm_set(world, &host->heartbeat, host->heartbeat_interval, beat);

    Hello hello = HELLO__INIT;
    hello.boot_id = TEXT(world, "boot %u", host->boots);
    hello.status = &(NodeStatus)NODE_STATUS__INIT;
    ledger_fill_hello(&host->ledger, &hello, &world->scratch);
    send_report(world, host, REPORT(HELLO, .hello = &hello));
}

/* ---- Life and death ---- */

static void start_agent(struct world *world, struct alarm *alarm)
{
    struct host *host = CONTAINER_OF(alarm, struct host, start);
    TRACE(world, "%s: the agent starts", host->name);
    host->has_agent = true;
    host->ledger = (struct ledger){.incarnation = host->incarnation, .epoch = host->epoch};
    vec_each (shepherd, &host->spool) {
        ledger_recover(&host->ledger, (*shepherd)->id);
        if ((*shepherd)->result)
            ledger_ended(&host->ledger, (*shepherd)->result);
        else
            shepherd_link(world, *shepherd);
    }
    agent_settle(world, host);
    host->redial_pause = FIRST_PAUSE_MS;
    dial_later(world, host);
}

void agent_crash(struct world *world, struct host *host, millis down_for)
{
    alarm_set(world, &host->start, down_for, start_agent);
    if (!host->has_agent)
        return;
    TRACE(world, "%s: the agent dies", host->name);
    hang_up(world, host);
    alarm_stop(world, &host->redial);
    ledger_free(&host->ledger);
    host->has_agent = false;
    vec_each (shepherd, &host->spool) {
        (*shepherd)->is_linked = false;
        alarm_stop(world, &(*shepherd)->link);
    }
}

/* Claims are not synced, so a loss of power may take any of them. */
void host_reboot(struct world *world, struct host *host, millis down_for)
{
    bool loses_power = one_in(world, 2);
    TRACE(world, "%s %s", host->name, loses_power ? "loses power" : "shuts down");
    if (loses_power && host->link)
        connection_sever(world, host->link, false);
    agent_crash(world, host, down_for);
    host->boots++;
    for (size_t i = host->spool.count; i--;) {
        shepherd_end(world, host->spool.at[i],
                     loses_power ? STEP_RESULT__CAUSE__LOST : STEP_RESULT__CAUSE__TERMINATED);
        if (loses_power && one_in(world, 2))
            vec_remove(&host->spool, i);
    }
}

void hosts_open(struct world *world)
{
    world->hosts = ARENA_ARRAY(&world->arena, struct host, NODES);
    for (int i = 0; i < NODES; i++) {
        world->hosts[i].name = arena_printf(&world->arena, "n%d", i);
        alarm_set(world, &world->hosts[i].start, 0, start_agent);
    }
}

void hosts_close(struct world *world)
{
    for (struct host *host = world->hosts; host < world->hosts + NODES; host++) {
        if (host->has_agent)
            ledger_free(&host->ledger);
        vec_free(&host->spool);
    }
}
