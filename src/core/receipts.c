#include "core/receipts.h"

#include "core/outbox.h"

enum {
    TOKEN_BYTES = 16,
    RECEIPT_LIFE = 5 * MINUTE, /* longer than any client keeps trying */
};

struct receipt_key {
    uint8_t token[TOKEN_BYTES];
    uint32_t uid;
};

struct receipt {
    struct receipt *newer;
    uint32_t time;    /* as it is stored */
    uint32_t kept_at; /* by steady_time() */
    struct receipt_key key;
    uint32_t length;
    uint8_t reply[];
};

/* A client's patience is not cut short when the clock is set, so a receipt's life must not be. */
static uint32_t steady_time(const struct core *core)
{
    return (uint32_t)(core->now - core->skipped);
}

static bool make_key(struct receipt_key *key, ProtobufCBinaryData token, uint32_t uid)
{
    if (token.len != TOKEN_BYTES)
        return false;
    memcpy(key->token, token.data, TOKEN_BYTES);
    key->uid = uid;
    return true;
}

void receipt_restore(struct core *core, const Receipt *stored)
{
    struct receipt_key key;
    if (!make_key(&key, stored->token, stored->uid) || map_get(&core->receipts, &key, sizeof key))
        return;
    struct receipt *receipt = xmalloc(sizeof *receipt + stored->reply.len);
    *receipt = (struct receipt){.time = stored->time,
                                .kept_at = steady_time(core),
                                .key = key,
                                .length = stored->reply.len};
    if (stored->reply.len)
        memcpy(receipt->reply, stored->reply.data, stored->reply.len);
    map_put(&core->receipts, &receipt->key, sizeof key, receipt);
    *(core->oldest_receipt ? &core->newest_receipt->newer : &core->oldest_receipt) = receipt;
    core->newest_receipt = receipt;
}

void receipt_keep(struct core *core, const struct origin *origin, const Request *request,
                  const Reply *reply)
{
    if (request->token.len != TOKEN_BYTES)
        return;
    Batch *batch = batch_of(core);
    struct arena *arena = &core->outbox->arena;
    Receipt *stored = MESSAGE_NEW(arena, receipt);
    stored->token.len = TOKEN_BYTES;
    stored->token.data = arena_memdup(arena, request->token.data, TOKEN_BYTES);
    stored->uid = origin->caller->uid;
    stored->time = core->now;
    stored->reply = message_pack(arena, reply);
    MESSAGE_APPEND(arena, batch, receipts, stored);
    receipt_restore(core, stored);
}

bool receipt_replay(struct core *core, const struct origin *origin, const Request *request)
{
    struct receipt_key key;
    if (!make_key(&key, request->token, origin->caller->uid))
        return false;
    const struct receipt *receipt = map_get(&core->receipts, &key, sizeof key);
    if (receipt)
        outbox_effect(core, EFFECT_REPLY, origin->client,
                      MESSAGE_UNPACK(&core->scratch, reply, receipt->reply, receipt->length), 0);
    return receipt != NULL;
}

/* The store drops its copies with the next batch that comes anyway. */
void receipts_expire(struct core *core)
{
    for (struct receipt *receipt; (receipt = core->oldest_receipt);) {
        if ((seconds)receipt->kept_at + RECEIPT_LIFE > steady_time(core))
            break;
        core->counters.receipts_expired_until = (seconds)receipt->time - 1;
        map_remove(&core->receipts, &receipt->key, sizeof receipt->key);
        core->oldest_receipt = receipt->newer;
        free(receipt);
    }
}

void receipts_free(struct core *core)
{
    map_each (known, &core->receipts)
        free(known->value);
    map_free(&core->receipts);
}
