/* TCP sockets: non-blocking, without Nagle's delay, and with keepalive. */
#pragma once

#include "base/error.h"

/* One that is not yet connected, or -1 with errno set. */
int tcp_socket(int family);
/* Address "" is all, of both families. Accepted sockets inherit the options. */
int tcp_listen(const char *address, uint16_t port, struct error *err);
uint16_t tcp_local_port(int fd);
/* In numbers, to free(). "" if the peer has gone already. */
NEVER_NULL char *tcp_peer_address(int fd);
