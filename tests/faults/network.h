/* Connections to the controller. As over TLS, each delivers in order until it breaks, and then
 * loses whatever is on its way. Its two ends learn of that at different times, or never, so a late
 * message on an old link may come after newer ones on the next. */
#pragma once

#include "core/core.h"
#include "world.h"

struct link_end {
    /* Neither is called once this end is closed. */
    void (*receive)(struct world *world, struct link_end *end, ProtobufCBinaryData bytes);
    void (*lost)(struct world *world, struct link_end *end, bool hung_up);
    struct connection *connection;
    bool is_open;
    millis quiet_until; /* nothing more arrives before then */
};

struct connection {
    peer_id id;
    struct link_end near, far; /* the controller's is the near one */
    void *owner;               /* of the far end */
    const char *host;          /* if that is an agent */
    const Caller *caller;      /* if it is a client */
    bool is_severed;
};

/* Both ends are open. Their owners fill in the rest. */
NEVER_NULL struct connection *connection_create(struct world *world);
/* An end that is not told is left to find out from the silence. */
void connection_sever(struct world *world, struct connection *connection, bool tells_ends);

/* Copies the bytes. A message that `may_repeat` is one that the protocol calls idempotent. */
void link_send(struct world *world, struct link_end *from, ProtobufCBinaryData bytes,
               bool may_repeat);
/* The other end learns of it after all that was sent. */
void link_close(struct world *world, struct link_end *end, bool hangs_up);
/* Holds back what is sent to this end from now on. */
void link_stall(struct world *world, struct link_end *to, millis duration);
