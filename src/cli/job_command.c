#include "cli/job_command.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/sizes.h"
#include "cli/cli.h"

enum {
    BRIEF_PATIENCE_MS = 2000
};

void job_command_show_remarks(const struct options *options)
{
    vec_each (line, &options->in_force)
        cli_notice("%s", *line);
    if (!options->flags.quiet)
        vec_each (warning, &options->warnings.lines)
            cli_warning("%s", *warning);
}

bool job_command_answer(const struct options *options, enum option_command command)
{
    const struct command_flags *flags = &options->flags;
    if (flags->help) {
        struct buf help = {0};
        if (flags->help_topic)
            options_help_topic(flags->help_topic, &help);
        else
            options_help(command, &help);
        fputs(buf_text(&help), stdout);
        buf_free(&help);
    } else if (flags->version) {
        cli_print_version();
    }
    return flags->help || flags->version;
}

void job_command_show_forecast(const Submitted *submitted)
{
    const JobRecord *job = submitted->forecast;
    for (size_t i = 0; job && i < job->n_parts; i++) {
        const PartTotals *part = job->parts[i];
        struct buf when = {0}, cpus = {0};
        moment_format(&when, job->start_time);
        count_format_milli(&cpus, part->cpu_milli);
        if (job->start_time && *part->nodelist)
            cli_notice(
                "Job %" PRIu32 " to start at %s using %s processors on nodes %s in partition %s",
                submitted->id, buf_text(&when), buf_text(&cpus), part->nodelist, part->partitions);
        else
            cli_notice("Job %" PRIu32 " would be accepted in partition %s, with no start in sight",
                       submitted->id, part->partitions);
        buf_free(&when);
        buf_free(&cpus);
    }
}

int job_command_failure(bool gave_up)
{
    return options_chosen_status(environ, gave_up ? "SLURM_EXIT_IMMEDIATE" : "SLURM_EXIT_ERROR", 1);
}

Reply *job_command_ask_briefly(Request *request, struct arena *arena)
{
    struct client client;
    struct error ignored;
    client_init(&client);
    Reply *reply = NULL;
    if (client_send(&client, request, arena, &ignored) == 0)
        reply = client_receive(&client, BRIEF_PATIENCE_MS, arena, &ignored);
    client_close(&client);
    return reply;
}

bool job_command_has_nodes(uint32_t id, struct arena *arena)
{
    JobRef *ref = MESSAGE_NEW(arena, job_ref);
    ref->id = id;
    Request *request = MESSAGE_NEW(arena, request);
    request->body_case = REQUEST__BODY_LIST_JOBS;
    request->list_jobs = MESSAGE_NEW(arena, list_jobs);
    request->list_jobs->filter = MESSAGE_NEW(arena, job_filter);
    MESSAGE_APPEND(arena, request->list_jobs->filter, refs, ref);
    const Reply *reply = job_command_ask_briefly(request, arena);
    return reply && reply->n_jobs && reply->jobs[0]->state == JOB_STATE__RUNNING;
}
