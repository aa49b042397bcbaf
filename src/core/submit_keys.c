#include "core/submit_keys.h"

#include "base/text.h"
#include "core/outbox.h"

enum {
    HASH_BYTES = 32,
    KEY_LIFE = DAY,
};

struct key_name {
    uint8_t key[HASH_BYTES];
    uint32_t uid;
};

struct kept_key {
    struct key_name name;
    uint8_t fingerprint[HASH_BYTES];
    job_id job;
    struct timer expiry;
};

static bool is_well_formed(const SubmitKey *key)
{
    return key->key.len == HASH_BYTES && key->fingerprint.len == HASH_BYTES;
}

static struct key_name name_of(const SubmitKey *key, uint32_t uid)
{
    struct key_name name = {.uid = uid};
    memcpy(name.key, key->key.data, HASH_BYTES);
    return name;
}

static void store(struct core *core, const struct key_name *name, const SubmitKey *record)
{
    struct buf text = {0};
    buf_printf(&text, "%u/", name->uid);
    text_put_hex(&text, name->key, HASH_BYTES);
    outbox_put_entry(core, SUBMIT_KEY_FAMILY, buf_text(&text), record);
    buf_free(&text);
}

static void expire(struct core *core, struct timer *timer)
{
    struct kept_key *kept = CONTAINER_OF(timer, struct kept_key, expiry);
    store(core, &kept->name, NULL);
    map_remove(&core->submit_keys, &kept->name, sizeof kept->name);
    free(kept);
}

static const struct kept_key *keep(struct core *core, const SubmitKey *record)
{
    struct kept_key *kept = NEW(struct kept_key);
    kept->name = name_of(record, record->uid);
    memcpy(kept->fingerprint, record->fingerprint.data, HASH_BYTES);
    kept->job = record->job;
    kept->expiry.fire = expire;
    timer_set(core, &kept->expiry, record->expires);
    map_put(&core->submit_keys, &kept->name, sizeof kept->name, kept);
    return kept;
}

static const SubmitKey *key_of(const struct call *call)
{
    return call->request->submit->test_only ? NULL : call->request->submit->key;
}

int submit_key_replay(struct core *core, struct call *call, struct error *err)
{
    const SubmitKey *key = key_of(call);
    if (!key)
        return 0;
    if (!is_well_formed(key))
        return fail(err, ERR_INVALID, "the submission's key is malformed");
    struct key_name name = name_of(key, call->origin->caller->uid);
    const struct kept_key *kept = map_get(&core->submit_keys, &name, sizeof name);
    if (!kept)
        return 0;
    if (memcmp(kept->fingerprint, key->fingerprint.data, HASH_BYTES) != 0)
        return fail(err, ERR_STATE, "this key made job %u, which is different: choose a new key",
                    kept->job);
    call->reply->submitted = MESSAGE_NEW(&core->scratch, submitted);
    call->reply->submitted->id = kept->job;
    call->reply->submitted->cluster = settings_of(core)->cluster_name;
    return 1;
}

void submit_key_keep(struct core *core, const struct call *call)
{
    if (!key_of(call))
        return;
    SubmitKey record = SUBMIT_KEY__INIT;
    record.key = key_of(call)->key;
    record.fingerprint = key_of(call)->fingerprint;
    record.uid = call->origin->caller->uid;
    record.job = call->reply->submitted->id;
    record.expires = core->now + KEY_LIFE;
    store(core, &keep(core, &record)->name, &record);
}

void submit_key_restore(struct core *core, const Entry *entry)
{
    const SubmitKey *record =
        MESSAGE_UNPACK(&core->scratch, submit_key, entry->value.data, entry->value.len);
    if (record && is_well_formed(record))
        keep(core, record);
}

void submit_keys_free(struct core *core)
{
    map_each (known, &core->submit_keys) {
        struct kept_key *kept = known->value;
        timer_set(core, &kept->expiry, FOREVER);
        free(kept);
    }
    map_free(&core->submit_keys);
}
