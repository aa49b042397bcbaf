/* `berth drill`: what the failure of some domains or volumes would do to the jobs that run. */
#include <stdio.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/own_command.h"
#include "cli/view/output.h"
#include "view/column.h"
#include "view/drill.h"
#include "view/json.h"

static const struct flag flags[] = {OWN_COMMAND_FLAGS};

static const struct command_line command_line = {
    "KEY:NAME... [OPTION...]",
    "Show what would happen if these all failed at once, and change nothing. Each is a domain or\n"
    "a label (zone:a), a node (host:n1), or a volume (volume:home).",
    flags, ARRAY_LEN(flags), NULL};

static void put_cell(struct buf *out, const char *text, int width)
{
    struct buf printable = {0};
    text_put_printable(&printable, text);
    cell_put(out, buf_text(&printable), printable.length, width, '+');
    buf_putc(out, ' ');
    buf_free(&printable);
}

static void put_replacements(struct buf *out, const DrilledJob *job)
{
    const struct drill_outcome *outcome = drill_outcome_of(job);
    if (job->replacements && !outcome->is_replaceable)
        buf_printf(out, "%u fit on %s; the rest ", job->replacements, job->nodes);
    buf_puts(out, outcome->phrase);
    if (*job->rules) {
        buf_putc(out, ' ');
        text_put_printable(out, job->rules);
    }
    if (job->replacements && outcome->is_replaceable)
        buf_printf(out, " on %s", job->nodes);
}

static void put_job(struct buf *out, const DrilledJob *job, struct arena *arena)
{
    const char *enough =
        arena_printf(arena, "%s (%u)", drill_keeps_enough(job) ? "yes" : "NO", job->needed);
    buf_printf(out, "%-12s ", job->label);
    put_cell(out, job->name, -16);
    put_cell(out, job->user, -10);
    buf_printf(out, "%4u ", job->lost);
    if (job->is_service)
        buf_printf(out, "%9s %-8s %-9s ",
                   arena_printf(arena, "%u of %u", job->surviving, job->replicas),
                   drill_keeps_majority(job) ? "yes" : "NO", enough);
    else
        buf_printf(out, "%9s %-8s %-9s ", "-", "-", "-");
    put_replacements(out, job);
    buf_putc(out, '\n');
}

static void print_text(const Drill *asked, const DrillReport *report, struct arena *arena)
{
    struct buf out = {0};
    buf_puts(&out, "If ");
    text_join(&out, asked->failures, asked->n_failures, " and ");
    buf_puts(&out, " failed");
    if (report->node_count)
        buf_printf(&out, " (%u node%s: %s)", report->node_count, report->node_count > 1 ? "s" : "",
                   report->nodes);
    if (report->n_jobs)
        buf_printf(&out, ":\n\n%-12s %-16s %-10s %4s %9s %-8s %-9s %s\n", "JOB", "NAME", "USER",
                   "LOST", "SURVIVING", "MAJORITY", "ENOUGH", "REPLACEMENTS");
    else
        buf_puts(&out, ", no job would be lost.\n");
    for (size_t i = 0; i < report->n_jobs; i++) {
        put_job(&out, report->jobs[i], arena);
        output_when_full(&out);
    }
    output_close(&out);
}

static int run(struct own_command *command, struct error *err)
{
    struct arena *arena = &command->arena;
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_DRILL;
    request.drill = MESSAGE_NEW(arena, drill);
    request.drill->failures = command->words.at;
    request.drill->n_failures = command->words.count;
    const Reply *reply = client_call(&command->client, &request, arena, err);
    if (!reply)
        return -1;
    if (!reply->drill)
        return fail(err, ERR_UNSUPPORTED, "the controller did not run the drill");
    if (command->json)
        json_print(drill_to_json(request.drill, reply->drill));
    else
        print_text(request.drill, reply->drill, arena);
    return 0;
}

int drill_main(int argc, char **argv)
{
    cli_name = "berth drill";
    return own_command_run(&command_line, argc, argv, &(struct own_command){0}, run);
}
