#include "core/spec.h"

#include <assert.h>
#include <lz4.h>

#include "core/hooks/mail.h"
#include "sched/replicas/spread.h"

seconds spec_latest_start(const JobSpec *spec)
{
    seconds needed = spec->time_min ? spec->time_min : spec->time_limit;
    return spec->deadline ? spec->deadline - (needed < FOREVER ? needed : 0) : FOREVER;
}

/* With room for `stored` bytes. */
static struct spec *spec_allocate(const struct spec *head, const char *name, size_t stored)
{
    size_t name_size = strlen(name) + 1;
    struct spec *spec = xmalloc(sizeof *spec + stored + name_size);
    *spec = *head;
    spec->name = memcpy(spec->bytes + stored, name, name_size);
    return spec;
}

static size_t stored_length(const struct spec *spec)
{
    return (size_t)((const uint8_t *)spec->name - spec->bytes);
}

/* Its bytes are still to be written. */
static struct spec *spec_describing(const JobSpec *message, size_t length)
{
    struct spec head = {
        .references = 1,
        .parts = (uint32_t)message->n_parts,
        .length = (uint32_t)length,
        .replicas = message->replicas,
        .has_group_rules = spread_is_ruled(message),
        .mail_events = mail_events_of(message),
        .form = message->form,
        .begin = message->begin,
        .latest_start = spec_latest_start(message),
        .deadline = message->deadline,
    };
    return spec_allocate(&head, message->name, length);
}

struct spec *spec_create(const JobSpec *message)
{
    size_t length = job_spec__get_packed_size(message);
    struct spec *spec = spec_describing(message, length);
    job_spec__pack(message, spec->bytes);
    return spec;
}

struct spec *spec_from_bytes(ProtobufCBinaryData packed, struct arena *arena, JobSpec **message)
{
    *message = MESSAGE_UNPACK(arena, job_spec, packed.data, packed.len);
    if (!*message || !(*message)->n_parts)
        return NULL;
    struct spec *spec = spec_describing(*message, packed.len);
    memcpy(spec->bytes, packed.data, packed.len);
    return spec;
}

ProtobufCBinaryData spec_bytes(const struct spec *spec, struct arena *arena)
{
    if (!spec->model)
        return (ProtobufCBinaryData){spec->length, arena_memdup(arena, spec->bytes, spec->length)};
    char *whole = arena_alloc(arena, spec->length);
    int length = LZ4_decompress_safe_usingDict(
        (const char *)spec->bytes, whole, (int)stored_length(spec), (int)spec->length,
        (const char *)spec->model->bytes, (int)spec->model->length);
    assert(length == (int)spec->length);
    return (ProtobufCBinaryData){(size_t)length, (uint8_t *)whole};
}

JobSpec *spec_unpack(const struct spec *spec, struct arena *arena)
{
    ProtobufCBinaryData packed = spec_bytes(spec, arena);
    JobSpec *message = MESSAGE_UNPACK(arena, job_spec, packed.data, packed.len);
    assert(message);
    return message;
}

void spec_release(struct spec *spec)
{
    while (spec && --spec->references == 0) {
        struct spec *model = spec->model;
        free(spec);
        spec = model;
    }
}

/* ---- Condensing ---- */

/* The last spec of a user's that was unlike the one before. */
struct model {
    uid_t uid;
    struct spec *spec;
};

/* NULL if that would not halve it. */
static struct spec *as_changes(const struct spec *whole, struct spec *model, struct arena *scratch)
{
    int room = (int)whole->length / 2;
    char *changes = arena_alloc(scratch, (size_t)room);
    LZ4_stream_t stream;
    LZ4_loadDict(LZ4_initStream(&stream, sizeof stream), (const char *)model->bytes,
                 (int)model->length);
    int length = LZ4_compress_fast_continue(&stream, (const char *)whole->bytes, changes,
                                            (int)whole->length, room, 1);
    if (length <= 0)
        return NULL;
    struct spec *spec = spec_allocate(whole, whole->name, (size_t)length);
    memcpy(spec->bytes, changes, (size_t)length);
    spec->model = model;
    model->references++;
    return spec;
}

struct spec *spec_condense(struct core *core, uid_t uid, struct spec *whole)
{
    assert(whole->references == 1 && !whole->model);
    struct model *model = map_get(&core->models, &uid, sizeof uid);
    if (!model) {
        model = NEW(struct model);
        model->uid = uid;
        map_put(&core->models, &model->uid, sizeof uid, model);
    }
    struct spec *condensed = model->spec ? as_changes(whole, model->spec, &core->scratch) : NULL;
    if (condensed) {
        spec_release(whole);
        return condensed;
    }
    spec_release(model->spec);
    model->spec = whole;
    whole->references++;
    return whole;
}

void spec_models_free(struct core *core)
{
    map_each (known, &core->models) {
        struct model *model = known->value;
        spec_release(model->spec);
        free(model);
    }
    map_free(&core->models);
}
