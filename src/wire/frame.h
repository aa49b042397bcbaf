/* Framing on every stream: four bytes of length, big-endian, and then one packed message. */
#pragma once

#include "base/error.h"
#include "model/message.h"

enum {
    FRAME_HEADER_BYTES = 4,
    FRAME_MOST_BYTES = 64 << 20,
};

void frame_put(struct buf *out, const void *message);
void frame_put_bytes(struct buf *out, const void *data, size_t length);

/* Looks for a frame at the start of `data`. Returns 1 with its body, 0 if more bytes are needed,
 * or -1 if its length is over the limit. */
int frame_find(const void *data, size_t length, ProtobufCBinaryData *body, struct error *err);

/* Blocking forms. `pending` holds bytes read ahead, and belongs with the descriptor. An end of
 * stream, or no frame within `timeout_ms` (-1: no limit), is ERR_UNREACHABLE. */
int frame_send(int fd, const void *message, struct error *err);
void *frame_receive(int fd, struct buf *pending, int timeout_ms, struct arena *arena,
                    const ProtobufCMessageDescriptor *descriptor, struct error *err);
