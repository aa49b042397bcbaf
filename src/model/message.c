#include "model/message.h"

#include <string.h>

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, size);
}

static void keep(UNUSED void *arena, UNUSED void *memory)
{
}

void *message_new(struct arena *arena, const ProtobufCMessageDescriptor *descriptor)
{
    void *message = arena_alloc(arena, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    return message;
}

void *message_unpack(struct arena *arena, const ProtobufCMessageDescriptor *descriptor,
                     const void *data, size_t length)
{
    ProtobufCAllocator allocator = {allocate, keep, arena};
    return protobuf_c_message_unpack(descriptor, &allocator, length, data);
}

/* Of one value, as it lies in a struct or in the array of a repeated field. */
static size_t value_size(ProtobufCType type)
{
    switch (type) {
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(void *);
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(uint64_t);
    default:
        return sizeof(uint32_t);
    }
}

/* Makes the value point to a copy of what it points to, if anything. */
static void own_value(struct arena *arena, ProtobufCType type, void *value)
{
    if (type == PROTOBUF_C_TYPE_STRING) {
        const char **text = value;
        *text = *text && **text ? arena_strdup(arena, *text) : protobuf_c_empty_string;
    } else if (type == PROTOBUF_C_TYPE_BYTES) {
        ProtobufCBinaryData *bytes = value;
        bytes->data = bytes->len ? arena_memdup(arena, bytes->data, bytes->len) : NULL;
    } else if (type == PROTOBUF_C_TYPE_MESSAGE && *(void **)value) {
        *(void **)value = message_copy(arena, *(void **)value);
    }
}

static void own_field(struct arena *arena, const ProtobufCFieldDescriptor *field, char *message)
{
    void *value = message + field->offset, *quantifier = message + field->quantifier_offset;
    if (field->label != PROTOBUF_C_LABEL_REPEATED) {
        if (!(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) || *(uint32_t *)quantifier == field->id)
            own_value(arena, field->type, value);
        return;
    }
    size_t count = *(size_t *)quantifier, size = value_size(field->type);
    char **items = value;
    *items = count ? arena_memdup(arena, *items, count * size) : NULL;
    for (size_t i = 0; i < count; i++)
        own_value(arena, field->type, *items + i * size);
}

/* Each change to a job is copied, and this is several times quicker than packing and unpacking. */
void *message_copy(struct arena *arena, const void *message)
{
    const ProtobufCMessageDescriptor *descriptor = ((const ProtobufCMessage *)message)->descriptor;
    ProtobufCMessage *copy = arena_memdup(arena, message, descriptor->sizeof_message);
    for (unsigned i = 0; i < descriptor->n_fields; i++)
        own_field(arena, &descriptor->fields[i], (char *)copy);

    /* What a newer version wrote is kept. */
    size_t unknown = copy->n_unknown_fields;
    if (unknown)
        copy->unknown_fields =
            arena_memdup(arena, copy->unknown_fields, unknown * sizeof *copy->unknown_fields);
    for (ProtobufCMessageUnknownField *field = copy->unknown_fields; unknown--; field++)
        field->data = arena_memdup(arena, field->data, field->len);
    return copy;
}

static inline bool value_equal(ProtobufCType type, const void *a, const void *b)
{
    if (type == PROTOBUF_C_TYPE_BYTES) {
        const ProtobufCBinaryData *x = a, *y = b;
        return x->len == y->len && (!x->len || memcmp(x->data, y->data, x->len) == 0);
    }
    if (type != PROTOBUF_C_TYPE_STRING && type != PROTOBUF_C_TYPE_MESSAGE)
        return value_size(type) == sizeof(uint64_t) ? *(const uint64_t *)a == *(const uint64_t *)b
                                                    : *(const uint32_t *)a == *(const uint32_t *)b;
    const void *x = *(void *const *)a, *y = *(void *const *)b;
    if (x == y || !x || !y)
        return x == y;
    return type == PROTOBUF_C_TYPE_STRING ? strcmp(x, y) == 0 : message_equal(x, y);
}

static bool field_equal(const ProtobufCFieldDescriptor *field, const char *a, const char *b)
{
    const void *x = a + field->offset, *y = b + field->offset;
    const void *in_a = a + field->quantifier_offset, *in_b = b + field->quantifier_offset;
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        return *(const uint32_t *)in_a == *(const uint32_t *)in_b &&
               (*(const uint32_t *)in_a != field->id || value_equal(field->type, x, y));
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return value_equal(field->type, x, y);

    size_t count = *(const size_t *)in_a, size = value_size(field->type), i = 0;
    if (count != *(const size_t *)in_b)
        return false;
    while (i < count &&
           value_equal(field->type, *(char *const *)x + i * size, *(char *const *)y + i * size))
        i++;
    return i == count;
}

bool message_equal(const void *a, const void *b)
{
    const ProtobufCMessage *x = a, *y = b;
    for (unsigned i = 0; i < x->descriptor->n_fields; i++)
        if (!field_equal(&x->descriptor->fields[i], a, b))
            return false;
    return !x->n_unknown_fields && !y->n_unknown_fields;
}

ProtobufCBinaryData message_pack(struct arena *arena, const void *message)
{
    uint8_t *data = arena_alloc(arena, protobuf_c_message_get_packed_size(message));
    return (ProtobufCBinaryData){.len = protobuf_c_message_pack(message, data), .data = data};
}

void message_pack_onto(struct buf *out, const void *message)
{
    char *end = buf_reserve(out, protobuf_c_message_get_packed_size(message));
    out->length += protobuf_c_message_pack(message, (uint8_t *)end);
}

/* The capacity is implied: the count, rounded up to a power of two. */
void *message_grow(struct arena *arena, void *items, size_t count, size_t size)
{
    if (count & (count - 1))
        return items;
    void *grown = arena_alloc(arena, (count ? 2 * count : 1) * size);
    return count ? memcpy(grown, items, count * size) : grown;
}
