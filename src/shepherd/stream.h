/* A shepherd's end of the stream to srun (wire/stream.proto). It does no I/O, and outlives any
 * number of connections. Zeroed is ready. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"
#include "wire/stream.pb-c.h"

struct stream {
    bool attached;

    /* Events that are not acknowledged, each a frame. */
    VEC(struct buf) events;
    uint64_t acknowledged; /* the offset of the first of them */
    size_t sent;           /* how many have gone out on this attachment */
    size_t event_bytes;

    /* Input that some task has yet to take. */
    struct buf input;
    uint64_t input_offset; /* of its first byte */
    bool input_complete;

    bool owes_attached, owes_input_taken;
};

void stream_free(struct stream *stream);

/* Numbers the event and keeps it. Tasks' output should wait while there is no room. */
void stream_add_event(struct stream *stream, FromStep *event);
bool stream_has_room(const struct stream *stream);

void stream_attach(struct stream *stream, uint64_t acknowledged);
void stream_acknowledge(struct stream *stream, uint64_t acknowledged);

/* Appends the frames that are due to an attached client. */
void stream_produce(struct stream *stream, struct buf *out);

void stream_add_input(struct stream *stream, const TaskInput *input);
/* Every task has taken the input below this offset. */
void stream_release_input(struct stream *stream, uint64_t offset);

static inline uint64_t stream_input_end(const struct stream *stream)
{
    return stream->input_offset + stream->input.length;
}
