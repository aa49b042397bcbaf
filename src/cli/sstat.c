/* sstat: what running steps use, sampled afresh. */
#include <stdio.h>

#include "base/sizes.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/sacct/columns.h"
#include "cli/sacct/report.h"
#include "cli/view/flags.h"
#include "cli/view/output.h"
#include "model/job.h"
#include "model/step_number.h"
#include "view/job_fields.h"
#include "view/job_walk.h"
#include "view/live_use.h"
#include "wire/job_ref.h"

#define DEFAULT_FIELDS                                                                             \
    "JobID,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,MaxRSSTask,AveRSS,"   \
    "MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,"      \
    "AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ConsumedEnergy,MaxDiskRead,"             \
    "MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,"  \
    "AveDiskWrite,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,"            \
    "TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutAve,"         \
    "TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutMin,"                     \
    "TRESUsageOutMinNode,TRESUsageOutMinTask,TRESUsageOutTot"
#define PID_FIELDS "JobID,Nodelist,Pids"

struct options {
    const char *jobs, *fields;
    bool all_steps, list_fields, no_convert, no_heading, parsable, parsable_open, pids, series;
    bool verbose;
};

#define IN(member) offsetof(struct options, member)

static const struct flag flags[] = {
    {"allsteps", 'a', FLAG_ON, IN(all_steps), .help = "Every step, and not just the lowest"},
    {"format", 'o', FLAG_LIST, IN(fields), "FIELDS", .help = "Columns: JobID,TRESUsageInTot%80"},
    {"fields", .argument = "FIELDS"},
    {"helpformat", 'e', FLAG_ON, IN(list_fields), .help = "List the fields"},
    {"jobs", 'j', FLAG_LIST, IN(jobs), "LIST", .help = "These jobs or steps: 7,8.0,9.batch"},
    {"noconvert", 0, FLAG_ON, IN(no_convert), .help = "Give sizes in bytes"},
    {"noheader", 'n', FLAG_ON, IN(no_heading), .help = "Leave out the heading"},
    {"parsable", 'p', FLAG_ON, IN(parsable), .help = "End each field with |"},
    {"parsable2", 'P', FLAG_ON, IN(parsable_open), .help = "Put | between the fields"},
    {"pidformat", 'i', FLAG_ON, IN(pids), .help = "List each step's processes, node by node"},
    {"series", 0, FLAG_ON, IN(series), .help = "Show each job's use over time"},
    {"verbose", 'v', FLAG_ON, IN(verbose), .help = "Say which jobs are asked about"},
};

static const struct command_line command_line = {
    "-j JOB[.STEP] [OPTION...]", "Shows what running steps use.", flags, ARRAY_LEN(flags), NULL};

struct sstat {
    struct options options;
    struct arena arena;
    struct client client;
    struct display display;
    VEC(struct column) columns;
    struct report report;
    bool failed;
};

/* ---- Columns ---- */

static void pids(struct buf *out, const struct row *row)
{
    for (size_t i = 0; row->processes && i < row->processes->n_pids; i++) {
        buf_separate(out, ",");
        buf_put_number(out, row->processes->pids[i], 0);
    }
}

static void nodes(struct buf *out, const struct row *row)
{
    buf_puts(out, row->processes ? row->processes->node : row->step->nodelist);
}

static void cpus_in_use(struct buf *out, const struct row *row)
{
    buf_printf(out, "%.2f", (double)row->point->cpu_milli / MILLI);
}

static int64_t gpu_percent(const struct row *row)
{
    return row->point->has_gpus ? (int64_t)((row->point->gpu_milli + 5) / 10) : NO_NUMBER;
}

static int64_t gpu_memory(const struct row *row)
{
    return row->point->has_gpus ? (int64_t)row->point->gpu_memory_mib : NO_NUMBER;
}

static const struct column series_columns[] = {
    {"JobID", .width = -12, TEXT(row_id)},
    {"Time", .width = 19, AT(point, time), NULL, AS_MOMENT},
    {"CPUs", .width = 8, TEXT(cpus_in_use)},
    {"Memory", .width = 10, AT(point, memory_mib), NULL, AS_MEMORY},
    {"GPUUtil", .width = 8, NUMBER(gpu_percent)},
    {"GPUMemory", .width = 10, NUMBER(gpu_memory), NULL, AS_MEMORY},
};

/* Those of sacct's that are about use, in its order. */
static void gather_columns(struct sstat *sstat)
{
    for (size_t i = 0; i < sacct_columns.count; i++) {
        const struct column *column = &sacct_columns.at[i];
        if (text_equal(column->name, "NodeList"))
            vec_push(&sstat->columns, (struct column){"Nodelist", .width = 20, TEXT(nodes)});
        if (text_list_has(DEFAULT_FIELDS ",ConsumedEnergyRaw,ReqCPUFreq", column->name))
            vec_push(&sstat->columns, *column);
        if (text_equal(column->name, "NTasks"))
            vec_push(&sstat->columns, (struct column){"Pids", .width = 20, TEXT(pids)});
    }
}

static int choose_fields(struct sstat *sstat, struct error *err)
{
    const struct options *options = &sstat->options;
    struct columns columns = {sstat->columns.at, sstat->columns.count};
    const char *usual = options->pids ? PID_FIELDS : DEFAULT_FIELDS;
    if (options->series) {
        columns = (struct columns)COLUMNS(series_columns);
        usual = "all";
    }
    if (options->series && options->pids)
        return fail(err, ERR_INVALID, "give either --series or --pidformat");
    sstat->report.grid = grid_for(options->parsable, options->parsable_open);
    sstat->display.unconverted = options->no_convert;
    return report_add_columns(&sstat->report, &columns, options->fields ? options->fields : usual,
                              err);
}

