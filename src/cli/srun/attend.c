/* The loop of srun and sattach while the step runs: output in, input and signals out, and the
 * controller kept aware that somebody is still waiting. */
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/cli.h"
#include "cli/srun/signals.h"
#include "cli/srun/srun.h"
#include "cli/srun/terminal.h"

enum {
    CONTROL_C = 3,
    CONTROL_BRACKET = 29,
    SECOND_INTERRUPT_MS = 1000,
    RECORD_PATIENCE_MS = 10000,  /* for the controller to learn of an end that srun has seen */
    CANCELLED_PATIENCE_MS = 500, /* the same, when srun has been told to go */
};

enum {
    POLL_SIGNALS,
    POLL_CONTROLLER,
    POLL_ROUTES,
    POLL_INPUT,
    POLL_OUTPUT,
    POLL_NODES,
};

struct vigil {
    struct srun *srun;
    struct call await;
    struct pollfd *fds;
    int64_t leave_at;
    int left_by; /* the signal that made it stop waiting, or 0 */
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
        vigil->left_by = SIGINT;
    } else if (flags->disable_status) {
        cli_notice("sending Ctrl-C to StepId=%s", srun->step_name);
        nodes_signal(srun, SIGINT);
    } else if (flags->quit_on_interrupt ||
               (srun->interrupted_at && srun->now - srun->interrupted_at < SECOND_INTERRUPT_MS)) {
        cli_notice("sending Ctrl-C to StepId=%s", srun->step_name);
        nodes_signal(srun, SIGINT);
        srun->cancelled_by_interrupt = true;
        cancel(srun);
    } else {
        cli_notice("interrupt (one more within 1 sec to abort)");
        outcome_report_progress(srun);
        srun->interrupted_at = srun->now;
    }
}

static bool take_terminal_signal(struct srun *srun, int signal)
{
    if (signal == SIGTSTP) {
        terminal_suspend();
        return true;
    }
    if (signal != SIGCONT && signal != SIGWINCH)
        return false;
    if (signal == SIGCONT)
        terminal_resumed();
    terminal_measure(srun->terminal);
    nodes_resize(srun);
    return true;
}

static void take_signal(struct vigil *vigil, int signal)
{
    struct srun *srun = vigil->srun;
    if (srun->terminal && take_terminal_signal(srun, signal))
        return;
    if (!signal_is_fatal(signal) || (srun->guest.passes_signals && signal != SIGHUP)) {
        nodes_signal(srun, signal);
    } else if (srun->guest.id) {
        vigil->left_by = signal;
    } else if (signal == SIGINT) {
        interrupt(vigil);
    } else {
        if (signal == SIGHUP && srun->terminal)
            nodes_signal(srun, SIGHUP);
        cancel(srun);
    }
}

/* A raw terminal makes no signals, and srun's user must not be caught waiting for a lost node. */
static int escape_key(const struct srun *srun)
{
    if (!srun->terminal)
        return NO_ESCAPE;
    if (srun->guest.id)
        return CONTROL_BRACKET;
    vec_each (node, &srun->nodes)
        if (node->backoff.warned)
            return CONTROL_C;
    return NO_ESCAPE;
}

static void read_input(struct vigil *vigil)
{
    struct srun *srun = vigil->srun;
    if (!input_read(srun, escape_key(srun)))
        return;
    if (!srun->guest.id)
        cancel(srun);
    vigil->left_by = SIGINT;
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
    if (srun->output.reader_left && srun->guest.id)
        vigil->left_by = SIGPIPE;
    else if (srun->output.reader_left)
        nodes_abort(srun);
    if (all_nodes_are_done(srun)) {
        int patience = srun->cancelled ? CANCELLED_PATIENCE_MS : RECORD_PATIENCE_MS;
        vigil->leave_at = MIN(vigil->leave_at, srun->now + patience);
        srun->abort_at = NEVER;
    }
    int64_t check_at = mpi_keep_time(srun);
    return MIN(MIN(srun->report_at, srun->abort_at), MIN(vigil->leave_at, check_at));
}

