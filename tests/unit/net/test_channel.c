/* Frames on an open channel: order, size, back-pressure and the ways to end. */
#include <fcntl.h>
#include <pwd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/unix_socket.h"
#include "peers.h"
#include "wire/frame.h"

TEST(frames_arrive_whole_and_in_order)
{
    struct peer client = {0}, server = {0};
    struct listener *listener = serve(&server);
    dial(&client, listener_port(listener), "agent:n1:0", key_derive(&master, "agent:n1:0"));
    channel_send_bytes(client.channel, "sent early", 10);
    channel_send_bytes(client.channel, "", 0);
    RUN_UNTIL(server.frames == 2);
    channel_send_bytes(server.channel, "answer", 6);
    RUN_UNTIL(client.frames == 1);
    assert_string_equal(buf_text(&server.received), "sent early||");
    assert_string_equal(buf_text(&client.received), "answer|");
    finish(&client, &server, listener);
}

TEST(a_large_backlog_waits_for_a_paused_peer_and_survives_closing)
{
    struct peer client = {0}, server = {0};
    struct listener *listener = serve(&server);
    connect_peers(&client, &server, listener);
    size_t size = 24 << 20;
    uint32_t *data = xmalloc(size);
    for (uint32_t i = 0; i < size / sizeof *data; i++)
        data[i] = i;

    channel_pause(server.channel, true);
    channel_send_bytes(client.channel, data, size);
    channel_send_bytes(server.channel, "still talking", 13);
    RUN_UNTIL(client.frames == 1);
    assert_true(channel_backlog(client.channel) > 0);
    assert_int_equal(client.drained + server.frames, 0);

    channel_pause(server.channel, false);
    RUN_UNTIL(client.drained);
    channel_send_bytes(client.channel, "last", 4);
    channel_close(client.channel);
    channel_send_bytes(client.channel, "ignored", 7);
    RUN_UNTIL(client.closed && server.closed);
    assert_int_equal(server.frames, 2);
    assert_memory_equal(server.received.data, data, size);
    assert_null(client.why);
    assert_null(server.why);
    free(data);
    finish(&client, &server, listener);
}

TEST(pausing_holds_back_frames_that_were_read_already_and_the_end_too)
{
    struct peer client = {0}, server = {.pause_each_frame = true};
    struct listener *listener = serve(&server);
    connect_peers(&client, &server, listener);
    for (int i = 0; i < 3; i++)
        channel_send_bytes(client.channel, "abc" + i, 1);
    channel_close(client.channel);
    for (size_t count = 1; count <= 3; count++) {
        RUN_UNTIL(server.frames >= count);
        uv_run(loop, UV_RUN_NOWAIT);
        assert_int_equal(server.frames, count);
        assert_int_equal(server.closed, 0);
        channel_pause(server.channel, false);
    }
    RUN_UNTIL(server.closed);
    assert_string_equal(buf_text(&server.received), "a|b|c|");
    finish(&client, &server, listener);
}

struct local {
    char directory[32];
    struct peer server;
    struct listener *listener;
};

static void local_open(struct local *local)
{
    struct error err;
    *local = (struct local){.directory = "/tmp/berth-net-XXXXXX"};
    assert_non_null(mkdtemp(local->directory));
    local->listener =
        listener_open_unix(loop, local->directory, "s", &peer_handlers, &local->server, &err);
    assert_non_null(local->listener);
}

static int local_say(struct local *local, const char *bytes, size_t length)
{
    int fd = unix_connect(local->directory, "s");
    assert_int_equal(write(fd, bytes, length), length);
    return fd;
}

static void local_close(struct local *local)
{
    finish(NULL, &local->server, local->listener);
    assert_int_equal(rmdir(local->directory), 0); /* so the socket's file is gone */
}

TEST(the_kernel_says_who_a_local_client_is)
{
    struct local local;
    local_open(&local);
    const struct passwd *user = getpwuid(getuid());
    const Caller *first = NULL;
    for (unsigned round = 1; round <= 2; round++) {
        int fd = local_say(&local, "\0\0\0\2hi", 6);
        RUN_UNTIL(local.server.frames == round);
        const Caller *caller = channel_caller(local.server.channel);
        assert_int_equal(caller->uid, getuid());
        assert_int_equal(caller->gid, getgid());
        assert_true(caller->n_groups >= 1);
        if (user)
            assert_string_equal(caller->user, user->pw_name);
        if (first)
            assert_ptr_equal(caller, first); /* from the cache */
        first = caller;
        close(fd);
        RUN_UNTIL(local.server.closed == round);
        assert_null(local.server.why);
    }
    local_close(&local);
}

TEST(a_client_that_hangs_up_at_once_is_still_heard)
{
    struct local local;
    local_open(&local);
    close(local_say(&local, "\0\0\0\2hi\0\0\0\7cut", 13));
    RUN_UNTIL(local.server.closed);
    assert_string_equal(buf_text(&local.server.received), "hi|");
    assert_contains(local.server.why, "within a message");
    local_close(&local);
}

TEST(an_oversized_frame_ends_the_channel_at_its_header)
{
    struct local local;
    local_open(&local);
    uint32_t header = htonl(FRAME_MOST_BYTES + 1);
    int fd = local_say(&local, (const char *)&header, sizeof header);
    RUN_UNTIL(local.server.closed);
    assert_contains(local.server.why, "over the limit");
    assert_int_equal(local.server.frames, 0);
    close(fd);
    local_close(&local);
}

TEST(writing_to_a_client_that_has_gone_raises_no_signal)
{
    struct local local;
    local_open(&local);
    int fd = local_say(&local, "", 0);
    RUN_UNTIL(local.server.opened);
    channel_pause(local.server.channel, true);
    close(fd);
    channel_send_bytes(local.server.channel, "anyone?", 7);
    RUN_UNTIL(local.server.closed);
    assert_contains(local.server.why, "Broken pipe");
    local_close(&local);
}

TEST(a_client_waits_out_a_full_descriptor_table)
{
    struct local local;
    local_open(&local);
    int fd = local_say(&local, "\0\0\0\2hi", 6);
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    int lowest_free = dup(fd);
    close(lowest_free);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)lowest_free, usual.rlim_max});
    for (int turn = 0; turn < 3; turn++)
        uv_run(loop, UV_RUN_ONCE);
    setrlimit(RLIMIT_NOFILE, &usual);

    assert_int_equal(local.server.opened, 0);
    RUN_UNTIL(local.server.frames == 1);
    close(fd);
    local_close(&local);
}
