#include "client/client.h"

#include <errno.h>
#include <poll.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "wire/endpoints.h"
#include "wire/frame.h"

enum {
    TOKEN_BYTES = 16,
    DEFAULT_PATIENCE_S = 30,
    MOST_PATIENCE_S = 240, /* less than the life of a receipt */
    FIRST_PAUSE_MS = 10,
    LONGEST_PAUSE_MS = 500,
};

char *client_default_cluster_dir(void)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (state && *state == '/')
        return xasprintf("%s/berth", state);
    return xasprintf("%s/.local/state/berth", home ? home : "");
}

const char *client_run_dir(void)
{
    static char *personal;
    const char *named = getenv(RUN_DIR_VARIABLE);
    if (named && *named)
        return named;
    if (access(RUN_DIR_DEFAULT, F_OK) == 0)
        return RUN_DIR_DEFAULT;
    if (!personal) {
        char *cluster_dir = client_default_cluster_dir();
        personal = xasprintf("%s/run", cluster_dir);
        free(cluster_dir);
    }
    return personal;
}

void client_init(struct client *client)
{
    const char *named = getenv("BERTH_TIMEOUT");
    uint64_t patience;
    if (!named || !text_to_number(named, UINT32_MAX, &patience))
        patience = DEFAULT_PATIENCE_S;
    patience = MAX(1U, MIN(patience, (uint64_t)MOST_PATIENCE_S));
    *client = (struct client){.fd = -1, .cluster = "", .patience_ms = (int)patience * 1000};
}

void client_close(struct client *client)
{
    if (client->fd >= 0)
        close(client->fd);
    client->fd = -1;
    buf_free(&client->pending);
}

/* An agent is no way round a controller that has crashed, unless there are others. */
static int dial_past_crash(const char *dir)
{
    char *mark = xasprintf("%s/" STANDBYS_MARK, dir);
    int fd = access(mark, F_OK) == 0 ? unix_connect(dir, AGENT_SOCKET) : -1;
    free(mark);
    errno = ECONNREFUSED;
    return fd;
}

/* A daemon that was stopped on purpose removes its socket, and one that crashed does not. So a
 * missing socket is ERR_NOT_FOUND, and not worth waiting for. */
static int dial(struct client *client, struct error *err)
{
    const char *dir = client_run_dir();
    client->fd = unix_connect(dir, CONTROLLER_SOCKET);
    if (client->fd < 0 && errno == ENOENT)
        client->fd = unix_connect(dir, AGENT_SOCKET);
    else if (client->fd < 0 && errno == ECONNREFUSED)
        client->fd = dial_past_crash(dir);
    if (client->fd >= 0)
        return 0;
    if (errno == ENOENT)
        return fail(err, ERR_NOT_FOUND,
                    "Unable to contact the controller: no cluster is running in %s. Start one with "
                    "`berth up`, or choose one with `berth env`",
                    dir);
    return fail(err, errno == EACCES ? ERR_DENIED : ERR_UNREACHABLE, "cannot connect in %s: %s",
                dir, strerror(errno));
}

int client_send(struct client *client, Request *request, struct arena *arena, struct error *err)
{
    if (!request->token.len) {
        request->token = (ProtobufCBinaryData){TOKEN_BYTES, arena_alloc(arena, TOKEN_BYTES)};
        if (getrandom(request->token.data, TOKEN_BYTES, 0) != TOKEN_BYTES)
            return fail_errno(err, "cannot get random bytes");
    }
    request->cluster = client->cluster;
    if (client->bearer)
        request->bearer = (ProtobufCBinaryData){strlen(client->bearer), (uint8_t *)client->bearer};
    if (client->fd < 0 && dial(client, err) < 0) {
        /* To callers ERR_NOT_FOUND means that the controller knows no such job. */
        err->code = err->code == ERR_NOT_FOUND ? ERR_SYSTEM : err->code;
        return -1;
    }
    if (frame_send(client->fd, request, err) < 0) {
        client_close(client);
        return -1;
    }
    return 0;
}

