#include "peers.h"

#include "base/text.h"

uv_loop_t *loop;
const struct key master = {{1, 2, 3}};

static uv_timer_t heartbeat;

__attribute__((constructor)) static void make_loop(void)
{
    loop = uv_default_loop();
    uv_timer_init(loop, &heartbeat);
}

uint64_t test_deadline(void)
{
    uv_update_time(loop);
    return uv_now(loop) + 60000;
}

static void beat(UNUSED uv_timer_t *timer)
{
}

void run_once(uint64_t deadline, const char *what)
{
    if (uv_now(loop) > deadline)
        fail_msg("timed out waiting until %s", what);
    uv_timer_start(&heartbeat, beat, 10, 10);
    uv_run(loop, UV_RUN_ONCE);
    uv_timer_stop(&heartbeat);
}

static void opened(struct channel *channel)
{
    struct peer *peer = channel_context(channel);
    peer->channel = channel;
    peer->opened++;
}

static void frame(struct channel *channel, const uint8_t *data, size_t length)
{
    struct peer *peer = channel_context(channel);
    assert_true(peer->opened);
    peer->frames++;
    buf_add(&peer->received, data, length);
    buf_putc(&peer->received, '|');
    if (peer->pause_each_frame)
        channel_pause(channel, true);
}

static void drained(struct channel *channel)
{
    struct peer *peer = channel_context(channel);
    assert_int_equal(channel_backlog(channel), 0);
    peer->drained++;
}

static void closed(struct channel *channel, const char *why)
{
    struct peer *peer = channel_context(channel);
    if (peer->channel == channel)
        peer->channel = NULL;
    peer->closed++;
    free(peer->why);
    peer->why = why ? xstrdup(why) : NULL;
}

const struct channel_handlers peer_handlers = {
    .opened = opened, .frame = frame, .drained = drained, .closed = closed};

static bool find_key(UNUSED void *context, const char *identity, struct key *key)
{
    *key = key_derive(&master, identity);
    return !text_equal(identity, "agent:revoked:0");
}

struct listener *serve(struct peer *server)
{
    struct error err;
    struct listener *listener =
        listener_open_tls(loop, "127.0.0.1", 0, find_key, &peer_handlers, server, &err);
    if (!listener)
        fail_msg("%s", err.message);
    return listener;
}

void dial(struct peer *client, uint16_t port, const char *identity, struct key key)
{
    client->channel =
        channel_dial_tls(loop, "127.0.0.1", port, identity, &key, &peer_handlers, client);
}

void connect_peers(struct peer *client, struct peer *server, struct listener *listener)
{
    dial(client, listener_port(listener), "agent:n1:0", key_derive(&master, "agent:n1:0"));
    RUN_UNTIL(client->opened && server->opened);
}

int connect_plain(struct listener *listener)
{
    struct sockaddr_in address;
    uv_ip4_addr("127.0.0.1", listener_port(listener), &address);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    return fd;
}

void finish(struct peer *client, struct peer *server, struct listener *listener)
{
    struct peer *peers[] = {client, server};
    for (size_t i = 0; i < ARRAY_LEN(peers); i++)
        if (peers[i] && peers[i]->channel)
            channel_close(peers[i]->channel);
    if (listener)
        listener_close(listener);
    RUN_UNTIL(!uv_loop_alive(loop));
    for (size_t i = 0; i < ARRAY_LEN(peers); i++) {
        if (peers[i]) {
            buf_free(&peers[i]->received);
            free(peers[i]->why);
        }
    }
}
