/* Both ends of a connection on one loop, each keeping what its handlers were told. */
#pragma once

#include "base/vec.h"
#include "net/channel.h"
#include "unit.h"

struct peer {
    struct channel *channel; /* the latest, until it closes */
    unsigned opened, drained, closed;
    size_t frames;
    struct buf received; /* each frame, and then '|' */
    char *why;
    bool pause_each_frame;
};

extern uv_loop_t *loop;
extern const struct channel_handlers peer_handlers;
extern const struct key master;

#define RUN_UNTIL(condition)                                                                       \
    for (uint64_t deadline_ = test_deadline(); !(condition);)                                      \
    run_once(deadline_, #condition)

uint64_t test_deadline(void);
void run_once(uint64_t deadline, const char *what);

/* Listens on loopback for the keys that derive from `master`, but for that of "agent:revoked:0". */
struct listener *serve(struct peer *server);
void dial(struct peer *client, uint16_t port, const char *identity, struct key key);
/* Dials as agent:n1:0, and waits until both ends are open. */
void connect_peers(struct peer *client, struct peer *server, struct listener *listener);
/* A blocking TCP socket, connected to the listener. */
int connect_plain(struct listener *listener);

/* Closes what is left, and checks that nothing then keeps the loop alive. Any may be NULL. */
void finish(struct peer *client, struct peer *server, struct listener *listener);
