#include "core/outbox.h"

#include "core/describe.h"
#include "core/hooks/hooks.h"
#include "core/pods/pods.h"
#include "core/spec.h"
#include "core/usage.h"
#include "wire/refusal.h"

struct outbox *outbox_of(struct core *core)
{
    if (!core->outbox)
        core->outbox = NEW(struct outbox);
    return core->outbox;
}

Batch *batch_of(struct core *core)
{
    struct outbox *outbox = outbox_of(core);
    if (!outbox->batch)
        outbox->batch = MESSAGE_NEW(&outbox->arena, batch);
    return outbox->batch;
}

static void note_change(struct core *core, struct list *changed, struct link *link)
{
    batch_of(core);
    if (!link_is_listed(link))
        list_append(changed, link);
}

void job_changed(struct core *core, struct entry *entry)
{
    note_change(core, &core->changed_jobs, &entry->changed);
}

void step_changed(struct core *core, struct step *step)
{
    note_change(core, &core->changed_steps, &step->changed);
}

void host_changed(struct core *core, struct host *host)
{
    note_change(core, &core->changed_hosts, &host->changed);
}

void outbox_put_job(struct core *core, const struct entry *entry, JobRecord *record)
{
    Batch *batch = batch_of(core);
    struct arena *arena = &core->outbox->arena;
    record->spec = (ProtobufCBinaryData){0};
    JobRecord *copy = message_copy(arena, record);
    copy->spec = spec_bytes(entry->spec, arena);
    MESSAGE_APPEND(arena, batch, jobs, copy);
}

void outbox_put_step(struct core *core, struct step *step)
{
    Batch *batch = batch_of(core);
    struct arena *arena = &core->outbox->arena;
    StepRecord *copy = message_copy(arena, step->record);
    copy->unreported = bitset_text(&step->unreported, arena);
    MESSAGE_APPEND(arena, batch, steps, copy);
    link_remove(&step->changed);
}

static ProtobufCBinaryData copy_bytes(struct arena *arena, ProtobufCBinaryData bytes)
{
    return (ProtobufCBinaryData){bytes.len, arena_memdup(arena, bytes.data, bytes.len)};
}

uint64_t outbox_put_payload(struct core *core, const Payload *payload)
{
    Batch *batch = batch_of(core);
    struct arena *arena = &core->outbox->arena;
    Payload *copy = MESSAGE_NEW(arena, payload);
    copy->id = core->counters.next_payload_id++;
    copy->script = copy_bytes(arena, payload->script);
    copy->environment = copy_bytes(arena, payload->environment);
    MESSAGE_APPEND(arena, batch, payloads, copy);
    return copy->id;
}

void outbox_release_payload(struct core *core, uint64_t id)
{
    if (!id)
        return;
    Batch *batch = batch_of(core);
    MESSAGE_APPEND(&core->outbox->arena, batch, released_payloads, id);
}

void outbox_put_entry(struct core *core, const char *family, const char *name, const void *message)
{
    Batch *batch = batch_of(core);
    struct arena *arena = &core->outbox->arena;
    Entry *entry = MESSAGE_NEW(arena, entry);
    entry->family = arena_strdup(arena, family);
    entry->name = arena_strdup(arena, name);
    if (message)
        entry->value = message_pack(arena, message);
    MESSAGE_APPEND(arena, batch, entries, entry);
}

void outbox_effect(struct core *core, enum effect_kind kind, peer_id peer, const void *message,
                   uint64_t payload)
{
    if (!peer)
        return;
    struct outbox *outbox = outbox_of(core);
    struct effect effect = {.kind = kind, .peer = peer, .payload = payload};
    if (message)
        effect.message = message_pack(&outbox->arena, message);
    vec_push(&outbox->effects, effect);
}

void outbox_refuse(struct core *core, peer_id client, const struct error *err)
{
    Refusal room;
    Reply reply = refusal_reply(&room, err);
    outbox_effect(core, EFFECT_REPLY, client, &reply, 0);
}

void outbox_log(struct core *core, const char *format, ...)
{
    struct outbox *outbox = outbox_of(core);
    va_list args;
    va_start(args, format);
    vec_push(&outbox->log, arena_vprintf(&outbox->arena, format, args));
    va_end(args);
}

static void complete_batch(struct core *core, Batch *batch, struct arena *arena)
{
    list_each (entry, &core->changed_jobs, struct entry, changed) {
        link_remove(&entry->changed);
        outbox_put_job(core, entry, describe_job(core, entry, WITH_GRANTS, &core->scratch));
        arena_reset(&core->scratch);
    }
    list_each (step, &core->changed_steps, struct step, changed)
        outbox_put_step(core, step);
    list_each (host, &core->changed_hosts, struct host, changed) {
        link_remove(&host->changed);
        MESSAGE_APPEND(arena, batch, nodes, message_copy(arena, host->record));
    }
    usage_store(core);
    hooks_store(core);
    batch->counters = arena_memdup(arena, &core->counters, sizeof core->counters);
    batch->sequence = ++core->sequence;
    batch->epoch = core->options.epoch;
}

struct outbox *core_collect(struct core *core)
{
    pods_send_orders(core);
    struct outbox *outbox = core->outbox;
    if (outbox && outbox->batch)
        complete_batch(core, outbox->batch, &outbox->arena);
    core->outbox = NULL;
    return outbox;
}

void outbox_destroy(struct outbox *outbox)
{
    if (!outbox)
        return;
    vec_free(&outbox->effects);
    vec_free(&outbox->log);
    arena_free(&outbox->arena);
    free(outbox);
}
