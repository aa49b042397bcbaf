/* seff: how much of what a job was given it used. */
#include "base/sizes.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/sacct/columns.h"
#include "cli/sacct/figures.h"
#include "cli/view/flags.h"
#include "cli/view/output.h"
#include "model/idle_rule.h"
#include "model/pods.h"
#include "model/usage.h"
#include "view/job_fields.h"
#include "view/live_use.h"
#include "view/step_walk.h"
#include "wire/job_ref.h"

struct options {
    const char *clusters;
};

static const struct flag flags[] = {
    {"clusters", 'M', FLAG_TEXT, offsetof(struct options, clusters), "NAME", "Must be this cluster",
     NULL},
};

static const struct command_line command_line = {
    "JOB...", "Shows how well a job used its CPUs, memory and GPUs.", flags, ARRAY_LEN(flags),
    NULL};

struct seff {
    struct arena arena;
    struct client client, live_client;
    struct display display;
    JobRef *ref;
    bool was_found;
    struct buf out;
};

/* Over a job's steps. Memory is the most that any one of them had. */
struct sums {
    uint64_t cpu_ms, memory_bytes;
    int64_t gpu_percent, gpu_memory_bytes; /* of the step that had most; or NO_NUMBER */
    const GpuUse *gpus;
    bool is_partial; /* running steps are left out */
};

static void add_step(const struct row *row, void *context)
{
    struct sums *sums = context;
    int64_t memory =
        MAX(figure_total(row, MEASURE__KIND__RESIDENT), figure_most(row, MEASURE__KIND__RESIDENT));
    const Measure *resident = usage_find(row->step->usage, MEASURE__KIND__RESIDENT);
    const Measure *busy = usage_find(row->step->usage, MEASURE__KIND__GPU_BUSY);
    sums->cpu_ms += (uint64_t)MAX(figure_total(row, MEASURE__KIND__CPU), 0);
    sums->memory_bytes =
        MAX(sums->memory_bytes, MAX((uint64_t)MAX(memory, 0), resident ? resident->total : 0));
    sums->gpu_percent = MAX(sums->gpu_percent, busy ? (int64_t)busy->total : NO_NUMBER);
    sums->gpu_memory_bytes =
        MAX(sums->gpu_memory_bytes, figure_total(row, MEASURE__KIND__GPU_MEMORY));
}

static void add_ended_step(const struct row *row, void *context)
{
    if (row->step->end_time)
        add_step(row, context);
}

static void add_running_steps(struct seff *seff, struct row row, struct sums *sums)
{
    JobRef *ref = ref_to_record(&seff->arena, row.job);
    struct error another_users;
    const UseReport *report = live_use_fetch(&seff->live_client, ref, &seff->arena, &another_users);
    sums->is_partial = !report || !report->n_jobs;
    if (sums->is_partial)
        return;
    const JobUse *use = report->jobs[0];
    sums->gpus = use->job->gpu_use;
    for (size_t i = 0; i < use->n_steps; i++) {
        row.step = use->steps[i]->step;
        if ((row.step->spec ? row.step->spec->job_part : 0) == row.part_number)
            add_step(&row, sums);
    }
}

/* ---- Lines ---- */

static void put_line(struct buf *out, const char *label, const struct row *row,
                     void (*put)(struct buf *, const struct row *))
{
    struct buf value = {0};
    put(&value, row);
    buf_puts(out, label);
    text_put_printable(out, buf_text(&value));
    buf_free(&value);
}

static void put_bytes(struct buf *out, uint64_t bytes)
{
    static const char *const units[] = {"MB", "GB", "TB", "PB"};
    double size = (double)bytes / (1 << 20);
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < ARRAY_LEN(units); unit++)
        size /= 1024;
    buf_printf(out, "%.2f %s", size, units[unit]);
}

static void put_share(struct buf *out, const char *label, double part, double whole)
{
    buf_printf(out, "%s: %.2f%% of ", label, whole > 0 ? 100 * part / whole : 0);
}

