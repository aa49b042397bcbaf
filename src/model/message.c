#include "model/message.h"

#include <assert.h>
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

void *message_copy(struct arena *arena, const void *message)
{
    struct buf packed = {0};
    message_pack_onto(&packed, message);
    void *copy = message_unpack(arena, ((const ProtobufCMessage *)message)->descriptor, packed.data,
                                packed.length);
    assert(copy);
    buf_free(&packed);
    return copy;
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
