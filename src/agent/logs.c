#include "agent/logs.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/agent.h"
#include "base/file.h"
#include "ledger/step_id.h"
#include "wire/frame.h"
#include "wire/refusal.h"

enum {
    MOST_READERS = 32,
    PATIENCE_MS = 10000,
    CHUNK_BYTES = 64 << 10,
};

struct reader {
    struct agent *agent;
    uint64_t connection, client; /* a client's number means nothing on a later connection */
    struct buf output;
    uv_pipe_t pipe;
    uv_timer_t deadline;
};

static void send_reply(struct agent *agent, uint64_t client, ProtobufCBinaryData reply)
{
    RelayedReply relayed = RELAYED_REPLY__INIT;
    relayed.client = client;
    relayed.reply = reply;
    Report report = REPORT__INIT;
    report.body_case = REPORT__BODY_LOG;
    report.log = &relayed;
    uplink_send(agent, &report);
}

static void refuse(struct agent *agent, uint64_t client, const struct error *err)
{
    struct arena arena = {0};
    Refusal room;
    Reply reply = refusal_reply(&room, err);
    send_reply(agent, client, message_pack(&arena, &reply));
    arena_free(&arena);
}

static void on_timer_closed(uv_handle_t *handle)
{
    struct reader *reader = CONTAINER_OF(handle, struct reader, deadline);
    reader->agent->log_readers--;
    buf_free(&reader->output);
    free(reader);
}

static void on_pipe_closed(uv_handle_t *handle)
{
    uv_close((uv_handle_t *)&CONTAINER_OF(handle, struct reader, pipe)->deadline, on_timer_closed);
}

static void finish(uv_timer_t *deadline)
{
    struct reader *reader = CONTAINER_OF(deadline, struct reader, deadline);
    struct agent *agent = reader->agent;
    ProtobufCBinaryData reply;
    struct error err;
    if (reader->connection != agent->uplink.connections) {
        /* Its client asks again. */
    } else if (frame_find(buf_text(&reader->output), reader->output.length, &reply, &err) > 0) {
        send_reply(agent, reader->client, reply);
    } else {
        error_set(&err, ERR_BUSY, "%s did not read the log in time: its file system may be stuck",
                  agent->name);
        refuse(agent, reader->client, &err);
    }
    uv_timer_stop(deadline);
    uv_close((uv_handle_t *)&reader->pipe, on_pipe_closed);
}

static void make_room(uv_handle_t *handle, UNUSED size_t suggested, uv_buf_t *room)
{
    struct reader *reader = CONTAINER_OF(handle, struct reader, pipe);
    *room = uv_buf_init(buf_reserve(&reader->output, CHUNK_BYTES), CHUNK_BYTES);
}

static void on_output(uv_stream_t *stream, ssize_t count, UNUSED const uv_buf_t *room)
{
    struct reader *reader = CONTAINER_OF(stream, struct reader, pipe);
    if (count < 0)
        finish(&reader->deadline);
    else
        reader->output.length += (size_t)count;
}

/* Returns an errno. The reader gets no environment, since its user may name /proc/self. */
static int spawn(const char *program, int input, int output)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
    posix_spawn_file_actions_addchdir_np(&files, "/");
    char *argv[] = {(char *)program, LOG_READER_TITLE, NULL};
    int cause = posix_spawn(NULL, program, &files, NULL, argv, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&files);
    return cause;
}

/* Returns the descriptor of its output. */
static int start(struct agent *agent, const LogOrder *order, struct error *err)
{
    if (agent->log_readers >= MOST_READERS)
        return fail(err, ERR_BUSY, "%s is reading too many logs: try again", agent->name);
    ProtobufCBinaryData packed = message_pack(&agent->scratch, order);
    int input = memfd_create("log order", MFD_CLOEXEC), ends[2] = {-1, -1}, cause;
    if (input < 0 || write_all(input, packed.data, packed.len) < 0 ||
        lseek(input, 0, SEEK_SET) < 0 || pipe2(ends, O_CLOEXEC) < 0) {
        cause = errno;
    } else {
        cause = spawn(agent->nursery.program, input, ends[1]);
        close(ends[1]);
    }
    if (input >= 0)
        close(input);
    if (!cause && ends[0] >= 0)
        return ends[0];
    if (ends[0] >= 0)
        close(ends[0]);
    return fail(err, ERR_SYSTEM, "%s cannot read logs: %s", agent->name, strerror(cause));
}

void logs_read(struct agent *agent, const LogOrder *order)
{
    struct error err;
    int output = start(agent, order, &err);
    if (output < 0) {
        refuse(agent, order->client, &err);
        return;
    }
    struct reader *reader = NEW(struct reader);
    reader->agent = agent;
    reader->connection = agent->uplink.connections;
    reader->client = order->client;
    agent->log_readers++;
    uv_pipe_init(agent->loop, &reader->pipe, 0);
    uv_pipe_open(&reader->pipe, output);
    uv_read_start((uv_stream_t *)&reader->pipe, make_room, on_output);
    uv_timer_init(agent->loop, &reader->deadline);
    uv_timer_start(&reader->deadline, finish, PATIENCE_MS, 0);
}
