#include "controller.h"

#include "audit/audit.h"
#include "describe.h"
#include "store.h"

enum {
    CONTROLLER_UID = 900,
    SLICE_US = 2000,
    LONGEST_SLEEP_S = 10,
    LATENESS_S = 2,
    MOST_SLICES = 10000, /* in one turn: a scheduler that needs more will never finish */
};

static void pump(struct world *world);

seconds controller_clock(const struct world *world)
{
    return world_clock(world, world->controller->skew);
}

/* The core, told the time as controller_core() tells it. */
static struct core *awake_core(struct world *world)
{
    struct controller *controller = world->controller;
    seconds now = controller_clock(world), gap = now - controller->last_awake;
    if (gap < -LATENESS_S || now > controller->expected_by + LATENESS_S)
        core_skip_time(controller->core, gap);
    controller->last_awake = now;
    controller->expected_by = MAX(controller->expected_by, now);
    controller->latest_time = MAX(controller->latest_time, now);
    core_set_time(controller->core, now);
    return controller->core;
}

/* ---- Peers ---- */

static void forget_peer(struct world *world, const struct connection *peer, bool hung_up)
{
    if (peer->host)
        core_link_lost(awake_core(world), peer->id, peer->host);
    else
        core_client_left(awake_core(world), peer->id, hung_up);
}

static void drop_peer(struct world *world, struct connection *peer)
{
    if (peer->near.is_open)
        forget_peer(world, peer, false);
    link_close(world, &peer->near, false);
}

static void take_report(struct world *world, struct connection *peer, const Report *report)
{
    Order pong = ORDER__INIT;
    pong.body_case = ORDER__BODY_HEARTBEAT;
    pong.heartbeat = &(Empty)EMPTY__INIT;
    trace_report(world, peer, report);
    if (report->body_case == REPORT__BODY_HELLO) {
        core_hello(awake_core(world), peer->id, peer->host, "", report->hello);
    } else if (report->body_case == REPORT__BODY_ENDED) {
        core_step_ended(awake_core(world), peer->host, report->ended);
    } else if (report->body_case == REPORT__BODY_GPU_FAULT) {
        core_gpu_failed(awake_core(world), peer->host, report->gpu_fault);
    } else {
        core_heartbeat(awake_core(world), peer->host, report->heartbeat);
        link_send(world, &peer->near, message_pack(&world->scratch, &pong), false);
    }
}

static void on_message(struct world *world, struct link_end *end, ProtobufCBinaryData bytes)
{
    struct connection *peer = end->connection;
    if (peer->host) {
        take_report(world, peer, MESSAGE_UNPACK(&world->scratch, report, bytes.data, bytes.len));
    } else {
        const Request *request = MESSAGE_UNPACK(&world->scratch, request, bytes.data, bytes.len);
        world->controller->pending.requests |= UINT64_C(1) << request->body_case;
        core_request(awake_core(world), &(struct origin){peer->id, peer->caller, NULL}, request);
    }
    pump(world);
}

static void on_lost(struct world *world, struct link_end *end, bool hung_up)
{
    forget_peer(world, end->connection, hung_up);
    pump(world);
}

struct connection *controller_accept(struct world *world)
{
    struct controller *controller = world->controller;
    if (!controller->core)
        return NULL;
    struct connection *peer = connection_create(world);
    vec_push(&controller->peers, peer);
    peer->id = controller->peers.count;
    peer->near.receive = on_message;
    peer->near.lost = on_lost;
    return peer;
}

/* ---- Loading ---- */

static void load(struct world *world, struct cluster *cluster)
{
    static const struct core_options options = {.controller_uid = CONTROLLER_UID,
                                                .runs_hooks = true,
                                                .incarnation = INCARNATION,
                                                .epoch = 1};
    struct controller *controller = world->controller;
    controller->last_awake = controller->expected_by = controller_clock(world);
    controller->core = core_create(cluster, &options, controller->last_awake);
    controller->pending = (struct causes){0};
    controller->is_frozen = false;
    store_load(world, controller->core);
}

static void close_peers(struct world *world)
{
    vec_each (peer, &world->controller->peers)
        link_close(world, &(*peer)->near, false);
}

static void reload(struct world *world)
{
    close_peers(world);
    load(world, core_dismantle(world->controller->core));
}

static void on_probe(struct world *world, UNUSED struct alarm *alarm)
{
    TRACE(world, "the disk has room again");
    reload(world);
    pump(world);
}

static void recover(struct world *world)
{
    struct controller *controller = world->controller;
    world->tallies[TALLY_FAILED_COMMITS]++;
    reload(world);
    core_freeze(controller->core, "the disk is full");
    controller->is_frozen = true;
    alarm_set(world, &controller->probe, MAX(controller->disk_full_until - world->now, 0) + 1000,
              on_probe);
}

static void on_restart(struct world *world, UNUSED struct alarm *alarm)
{
    TRACE(world, "the controller starts");
    world->site->in_force = world->site->on_disk;
    load(world, site_load(world));
    pump(world);
}

static void reconfigure(struct world *world, peer_id client)
{
    struct site *site = world->site;
    if (!core_reconfigure(awake_core(world), client, site_load(world), &(struct findings){0}))
        return;
    bool nodes_differ = site->in_force.lacks_last_node != site->on_disk.lacks_last_node;
    site->in_force = site->on_disk;
    world->controller->pending.reconfigured = true;
    vec_each (peer, &world->controller->peers)
        if (nodes_differ && (*peer)->host && node_named((*peer)->host) == NODES - 1)
            drop_peer(world, *peer);
}

