/* srun's loop while the step runs: output in, input and signals out, and the controller kept aware
 * that somebody is still waiting. */
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/cli.h"
#include "cli/srun/signals.h"
#include "cli/srun/srun.h"

enum {
    INPUT_AHEAD_BYTES = 128 << 10, /* of the slowest node; within STREAM_WINDOW_BYTES */
    SECOND_INTERRUPT_MS = 1000,
    RECORD_PATIENCE_MS = 10000,  /* for the controller to learn of an end that srun has seen */
    CANCELLED_PATIENCE_MS = 500, /* the same, when srun has been told to go */
};

enum {
    POLL_SIGNALS,
    POLL_CONTROLLER,
    POLL_INPUT,
    POLL_OUTPUT,
    POLL_NODES,
};

struct vigil {
    struct srun *srun;
    struct call await;
    struct pollfd *fds;
    int64_t leave_at;
    bool impatient;
};

static void cancel(struct srun *srun)
{
    if (srun->cancelled)
        return;
    cli_notice("forcing job termination");
    srun->cancelled = true;
    launch_cancel(srun);
    nodes_abort(srun);
}

static void interrupt(struct vigil *vigil)
{
    struct srun *srun = vigil->srun;
    const struct command_flags *flags = &srun->options.flags;
    if (srun->cancelled) {
        vigil->impatient = true;
    } else if (flags->disable_status) {
        cli_notice("sending Ctrl-C to StepId=%u.%u", srun->job_id, srun->step->key->step);
        nodes_signal(srun, SIGINT);
    } else if (flags->quit_on_interrupt ||
               (srun->interrupted_at && srun->now - srun->interrupted_at < SECOND_INTERRUPT_MS)) {
        cli_notice("sending Ctrl-C to StepId=%u.%u", srun->job_id, srun->step->key->step);
        nodes_signal(srun, SIGINT);
        cancel(srun);
    } else {
        cli_notice("interrupt (one more within 1 sec to abort)");
        outcome_report_progress(srun);
        srun->interrupted_at = srun->now;
    }
}

static void take_signals(struct vigil *vigil)
{
    for (int signal; (signal = signals_next());)
        if (signal == SIGINT)
            interrupt(vigil);
        else if (signal_is_fatal(signal))
            cancel(vigil->srun);
        else
            nodes_signal(vigil->srun, signal);
}

/* Forgets what every node has taken, and returns the descriptor if there is room for more. */
static int prepare_input(struct srun *srun)
{
    uint64_t taken = srun->input.offset + srun->input.unread.length;
    bool wanted = false;
    vec_each (node, &srun->nodes)
        if (node->state != NODE_GONE && !node->finished) {
            taken = MIN(taken, node->input_taken);
            wanted = true;
        }
    if (taken > srun->input.offset) {
        buf_drop(&srun->input.unread, (size_t)(taken - srun->input.offset));
        srun->input.offset = taken;
    }
    /* In the background, what is typed is for the shell. */
    pid_t foreground = srun->input.is_terminal ? tcgetpgrp(srun->input.fd) : -1;
    if (foreground > 0 && foreground != getpgrp())
        return -1;
    return wanted && srun->input.unread.length < INPUT_AHEAD_BYTES ? srun->input.fd : -1;
}

static void read_input(struct srun *srun)
{
    size_t room = INPUT_AHEAD_BYTES - srun->input.unread.length;
    ssize_t length = read(srun->input.fd, buf_reserve(&srun->input.unread, room), room);
    bool in_background =
        length < 0 && errno == EIO && srun->input.is_terminal && tcgetpgrp(srun->input.fd) > 0;
    if (length > 0)
        srun->input.unread.length += (size_t)length;
    else if (length == 0 || (errno != EINTR && errno != EAGAIN && !in_background))
        srun->input.fd = -1;
}

static bool all_nodes_are_done(const struct srun *srun)
{
    vec_each (node, &srun->nodes)
        if (!node->finished && node->state != NODE_GONE)
            return false;
    return true;
}

