/* sacct: past and present jobs, with their steps and their results. */

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/sacct/columns.h"
#include "cli/sacct/history_json.h"
#include "cli/sacct/report.h"
#include "cli/sacct/selection.h"
#include "cli/view/output.h"
#include "view/job_fields.h"
#include "view/payload.h"
#include "view/step_walk.h"

#define DEFAULT_FIELDS "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode"
#define BRIEF_FIELDS "JobID,State,ExitCode"
#define LONG_FIELDS                                                                                \
    "JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,"     \
    "MaxRSSNode,MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,"  \
    "MinCPUTask,AveCPU,NTasks,AllocCPUS,Elapsed,State,ExitCode,AveCPUFreq,ReqCPUFreqMin,"          \
    "ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,ConsumedEnergy,MaxDiskRead,MaxDiskReadNode,"               \
    "MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,"     \
    "ReqTRES,AllocTRES,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,"       \
    "TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutMax,"         \
    "TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutAve,TRESUsageOutTot"

enum {
    RULE_WIDTH = 80
};

struct sacct {
    struct sacct_options options;
    struct arena arena;
    struct client client, payload_client;
    struct display display;
    struct selection selection;
    struct report report;
    struct json_listing json;
    bool owes_heading; /* it waits until the controller has answered */
    bool failed;
};

static int choose_fields(struct sacct *sacct, struct error *err)
{
    const struct sacct_options *options = &sacct->options;
    struct report *report = &sacct->report;
    const char *usual = getenv("SACCT_FORMAT");
    if ((options->fields && report_add_fields(report, options->fields, err) < 0) ||
        (options->brief && report_add_fields(report, BRIEF_FIELDS, err) < 0) ||
        (options->is_long && report_add_fields(report, LONG_FIELDS, err) < 0))
        return -1;
    if (report->fields.count && options->json)
        cli_warning("--json prints every field, whatever -o, -b and -l say");
    if (!report->fields.count && usual && report_add_fields(report, usual, err) < 0)
        return fail_within(err, "SACCT_FORMAT");
    return report->fields.count ? 0 : report_add_fields(report, DEFAULT_FIELDS, err);
}

static int choose_style(struct sacct *sacct, struct error *err)
{
    static const char *const units[] = {"K", "M", "G", "T", "P"};
    const struct sacct_options *options = &sacct->options;
    if (options->parsable || options->parsable_open)
        sacct->report.grid.delimiter = options->delimiter ? options->delimiter : "|";
    else if (options->delimiter)
        cli_warning("--delimiter applies only with -p or -P");
    sacct->report.grid.delimiter_ends_line = !options->parsable_open;
    sacct->display.unconverted = options->no_convert;
    for (size_t i = 0; options->units && i < ARRAY_LEN(units); i++)
        if (strncasecmp(options->units, units[i], 1) == 0)
            sacct->display.unit = UNIT_KIB + (int)i;
    if (options->units && sacct->display.unit == UNIT_FITTING)
        return fail(err, ERR_INVALID, "Invalid unit type '%s': use K, M, G, T or P",
                    options->units);
    return 0;
}

static void put_heading_once(struct sacct *sacct)
{
    if (sacct->owes_heading)
        report_put_heading(&sacct->report);
    sacct->owes_heading = false;
}

/* --truncate. A time that has not come is 0, and may now become the end of the period. */
static void clamp_times(const struct sacct *sacct, int64_t *start, int64_t *end)
{
    const struct selection *period = &sacct->selection;
    *start = MIN(MAX(*start, period->since), period->until);
    if (*end || period->until < sacct->display.now)
        *end = MAX(*start, MIN(*end ? *end : FOREVER, period->until));
}

static void print_step(const struct row *row, void *context)
{
    struct sacct *sacct = context;
    StepRecord step = *row->step;
    struct row shown = *row;
    shown.step = &step;
    if (sacct->options.truncate) {
        if (step.start_time > sacct->selection.until ||
            (step.end_time && step.end_time < sacct->selection.since))
            return;
        clamp_times(sacct, &step.start_time, &step.end_time);
    }
    report_put_row(&sacct->report, &shown);
}

