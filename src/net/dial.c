#include "net/dial.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

#include "net/tcp.h"

/* Until it is freed, a dial is always waiting for exactly one callback: of the resolver, of the
 * poll, or of the poll's closing. */
struct dial {
    uv_loop_t *loop;
    char *name;      /* for messages */
    dial_done *done; /* NULL once it is cancelled */
    void *context;
    uv_getaddrinfo_t resolver;
    struct addrinfo *addresses, *next;
    uv_poll_t poll;
    int fd; /* -1 unless it is polling */
    struct error failure;
};

static void dial_finish(struct dial *dial, int fd)
{
    if (dial->done)
        dial->done(dial->context, fd, fd < 0 ? dial->failure.message : NULL);
    else if (fd >= 0)
        close(fd);
    uv_freeaddrinfo(dial->addresses);
    free(dial->name);
    free(dial);
}

static void try_next(struct dial *dial);

static void attempt_ended(uv_handle_t *handle)
{
    struct dial *dial = CONTAINER_OF(handle, struct dial, poll);
    int fd = dial->fd, cause = 0;
    dial->fd = -1;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    if (!cause) {
        dial_finish(dial, fd);
        return;
    }
    close(fd);
    errno = cause;
    error_set_errno(&dial->failure, "cannot connect to %s", dial->name);
    try_next(dial);
}

static void end_attempt(uv_poll_t *poll, UNUSED int status, UNUSED int events)
{
    uv_close((uv_handle_t *)poll, attempt_ended);
}

static bool attempt(struct dial *dial, const struct addrinfo *address)
{
    int fd = tcp_socket(address->ai_family);
    if (fd >= 0 && address->ai_next) /* leaves time for the next address */
        setsockopt(fd, IPPROTO_TCP, TCP_SYNCNT, &(int){1}, sizeof(int));
    if (fd < 0 ||
        (connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS) ||
        uv_poll_init(dial->loop, &dial->poll, fd) < 0) {
        error_set_errno(&dial->failure, "cannot connect to %s", dial->name);
        if (fd >= 0)
            close(fd);
        return false;
    }
    dial->fd = fd;
    uv_poll_start(&dial->poll, UV_WRITABLE, end_attempt);
    return true;
}

static void try_next(struct dial *dial)
{
    while (dial->done && dial->next) {
        const struct addrinfo *address = dial->next;
        dial->next = address->ai_next;
        if (attempt(dial, address))
            return;
    }
    dial_finish(dial, -1);
}

static void resolved(uv_getaddrinfo_t *resolver, int status, struct addrinfo *addresses)
{
    struct dial *dial = CONTAINER_OF(resolver, struct dial, resolver);
    dial->addresses = dial->next = addresses;
    if (status < 0)
        error_set(&dial->failure, ERR_UNREACHABLE, "cannot find %s: %s", dial->name,
                  uv_strerror(status));
    try_next(dial);
}

/* A numeric address need not queue on the thread pool behind slow look-ups. */
static bool attempt_numeric(struct dial *dial, const char *host, const char *service)
{
    struct addrinfo *address,
        hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
    if (getaddrinfo(host, service, &hints, &address) != 0)
        return false;
    bool started = attempt(dial, address);
    freeaddrinfo(address);
    return started;
}

struct dial *dial_start(uv_loop_t *loop, const char *host, uint16_t port, dial_done *done,
                        void *context, struct error *err)
{
    struct dial *dial = NEW(struct dial);
    *dial = (struct dial){.loop = loop, .done = done, .context = context, .fd = -1};
    dial->name = xasprintf("%s port %u", host, port);

    char service[8];
    snprintf(service, sizeof service, "%u", port);
    if (attempt_numeric(dial, host, service))
        return dial;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status = uv_getaddrinfo(loop, &dial->resolver, resolved, host, service, &hints);
    if (status == 0)
        return dial;
    error_set(err, ERR_INVALID, "cannot find %s: %s", dial->name, uv_strerror(status));
    dial->done = NULL;
    dial_finish(dial, -1);
    return NULL;
}

void dial_cancel(struct dial *dial)
{
    dial->done = NULL;
    if (dial->fd < 0)
        uv_cancel((uv_req_t *)&dial->resolver);
    else if (!uv_is_closing((uv_handle_t *)&dial->poll))
        uv_close((uv_handle_t *)&dial->poll, attempt_ended);
}
