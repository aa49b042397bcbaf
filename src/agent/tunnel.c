/* Step streams. A client attaches to a step on some node, and its frames are passed on unread:
 * to a shepherd if the node is this one, and otherwise to that node's agent, under the step's key.
 * A guest has a connection of its own to the shepherd, so it is never in srun's way.
 *
 * The two ends keep to a window and resume after a break. So nothing is stored here, and whatever
 * goes wrong, closing the connection is enough. */
#include "agent/agent.h"

#include "base/text.h"
#include "net/openssl.h"
#include "wire/endpoints.h"

enum {
    BACKLOG_MOST_BYTES = 16 << 20,         /* far above any window */
    USUAL_BYTES = 2 * STREAM_WINDOW_BYTES, /* a window each way */
};

struct tunnel {
    struct agent *agent;
    bool from_peer;
    struct channel *client; /* srun, or the agent of its host */
    enum {
        TUNNEL_NEW,
        TUNNEL_LOCAL, /* and in `attachments` */
        TUNNEL_GUEST, /* and in `guests`, until the shepherd calls and becomes its peer */
        TUNNEL_PEERED,
        TUNNEL_DONE,
    } state;

    struct step_id id;
    uint64_t acknowledged, guest;

    struct channel *peer;
    struct buf attach; /* for the peer, when it answers */
    struct link waiting;
};

static void leave(struct tunnel *tunnel)
{
    if (tunnel->state == TUNNEL_LOCAL)
        map_remove(&tunnel->agent->attachments, &tunnel->id, sizeof tunnel->id);
    link_remove(&tunnel->waiting);
    tunnel->state = TUNNEL_DONE;
    if (tunnel->client)
        channel_close(tunnel->client);
    if (tunnel->peer)
        channel_close(tunnel->peer);
}

static void release(struct tunnel *tunnel)
{
    leave(tunnel);
    if (!tunnel->client && !tunnel->peer) {
        buf_free(&tunnel->attach);
        free(tunnel);
    }
}

static void pass(struct tunnel *tunnel, struct channel *to, const void *data, size_t length)
{
    if (to && channel_backlog(to) < BACKLOG_MOST_BYTES)
        channel_send_bytes(to, data, length);
    else
        leave(tunnel);
}

static void refuse(struct tunnel *tunnel, const char *why)
{
    FromStep message = FROM_STEP__INIT;
    message.body_case = FROM_STEP__BODY_REFUSED;
    message.refused = why;
    channel_send(tunnel->client, &message);
    leave(tunnel);
}

static void say_unreachable(struct tunnel *tunnel, const char *why)
{
    FromStep message = FROM_STEP__INIT;
    message.body_case = FROM_STEP__BODY_UNREACHABLE;
    message.unreachable = why;
    channel_send(tunnel->client, &message);
    leave(tunnel);
}

static void say_gone(struct tunnel *tunnel, const StepResult *result)
{
    FromStep message = FROM_STEP__INIT;
    message.body_case = FROM_STEP__BODY_GONE;
    message.gone = (StepResult *)result;
    channel_send(tunnel->client, &message);
    leave(tunnel);
}

static struct tunnel *attachment(const struct agent *agent, struct step_id id)
{
    return map_get(&agent->attachments, &id, sizeof id);
}

static bool is_for(const struct tunnel *tunnel, struct step_id id)
{
    return memcmp(&tunnel->id, &id, sizeof id) == 0;
}

void tunnel_shepherd_linked(struct agent *agent, struct step_id id)
{
    const struct tunnel *tunnel = attachment(agent, id);
    struct channel *link = shepherds_link(agent, id);
    if (!tunnel || !link)
        return;
    ShepherdOrder order = SHEPHERD_ORDER__INIT;
    order.body_case = SHEPHERD_ORDER__BODY_ATTACH;
    order.attach = tunnel->acknowledged;
    channel_send(link, &order);
}

void tunnel_from_shepherd(struct agent *agent, struct step_id id, const void *data, size_t length)
{
    struct tunnel *tunnel = attachment(agent, id);
    if (tunnel)
        pass(tunnel, tunnel->client, data, length);
}

void tunnel_shepherd_left(struct agent *agent, struct step_id id, const StepResult *result)
{
    struct tunnel *tunnel = attachment(agent, id);
    if (tunnel && result)
        say_gone(tunnel, result);
    else if (tunnel)
        leave(tunnel);
    list_each (guest, &agent->guests, struct tunnel, waiting)
        if (is_for(guest, id))
            leave(guest);
}