/* Returns when it must next be called. */
static int64_t keep_time(struct vigil *vigil)
{
    struct srun *srun = vigil->srun;
    if (srun->now >= srun->report_at)
        outcome_report_failures(srun);
    if (srun->now >= srun->abort_at) {
        cli_error("First task exited %lds ago", (long)srun->options.flags.exit_wait);
        outcome_report_progress(srun);
        srun->options.flags.exit_wait = 0;
        srun->abort_at = NEVER;
        nodes_abort(srun);
    }
    if (srun->output.reader_left)
        nodes_abort(srun);
    if (all_nodes_are_done(srun)) {
        int patience = srun->cancelled ? CANCELLED_PATIENCE_MS : RECORD_PATIENCE_MS;
        vigil->leave_at = MIN(vigil->leave_at, srun->now + patience);
        srun->abort_at = NEVER;
    }
    return MIN(MIN(srun->report_at, srun->abort_at), vigil->leave_at);
}

static void serve(struct vigil *vigil)
{
    struct srun *srun = vigil->srun;
    const struct pollfd *fds = vigil->fds;
    if (fds[POLL_SIGNALS].revents)
        take_signals(vigil);
    if (fds[POLL_INPUT].revents)
        read_input(srun);
    for (size_t i = 0; i < srun->nodes.count; i++)
        if (fds[POLL_NODES + i].revents)
            node_receive(srun, &srun->nodes.at[i]);
    if (fds[POLL_CONTROLLER].revents)
        call_serve(&vigil->await, srun->now);
}

/* Output is acknowledged only once it is written, and none is taken in while some is held up. */
static int64_t prepare(struct vigil *vigil, int held_up)
{
    struct srun *srun = vigil->srun;
    struct pollfd *fds = vigil->fds;
    int64_t wake_at = held_up < 0 ? keep_time(vigil) : NEVER;
    fds[POLL_SIGNALS] = (struct pollfd){.fd = srun->signal_fd, .events = POLLIN};
    fds[POLL_CONTROLLER] = call_prepare(&vigil->await, srun->now, &wake_at);
    fds[POLL_INPUT] = (struct pollfd){.fd = prepare_input(srun), .events = POLLIN};
    fds[POLL_OUTPUT] = (struct pollfd){.fd = held_up, .events = POLLOUT};
    for (size_t i = 0; i < srun->nodes.count; i++) {
        fds[POLL_NODES + i] = node_prepare(srun, &srun->nodes.at[i], &wake_at);
        if (held_up < 0)
            node_acknowledge(&srun->nodes.at[i]);
        else
            fds[POLL_NODES + i].fd = -1;
    }
    return wake_at;
}

/* Returns false when there is nothing more to wait for. */
static bool take_turn(struct vigil *vigil)
{
    struct srun *srun = vigil->srun;
    int held_up = output_flush(&srun->output);
    srun->now = clock_steady_ms();
    int64_t wake_at = prepare(vigil, held_up);

    /* After the end, whatever has already arrived is still taken. */
    bool is_over = held_up < 0 && (!vigil->await.request || srun->now >= vigil->leave_at);
    if (is_over && all_nodes_are_done(srun))
        return false;
    int ready =
        poll_until(vigil->fds, POLL_NODES + srun->nodes.count, srun->now, is_over ? 0 : wake_at);
    srun->now = clock_steady_ms();
    if (ready > 0)
        serve(vigil);
    return !vigil->impatient && !(is_over && ready == 0);
}

int attend_step(struct srun *srun)
{
    struct vigil vigil = {
        .srun = srun,
        .fds = ARENA_ARRAY(&srun->arena, struct pollfd, POLL_NODES + srun->nodes.count),
        .leave_at = NEVER,
    };
    srun->report_at = srun->abort_at = NEVER;
    call_start(&vigil.await, &srun->client, launch_await(srun, AWAIT__UNTIL__STEP_ENDED, true),
               &srun->arena);
    vigil.await.was_sent = true;
    while (take_turn(&vigil))
        continue;
    if (vigil.impatient) {
        cli_notice("leaving StepId=%u.%u to end by itself", srun->job_id, srun->step->key->step);
        return 128 + SIGINT;
    }

    output_finish(&srun->output);
    for (int held_up; (held_up = output_flush(&srun->output)) >= 0 && !signals_next();)
        poll(&(struct pollfd){.fd = held_up, .events = POLLOUT}, 1, -1);
    const Reply *reply = vigil.await.reply;
    outcome_conclude(srun, reply && reply->n_steps ? reply->steps[0] : NULL);
    return srun->status;
}
