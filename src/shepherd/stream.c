#include "shepherd/stream.h"

#include "wire/endpoints.h"
#include "wire/frame.h"

enum {
    EVENT_OVERHEAD_BYTES = 64, /* so that tiny events cannot take much more than the window */
    BATCH_BYTES = 128 << 10,
};

void stream_free(struct stream *stream)
{
    vec_each (event, &stream->events)
        buf_free(event);
    vec_free(&stream->events);
    buf_free(&stream->input);
}

void stream_add_event(struct stream *stream, FromStep *event)
{
    struct buf frame = {0};
    event->offset = stream->acknowledged + stream->events.count;
    frame_put(&frame, event);
    vec_push(&stream->events, frame);
    stream->event_bytes += frame.length + EVENT_OVERHEAD_BYTES;
}

bool stream_has_room(const struct stream *stream)
{
    return stream->event_bytes < STREAM_WINDOW_BYTES;
}

void stream_acknowledge(struct stream *stream, uint64_t acknowledged)
{
    if (acknowledged <= stream->acknowledged || !stream->events.count)
        return;
    size_t count = (size_t)MIN(acknowledged - stream->acknowledged, stream->events.count);
    for (size_t i = 0; i < count; i++) {
        stream->event_bytes -= stream->events.at[i].length + EVENT_OVERHEAD_BYTES;
        buf_free(&stream->events.at[i]);
    }
    stream->events.count -= count;
    memmove(stream->events.at, stream->events.at + count,
            stream->events.count * sizeof *stream->events.at);
    stream->acknowledged += count;
    stream->sent -= MIN(count, stream->sent);
}

void stream_attach(struct stream *stream, uint64_t acknowledged)
{
    stream_acknowledge(stream, acknowledged);
    stream->attached = stream->owes_attached = stream->owes_input_taken = true;
    stream->sent = 0;
}

void stream_produce(struct stream *stream, struct buf *out)
{
    if (!stream->attached)
        return;
    FromStep message = FROM_STEP__INIT;
    if (stream->owes_attached) {
        message.body_case = FROM_STEP__BODY_ATTACHED;
        message.attached = stream_input_end(stream);
        frame_put(out, &message);
    }
    if (stream->owes_input_taken) {
        message.body_case = FROM_STEP__BODY_INPUT_TAKEN;
        message.input_taken = stream->input_offset;
        frame_put(out, &message);
    }
    stream->owes_attached = stream->owes_input_taken = false;

    while (stream->sent < stream->events.count && out->length < BATCH_BYTES) {
        const struct buf *event = &stream->events.at[stream->sent++];
        buf_add(out, event->data, event->length);
    }
}

void stream_add_input(struct stream *stream, const TaskInput *input)
{
    if (stream->input_complete || input->offset != stream_input_end(stream) ||
        stream->input.length + input->data.len > STREAM_WINDOW_BYTES)
        return;
    if (input->data.len)
        buf_add(&stream->input, input->data.data, input->data.len);
    stream->input_complete = input->is_last;
}

void stream_release_input(struct stream *stream, uint64_t offset)
{
    if (offset <= stream->input_offset)
        return;
    buf_drop(&stream->input, (size_t)(offset - stream->input_offset));
    stream->input_offset = offset;
    stream->owes_input_taken = true;
}
