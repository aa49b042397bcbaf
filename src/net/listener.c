/* Listening sockets. A flood of connections, or a full descriptor table, delays the listener and
 * costs the channels that are open nothing. */
#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/unix_socket.h"
#include "net/lobby.h"
#include "net/tcp.h"

enum {
    ACCEPTS_PER_TURN = 32,
    MOST_HANDSHAKES = 512,
    REST_MS = 50,
    MOST_SPARED = 1024, /* descriptors */
};

struct listener {
    struct lobby lobby;
    int fd;
    char *path; /* of a Unix socket */
    uv_poll_t poll;
    uv_timer_t rest;
};

static void accept_some(uv_poll_t *poll, int status, int events);

static void resume(uv_timer_t *timer)
{
    struct listener *listener = CONTAINER_OF(timer, struct listener, rest);
    uv_poll_start(&listener->poll, UV_READABLE, accept_some);
}

/* Out of descriptors or memory. Peers wait in the kernel's queue until there is room. */
static void rest(struct listener *listener)
{
    uv_poll_stop(&listener->poll);
    uv_timer_start(&listener->rest, resume, REST_MS, 0);
}

/* The last descriptors are spared for the daemon's own work, and local clients are turned away
 * before other hosts are. The kernel gives out the lowest that is free, so its number tells. */
static bool is_spared(const struct listener *listener, int fd)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) < 0)
        return false;
    rlim_t spared = MIN(files.rlim_cur / 4, (rlim_t)MOST_SPARED);
    return (rlim_t)fd >= files.rlim_cur - (listener->path ? spared : spared / 2);
}

static void accept_some(uv_poll_t *poll, int status, UNUSED int events)
{
    struct listener *listener = CONTAINER_OF(poll, struct listener, poll);
    struct lobby *lobby = &listener->lobby;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            if (status < 0 || (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED))
                rest(listener);
            return;
        }
        if (is_spared(listener, fd)) {
            close(fd);
            rest(listener);
            return;
        }
        if (lobby->find_key && lobby->waiting_count >= MOST_HANDSHAKES)
            lobby_drop_oldest(lobby);
        lobby_admit(lobby, fd);
    }
}

static struct listener *listener_new(struct lobby lobby, int fd, struct error *err)
{
    struct listener *listener = NEW(struct listener);
    int status = uv_poll_init(lobby.loop, &listener->poll, fd);
    if (status < 0) {
        error_set(err, ERR_SYSTEM, "cannot listen: %s", uv_strerror(status));
        close(fd);
        free(listener);
        return NULL;
    }
    listener->lobby = lobby;
    listener->fd = fd;
    uv_timer_init(lobby.loop, &listener->rest);
    resume(&listener->rest);
    return listener;
}

struct listener *listener_open_unix(uv_loop_t *loop, const char *directory, const char *name,
                                    const struct channel_handlers *handlers, void *context,
                                    struct error *err)
{
    int fd = unix_listen(directory, name, 0666);
    if (fd < 0) {
        error_set_errno(err, "cannot listen on %s/%s", directory, name);
        return NULL;
    }
    struct lobby lobby = {.loop = loop, .handlers = handlers, .context = context};
    struct listener *listener = listener_new(lobby, fd, err);
    if (listener)
        listener->path = xasprintf("%s/%s", directory, name);
    return listener;
}

struct listener *listener_open_tls(uv_loop_t *loop, const char *address, uint16_t port,
                                   key_finder *find_key, const struct channel_handlers *handlers,
                                   void *context, struct error *err)
{
    struct lobby lobby = {
        .loop = loop, .handlers = handlers, .context = context, .find_key = find_key};
    int fd = tcp_listen(address, port, err);
    return fd < 0 ? NULL : listener_new(lobby, fd, err);
}

uint16_t listener_port(const struct listener *listener)
{
    return listener->path ? 0 : tcp_local_port(listener->fd);
}

static void listener_free(uv_handle_t *rest_timer)
{
    free(CONTAINER_OF(rest_timer, struct listener, rest));
}

static void poll_closed(uv_handle_t *poll)
{
    uv_close((uv_handle_t *)&CONTAINER_OF(poll, struct listener, poll)->rest, listener_free);
}

void listener_close(struct listener *listener)
{
    while (listener->lobby.waiting_count)
        lobby_drop_oldest(&listener->lobby);
    caller_cache_free(&listener->lobby.callers);
    if (listener->path)
        unlink(listener->path);
    free(listener->path);
    uv_timer_stop(&listener->rest);
    uv_close((uv_handle_t *)&listener->poll, poll_closed);
    close(listener->fd);
}