Reply *client_receive(struct client *client, int timeout_ms, struct arena *arena, struct error *err)
{
    Reply *reply =
        frame_receive(client->fd, &client->pending, timeout_ms, arena, &reply__descriptor, err);
    if (!reply) {
        client_close(client);
        return NULL;
    }
    if (reply->error) {
        error_set(err, reply->error->code, "%s", reply->error->message);
        return NULL;
    }
    return reply;
}

static bool waits_long(const Request *request)
{
    return request->body_case == REQUEST__BODY_AWAIT ||
           request->body_case == REQUEST__BODY_START_STEP ||
           request->body_case == REQUEST__BODY_READ_BACKUP ||
           (request->body_case == REQUEST__BODY_FOLLOW && request->follow->wait);
}

static bool changes_state(const Request *request)
{
    switch (request->body_case) {
    case REQUEST__BODY_PING:
    case REQUEST__BODY_AWAIT:
    case REQUEST__BODY_LIST_JOBS:
    case REQUEST__BODY_LIST_HISTORY:
    case REQUEST__BODY_LIST_NODES:
    case REQUEST__BODY_LIST_SETTINGS:
    case REQUEST__BODY_LIST_TOPOLOGY:
    case REQUEST__BODY_READ_PAYLOAD:
    case REQUEST__BODY_READ_STATISTICS:
    case REQUEST__BODY_LIST_NODE_DETAILS:
    case REQUEST__BODY_LIST_ROSTER:
    case REQUEST__BODY_LIST_SHARES:
    case REQUEST__BODY_LIST_TOKENS:
    case REQUEST__BODY_LIST_TRIGGERS:
    case REQUEST__BODY_LOCATE_STEP:
    case REQUEST__BODY_ENTER_JOB:
    case REQUEST__BODY_EXPLAIN:
    case REQUEST__BODY_DRILL:
    case REQUEST__BODY_READ_USE:
    case REQUEST__BODY_READ_LOG:
    case REQUEST__BODY_READ_BACKUP:
    case REQUEST__BODY_IDENTIFY:
    case REQUEST__BODY_FOLLOW:
        return false;
    default:
        return true;
    }
}

static Reply *receive_final(struct client *client, const Request *request, struct arena *arena,
                            struct error *err)
{
    for (;;) {
        Reply *reply =
            client_receive(client, waits_long(request) ? -1 : client->patience_ms, arena, err);
        if (!reply || !reply->provisional)
            return reply;
        if (client->provisional)
            client->provisional(reply);
    }
}

Reply *client_call(struct client *client, Request *request, struct arena *arena, struct error *err)
{
    int64_t deadline = clock_steady_ms() + client->patience_ms;
    bool was_sent = false, may_have_arrived = false;
    for (int pause = FIRST_PAUSE_MS;; pause = MIN(2 * pause, (int)LONGEST_PAUSE_MS)) {
        if (client_send(client, request, arena, err) == 0) {
            was_sent = true;
            Reply *reply = receive_final(client, request, arena, err);
            if (reply)
                return reply;
            may_have_arrived |= client->fd < 0; /* and was not just turned back on this host */
        } else if (was_sent && err->code == ERR_SYSTEM) {
            err->code = ERR_UNREACHABLE; /* it was there a moment ago, and may be restarting */
        }
        if (err->code != ERR_UNREACHABLE)
            return NULL;
        if (client->tries_once ||
            (clock_steady_ms() >= deadline && !(was_sent && waits_long(request))))
            break;
        poll(NULL, 0, pause);
    }
    if (may_have_arrived && changes_state(request))
        error_prefix(err, "the controller did not answer, so the outcome is unknown (see squeue)");
    else
        error_prefix(err, "Unable to contact the controller");
    return NULL;
}
