/* A request to the controller that is made from a poll() loop, and made again until it is answered,
 * for however long the controller is away. */
#pragma once

#include <poll.h>

#include "client/client.h"

#define NEVER INT64_MAX

/* For redialling: quick at first, and then about once a second. */
struct backoff {
    int64_t retry_at, pause_ms;
    int64_t failing_since; /* 0 while all is well */
    bool warned;
};

void backoff_fail(struct backoff *backoff, int64_t now);
/* True once for each outage, when it has lasted long enough to tell the user. */
bool backoff_should_warn(struct backoff *backoff, int64_t now);

struct call {
    struct client *client;
    struct arena *arena;
    Request *request; /* NULL once it is answered */
    bool in_flight, was_sent;
    struct backoff backoff;

    /* When it is answered, one of these. */
    Reply *reply;
    struct error refusal;
    bool delayed; /* there has been a provisional reply */
};

void call_start(struct call *call, struct client *client, Request *request, struct arena *arena);

/* Sends the request if that is due. Returns what to poll for, and lowers `wake_at` if need be. */
struct pollfd call_prepare(struct call *call, int64_t now, int64_t *wake_at);
/* The descriptor is ready. */
void call_serve(struct call *call, int64_t now);

/* poll(), until a moment on the steady clock. */
int poll_until(struct pollfd *fds, size_t count, int64_t now, int64_t wake_at);
