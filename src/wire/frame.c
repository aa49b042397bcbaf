#include "wire/frame.h"

#include <endian.h>
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

static void put_header(char *at, size_t length)
{
    uint32_t header = htobe32((uint32_t)length);
    memcpy(at, &header, sizeof header);
}

void frame_put(struct buf *out, const void *message)
{
    size_t start = out->length;
    buf_fill(out, 0, FRAME_HEADER_BYTES);
    message_pack_onto(out, message);
    put_header(out->data + start, out->length - start - FRAME_HEADER_BYTES);
}

void frame_put_bytes(struct buf *out, const void *data, size_t length)
{
    put_header(buf_reserve(out, FRAME_HEADER_BYTES + length), length);
    out->length += FRAME_HEADER_BYTES;
    buf_add(out, data, length);
}

int frame_find(const void *data, size_t length, ProtobufCBinaryData *body, struct error *err)
{
    uint32_t header;
    if (length < sizeof header)
        return 0;
    memcpy(&header, data, sizeof header);
    body->len = be32toh(header);
    body->data = (uint8_t *)data + sizeof header;
    if (body->len > FRAME_MOST_BYTES)
        return fail(err, ERR_LIMIT, "a message of %zu bytes is over the limit of %d", body->len,
                    FRAME_MOST_BYTES);
    return body->len <= length - sizeof header;
}

int frame_send(int fd, const void *message, struct error *err)
{
    struct buf frame = {0};
    frame_put(&frame, message);
    int result = 0;
    if (frame.length - FRAME_HEADER_BYTES > FRAME_MOST_BYTES)
        result = fail(err, ERR_LIMIT, "a message of %zu bytes is over the limit of %d",
                      frame.length, FRAME_MOST_BYTES);
    for (size_t sent = 0; result == 0 && sent < frame.length;) {
        ssize_t count = send(fd, frame.data + sent, frame.length - sent, MSG_NOSIGNAL);
        if (count >= 0)
            sent += (size_t)count;
        else if (errno != EINTR)
            result = fail(err, ERR_UNREACHABLE, "the connection broke: %s", strerror(errno));
    }
    buf_free(&frame);
    return result;
}

static int read_more(int fd, struct buf *pending, int timeout_ms, struct error *err)
{
    size_t room = MAX(pending->length, (size_t)16384);
    int ready = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms);
    if (ready == 0)
        return fail(err, ERR_UNREACHABLE, "no answer came in %d s", timeout_ms / 1000);

    ssize_t count = ready > 0 ? read(fd, buf_reserve(pending, room), room) : -1;
    if (count == 0)
        return fail(err, ERR_UNREACHABLE, "the connection was closed");
    if (count > 0)
        pending->length += (size_t)count;
    else if (errno != EINTR)
        return fail(err, ERR_UNREACHABLE, "the connection broke: %s", strerror(errno));
    return 0;
}

void *frame_receive(int fd, struct buf *pending, int timeout_ms, struct arena *arena,
                    const ProtobufCMessageDescriptor *descriptor, struct error *err)
{
    ProtobufCBinaryData body;
    int found;
    while ((found = frame_find(pending->data, pending->length, &body, err)) == 0)
        if (read_more(fd, pending, timeout_ms, err) < 0)
            return NULL;
    if (found < 0)
        return NULL;

    void *message = message_unpack(arena, descriptor, body.data, body.len);
    buf_drop(pending, FRAME_HEADER_BYTES + body.len);
    if (!message)
        error_set(err, ERR_INVALID, "a malformed %s message arrived", descriptor->short_name);
    return message;
}
