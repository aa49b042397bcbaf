#include "agent/discovery.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include "agent/agent.h"
#include "base/log.h"
#include "wire/frame.h"

enum {
    PATIENCE_MS = 30000,
    RESTART_MS = 5000,
};

static void run_probe(uv_timer_t *timer);

/* The controller learns of hardware only from a Hello. */
static void adopt(struct agent *agent, const Finding *finding)
{
    struct discovery *discovery = &agent->discovery;
    if (discovery->finding && message_equal(discovery->finding, finding))
        return;
    arena_reset(&discovery->arena);
    discovery->finding = message_copy(&discovery->arena, finding);
    if (*finding->survey->trouble)
        log_warning("%s", finding->survey->trouble);
    if (discovery->has_dialled)
        uplink_renew(agent, "the hardware has changed");
    else
        uplink_start(agent);
    discovery->has_dialled = true;
}

/* A host that was never surveyed still joins, so that its node says what is wrong. */
static void note_trouble(struct agent *agent, const char *trouble)
{
    Survey survey = SURVEY__INIT;
    Finding finding = FINDING__INIT;
    survey.trouble = trouble;
    finding.survey = &survey;
    if (agent->discovery.finding)
        log_warning("%s: GPUs are not being measured or watched", trouble);
    else
        adopt(agent, &finding);
}

static void on_silence(uv_timer_t *timer)
{
    note_trouble(timer->data, "the GPU driver has not answered for 30 s");
    agent_settle(timer->data);
}

static void on_pipe_closed(uv_handle_t *handle)
{
    struct discovery *discovery = CONTAINER_OF(handle, struct discovery, poll);
    const Survey *survey = discovery->finding->survey;
    close(discovery->fd);
    buf_free(&discovery->in);
    /* A driver that did not work may still be loading. */
    if (survey->n_cards || *survey->trouble)
        uv_timer_start(&discovery->restart, run_probe, survey->n_cards ? RESTART_MS : PATIENCE_MS,
                       0);
}

static void take_findings(struct agent *agent)
{
    struct discovery *discovery = &agent->discovery;
    ProtobufCBinaryData body;
    struct error ignored;
    while (frame_find(discovery->in.data, discovery->in.length, &body, &ignored) > 0) {
        const Finding *finding = MESSAGE_UNPACK(&agent->scratch, finding, body.data, body.len);
        if (finding && finding->survey)
            adopt(agent, finding);
        else if (finding)
            gpus_take(agent, finding);
        buf_drop(&discovery->in, FRAME_HEADER_BYTES + body.len);
        uv_timer_start(&discovery->silence, on_silence, PATIENCE_MS, 0);
    }
}

static void on_readable(uv_poll_t *poll, UNUSED int status, UNUSED int events)
{
    struct agent *agent = poll->data;
    struct discovery *discovery = &agent->discovery;
    char bytes[4096];
    ssize_t length = TEMP_FAILURE_RETRY(read(discovery->fd, bytes, sizeof bytes));
    if (length > 0) {
        buf_add(&discovery->in, bytes, (size_t)length);
        take_findings(agent);
    } else if (length == 0 || errno != EAGAIN) {
        if (!discovery->finding || discovery->finding->survey->n_cards)
            note_trouble(agent, "berth-probe has died");
        uv_timer_stop(&discovery->silence);
        uv_close((uv_handle_t *)poll, on_pipe_closed);
    }
    agent_settle(agent);
}

/* Returns the pipe that it writes to. */
static int spawn(char *program, struct error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno(err, "cannot make a pipe for %s", program);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], PROBE_FD);
    errno = posix_spawn(NULL, program, &files, NULL, (char *[]){program, NULL}, environ);
    int result = errno ? fail_errno(err, "cannot run %s", program) : ends[0];
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    if (result < 0)
        close(ends[0]);
    return result;
}

static void run_probe(uv_timer_t *timer)
{
    struct agent *agent = timer->data;
    struct discovery *discovery = &agent->discovery;
    struct error err;
    discovery->fd = spawn(arena_printf(&agent->scratch, "%s/berth-probe", agent->bin_dir), &err);
    if (discovery->fd < 0) {
        note_trouble(agent, err.message);
        uv_timer_start(timer, run_probe, PATIENCE_MS, 0);
    } else {
        uv_poll_init(agent->loop, &discovery->poll, discovery->fd);
        uv_poll_start(&discovery->poll, UV_READABLE, on_readable);
        uv_timer_start(&discovery->silence, on_silence, PATIENCE_MS, 0);
    }
    agent_settle(agent);
}

void discovery_start(struct agent *agent)
{
    struct discovery *discovery = &agent->discovery;
    uv_timer_init(agent->loop, &discovery->silence);
    uv_timer_init(agent->loop, &discovery->restart);
    discovery->poll.data = discovery->silence.data = discovery->restart.data = agent;
    uv_timer_start(&discovery->restart, run_probe, 0, 0);
}