static bool shows_pids(const struct sstat *sstat)
{
    vec_each (field, &sstat->report.fields)
        if (text_equal(field->column->name, "Pids"))
            return true;
    return false;
}

/* ---- Rows ---- */

static void print_step(struct sstat *sstat, struct row row, const StepUse *use)
{
    StepRecord step = *use->step;
    NodeGrant script = {.tasks = 1}, *grants[] = {&script};
    if (step.key->step == STEP_SCRIPT) {
        step.grants = grants;
        step.n_grants = 1;
    }
    row.step = &step;
    if (*use->awaited) {
        struct buf name = {0};
        row_id(&name, &row);
        cli_warning("%s has no fresh figures from %s", buf_text(&name), use->awaited);
        buf_free(&name);
    }
    for (size_t i = 0; shows_pids(sstat) && i < use->n_processes; i++) {
        row.processes = use->processes[i];
        report_put_row(&sstat->report, &row);
    }
    if (!row.processes)
        report_put_row(&sstat->report, &row);
}

/* The script comes first, and then the steps by number. Returns whether there were any. */
static bool print_job(struct sstat *sstat, const JobRef *ref, const JobUse *use)
{
    struct row row = {.display = &sstat->display, .job = use->job};
    for (size_t i = 0; sstat->options.series && i < use->n_series; i++) {
        row.point = use->series[i];
        report_put_row(&sstat->report, &row);
    }
    if (sstat->options.series)
        return true;

    bool wants_all = sstat->options.all_steps || ref->has_step, has_printed = false;
    for (size_t i = 0; i < use->n_steps && (wants_all || !has_printed); i++) {
        const StepRecord *step = use->steps[i]->step;
        row.part_number = step->spec ? step->spec->job_part : 0;
        if (ref_names_part(ref, use->job, row.part_number) &&
            (wants_all || !step_number_word(step->key->step))) {
            print_step(sstat, row, use->steps[i]);
            has_printed = true;
        }
    }
    if (!has_printed && use->job->script_running && !wants_all)
        cli_notice("job %u runs only its batch script: see it with -a", use->job->id);
    return use->n_steps;
}

/* As in Slurm, a job that is not running is no failure: scripts ask about jobs that are ending. */
static int stat_job(struct sstat *sstat, JobRef *ref, struct error *err)
{
    struct buf text = {0};
    job_ref_format(ref, &text);
    const char *name = arena_take(&sstat->arena, &text);
    if (sstat->options.verbose)
        cli_notice("asking about %s", name);
    const UseReport *report = live_use_fetch(&sstat->client, ref, &sstat->arena, err);
    if (!report && err->code != ERR_NOT_FOUND && err->code != ERR_DENIED)
        return -1;
    if (!report) {
        cli_error("couldn't get steps for job %s: %s", name, err->message);
        sstat->failed |= err->code == ERR_DENIED;
        return 0;
    }

    bool any = false;
    for (size_t i = 0; i < report->n_jobs; i++)
        any |= print_job(sstat, ref, report->jobs[i]);
    if (!any && ref->has_step)
        cli_error("StepId=%s not found running.", name);
    else if (!any)
        cli_error("No steps running for job %s", name);
    return 0;
}

static int read_jobs(struct sstat *sstat, const string_vec *words, JobFilter *jobs,
                     struct error *err)
{
    if (sstat->options.jobs && job_refs_parse(jobs, sstat->options.jobs, &sstat->arena, err) < 0)
        return -1;
    vec_each (word, words)
        if (job_refs_parse(jobs, *word, &sstat->arena, err) < 0)
            return -1;
    return jobs->n_refs ? 0
                        : fail(err, ERR_INVALID, "name a running job, as in -j 7 or -j 7.batch");
}

static int run(struct sstat *sstat, const string_vec *words, struct error *err)
{
    gather_columns(sstat);
    if (sstat->options.list_fields) {
        report_list_columns(&(struct columns){sstat->columns.at, sstat->columns.count});
        return 0;
    }
    JobFilter jobs = JOB_FILTER__INIT;
    if (read_jobs(sstat, words, &jobs, err) < 0 || choose_fields(sstat, err) < 0)
        return -1;
    if (!sstat->options.no_heading)
        report_put_heading(&sstat->report);
    for (size_t i = 0; i < jobs.n_refs; i++)
        if (stat_job(sstat, jobs.refs[i], err) < 0)
            return -1;
    return sstat->failed;
}

int sstat_main(int argc, char **argv)
{
    struct sstat sstat = {.display = display_from_environment()};
    string_vec words = {0};
    struct error err;
    client_init(&sstat.client);
    enum flags_outcome outcome =
        flags_read(&command_line, argc, argv, &sstat.options, &sstat.arena, &words);
    int result = outcome == FLAGS_READ ? run(&sstat, &words, &err) : outcome == FLAGS_WRONG;
    report_close(&sstat.report);
    vec_free(&sstat.columns);
    vec_free(&words);
    client_close(&sstat.client);
    arena_free(&sstat.arena);
    return output_exit_status(result, &err);
}