static void put_identity(struct buf *out, const struct row *row)
{
    const JobRecord *job = row->job;
    put_line(out, "Job ID: ", row, row_raw_id);
    if (job->array_id)
        put_line(out, "\nArray Job ID: ", row, row_id);
    put_line(out, "\nCluster: ", row, row_cluster);
    buf_puts(out, "\nUser/Group: ");
    text_put_printable(out, job->user);
    put_line(out, "/", row, row_group);
    put_line(out, "\nState: ", row, accounted_state_name);
    if (job->end_time)
        buf_printf(out, " (exit code %d)", (int)(accounted_wait_status(row) >> 8));
    int64_t nodes = MAX(row_node_count(row), 1), cpus = row_cpus(row);
    if (cpus == 1)
        buf_puts(out, "\nCores: 1\n");
    else
        buf_printf(out, "\nNodes: %jd\nCores per node: %jd\n", (intmax_t)nodes,
                   (intmax_t)(cpus / nodes));
}

static void put_cpus_and_memory(struct buf *out, const struct row *row, const struct sums *sums)
{
    double held_ms = (double)(row_elapsed(row) * row_cpu_milli(row));
    buf_puts(out, "CPU Utilized: ");
    duration_format(out, (seconds)(sums->cpu_ms / 1000));
    put_share(out, "\nCPU Efficiency", (double)sums->cpu_ms, held_ms);
    duration_format(out, (seconds)(held_ms / 1000));
    buf_puts(out, " core-walltime\nJob Wall-clock time: ");
    duration_format(out, row_elapsed(row));
    buf_puts(out, "\nMemory Utilized: ");
    put_bytes(out, sums->memory_bytes);
    put_share(out, "\nMemory Efficiency", (double)sums->memory_bytes,
              (double)(row->totals->memory_mib << 20));
    put_bytes(out, row->totals->memory_mib << 20);
    buf_putc(out, '\n');
}

static void put_unmeasured(struct buf *out, const struct row *row)
{
    buf_puts(out, "CPU Efficiency: not measured\nJob Wall-clock time: ");
    duration_format(out, row_elapsed(row));
    buf_puts(out, "\nMemory Efficiency: not measured\n");
}

static void put_gpu_time(struct buf *out, const struct row *row, const struct sums *sums,
                         uint64_t gpu_milli)
{
    const GpuUse *use = sums->gpus;
    if (!use && sums->gpu_percent == NO_NUMBER) {
        buf_puts(out, "GPU Efficiency: not measured\n");
        return;
    }
    /* A job that was too short to be sampled as a whole has its steps' figures. */
    double busy = use ? (double)use->busy_ms / (double)use->measured_ms
                      : MIN((double)sums->gpu_percent * 10 / (double)gpu_milli, 1.0);
    seconds held = row_elapsed(row) * (seconds)gpu_milli / MILLI;
    buf_puts(out, "GPU Utilized: ");
    duration_format(out, (seconds)(busy * (double)held));
    put_share(out, "\nGPU Efficiency", busy, 1);
    duration_format(out, held);
    buf_puts(out, " GPU-walltime\n");
    if (use) {
        buf_puts(out, "GPU Idle Time: ");
        duration_format(out, (seconds)(use->idle_ms / 1000));
        buf_putc(out, '\n');
    }
}

static void put_gpus(struct buf *out, const struct row *row, const struct sums *sums)
{
    uint64_t gpu_milli = totals_gpu_milli(row->totals);
    if (!gpu_milli)
        return;
    buf_puts(out, "GPUs: ");
    count_format_milli(out, gpu_milli);
    buf_putc(out, '\n');
    put_gpu_time(out, row, sums, gpu_milli);

    const GpuUse *use = sums->gpus;
    if (use || sums->gpu_memory_bytes != NO_NUMBER) {
        buf_puts(out, "GPU Memory Utilized: ");
        put_bytes(out, use ? use->peak_memory_mib << 20 : (uint64_t)sums->gpu_memory_bytes);
        buf_puts(out, use ? " (on the fullest GPU)\n" : " (on all GPUs)\n");
    }
    if (use && use->device_memory_mib) {
        put_share(out, "GPU Memory Efficiency", (double)use->peak_memory_mib,
                  (double)use->device_memory_mib);
        put_bytes(out, use->device_memory_mib << 20);
        buf_putc(out, '\n');
    }
}

