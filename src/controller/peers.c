/* The table of connections, and sending to them by number. */
#include "controller/controller.h"
#include "wire/frame.h"
#include "wire/refusal.h"

/* Leaves room for the envelope: a relayed frame over the limit would break its host's link. */
enum {
    REPLY_MOST_BYTES = FRAME_MOST_BYTES - 64
};

struct peer *peer_add(struct controller *controller, struct channel *channel)
{
    struct peer *peer = NEW(struct peer);
    *peer =
        (struct peer){.controller = controller, .id = ++controller->last_peer, .channel = channel};
    map_put(&controller->peers, &peer->id, sizeof peer->id, peer);
    if (channel)
        channel_set_context(channel, peer);
    return peer;
}

struct peer *peer_find(const struct controller *controller, peer_id id)
{
    return map_get(&controller->peers, &id, sizeof id);
}

void peer_remove(struct peer *peer)
{
    copy_forget(peer);
    map_remove(&peer->controller->peers, &peer->id, sizeof peer->id);
    map_free(&peer->relayed);
    free(peer->host);
    free(peer);
}

void peer_send(struct controller *controller, peer_id id, const void *data, size_t length)
{
    struct peer *peer = peer_find(controller, id);
    if (!peer)
        return;
    peer->unanswered = 0;
    peer->follows = false;
    peer->log_reader = 0;
    if (!peer->host && length > REPLY_MOST_BYTES) {
        struct error err;
        error_set(&err, ERR_LIMIT,
                  "the answer is too large, at %zu MiB: ask for fewer jobs, or leave out steps",
                  length >> 20);
        peer_refuse(controller, id, &err);
        return;
    }
    if (peer->channel) {
        channel_send_bytes(peer->channel, data, length);
        return;
    }
    RelayedReply relayed = RELAYED_REPLY__INIT;
    relayed.client = peer->number;
    relayed.reply = (ProtobufCBinaryData){length, (uint8_t *)data};
    Order order = ORDER__INIT;
    order.body_case = ORDER__BODY_REPLY;
    order.reply = &relayed;
    channel_send(peer->link->channel, &order);
}

void peer_refuse(struct controller *controller, peer_id id, const struct error *err)
{
    Refusal room;
    Reply reply = refusal_reply(&room, err);
    struct buf packed = {0};
    message_pack_onto(&packed, &reply);
    peer_send(controller, id, packed.data, packed.length);
    buf_free(&packed);
}

void peer_drop(struct peer *peer)
{
    if (!peer || !peer->channel)
        return;
    peer->dropped = true;
    channel_close(peer->channel);
}

void peers_drop_all(struct controller *controller)
{
    map_each (known, &controller->peers)
        peer_drop(known->value);
}
