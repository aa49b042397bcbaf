/* A command, as in src/client/: it asks again under the same token until it has an answer, or its
 * patience ends and the outcome is unknown. */
#pragma once

#include "network.h"

enum {
    ROOT = 0,
    FIRST_USER = 1001,
    USERS = 3,
};

struct client;

/* `reply` is NULL if it gave up. It may make the client's next call. */
typedef void answer_handler(struct world *world, struct client *client, const Reply *reply);

struct client {
    Caller caller;
    const char *command; /* as a user would type it */
    void *context;

    ProtobufCBinaryData request;
    bool waits_long, was_sent;
    answer_handler *answered;
    millis deadline;
    struct connection *link;
    struct alarm timer;
};

NEVER_NULL struct client *client_create(struct world *world, uid_t uid, const char *command);
/* The handler may be NULL. */
void client_call(struct world *world, struct client *client, Request *request,
                 answer_handler *answered);
void client_kill(struct world *world, struct client *client);

#define REQUEST(which, ...)                                                                        \
    (&(Request){.base = PROTOBUF_C_MESSAGE_INIT(&request__descriptor),                             \
                .cluster = "",                                                                     \
                .body_case = REQUEST__BODY_##which,                                                \
                __VA_ARGS__})