static void put_efficiency(struct seff *seff, const struct row *row)
{
    static const JobFilter every_step = JOB_FILTER__INIT;
    struct buf *out = &seff->out;
    struct sums sums = {
        .gpu_percent = NO_NUMBER, .gpu_memory_bytes = NO_NUMBER, .gpus = row->job->gpu_use};
    walk_steps(row, &every_step, add_ended_step, &sums);
    if (!row->job->end_time)
        add_running_steps(seff, *row, &sums);
    if (text_starts_with(row->job->user, POD_USER_PREFIX))
        put_unmeasured(out, row);
    else
        put_cpus_and_memory(out, row, &sums);
    put_gpus(out, row, &sums);
    if (row->job->idleness) {
        buf_puts(out, "Found idle: ");
        idleness_put_finding(row->job->idleness, out);
        buf_putc(out, '\n');
    }
    if (sums.is_partial)
        buf_puts(out, "WARNING: The steps that still run are left out.\n");
}

/* The id of an array is also that of one of its tasks, which is what it means here. */
static void put_job(const struct row *row, void *context)
{
    struct seff *seff = context;
    if (row->job->array_id && !*seff->ref->tasks && row->job->id != seff->ref->id)
        return;
    buf_separate(&seff->out, "\n");
    seff->was_found = true;
    put_identity(&seff->out, row);
    if (row_has_started(row))
        put_efficiency(seff, row);
    else
        buf_puts(&seff->out, "Efficiency not available for jobs that have not started.\n");
}

static int report_on(struct seff *seff, JobRef *ref, struct error *err)
{
    ListHistory query = LIST_HISTORY__INIT;
    query.steps = true;
    seff->ref = ref;
    seff->was_found = false;
    if (ref->has_step)
        return fail(err, ERR_INVALID, "name a whole job: sacct and sstat show its steps");
    if (walk_job_history(
            &(struct job_walk){&seff->client, &seff->display, put_job, .context = seff}, ref, query,
            err) < 0)
        return -1;
    return seff->was_found ? 0 : fail(err, ERR_NOT_FOUND, "Job not found: %u", ref->id);
}

static int run(struct seff *seff, const struct options *options, const string_vec *words,
               struct error *err)
{
    JobFilter jobs = JOB_FILTER__INIT;
    seff->client.cluster = options->clusters ? options->clusters : "";
    vec_each (word, words)
        if (job_refs_parse(&jobs, *word, &seff->arena, err) < 0)
            return -1;
    if (!jobs.n_refs)
        return fail(err, ERR_INVALID, "name a job, such as 7 or 7_3: `sacct` lists yours");
    for (size_t i = 0; i < jobs.n_refs; i++)
        if (report_on(seff, jobs.refs[i], err) < 0)
            return -1;
    return 0;
}

int seff_main(int argc, char **argv)
{
    struct seff seff = {.display = display_from_environment()};
    struct options options = {0};
    string_vec words = {0};
    struct error err;
    client_init(&seff.client);
    client_init(&seff.live_client);
    enum flags_outcome outcome =
        flags_read(&command_line, argc, argv, &options, &seff.arena, &words);
    int result =
        outcome == FLAGS_READ ? run(&seff, &options, &words, &err) : outcome == FLAGS_WRONG;
    output_close(&seff.out);
    vec_free(&words);
    client_close(&seff.client);
    client_close(&seff.live_client);
    arena_free(&seff.arena);
    return output_exit_status(result, &err);
}
