/* TCP sockets: non-blocking, without Nagle's delay, and with keepalive. */
#pragma once

#include <uv.h>

#include "base/error.h"

/* Address "" is all, of both families. Accepted sockets inherit the options. */
int tcp_listen(const char *address, uint16_t port, struct error *err);
uint16_t tcp_local_port(int fd);
/* In numbers, to free(). "" if the peer has gone already. */
NEVER_NULL char *tcp_peer_address(int fd);

/* Resolves a host off the loop, and tries its addresses in turn. `done` is called once, from the
 * loop, with a connected socket or with -1 and the cause. After that the dial is gone. */
struct dial;
typedef void dial_done(void *context, int fd, const char *why);

struct dial *dial_start(uv_loop_t *loop, const char *host, uint16_t port, dial_done *done,
                        void *context, struct error *err);
/* `done` will not be called. */
void dial_cancel(struct dial *dial);
