/* Relaying local clients' requests to the controller, with the identity that the kernel gives. */
#include "agent/agent.h"

#include "wire/endpoints.h"
#include "wire/frame.h"

enum {
    /* Leaves room for the envelope: a frame over the limit would break the link for everyone. */
    REQUEST_MOST_BYTES = FRAME_MOST_BYTES / 2,
    BACKLOG_MOST_BYTES = FRAME_MOST_BYTES,
};

struct client {
    struct agent *agent;
    struct channel *channel;
    uint64_t number; /* 0 unless the controller knows of it */
    bool dismissed;
};

static void refuse(struct client *client, enum error_code code, const char *message)
{
    Refusal refusal = REFUSAL__INIT;
    refusal.code = code;
    refusal.message = message;
    Reply reply = REPLY__INIT;
    reply.error = &refusal;
    channel_send(client->channel, &reply);
}

static void forward(struct client *client, const uint8_t *data, size_t length)
{
    struct agent *agent = client->agent;
    if (!client->number) {
        client->number = ++agent->last_client;
        map_put(&agent->clients, &client->number, sizeof client->number, client);
    }
    RelayedRequest request = RELAYED_REQUEST__INIT;
    request.client = client->number;
    request.caller = (Caller *)channel_caller(client->channel);
    request.request = (ProtobufCBinaryData){length, (uint8_t *)data};

    Report report = REPORT__INIT;
    report.body_case = REPORT__BODY_REQUEST;
    report.request = &request;
    uplink_send(agent, &report);
}

static void on_opened(struct channel *channel)
{
    struct client *client = NEW(struct client);
    client->agent = channel_context(channel);
    client->channel = channel;
    channel_set_context(channel, client);
}

static void on_frame(struct channel *channel, const uint8_t *data, size_t length)
{
    struct client *client = channel_context(channel);
    const struct agent *agent = client->agent;
    if (client->dismissed || channel_backlog(channel) > BACKLOG_MOST_BYTES)
        channel_close(channel);
    else if (length > REQUEST_MOST_BYTES)
        refuse(client, ERR_LIMIT, "the request is over the limit of 32 MiB");
    else if (!agent->ledger.connected && agent->uplink.ways.excuse)
        refuse(client, ERR_UNREACHABLE, agent->uplink.ways.excuse);
    else if (!agent->ledger.connected)
        refuse(client, ERR_UNREACHABLE, "this host's agent has no link to it");
    else if (channel_backlog(agent->uplink.channel) > BACKLOG_MOST_BYTES)
        refuse(client, ERR_UNREACHABLE, "this host's link to it is congested");
    else
        forward(client, data, length);
}

static void on_closed(struct channel *channel, UNUSED const char *why)
{
    struct client *client = channel_context(channel);
    if (client->number) {
        map_remove(&client->agent->clients, &client->number, sizeof client->number);
        Report report = REPORT__INIT;
        report.body_case = REPORT__BODY_CLIENT_HUNG_UP;
        report.client_hung_up = client->number;
        uplink_send(client->agent, &report);
    }
    free(client);
}

int relay_listen(struct agent *agent, struct error *err)
{
    static const struct channel_handlers handlers = {
        .opened = on_opened, .frame = on_frame, .closed = on_closed, .is_rationed = true};
    agent->client_listener =
        listener_open_unix(agent->loop, agent->run_dir, AGENT_SOCKET, &handlers, agent, err);
    return agent->client_listener ? 0 : -1;
}

void relay_reply(struct agent *agent, const RelayedReply *reply)
{
    struct client *client = map_get(&agent->clients, &reply->client, sizeof reply->client);
    if (!client)
        return;
    if (channel_backlog(client->channel) > BACKLOG_MOST_BYTES)
        channel_close(client->channel); /* it asks, and does not listen */
    else
        channel_send_bytes(client->channel, reply->reply.data, reply->reply.len);
}

void relay_reset(struct agent *agent)
{
    map_each (slot, &agent->clients) {
        struct client *client = slot->value;
        client->number = 0;
        client->dismissed = true;
        channel_close(client->channel);
    }
    map_free(&agent->clients);
    agent->clients = (struct map){0};
}