static void print_payload(struct sacct *sacct, const struct row *row)
{
    struct arena arena = {0};
    struct buf out = {0};
    struct error err;
    const Payload *payload = payload_fetch(&sacct->payload_client, row->job->id, &arena, &err);
    if (payload || err.code == ERR_NOT_FOUND) {
        buf_puts(&out, sacct->options.script ? "Batch Script for " : "Environment used for ");
        row_id(&out, row);
        buf_putc(&out, '\n');
        buf_fill(&out, '-', RULE_WIDTH);
        buf_putc(&out, '\n');
        if (!payload || !payload->script.len)
            buf_puts(&out, "NONE\n");
        else if (sacct->options.script)
            payload_put_script(&out, payload);
        else
            payload_put_environment(&out, payload);
        buf_putc(&out, '\n');
    } else {
        cli_error("job %u: %s", row->job->id, err.message);
        sacct->failed = true;
    }
    output_close(&out);
    arena_free(&arena);
}

static void print_job(const struct row *row, void *context)
{
    struct sacct *sacct = context;
    const struct sacct_options *options = &sacct->options;
    const JobFilter *filter = sacct->selection.query.filter;
    if (!selection_has(&sacct->selection, row))
        return;
    JobRecord job = *row->job;
    struct row shown = *row;
    shown.job = &job;
    if (options->truncate && row_has_started(row))
        clamp_times(sacct, &job.start_time, &job.end_time);

    put_heading_once(sacct);
    if (options->script || options->environment) {
        print_payload(sacct, row);
    } else if (options->json) {
        json_listing_add(&sacct->json, history_to_json(&shown, options->only_jobs ? NULL : filter));
    } else {
        if (options->only_jobs || !filter_wants_only_steps(filter, row))
            report_put_row(&sacct->report, &shown);
        if (!options->only_jobs)
            walk_steps(row, filter, print_step, sacct);
    }
}

static void tell_period(const struct sacct *sacct)
{
    struct buf text = {0};
    moment_format(&text, sacct->selection.since);
    buf_puts(&text, " to ");
    moment_format(&text, sacct->selection.until < FOREVER ? sacct->selection.until : clock_now());
    cli_notice("searching from %s", buf_text(&text));
    buf_free(&text);
}

static int run(struct sacct *sacct, struct error *err)
{
    const struct sacct_options *options = &sacct->options;
    bool payloads = options->script || options->environment;
    if (options->list_fields) {
        report_list_columns(&sacct_columns);
        return 0;
    }
    if (payloads && (!options->jobs || options->json || options->script == options->environment))
        return fail(
            err, ERR_INVALID,
            "--batch-script and --env-vars need -j, and go with neither each other nor --json");
    if (selection_read(&sacct->selection, options, clock_now(), &sacct->arena, err) < 0 ||
        choose_fields(sacct, err) < 0 || choose_style(sacct, err) < 0)
        return -1;
    if (options->verbose)
        tell_period(sacct);
    if (options->clusters)
        sacct->client.cluster = options->clusters;
    sacct->owes_heading = !options->no_heading && !options->json && !payloads;

    struct job_walk walk = {&sacct->client, &sacct->display, print_job, .context = sacct};
    if (walk_history(&walk, sacct->selection.query, err) < 0)
        return -1;
    put_heading_once(sacct);
    if (options->json)
        json_listing_end(&sacct->json);
    return sacct->failed;
}

int sacct_main(int argc, char **argv)
{
    struct sacct sacct = {.display = display_from_environment(), .json.key = "jobs"};
    struct error err;
    client_init(&sacct.client);
    client_init(&sacct.payload_client);
    enum flags_outcome outcome =
        flags_read(&sacct_command_line, argc, argv, &sacct.options, &sacct.arena, NULL);
    int result = outcome == FLAGS_READ ? run(&sacct, &err) : outcome == FLAGS_WRONG;
    report_close(&sacct.report);
    client_close(&sacct.client);
    client_close(&sacct.payload_client);
    arena_free(&sacct.arena);
    return output_exit_status(result, &err);
}
