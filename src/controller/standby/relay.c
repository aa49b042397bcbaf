/* A standby's link to the leader, over which it passes on its own host's clients as an agent does.
 * It holds the master key, so they have the rights that they would have on the leader's host. */
#include "base/log.h"
#include "base/text.h"
#include "controller/standby/state.h"
#include "wire/frame.h"

enum {
    REQUEST_MOST_BYTES = FRAME_MOST_BYTES / 2, /* leaves room for the envelope */
    BACKLOG_MOST_BYTES = FRAME_MOST_BYTES,
};

/* The clients ask again, under the same tokens. */
static void forget_link(struct standby *standby, const char *why)
{
    standby->relay = (struct relay){0};
    fetch_abandon(standby, why);
    map_each (known, &standby->controller->peers) {
        struct peer *client = known->value;
        if (client->is_passed_on)
            peer_drop(client);
    }
}

static void on_opened(struct channel *channel)
{
    struct standby *standby = channel_context(channel);
    standby->relay.is_open = true;
}

static void on_frame(struct channel *channel, const uint8_t *data, size_t length)
{
    struct standby *standby = channel_context(channel);
    struct arena arena = {0};
    const Order *order = MESSAGE_UNPACK(&arena, order, data, length);
    if (order && order->body_case == ORDER__BODY_REPLY)
        peer_send(standby->controller, order->reply->client, order->reply->reply.data,
                  order->reply->reply.len);
    else if (order && order->body_case == ORDER__BODY_DATABASE_PART)
        fetch_take(standby, order->database_part);
    arena_free(&arena);
}

static void on_closed(struct channel *channel, const char *why)
{
    struct standby *standby = channel_context(channel);
    if (channel != standby->relay.channel)
        return;
    if (why && standby->complained_in != standby->relay.term)
        log_warning("no link to the leader: %s; dialling until there is one", why);
    standby->complained_in = why ? standby->relay.term : 0;
    forget_link(standby, why);
}

static const char *address_of(const struct settings *settings, const char *name)
{
    vec_each (host, &settings->standby.hosts)
        if (text_equal(host->name, name))
            return controller_host_address(host);
    return name;
}

void relay_follow(struct standby *standby, const char *leader, int64_t term)
{
    static const struct channel_handlers handlers = {
        .opened = on_opened, .frame = on_frame, .closed = on_closed};
    struct controller *controller = standby->controller;
    if (standby->relay.channel && (!leader || term != standby->relay.term)) {
        channel_close(standby->relay.channel);
        forget_link(standby, NULL);
    }
    if (!leader || standby->relay.channel)
        return;
    const struct settings *settings = &core_cluster(controller->core)->settings;
    char *identity = xasprintf(CONTROLLER_IDENTITY "%s", standby->name);
    struct key key = key_derive(&controller->master, identity);
    standby->relay.term = term;
    standby->relay.channel =
        channel_dial_tls(controller->loop, address_of(settings, leader), settings->controller_port,
                         identity, &key, &handlers, standby);
    free(identity);
}

bool relay_send(const struct standby *standby, const Report *report)
{
    if (standby->relay.is_open)
        channel_send(standby->relay.channel, report);
    return standby->relay.is_open;
}

static int pass_on(struct peer *client, const Caller *caller, ProtobufCBinaryData bytes,
                   struct error *err)
{
    const struct standby *standby = client->controller->standby;
    if (bytes.len > REQUEST_MOST_BYTES)
        return fail(err, ERR_LIMIT, "the request is over the limit of 32 MiB");
    if (standby->relay.is_open && channel_backlog(standby->relay.channel) > BACKLOG_MOST_BYTES)
        return fail(err, ERR_UNREACHABLE, "this host's link to it is congested");
    RelayedRequest request = RELAYED_REQUEST__INIT;
    request.client = client->id;
    request.caller = (Caller *)caller;
    request.request = bytes;
    Report report = REPORT__INIT;
    report.body_case = REPORT__BODY_REQUEST;
    report.request = &request;
    if (!relay_send(standby, &report))
        return fail(err, ERR_UNREACHABLE, "%s", standby->excuse);
    client->is_passed_on = true;
    return 0;
}

void relay_request(struct peer *client, const Caller *caller, const uint8_t *data, size_t length)
{
    struct error err;
    if (pass_on(client, caller, (ProtobufCBinaryData){length, (uint8_t *)data}, &err) < 0)
        peer_refuse(client->controller, client->id, &err);
}

void relay_client_left(const struct peer *client)
{
    Report report = REPORT__INIT;
    report.body_case = REPORT__BODY_CLIENT_HUNG_UP;
    report.client_hung_up = client->id;
    if (client->is_passed_on && !client->dropped)
        relay_send(client->controller->standby, &report);
}
