/* Working with protobuf-c's generated structs.
 *
 * Always make a message with its initialiser or MESSAGE_NEW: its strings are then "", never NULL.
 * Messages live in arenas or on the stack, and are never freed one by one. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"
#include "base/buf.h"

/* `name` is the generated prefix: MESSAGE_NEW(arena, job_spec) is a JobSpec. */
#define MESSAGE_TYPE(name) __typeof__(name##__unpack(NULL, 0, NULL))
#define MESSAGE_NEW(arena, name) ((MESSAGE_TYPE(name))message_new(arena, &name##__descriptor))
#define MESSAGE_UNPACK(arena, name, data, length)                                                  \
    ((MESSAGE_TYPE(name))message_unpack(arena, &name##__descriptor, data, length))

/* Appends to the repeated field `field`, which must have been filled by this macro alone. */
#define MESSAGE_APPEND(arena, message, field, value)                                               \
    do {                                                                                           \
        __typeof__(*(message)->field) appended_ = (value);                                         \
        (message)->field =                                                                         \
            message_grow(arena, (message)->field, (message)->n_##field, sizeof appended_);         \
        (message)->field[(message)->n_##field++] = appended_;                                      \
    } while (0)

NEVER_NULL void *message_new(struct arena *arena, const ProtobufCMessageDescriptor *descriptor);
/* NULL if the bytes are not such a message. */
void *message_unpack(struct arena *arena, const ProtobufCMessageDescriptor *descriptor,
                     const void *data, size_t length);
/* A deep copy. */
NEVER_NULL void *message_copy(struct arena *arena, const void *message);
/* Of two messages of one type. Never if either has fields that this version does not know. */
bool message_equal(const void *a, const void *b);

ProtobufCBinaryData message_pack(struct arena *arena, const void *message);
void message_pack_onto(struct buf *out, const void *message);

NEVER_NULL void *message_grow(struct arena *arena, void *items, size_t count, size_t size);
