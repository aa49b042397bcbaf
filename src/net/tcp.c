#include "net/tcp.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

int tcp_socket(int family)
{
    int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    /* A host that vanishes from an idle connection is noticed in a minute. */
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 30);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 10);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, 3);
    return fd;
}

static int listen_at(const struct addrinfo *address)
{
    int fd = tcp_socket(address->ai_family);
    if (fd < 0)
        return -1;
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (address->ai_family == AF_INET6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static int listen_by_name(const char *name, uint16_t port, struct error *err)
{
    char service[8];
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo *addresses, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status = getaddrinfo(name, service, &hints, &addresses);
    if (status != 0)
        return fail(err, ERR_NOT_FOUND, "cannot listen on %s: %s", name, gai_strerror(status));

    int fd = -1;
    for (const struct addrinfo *address = addresses; address && fd < 0; address = address->ai_next)
        if ((fd = listen_at(address)) < 0)
            error_set_errno(err, "cannot listen on %s port %u", name, port);
    freeaddrinfo(addresses);
    return fd;
}

int tcp_listen(const char *address, uint16_t port, struct error *err)
{
    if (*address)
        return listen_by_name(address, port, err);
    int fd = listen_by_name("::", port, err);
    return fd >= 0 ? fd : listen_by_name("0.0.0.0", port, err);
}

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

uint16_t tcp_local_port(int fd)
{
    union address address = {0};
    getsockname(fd, &address.any, &(socklen_t){sizeof address});
    return ntohs(address.any.sa_family == AF_INET6 ? address.v6.sin6_port : address.v4.sin_port);
}

char *tcp_peer_address(int fd)
{
    static const char mapped[] = "::ffff:"; /* how an IPv6 socket shows an IPv4 peer */
    union address address;
    socklen_t size = sizeof address;
    char text[NI_MAXHOST];
    if (getpeername(fd, &address.any, &size) < 0 ||
        getnameinfo(&address.any, size, text, sizeof text, NULL, 0, NI_NUMERICHOST) != 0)
        return xstrdup("");
    return xstrdup(text_starts_with(text, mapped) && strchr(text, '.') ? text + strlen(mapped)
                                                                       : text);
}
