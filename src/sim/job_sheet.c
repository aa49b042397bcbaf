/* A table with a job on each row: sacct's output, or anybody's CSV. */
#include <ctype.h>
#include <math.h>

#include "base/sizes.h"
#include "base/text.h"
#include "sim/trace.h"

enum {
    ID,
    NAME,
    USER,
    ACCOUNT,
    PARTITION,
    QOS,
    STATE,
    SUBMIT,
    ELIGIBLE,
    START,
    END,
    WAIT,
    RUN_TIME,
    TIME_LIMIT,
    NODES,
    CPUS,
    GPUS,
    GPU_SHARE,
    GPU_TYPE,
    MEMORY,
    TRES_ASKED,
    TRES_GIVEN,
    GRES,
    COLUMNS,
};

static const struct column columns[COLUMNS] = {
    [ID] = {"job", CELL_TEXT, "job_id job_id_raw job id job_number"},
    [NAME] = {"name", CELL_FREE_TEXT, "job_name name"},
    [USER] = {"user", CELL_TEXT, "user user_name user_id uid owner"},
    [ACCOUNT] = {"account", CELL_TEXT, "account team project vc virtual_cluster group cluster"},
    [PARTITION] = {"partition", CELL_TEXT, "partition queue"},
    [QOS] = {"QOS", CELL_TEXT, "qos qos_name"},
    [STATE] = {"state", CELL_TEXT, "state status job_state"},
    [SUBMIT] = {"submit time", CELL_MOMENT,
                "submit submit_time submitted submitted_time submitted_at submission_time "
                "time_submit arrival arrival_time creation_time created_at timestamp"},
    [ELIGIBLE] = {"eligible time", CELL_MOMENT, "eligible eligible_time time_eligible"},
    [START] = {"start time", CELL_MOMENT,
               "start start_time started started_at time_start scheduled_time"},
    [END] = {"end time", CELL_MOMENT,
             "end end_time ended ended_at time_end finish_time finished_at deletion_time"},
    [WAIT] = {"wait", CELL_DURATION, "wait wait_time waiting_time"},
    [RUN_TIME] = {"run time", CELL_DURATION,
                  "run_time elapsed_raw elapsed elapsed_time duration run execution_time"},
    [TIME_LIMIT] = {"time limit", CELL_DURATION,
                    "time_limit_raw/min time_limit limit estimate estimated_run_time "
                    "requested_time req_time wall_time_req wall_time"},
    [NODES] = {"node count", CELL_COUNT, "nodes n_nodes alloc_nodes num_nodes node_num req_nodes"},
    [CPUS] = {"CPU count", CELL_COUNT,
              "cpus alloc_cpus n_cpus num_cpus num_cpu cpu_num req_cpus cpu cores num_cores "
              "procs n_procs num_procs processors requested_processors size"},
    [GPUS] = {"GPU count", CELL_COUNT, "gpus n_gpus num_gpus num_gpu gpu_num req_gpus gpu"},
    [GPU_SHARE] = {"GPU share", CELL_COUNT, "gpu_milli/milli gpu_share"},
    [GPU_TYPE] = {"GPU type", CELL_TEXT, "gpu_type gpu_model"},
    [MEMORY] = {"memory", CELL_MEMORY, "memory mem req_mem requested_memory"},
    [TRES_ASKED] = {"ReqTRES", CELL_TEXT, "req_tres"},
    [TRES_GIVEN] = {"AllocTRES", CELL_TEXT, "alloc_tres tres"},
    [GRES] = {"GRES", CELL_TEXT, "alloc_gres req_gres gres"},
};

struct sheet job_sheet(void)
{
    return (struct sheet){.columns = columns, .column_count = COLUMNS};
}

/* ---- Sizes ---- */

struct size_reader {
    struct sheet_row *row;
    struct arena *scratch;
    double nodes, cpus, gpus, memory_mib;
    const char *gpu_type;
};