static void to_shepherd(struct tunnel *tunnel, const uint8_t *data, size_t length)
{
    ShepherdOrder order = SHEPHERD_ORDER__INIT;
    order.body_case = SHEPHERD_ORDER__BODY_FROM_CLIENT;
    order.from_client = (ProtobufCBinaryData){length, (uint8_t *)data};
    struct channel *link = shepherds_link(tunnel->agent, tunnel->id);
    if (link && length + channel_backlog(link) < BACKLOG_MOST_BYTES)
        channel_send(link, &order);
    else
        channel_close(tunnel->client);
}

/* A guest that finds no shepherd comes again. */
static void announce_guest(struct tunnel *tunnel, const Attach *attach)
{
    struct channel *link = shepherds_link(tunnel->agent, tunnel->id);
    if (!link) {
        leave(tunnel);
        return;
    }
    tunnel->state = TUNNEL_GUEST;
    tunnel->guest = attach->guest;
    list_append(&tunnel->agent->guests, &tunnel->waiting);
    ShepherdOrder order = SHEPHERD_ORDER__INIT;
    order.body_case = SHEPHERD_ORDER__BODY_GUEST;
    order.guest = (Attach *)attach;
    channel_send(link, &order);
}

/* The client may come before the launch does, and then it waits. */
static void attach_here(struct tunnel *tunnel, const Attach *attach, const char *identity)
{
    struct agent *agent = tunnel->agent;
    struct key key = key_derive_step(&agent->key, agent->ledger.incarnation, identity);
    if (CRYPTO_memcmp(key.bytes, attach->route->key.data, KEY_BYTES) != 0) {
        refuse(tunnel, "the key does not open this step");
        return;
    }
    tunnel->id = step_id_of(attach->step);
    tunnel->acknowledged = attach->acknowledged;
    const StepResult *result = ledger_result(&agent->ledger, tunnel->id, &agent->scratch);
    if (result) {
        say_gone(tunnel, result);
        return;
    }
    if (attach->guest) {
        announce_guest(tunnel, attach);
        return;
    }

    struct tunnel *earlier = attachment(agent, tunnel->id);
    if (earlier)
        leave(earlier);
    tunnel->state = TUNNEL_LOCAL;
    map_put(&agent->attachments, &tunnel->id, sizeof tunnel->id, tunnel);
    tunnel_shepherd_linked(agent, tunnel->id);
}

static void on_peer_opened(struct channel *channel)
{
    struct tunnel *tunnel = channel_context(channel);
    channel_send_bytes(channel, tunnel->attach.data, tunnel->attach.length);
}

static void on_peer_frame(struct channel *channel, const uint8_t *data, size_t length)
{
    struct tunnel *tunnel = channel_context(channel);
    pass(tunnel, tunnel->client, data, length);
}

static void on_peer_closed(struct channel *channel, const char *why)
{
    struct tunnel *tunnel = channel_context(channel);
    tunnel->peer = NULL;
    if (why && tunnel->client)
        say_unreachable(tunnel, why);
    release(tunnel);
}

static void attach_elsewhere(struct tunnel *tunnel, const Attach *attach, const char *identity)
{
    static const struct channel_handlers handlers = {
        .opened = on_peer_opened, .frame = on_peer_frame, .closed = on_peer_closed};
    const StepRoute *route = attach->route;
    struct key key;
    memcpy(key.bytes, route->key.data, KEY_BYTES);
    message_pack_onto(&tunnel->attach, attach);
    tunnel->state = TUNNEL_PEERED;
    tunnel->peer = channel_dial_tls(tunnel->agent->loop, route->address, (uint16_t)route->port,
                                    identity, &key, &handlers, tunnel);
}

static void open_tunnel(struct tunnel *tunnel, const uint8_t *data, size_t length)
{
    struct agent *agent = tunnel->agent;
    const Attach *attach = MESSAGE_UNPACK(&agent->scratch, attach, data, length);
    if (!attach || !attach->step || !attach->route || attach->route->key.len != KEY_BYTES) {
        refuse(tunnel, "the request to attach is malformed");
        return;
    }
    char *identity = step_identity(attach->step);
    if (text_equal(attach->route->node, agent->name))
        attach_here(tunnel, attach, identity);
    else if (tunnel->from_peer)
        say_unreachable(tunnel, "another node has that address");
    else
        attach_elsewhere(tunnel, attach, identity);
    free(identity);
}

static void accept_client(struct channel *channel, bool from_peer)
{
    struct tunnel *tunnel = NEW(struct tunnel);
    *tunnel = (struct tunnel){
        .agent = channel_context(channel), .from_peer = from_peer, .client = channel};
    channel_set_context(channel, tunnel);
}

static void on_local_client(struct channel *channel)
{
    accept_client(channel, false);
}

static void on_remote_client(struct channel *channel)
{
    accept_client(channel, true);
}

