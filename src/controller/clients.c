/* Clients' requests, from the controller's own socket or relayed by an agent. */
#include <openssl/sha.h>

#include "controller/standby/standby.h"
#include "wire/endpoints.h"

/* A client sends one request and reads its reply. One that only sends is dropped. */
enum {
    MOST_UNANSWERED = 4
};

static void replace_by_hash(ProtobufCBinaryData *secret, struct arena *arena)
{
    if (!secret->len)
        return;
    uint8_t *hash = arena_calloc(arena, 1, SHA256_DIGEST_LENGTH);
    SHA256(secret->data, secret->len, hash);
    secret->data = hash;
    secret->len = SHA256_DIGEST_LENGTH;
}

void client_request(struct peer *client, const Caller *caller, const uint8_t *data, size_t length)
{
    struct controller *controller = client->controller;
    if (client->dropped || ++client->unanswered > MOST_UNANSWERED ||
        (client->channel && channel_backlog(client->channel))) {
        peer_drop(client);
        return;
    }
    if (!controller->leads) {
        relay_request(client, caller, data, length);
        return;
    }
    struct arena arena = {0};
    Request *request = MESSAGE_UNPACK(&arena, request, data, length);
    if (request) {
        /* So no token reaches the core, the store or the site's filter. */
        replace_by_hash(&request->bearer, &arena);
        if (request->body_case == REQUEST__BODY_ISSUE_TOKEN)
            replace_by_hash(&request->issue_token->secret, &arena);
        bool via_agent = client->link && !client->link->is_standby;
        struct origin origin = {client->id, caller, via_agent ? client->link->host : NULL};
        core_request(controller_core(controller), &origin, request);
    } else {
        struct error err;
        error_set(&err, ERR_INVALID, "the request is malformed");
        peer_refuse(controller, client->id, &err);
    }
    arena_free(&arena);
}

static void on_opened(struct channel *channel)
{
    peer_add(channel_context(channel), channel);
}

static void on_frame(struct channel *channel, const uint8_t *data, size_t length)
{
    client_request(channel_context(channel), channel_caller(channel), data, length);
}

static void on_closed(struct channel *channel, UNUSED const char *why)
{
    struct peer *client = channel_context(channel);
    relay_client_left(client);
    core_client_left(controller_core(client->controller), client->id, !client->dropped);
    peer_remove(client);
}

int clients_listen(struct controller *controller, struct error *err)
{
    static const struct channel_handlers handlers = {
        .opened = on_opened, .frame = on_frame, .closed = on_closed, .is_rationed = true};
    controller->local = listener_open_unix(controller->loop, controller->options.run_dir,
                                           CONTROLLER_SOCKET, &handlers, controller, err);
    return controller->local ? 0 : -1;
}
