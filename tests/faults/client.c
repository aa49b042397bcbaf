#include "client.h"

#include "controller.h"
#include "describe.h"

enum {
    TOKEN_BYTES = 16,
    PATIENCE_MS = 30000,
    LONGEST_PAUSE_MS = 3000,
};

static void try_call(struct world *world, struct alarm *alarm);

struct client *client_create(struct world *world, uid_t uid, const char *command)
{
    struct client *client = ARENA_NEW(&world->arena, struct client);
    caller__init(&client->caller);
    client->caller.uid = client->caller.gid = uid;
    client->caller.user = uid == ROOT ? "root" : arena_printf(&world->arena, "u%u", uid);
    client->command = arena_strdup(&world->arena, command);
    TRACE(world, "%s: %s", client->caller.user, command);
    return client;
}

void client_kill(struct world *world, struct client *client)
{
    if (client->link)
        link_close(world, &client->link->far, true);
    client->link = NULL;
    alarm_stop(world, &client->timer);
}

static void finish(struct world *world, struct client *client, const Reply *reply)
{
    trace_reply(world, client->command, reply);
    client_kill(world, client);
    if (client->answered)
        client->answered(world, client, reply);
}

static void on_timeout(struct world *world, struct alarm *alarm)
{
    finish(world, CONTAINER_OF(alarm, struct client, timer), NULL);
}

static void try_later(struct world *world, struct client *client)
{
    client->link = NULL;
    if (world->now >= client->deadline && !(client->was_sent && client->waits_long))
        finish(world, client, NULL);
    else
        alarm_set(world, &client->timer, between(world, 1, LONGEST_PAUSE_MS), try_call);
}

static void on_reply(struct world *world, struct link_end *end, ProtobufCBinaryData bytes)
{
    const Reply *reply = MESSAGE_UNPACK(&world->scratch, reply, bytes.data, bytes.len);
    if (!reply->provisional)
        finish(world, end->connection->owner, reply);
}

static void on_lost(struct world *world, struct link_end *end, UNUSED bool hung_up)
{
    try_later(world, end->connection->owner);
}

static void try_call(struct world *world, struct alarm *alarm)
{
    struct client *client = CONTAINER_OF(alarm, struct client, timer);
    struct connection *link = client->link = controller_accept(world);
    if (!link) {
        try_later(world, client);
        return;
    }
    link->owner = client;
    link->caller = &client->caller;
    link->far.receive = on_reply;
    link->far.lost = on_lost;
    world->tallies[TALLY_RETRIES] += client->was_sent;
    client->was_sent = true;
    if (!client->waits_long)
        alarm_set(world, &client->timer, PATIENCE_MS, on_timeout);
    link_send(world, &link->far, client->request, false);
}

void client_call(struct world *world, struct client *client, Request *request,
                 answer_handler *answered)
{
    request->token = (ProtobufCBinaryData){TOKEN_BYTES, arena_alloc(&world->scratch, TOKEN_BYTES)};
    for (size_t i = 0; i < TOKEN_BYTES; i++)
        request->token.data[i] = (uint8_t)below(world, UINT8_MAX + 1);
    client->request = message_pack(&world->arena, request);
    client->waits_long =
        request->body_case == REQUEST__BODY_AWAIT || request->body_case == REQUEST__BODY_START_STEP;
    client->was_sent = false;
    client->answered = answered;
    client->deadline = world->now + PATIENCE_MS;
    alarm_set(world, &client->timer, 0, try_call);
}
