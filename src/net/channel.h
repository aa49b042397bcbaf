/* A connection that carries frames on a libuv loop: a Unix socket, or TCP under TLS 1.3 with a
 * pre-shared key. There is no plain TCP. Handlers are only ever called from the loop, never from
 * inside a call to this module. */
#pragma once

#include <uv.h>

#include "base/error.h"
#include "model/message.h"
#include "net/keys.h"
#include "wire/agent.pb-c.h"

struct channel;
struct listener;

struct channel_handlers {
    /* The peer has proved its key, or its local identity is known. No frame comes before this. */
    void (*opened)(struct channel *channel);
    /* The bytes last until the handler returns. */
    void (*frame)(struct channel *channel, const uint8_t *data, size_t length);
    /* Optional: the backlog has fallen to nothing. */
    void (*drained)(struct channel *channel);
    /* The last call, after which the channel is freed. It comes for every channel that was opened
     * or dialled, also after channel_close(). `why` is NULL for that, and for the peer's close. */
    void (*closed)(struct channel *channel, const char *why);
    /* For clients that simply ask again: one that stalls may be closed. See net/ration.h. */
    bool is_rationed;
    size_t exempt_bytes; /* what each may hold in any case */
};

/* Finds the key that a peer must hold to be `identity`. Returns false to refuse it. */
typedef bool key_finder(void *context, const char *identity, struct key *key);

/* Each accepted channel starts with `context` as its own. A peer that has not finished its
 * handshake within a few seconds is dropped. Port 0 is any free one; address "" is all. */
struct listener *listener_open_unix(uv_loop_t *loop, const char *directory, const char *name,
                                    const struct channel_handlers *handlers, void *context,
                                    struct error *err);
struct listener *listener_open_tls(uv_loop_t *loop, const char *address, uint16_t port,
                                   key_finder *find_key, const struct channel_handlers *handlers,
                                   void *context, struct error *err);
uint16_t listener_port(const struct listener *listener);
/* Removes a Unix socket's file. Accepted channels stay open. */
void listener_close(struct listener *listener);

/* A failure to connect arrives as `closed`. The host is resolved off the loop. */
NEVER_NULL struct channel *channel_dial_tls(uv_loop_t *loop, const char *host, uint16_t port,
                                            const char *identity, const struct key *key,
                                            const struct channel_handlers *handlers, void *context);

/* Queue one frame. Those of one turn of the loop go out together. Ignored on a closing channel. */
void channel_send(struct channel *channel, const void *message);
void channel_send_bytes(struct channel *channel, const void *data, size_t length);
/* Bytes queued and not yet taken by the kernel. */
size_t channel_backlog(const struct channel *channel);
/* Stops and resumes the delivery of frames, for back-pressure. */
void channel_pause(struct channel *channel, bool paused);
/* Closes once the backlog is sent, or within a few seconds. May be called more than once. */
void channel_close(struct channel *channel);

void *channel_context(const struct channel *channel);
void channel_set_context(struct channel *channel, void *context);

/* Who is at the other end of an accepted channel: for a Unix socket, by SO_PEERCRED and a cached
 * look-up off the loop; for TLS, the identity whose key it proved, and its numeric address. */
const Caller *channel_caller(const struct channel *channel);
const char *channel_identity(const struct channel *channel);
const char *channel_peer_address(const struct channel *channel);