static void on_client_frame(struct channel *channel, const uint8_t *data, size_t length)
{
    struct tunnel *tunnel = channel_context(channel);
    if (tunnel->state == TUNNEL_NEW)
        open_tunnel(tunnel, data, length);
    else if (tunnel->state == TUNNEL_LOCAL)
        to_shepherd(tunnel, data, length);
    else if (tunnel->state == TUNNEL_PEERED)
        pass(tunnel, tunnel->peer, data, length);
    agent_settle(tunnel->agent);
}

static void on_client_closed(struct channel *channel, UNUSED const char *why)
{
    struct tunnel *tunnel = channel_context(channel);
    struct channel *link = shepherds_link(tunnel->agent, tunnel->id);
    if (tunnel->state == TUNNEL_LOCAL && link) {
        Empty empty = EMPTY__INIT;
        ShepherdOrder order = SHEPHERD_ORDER__INIT;
        order.body_case = SHEPHERD_ORDER__BODY_DETACH;
        order.detach = &empty;
        channel_send(link, &order);
    }
    tunnel->client = NULL;
    release(tunnel);
}

/* The connection that a shepherd makes for a guest. Its first frame says which. */
struct guest_line {
    struct agent *agent;
    struct tunnel *tunnel;
};

static void on_guest_line_opened(struct channel *channel)
{
    struct guest_line *line = NEW(struct guest_line);
    line->agent = channel_context(channel);
    channel_set_context(channel, line);
}

static struct tunnel *find_guest(struct agent *agent, const uint8_t *data, size_t length)
{
    const Attach *attach = MESSAGE_UNPACK(&agent->scratch, attach, data, length);
    list_each (tunnel, &agent->guests, struct tunnel, waiting)
        if (attach && attach->step && attach->guest == tunnel->guest &&
            is_for(tunnel, step_id_of(attach->step)))
            return tunnel;
    return NULL;
}

static void on_guest_line_frame(struct channel *channel, const uint8_t *data, size_t length)
{
    struct guest_line *line = channel_context(channel);
    if (line->tunnel) {
        pass(line->tunnel, line->tunnel->client, data, length);
    } else if ((line->tunnel = find_guest(line->agent, data, length))) {
        link_remove(&line->tunnel->waiting);
        line->tunnel->state = TUNNEL_PEERED;
        line->tunnel->peer = channel;
    } else {
        channel_close(channel);
    }
    agent_settle(line->agent);
}

static void on_guest_line_closed(struct channel *channel, UNUSED const char *why)
{
    struct guest_line *line = channel_context(channel);
    if (line->tunnel) {
        line->tunnel->peer = NULL;
        release(line->tunnel);
    }
    free(line);
}

static bool find_step_key(void *context, const char *identity, struct key *key)
{
    const struct agent *agent = context;
    *key = key_derive_step(&agent->key, agent->ledger.incarnation, identity);
    return text_starts_with(identity, "step:");
}

int tunnel_listen(struct agent *agent, const char *address, uint16_t port, struct error *err)
{
    static const struct channel_handlers local = {
        .opened = on_local_client,
        .frame = on_client_frame,
        .closed = on_client_closed,
        .is_rationed = true,
        .exempt_bytes = USUAL_BYTES,
    };
    static const struct channel_handlers remote = {
        .opened = on_remote_client,
        .frame = on_client_frame,
        .closed = on_client_closed,
        .is_rationed = true,
        .exempt_bytes = USUAL_BYTES,
    };

    static const struct channel_handlers for_guests = {.opened = on_guest_line_opened,
                                                       .frame = on_guest_line_frame,
                                                       .closed = on_guest_line_closed};

    const char *claims = arena_printf(&agent->scratch, "%s/" SPOOL_CLAIMS, agent->spool.directory);
    agent->guest_listener =
        listener_open_unix(agent->loop, claims, GUEST_SOCKET, &for_guests, agent, err);
    if (!agent->guest_listener)
        return -1;

    /* With the old port, an srun that outlives the agent has no need of the controller. */
    uint16_t wanted = port ? port : agent->spool.port;
    agent->peer_listener =
        listener_open_tls(agent->loop, address, wanted, find_step_key, &remote, agent, err);
    if (!agent->peer_listener && wanted != port)
        agent->peer_listener =
            listener_open_tls(agent->loop, address, port, find_step_key, &remote, agent, err);
    if (!agent->peer_listener ||
        spool_set_port(&agent->spool, listener_port(agent->peer_listener), err) < 0)
        return -1;

    agent->step_listener =
        listener_open_unix(agent->loop, agent->run_dir, STEP_SOCKET, &local, agent, err);
    return agent->step_listener ? 0 : -1;
}