/* cpu=8,gres/gpu=2,gres/gpu:a100=2,mem=64G,node=1 */
static void read_tres(struct size_reader *size, size_t column)
{
    string_vec items = {0};
    text_split(size->scratch, sheet_text(size->row, column), ",", &items);
    double typed = 0, untyped = 0;
    size_t types = 0;
    vec_each (item, &items) {
        const char *at = *item;
        if (scan_word_nocase(&at, "cpu=")) {
            size->cpus = sheet_value_in(size->row, column, at, CELL_COUNT);
        } else if (scan_word_nocase(&at, "node=")) {
            size->nodes = sheet_value_in(size->row, column, at, CELL_COUNT);
        } else if (scan_word_nocase(&at, "mem=")) {
            size->memory_mib = sheet_value_in(size->row, column, at, CELL_MEMORY);
        } else if (scan_word_nocase(&at, "gres/gpu=")) {
            untyped = sheet_value_in(size->row, column, at, CELL_COUNT);
        } else if (scan_word_nocase(&at, "gres/gpu:") && strchr(at, '=')) {
            typed += sheet_value_in(size->row, column, strchr(at, '=') + 1, CELL_COUNT);
            size->gpu_type = types++ ? "" : arena_strndup(size->scratch, at, strcspn(at, "="));
        }
    }
    if (typed || untyped)
        size->gpus = MAX(typed, untyped);
    vec_free(&items);
}

/* gpu, gpu:2 or gpu:a100:2, as older releases of Slurm print it. */
static void read_gres(struct size_reader *size)
{
    string_vec items = {0};
    text_split(size->scratch, sheet_text(size->row, GRES), ",", &items);
    vec_each (item, &items) {
        const char *last = strrchr(*item, ':');
        if (text_equal(*item, "gpu") || text_starts_with(*item, "gpu:"))
            size->gpus += last && isdigit((unsigned char)last[1])
                              ? sheet_value_in(size->row, GRES, last + 1, CELL_COUNT)
                              : 1;
    }
    vec_free(&items);
}

/* Older releases of Slurm end ReqMem with 'c' or 'n': for each CPU or node. */
static double read_memory(struct size_reader *size)
{
    char *text = arena_strdup(size->scratch, sheet_text(size->row, MEMORY));
    char *last = text + MAX(strlen(text), 1) - 1;
    double times = *last == 'c' ? size->cpus : *last == 'n' ? size->nodes : 1;
    if (*last == 'c' || *last == 'n' || *last == '?')
        *last = '\0';
    return sheet_value_in(size->row, MEMORY, text, CELL_MEMORY) * MAX(times, 1);
}

static uint64_t whole(double value)
{
    return (uint64_t)llround(MIN(MAX(value, 0), 1e15));
}

/* What was given is the better guide to amounts, but only a request binds the type of GPU. */
static struct job_size read_size(struct sheet_row *row, struct workload *workload,
                                 struct arena *scratch)
{
    struct size_reader size = {row, scratch, .gpu_type = sheet_text(row, GPU_TYPE)};
    size.nodes = sheet_value(row, NODES, 0);
    size.cpus = sheet_value(row, CPUS, 0);
    size.gpus = sheet_value(row, GPUS, 0) * sheet_value(row, GPU_SHARE, 1);
    if (!size.gpus)
        read_gres(&size);
    size.memory_mib = read_memory(&size);
    read_tres(&size, TRES_ASKED);
    const char *gpu_type = size.gpu_type;
    read_tres(&size, TRES_GIVEN);
    return (struct job_size){
        .total = {whole(size.cpus * MILLI), whole(size.gpus * MILLI)},
        .memory_mib = whole(ceil(size.memory_mib)),
        .nodes = (uint32_t)MIN(whole(size.nodes), INT32_MAX),
        .gpu_type = workload_name(workload, gpu_type),
        .partitions = workload_name(workload, sheet_text(row, PARTITION)),
        .qos = workload_name(workload, sheet_text(row, QOS)),
    };
}

/* ---- Times ---- */

static seconds read_moment(struct sheet_row *row, size_t column)
{
    double value = sheet_value(row, column, -1);
    return value < 0 ? NO_TIME : (seconds)value;
}

/* sacct counts whole seconds, so a job that ran to its end may show none. */
static seconds read_run_time(struct sheet_row *row, seconds start)
{
    seconds end = read_moment(row, END);
    double between = start == NO_TIME || end == NO_TIME ? -1 : (double)(end - start);
    double run_time = ceil(sheet_value(row, RUN_TIME, between));
    const char *state = sheet_text(row, STATE);
    if (run_time == 0 && (text_equal(state, "COMPLETED") || text_equal(state, "FAILED")))
        return 1;
    return run_time < (double)FOREVER ? (seconds)run_time : 0;
}

