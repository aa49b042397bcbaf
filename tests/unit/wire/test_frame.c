#include <sys/socket.h>
#include <unistd.h>

#include "unit.h"
#include "wire/frame.h"
#include "wire/request.pb-c.h"

static struct error err;

TEST(a_frame_is_found_only_when_it_is_whole)
{
    struct buf stream = {0};
    ProtobufCBinaryData body;
    frame_put_bytes(&stream, "hello", 5);
    assert_memory_equal(stream.data, "\0\0\0\5hello", 9);
    for (size_t length = 0; length < stream.length; length++)
        assert_int_equal(frame_find(stream.data, length, &body, &err), 0);
    assert_int_equal(frame_find(stream.data, stream.length, &body, &err), 1);
    assert_memory_equal(body.data, "hello", body.len);
    buf_free(&stream);

    assert_int_equal(frame_find("\4\0\0\1", 4, &body, &err), -1);
    assert_int_equal(err.code, ERR_LIMIT);
}

TEST(messages_cross_a_socket_and_a_bad_one_is_an_error)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    Assignment sent = ASSIGNMENT__INIT;
    sent.key = "TimeLimit";
    assert_int_equal(frame_send(ends[0], &sent, &err), 0);
    assert_int_equal(write(ends[0], "\0\0\0\2\x0a\x7f", 6), 6);

    struct arena arena = {0};
    struct buf pending = {0};
    const ProtobufCMessageDescriptor *type = &assignment__descriptor;
    const Assignment *received = frame_receive(ends[1], &pending, -1, &arena, type, &err);
    assert_string_equal(received->key, "TimeLimit");
    assert_string_equal(received->value, "");
    assert_null(frame_receive(ends[1], &pending, -1, &arena, type, &err));
    assert_contains(err.message, "malformed");
    assert_null(frame_receive(ends[1], &pending, 0, &arena, type, &err));
    assert_contains(err.message, "no answer");

    close(ends[0]);
    assert_null(frame_receive(ends[1], &pending, -1, &arena, type, &err));
    assert_int_equal(err.code, ERR_UNREACHABLE);
    assert_int_equal(frame_send(ends[1], &sent, &err), -1);
    close(ends[1]);
    buf_free(&pending);
    arena_free(&arena);
}
