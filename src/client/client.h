/* Blocking calls to the controller, for the commands. */
#pragma once

#include "base/error.h"
#include "model/message.h"
#include "wire/request.pb-c.h"

struct client {
    int fd; /* -1 while there is no connection */
    struct buf pending;
    const char *cluster; /* -M, or "" */
    const char *bearer;  /* optional: a token, as whose user each request is made */
    bool tries_once;     /* a connection that fails is not made again */
    int patience_ms;     /* how long to keep trying a controller that does not answer */
    void (*provisional)(const Reply *reply); /* optional: client_call() passes it each of those */
};

/* Connects at the first call. BERTH_TIMEOUT gives the patience in seconds. */
void client_init(struct client *client);
void client_close(struct client *client);

/* Sends the request and returns its final reply, which lives in the arena. A refusal comes back in
 * `err`. A broken connection is tried again under the same token, so the request takes effect at
 * most once; if patience runs out, `err` says whether the outcome is unknown. Await, StartStep,
 * ReadBackup and a Follow that waits have no time limit. */
Reply *client_call(struct client *client, Request *request, struct arena *arena, struct error *err);

/* The two halves of a call, with no retries, for a program that polls `client->fd` among others.
 * Send the same request again after ERR_UNREACHABLE: it keeps its token. Provisional replies are
 * returned too; look for another in `client->pending` before polling again. */
int client_send(struct client *client, Request *request, struct arena *arena, struct error *err);
Reply *client_receive(struct client *client, int timeout_ms, struct arena *arena,
                      struct error *err);

/* The directory of this host's sockets: from the environment, else the system's if it exists, else
 * that of the user's own cluster. */
const char *client_run_dir(void);
/* Where `berth up` keeps a cluster unless told otherwise. To free(). */
char *client_default_cluster_dir(void);