static void read_times(struct sheet_row *row, const struct trace_options *options,
                       struct trace_job *job)
{
    seconds start = read_moment(row, START), eligible = read_moment(row, ELIGIBLE);
    seconds wait = read_moment(row, WAIT);
    job->submit = read_moment(row, SUBMIT);
    job->begin = MAX(job->submit, start == NO_TIME ? eligible : MIN(eligible, start));
    job->run_time = read_run_time(row, start);
    if (start == NO_TIME && wait != NO_TIME && job->submit != NO_TIME)
        start = job->begin + wait;
    bool is_recorded = job->submit != NO_TIME && start >= job->begin;
    job->recorded_start = is_recorded ? start : NO_TIME;
    job->recorded_wait = is_recorded ? start - job->begin : NO_TIME;

    if (sheet_has(row->sheet, TIME_LIMIT))
        job->time_limit = (seconds)ceil(MAX(sheet_value(row, TIME_LIMIT, 0), 0));
    else
        job->time_limit = options->time_limit ? options->time_limit : job->run_time;
}

/* ---- Rows ---- */

/* 7.batch, or 7_2.0 if there is a job 7_2: without -X, sacct lists the steps too. */
static bool is_step(const struct sheet_row *row, const struct map *ids)
{
    const char *id = sheet_text(row, ID);
    size_t length = strspn(id, "0123456789_+");
    return length && id[length] == '.' &&
           (isalpha((unsigned char)id[length + 1]) || map_get(ids, id, length));
}

static const char *find_flaw(const struct sheet_row *row, const struct trace_job *job)
{
    if (job->submit == NO_TIME)
        return "no submit time";
    if (job->run_time <= 0)
        return sheet_has(row->sheet, START) && !*sheet_text(row, START) ? "never started"
                                                                        : "no run time";
    if (!job->size.total.cpu_milli && !job->size.total.gpu_milli && !job->size.nodes)
        return "no size";
    return NULL;
}

static int add_row(struct sheet_row *row, const struct trace_options *options,
                   struct workload *workload, struct arena *scratch, struct error *err)
{
    struct trace_job job = {.order = row->line};
    read_times(row, options, &job);
    job.size = read_size(row, workload, scratch);
    int soundness = sheet_row_check(row, &workload->drops, err);
    if (soundness <= 0)
        return soundness;
    const char *flaw = find_flaw(row, &job);
    if (flaw) {
        drops_add(&workload->drops, flaw, "line %u", row->line);
        return 0;
    }
    job.label = sheet_label(row, sheet_has(row->sheet, ID) ? ID : NAME, &workload->arena);
    job.submitter = workload_submitter(workload, sheet_text(row, USER), sheet_text(row, ACCOUNT));
    vec_push(&workload->jobs, job);
    return 0;
}

static int check_columns(const struct sheet *sheet, struct error *err)
{
    static const size_t sizes[] = {NODES, CPUS, GPUS, TRES_ASKED, TRES_GIVEN, GRES};
    if (sheet_require(sheet, SUBMIT, err) < 0)
        return -1;
    if ((!sheet_has(sheet, START) || !sheet_has(sheet, END)) &&
        sheet_require(sheet, RUN_TIME, err) < 0)
        return -1;
    for (size_t i = 0; i < ARRAY_LEN(sizes); i++)
        if (sheet_has(sheet, sizes[i]))
            return 0;
    return fail(err, ERR_INVALID,
                "the header on line %u has no column for the size of a job: name it cpus, gpus or "
                "nodes, or add AllocTRES to sacct's -o",
                sheet->header_line);
}

static void note_time_limits(const struct sheet *sheet, const struct trace_options *options,
                             struct workload *workload)
{
    if (!sheet_has(sheet, TIME_LIMIT) && !options->time_limit)
        warnings_add(&workload->notes,
                     "the trace has no time limits, so each job asks for just the time that it "
                     "needs, which flatters policies that use limits; --time-limit sets another");
}

int job_sheet_parse(struct sheet *sheet, const struct trace_options *options,
                    struct workload *workload, struct error *err)
{
    if (check_columns(sheet, err) < 0)
        return -1;
    struct map ids = {0};
    for (size_t i = 0; sheet_has(sheet, ID) && i < sheet->lines.count; i++) {
        struct sheet_row row = sheet_row(sheet, i);
        map_put_text(&ids, sheet_text(&row, ID), sheet);
    }
    struct arena scratch = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < sheet->lines.count; i++) {
        struct sheet_row row = sheet_row(sheet, i);
        if (!is_step(&row, &ids))
            result = add_row(&row, options, workload, &scratch, err);
        arena_reset(&scratch);
    }
    arena_free(&scratch);
    map_free(&ids);
    note_time_limits(sheet, options, workload);
    workload->epoch = sheet->has_dates ? 0 : NO_TIME;
    return result;
}
