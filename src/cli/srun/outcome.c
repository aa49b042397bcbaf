/* What becomes of the tasks: srun's messages, and its exit status. */
#include <signal.h>

#include "cli/cli.h"
#include "cli/srun/srun.h"
#include "model/states.h"

enum {
    GATHER_MS = 50, /* for the tasks that fail together */
    SIGNALLED = 128,
    OUT_OF_MEMORY_STATUS = 253,
};

/* The cancellation's SIGTERM follows Ctrl-C so closely that either may be the one that kills. */
static bool is_by_interrupt(const struct srun *srun, uint32_t exit_signal)
{
    return srun->cancelled_by_interrupt && (exit_signal == SIGINT || exit_signal == SIGTERM);
}

static int status_of(const struct srun *srun, uint32_t exit_code, uint32_t exit_signal)
{
    if (is_by_interrupt(srun, exit_signal))
        return SIGNALLED + SIGINT;
    return (int)(exit_signal ? SIGNALLED + exit_signal : exit_code);
}

/* "task 3" or "tasks 0-2,5". */
static const char *name_tasks(const struct bitset *ranks, struct buf *text)
{
    buf_clear(text);
    buf_puts(text, bitset_count(ranks) > 1 ? "tasks " : "task ");
    struct buf list = {0};
    bitset_format(ranks, &list);
    buf_puts(text, buf_text(&list));
    buf_free(&list);
    return buf_text(text);
}

static void note_failure(struct srun *srun, const struct node_link *node, const TaskEnd *end)
{
    srun->report_at = MIN(srun->report_at, srun->now + GATHER_MS);
    vec_each (failure, &srun->failures)
        if (failure->node == node && failure->exit_code == end->exit_code &&
            failure->exit_signal == end->exit_signal &&
            failure->dumped_core == !!end->dumped_core &&
            failure->out_of_memory == !!end->out_of_memory) {
            bitset_add(&failure->ranks, end->rank);
            return;
        }
    vec_push(&srun->failures, (struct failure){.node = node,
                                               .exit_code = end->exit_code,
                                               .exit_signal = end->exit_signal,
                                               .dumped_core = end->dumped_core,
                                               .out_of_memory = end->out_of_memory});
    bitset_add(&vec_last(&srun->failures).ranks, end->rank);
}

void outcome_task_ended(struct srun *srun, const struct node_link *node, const TaskEnd *end)
{
    if (end->rank >= srun->task_count)
        return;
    int status = end->out_of_memory ? OUT_OF_MEMORY_STATUS
                                    : status_of(srun, end->exit_code, end->exit_signal);
    bitset_add(&srun->ended, end->rank);
    mpi_task_ended(srun, end);
    srun->status = MAX(srun->status, status);
    if (srun->options.flags.exit_wait)
        srun->abort_at =
            MIN(srun->abort_at, srun->now + MIN(srun->options.flags.exit_wait, INT32_MAX) * 1000);

    /* The user knows of their own Ctrl-C. */
    if (status && !is_by_interrupt(srun, end->exit_signal))
        note_failure(srun, node, end);
    bool ends_all =
        srun->spec->kill_on_bad_exit || (end->out_of_memory && srun->options.flags.oom_kills_step);
    if (status && ends_all && !srun->aborted && bitset_count(&srun->ended) < srun->task_count) {
        output_flush(&srun->output);
        outcome_report_failures(srun);
        cli_notice("Terminating StepId=%s", srun->step_name);
        nodes_abort(srun);
    }
}

void outcome_node_failed(struct srun *srun, const struct node_link *node, const char *why)
{
    cli_error("StepId=%s failed on node %s: %s", srun->step_name, node->route->node, why);
    srun->status = MAX(srun->status, 1);
    srun->explained = true;
    nodes_abort(srun);
}

void outcome_report_failures(struct srun *srun)
{
    struct buf text = {0};
    vec_each (failure, &srun->failures) {
        const char *node = failure->node->route->node, *tasks = name_tasks(&failure->ranks, &text);
        if (failure->out_of_memory)
            cli_error("%s: %s: Out Of Memory", node, tasks);
        else if (failure->exit_signal)
            cli_error("%s: %s: %s%s", node, tasks, strsignal((int)failure->exit_signal),
                      failure->dumped_core ? " (core dumped)" : "");
        else
            cli_error("%s: %s: Exited with exit code %u", node, tasks, failure->exit_code);
        bitset_free(&failure->ranks);
    }
    buf_free(&text);
    vec_free(&srun->failures);
    srun->report_at = NEVER;
}

void outcome_report_progress(const struct srun *srun)
{
    struct bitset running = {0};
    struct buf text = {0};
    for (uint32_t rank = 0; rank < srun->task_count; rank++)
        if (!bitset_has(&srun->ended, rank))
            bitset_add(&running, rank);
    if (bitset_count(&running))
        cli_notice("StepId=%s %s: running", srun->step_name, name_tasks(&running, &text));
    if (bitset_count(&srun->ended))
        cli_notice("StepId=%s %s: exited", srun->step_name, name_tasks(&srun->ended, &text));
    bitset_free(&running);
    buf_free(&text);
}

static bool saw_everything(const struct srun *srun)
{
    vec_each (node, &srun->nodes)
        if (!node->finished)
            return false;
    return bitset_count(&srun->ended) == srun->task_count;
}

void outcome_conclude(struct srun *srun, const StepRecord *record)
{
    outcome_report_failures(srun);
    if (srun->output.sinks[0].failed || srun->output.sinks[1].failed)
        srun->status = MAX(srun->status, 1);
    if (record && record->state == JOB_STATE__OUT_OF_MEMORY)
        srun->status = OUT_OF_MEMORY_STATUS;
    if (saw_everything(srun) || srun->explained)
        return;

    if (!record)
        record = launch_find_result(srun);
    if (record && *record->failure)
        cli_error("StepId=%s failed: %s", srun->step_name, record->failure);
    else if (!srun->cancelled)
        cli_error("StepId=%s ended (%s) before all of its output arrived", srun->step_name,
                  record ? job_state_name(record->state) : "state unknown");
    if (record)
        srun->status = MAX(srun->status, status_of(srun, record->exit_code, record->exit_signal));
    srun->status = MAX(srun->status, 1);
}