static void serve(struct vigil *vigil)
{
    struct srun *srun = vigil->srun;
    const struct pollfd *fds = vigil->fds;
    for (int signal; fds[POLL_SIGNALS].revents && (signal = signals_next());)
        take_signal(vigil, signal);
    if (fds[POLL_INPUT].revents)
        read_input(vigil);
    for (size_t i = 0; i < srun->nodes.count; i++)
        if (fds[POLL_NODES + i].revents)
            node_receive(srun, &srun->nodes.at[i]);
    if (fds[POLL_CONTROLLER].revents)
        call_serve(&vigil->await, srun->now);
    if (fds[POLL_ROUTES].revents)
        routes_serve(srun);
}

/* Output is acknowledged only once it is written, and none is taken in while some is held up. */
static int64_t prepare(struct vigil *vigil, int held_up)
{
    struct srun *srun = vigil->srun;
    struct pollfd *fds = vigil->fds;
    int64_t wake_at = held_up < 0 ? keep_time(vigil) : NEVER;
    fds[POLL_SIGNALS] = (struct pollfd){.fd = srun->signal_fd, .events = POLLIN};
    fds[POLL_CONTROLLER] = call_prepare(&vigil->await, srun->now, &wake_at);
    fds[POLL_ROUTES] = call_prepare(&srun->routes.call, srun->now, &wake_at);
    fds[POLL_INPUT] = (struct pollfd){.fd = input_prepare(srun), .events = POLLIN};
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
    if (srun->terminal)
        terminal_claim();
    int held_up = output_flush(&srun->output);
    srun->now = clock_steady_ms();
    int64_t wake_at = prepare(vigil, held_up);

    /* After the end, whatever has already arrived is still taken. */
    bool is_over = held_up < 0 && (!vigil->await.request || srun->now >= vigil->leave_at);
    if (vigil->left_by || (is_over && all_nodes_are_done(srun)))
        return false;
    int ready =
        poll_until(vigil->fds, POLL_NODES + srun->nodes.count, srun->now, is_over ? 0 : wake_at);
    srun->now = clock_steady_ms();
    if (ready > 0)
        serve(vigil);
    return !vigil->left_by && !(is_over && ready == 0);
}

/* Some tasks may have ended before it came. */
static void excuse_guest(struct srun *srun, const StepRecord *record)
{
    srun->explained = true;
    if (record)
        srun->status = MAX(srun->status, (int)(record->exit_signal ? 128 + record->exit_signal
                                                                   : record->exit_code));
}

int attend_step(struct srun *srun)
{
    struct vigil vigil = {
        .srun = srun,
        .fds = ARENA_ARRAY(&srun->arena, struct pollfd, POLL_NODES + srun->nodes.count),
        .leave_at = NEVER,
    };
    srun->report_at = srun->abort_at = NEVER;
    call_start(&vigil.await, &srun->client,
               launch_await(srun, AWAIT__UNTIL__STEP_ENDED, !srun->guest.id), &srun->arena);
    vigil.await.was_sent = true;
    if (srun->terminal)
        terminal_begin();
    while (take_turn(&vigil))
        continue;
    terminal_restore();
    routes_free(&srun->routes);
    if (vigil.left_by && srun->guest.id)
        return 128 + vigil.left_by;
    if (vigil.left_by) {
        cli_notice("leaving StepId=%s to end by itself", srun->step_name);
        return 128 + SIGINT;
    }

    output_finish(&srun->output);
    for (int held_up; (held_up = output_flush(&srun->output)) >= 0 && !signals_next();)
        poll(&(struct pollfd){.fd = held_up, .events = POLLOUT}, 1, -1);
    const Reply *reply = vigil.await.reply;
    const StepRecord *record = reply && reply->n_steps ? reply->steps[0] : NULL;
    if (srun->guest.id)
        excuse_guest(srun, record);
    outcome_conclude(srun, record);
    return srun->status;
}
