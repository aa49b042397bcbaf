/* The public calls only note what is wanted and wake the channel. All I/O, and every call to a
 * handler, happens in advance(), on a turn of the loop. */
#include "net/channel.h"

#include <errno.h>
#include <unistd.h>

#include "net/dial.h"
#include "net/lobby.h"
#include "net/ration.h"
#include "net/tcp.h"
#include "net/tls.h"
#include "wire/frame.h"

enum {
    HANDSHAKE_MS = 10000,
    LINGER_MS = 5000,
    HANDSHAKE_MOST_BYTES = 4096, /* a true one is about 400 */
    READ_BYTES = 256 << 10,
};

struct channel {
    const struct channel_handlers *handlers;
    void *context;

    int fd; /* -1 while it dials */
    int polled_events;
    uv_poll_t poll;
    uv_idle_t wake;
    uv_timer_t deadline;
    unsigned handles;

    struct dial *dial;
    struct lobby *lobby; /* while it waits there */
    struct link waiting;
    struct caller_hold caller;
    struct tls *tls;
    size_t handshake_bytes;
    char *peer_address;

    struct buf inbox;  /* frames to deliver */
    struct buf outbox; /* frames to send, once `wire` is empty */
    struct buf wire;   /* bytes for the socket, of which `written` have gone */
    size_t written;
    struct ration ration; /* for those three */

    bool owned; /* the handlers know of it */
    bool open, paused, closing, ended;
    bool readable, at_end; /* of the socket's input */
    bool owes_drained;
    char *why;
};

static void release_handle(uv_handle_t *handle)
{
    struct channel *channel = handle->data;
    if (--channel->handles)
        return;
    if (channel->owned)
        channel->handlers->closed(channel, channel->why);
    caller_release(&channel->caller);
    tls_free(channel->tls);
    buf_free(&channel->inbox);
    buf_free(&channel->outbox);
    buf_free(&channel->wire);
    free(channel->peer_address);
    free(channel->why);
    free(channel);
}

static void leave_lobby(struct channel *channel)
{
    if (channel->lobby)
        channel->lobby->waiting_count--;
    channel->lobby = NULL;
    link_remove(&channel->waiting);
}

static void end(struct channel *channel, const char *why)
{
    if (channel->ended)
        return;
    channel->ended = true;
    channel->why = why && !channel->closing ? xstrdup(why) : NULL;
    leave_lobby(channel);
    ration_set(&channel->ration, 0);
    if (channel->dial)
        dial_cancel(channel->dial);
    uv_close((uv_handle_t *)&channel->wake, release_handle);
    uv_close((uv_handle_t *)&channel->deadline, release_handle);
    if (channel->fd >= 0) {
        uv_close((uv_handle_t *)&channel->poll, release_handle);
        close(channel->fd);
    }
}

static bool is_live(const struct channel *channel)
{
    return !channel->closing && !channel->ended;
}