/* ---- Commits ---- */

/* Packed messages that follow each other read as one. */
static ProtobufCBinaryData with_payload(struct world *world, const struct effect *effect)
{
    Order order = ORDER__INIT;
    order.payload = (Payload *)store_payload(world, effect->payload);
    struct buf whole = {0};
    buf_add(&whole, effect->message.data, effect->message.len);
    message_pack_onto(&whole, &order);
    ProtobufCBinaryData bytes = {whole.length,
                                 arena_memdup(&world->scratch, whole.data, whole.length)};
    buf_free(&whole);
    return bytes;
}

static void release(struct world *world, const struct outbox *outbox)
{
    vec_each (line, &outbox->log)
        TRACE(world, "berthd: %s", *line);
    vec_each (effect, &outbox->effects) {
        struct connection *peer = world->controller->peers.at[effect->peer - 1];
        if (effect->kind == EFFECT_DROP_LINK)
            drop_peer(world, peer);
        else if (effect->kind == EFFECT_READ_CONFIG)
            reconfigure(world, effect->peer);
        else
            link_send(world, &peer->near,
                      effect->payload ? with_payload(world, effect) : effect->message,
                      effect->kind == EFFECT_ORDER);
    }
}

/* Ends the commit that is under way. */
static void conclude(struct world *world, bool is_stored, bool is_told)
{
    struct controller *controller = world->controller;
    struct outbox *outbox = controller->committing;
    controller->committing = NULL;
    const Batch *batch = NULL;
    if (is_stored && outbox->batch) {
        ProtobufCBinaryData bytes = message_pack(&world->scratch, outbox->batch);
        batch = MESSAGE_UNPACK(&world->arena, batch, bytes.data, bytes.len);
        world->tallies[TALLY_COMMITS]++;
        world_digest(world, bytes);
        trace_batch(world, batch);
        store_put(world, batch);
        controller->in_commit.reconfigured |= controller->pending.reconfigured;
        audit_batch(world, batch, &controller->in_commit);
    }
    if (is_told)
        release(world, outbox);
    if (batch)
        store_release_payloads(world, batch);
    outbox_destroy(outbox);
}

static void on_commit_done(struct world *world, UNUSED struct alarm *alarm)
{
    if (world->now < world->controller->disk_full_until) {
        TRACE(world, "a commit fails");
        conclude(world, one_in(world, 5), false); /* a sync may fail and yet have worked */
        recover(world);
    } else {
        conclude(world, true, true);
    }
    pump(world);
}

static void flush(struct world *world)
{
    struct controller *controller = world->controller;
    while (!controller->committing && (controller->committing = core_collect(controller->core))) {
        controller->in_commit = controller->pending;
        controller->pending = (struct causes){0};
        if (controller->is_frozen)
            controller->committing->batch = NULL;
        if (!controller->committing->batch) {
            conclude(world, true, true);
            alarm_set(world, &controller->wakeup, 0, controller->wakeup.ring);
            continue;
        }
        bool is_slow = !world->is_calm && sometimes(world, SLOW_COMMITS, 6);
        alarm_set(world, &controller->commit_done, between(world, 1, is_slow ? SECONDS(6) : 10),
                  on_commit_done);
    }
    if (!controller->committing)
        controller->pending = (struct causes){0};
}

/* ---- The loop ---- */

static void on_wakeup(struct world *world, UNUSED struct alarm *alarm)
{
    pump(world);
}

/* Now and then a pass is cut short, so that events come in the middle of it. */
static bool work(struct world *world, struct core *core)
{
    if (one_in(world, 8))
        return core_work(core, (int)between(world, 1, 30));
    for (int slices = 0; core_work(core, SLICE_US); world->controller->pending.turns++)
        EXPECT(world, ++slices < MOST_SLICES, "the core's work never ends");
    return false;
}

static void pump(struct world *world)
{
    struct controller *controller = world->controller;
    struct core *core = awake_core(world);
    controller->pending.turns++;
    bool has_more = work(world, core);
    seconds wait = MIN(core_wakeup(core) - controller->last_awake, (seconds)LONGEST_SLEEP_S);
    controller->expected_by = controller->last_awake + MAX(wait, 0) + 1;
    alarm_set(world, &controller->wakeup,
              has_more || wait <= 0 ? 1 : SECONDS(wait) - world->now % 1000, on_wakeup);
    flush(world);
}

void controller_crash(struct world *world, millis down_for)
{
    struct controller *controller = world->controller;
    if (!controller->core)
        return;
    TRACE(world, "the controller crashes");
    world->tallies[TALLY_RESTARTS]++;
    if (controller->committing)
        conclude(world, one_in(world, 2), false);
    close_peers(world);
    core_destroy(controller->core);
    controller->core = NULL;
    alarm_stop(world, &controller->wakeup);
    alarm_stop(world, &controller->commit_done);
    alarm_stop(world, &controller->probe);
    alarm_set(world, &controller->restart, down_for, on_restart);
}

void controller_set_clock(struct world *world, seconds jump)
{
    TRACE(world, "the controller's clock jumps by %+jd s", jump);
    world->controller->skew += jump;
}

bool controller_is_settled(const struct world *world)
{
    const struct controller *controller = world->controller;
    return controller->core && !controller->committing && !controller->is_frozen;
}

void controller_open(struct world *world)
{
    world->controller = ARENA_NEW(&world->arena, struct controller);
    on_restart(world, NULL);
}

void controller_close(struct world *world)
{
    outbox_destroy(world->controller->committing);
    core_destroy(world->controller->core);
    vec_free(&world->controller->peers);
}