/* Returns -1 with errno set if the connection is broken. */
static int write_wire(struct channel *channel)
{
    struct buf *wire = &channel->wire;
    while (channel->written < wire->length) {
        ssize_t count = send(channel->fd, wire->data + channel->written,
                             wire->length - channel->written, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return errno == EAGAIN ? 0 : -1;
        channel->written += (size_t)MAX(count, 0);
    }
    buf_free(wire);
    channel->written = 0;
    return 0;
}

static int flush(struct channel *channel, struct error *err)
{
    int result = write_wire(channel);
    if (result == 0 && channel->open && !channel->wire.length && channel->outbox.length) {
        struct buf frames = channel->outbox;
        channel->outbox = (struct buf){0};
        if (channel->tls) {
            result = tls_send(channel->tls, frames.data, frames.length, err);
            buf_free(&frames);
            if (result < 0)
                return -1;
        } else {
            channel->wire = frames;
        }
        result = write_wire(channel);
    }
    return result < 0 ? fail_errno(err, "the connection broke") : 0;
}

static void take_bytes(struct channel *channel, const char *data, size_t length)
{
    struct error err;
    if (!channel->tls) {
        buf_add(&channel->inbox, data, length);
    } else if (tls_receive(channel->tls, data, length, &channel->inbox, &err) < 0) {
        write_wire(channel); /* the alert, which tells the peer why */
        end(channel, err.message);
    } else if (!tls_is_open(channel->tls)) {
        channel->handshake_bytes += length;
        if (channel->handshake_bytes >= HANDSHAKE_MOST_BYTES)
            end(channel, "the peer's handshake is too long");
    }
}

static bool wants_input(const struct channel *channel)
{
    if (channel->ended || channel->at_end)
        return false;
    return channel->open ? !channel->paused || channel->closing : channel->tls != NULL;
}

/* One read for each turn, so that a busy peer cannot starve the others. */
static void receive(struct channel *channel)
{
    char data[READ_BYTES];
    size_t room = channel->open ? sizeof data : HANDSHAKE_MOST_BYTES - channel->handshake_bytes;
    ssize_t count = recv(channel->fd, data, room, 0);
    channel->readable = count > 0;
    if (count > 0)
        take_bytes(channel, data, (size_t)count);
    else if (count == 0 || (errno == ECONNRESET && !channel->tls))
        channel->at_end = true;
    else if (errno != EAGAIN && errno != EINTR)
        end(channel, strerror(errno));
}

static void open_if_proved(struct channel *channel)
{
    bool proved = channel->tls ? tls_is_open(channel->tls) : caller_of(&channel->caller) != NULL;
    if (channel->open || channel->ended || !proved)
        return;
    channel->open = channel->owned = true;
    leave_lobby(channel);
    if (channel->closing)
        return;
    uv_timer_stop(&channel->deadline);
    channel->handlers->opened(channel);
}

static void deliver(struct channel *channel)
{
    struct buf *inbox = &channel->inbox;
    size_t used = 0;
    while (used < inbox->length && is_live(channel) && !channel->paused) {
        ProtobufCBinaryData body;
        struct error err;
        int found = frame_find(inbox->data + used, inbox->length - used, &body, &err);
        if (found < 0)
            end(channel, err.message);
        if (found <= 0)
            break;
        used += FRAME_HEADER_BYTES + body.len;
        channel->handlers->frame(channel, body.data, body.len);
    }
    if (used == inbox->length || channel->closing)
        buf_free(inbox);
    else if (used)
        buf_drop(inbox, used);
}

static void take_input(struct channel *channel)
{
    if (channel->readable && wants_input(channel))
        receive(channel);
    open_if_proved(channel);
    if (channel->open)
        deliver(channel);
}

static void end_after_peer(struct channel *channel)
{
    if (!channel->open)
        end(channel, "the peer hung up during the handshake");
    else
        end(channel, channel->inbox.length ? "the peer hung up within a message" : NULL);
}

/* A peer that closes leaves its last frames behind, and they may say why. */
static void end_after_failed_write(struct channel *channel, const char *why)
{
    channel->readable = true;
    while (channel->readable && wants_input(channel) && is_live(channel))
        take_input(channel);
    if (channel->at_end && !channel->paused)
        end_after_peer(channel);
    end(channel, why);
}

/* To close a TCP socket with unread input would reset it, and lose what is still on its way. So
 * this side stops writing, and waits for the peer to close. */
static void finish_closing(struct channel *channel)
{
    if (!channel->tls || !channel->open || channel->at_end || shutdown(channel->fd, SHUT_WR) < 0)
        end(channel, NULL);
}

static void on_poll(uv_poll_t *poll, int status, int events);

static void watch(struct channel *channel)
{
    int events =
        (wants_input(channel) ? UV_READABLE : 0) | (channel->wire.length ? UV_WRITABLE : 0);
    if (events != channel->polled_events)
        uv_poll_start(&channel->poll, events, on_poll);
    channel->polled_events = events;
}

static void draw_ration(struct channel *channel)
{
    size_t held = channel->inbox.length + channel->outbox.length + channel->wire.length;
    ration_set(&channel->ration, held - MIN(held, channel->handlers->exempt_bytes));
    for (struct ration *lost; (lost = ration_to_revoke());)
        end(CONTAINER_OF(lost, struct channel, ration), "it stalled, and its memory was needed");
}

static void advance(struct channel *channel)
{
    struct error err;
    take_input(channel);
    if (channel->ended)
        return;
    uv_idle_stop(&channel->wake); /* what the handlers have just asked for is done below */
    if (flush(channel, &err) < 0) {
        end_after_failed_write(channel, err.message);
        return;
    }

    bool flushed = channel_backlog(channel) == 0;
    if (channel->closing && flushed) {
        finish_closing(channel);
    } else if (channel->at_end && (!channel->open || (!channel->closing && !channel->paused))) {
        end_after_peer(channel);
    } else if (flushed && channel->owes_drained) {
        channel->owes_drained = false;
        if (channel->handlers->drained)
            channel->handlers->drained(channel);
    }
    if (!channel->ended && channel->handlers->is_rationed)
        draw_ration(channel);
    if (!channel->ended)
        watch(channel);
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    struct channel *channel = poll->data;
    if (status < 0)
        channel->polled_events = 0; /* libuv has stopped it, and the next read or write says why */
    channel->readable = status < 0 || (events & UV_READABLE);
    advance(channel);
}

static void on_wake(uv_idle_t *idle)
{
    struct channel *channel = idle->data;
    uv_idle_stop(idle);
    if (channel->fd >= 0)
        advance(channel);
}

static void wake(struct channel *channel)
{
    if (!channel->ended)
        uv_idle_start(&channel->wake, on_wake);
}

static void on_deadline(uv_timer_t *timer)
{
    struct channel *channel = timer->data;
    end(channel, channel->dial ? "the host did not answer" : "the handshake timed out");
}

static struct channel *channel_new(uv_loop_t *loop, const struct channel_handlers *handlers,
                                   void *context)
{
    struct channel *channel = NEW(struct channel);
    *channel = (struct channel){.handlers = handlers, .context = context, .fd = -1, .handles = 2};
    uv_idle_init(loop, &channel->wake);
    uv_timer_init(loop, &channel->deadline);
    channel->poll.data = channel->wake.data = channel->deadline.data = channel;
    uv_timer_start(&channel->deadline, on_deadline, HANDSHAKE_MS, 0);
    return channel;
}

static void attach(struct channel *channel, int fd)
{
    int status = uv_poll_init(channel->wake.loop, &channel->poll, fd);
    if (status < 0) {
        close(fd);
        end(channel, uv_strerror(status));
        return;
    }
    channel->fd = fd;
    channel->handles++;
    channel->readable = true; /* usually so, and trying saves a turn */
    if (channel->tls)
        channel->peer_address = tcp_peer_address(fd);
    wake(channel);
}

static void caller_known(struct caller_hold *hold)
{
    wake(CONTAINER_OF(hold, struct channel, caller));
}

void lobby_admit(struct lobby *lobby, int fd)
{
    struct channel *channel = channel_new(lobby->loop, lobby->handlers, lobby->context);
    channel->lobby = lobby;
    list_append(&lobby->waiting, &channel->waiting);
    lobby->waiting_count++;

    struct error err;
    channel->caller.known = caller_known;
    if (lobby->find_key)
        channel->tls = tls_new_server(lobby->find_key, lobby->context, &channel->wire, &err);
    else
        caller_identify(&lobby->callers, lobby->loop, fd, &channel->caller, &err);
    attach(channel, fd);
    if (!channel->tls && !channel->caller.entry)
        end(channel, err.message);
}

void lobby_drop_oldest(struct lobby *lobby)
{
    end(LIST_FIRST_ITEM(&lobby->waiting, struct channel, waiting), NULL);
}

static void dialled(void *context, int fd, const char *why)
{
    struct channel *channel = context;
    channel->dial = NULL;
    if (fd < 0)
        end(channel, why);
    else
        attach(channel, fd);
}

struct channel *channel_dial_tls(uv_loop_t *loop, const char *host, uint16_t port,
                                 const char *identity, const struct key *key,
                                 const struct channel_handlers *handlers, void *context)
{
    struct channel *channel = channel_new(loop, handlers, context);
    struct error err;
    channel->owned = true;
    channel->tls = tls_new_client(identity, key, &channel->wire, &err);
    if (!channel->tls || !(channel->dial = dial_start(loop, host, port, dialled, channel, &err)))
        end(channel, err.message);
    return channel;
}

void channel_send(struct channel *channel, const void *message)
{
    if (!is_live(channel))
        return;
    frame_put(&channel->outbox, message);
    channel->owes_drained = true;
    wake(channel);
}

void channel_send_bytes(struct channel *channel, const void *data, size_t length)
{
    if (!is_live(channel))
        return;
    frame_put_bytes(&channel->outbox, data, length);
    channel->owes_drained = true;
    wake(channel);
}

size_t channel_backlog(const struct channel *channel)
{
    return channel->outbox.length + channel->wire.length - channel->written;
}

void channel_pause(struct channel *channel, bool paused)
{
    if (channel->paused != paused)
        wake(channel);
    channel->paused = paused;
}

void channel_close(struct channel *channel)
{
    if (!is_live(channel))
        return;
    channel->closing = true;
    uv_timer_start(&channel->deadline, on_deadline, LINGER_MS, 0);
    if (!channel->open && !channel->outbox.length)
        end(channel, NULL);
    wake(channel);
}

void *channel_context(const struct channel *channel)
{
    return channel->context;
}

void channel_set_context(struct channel *channel, void *context)
{
    channel->context = context;
}

const Caller *channel_caller(const struct channel *channel)
{
    return caller_of(&channel->caller);
}

const char *channel_identity(const struct channel *channel)
{
    return channel->tls ? tls_identity(channel->tls) : NULL;
}

const char *channel_peer_address(const struct channel *channel)
{
    return channel->peer_address;
}
