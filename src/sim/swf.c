/* The Standard Workload Format of the Parallel Workloads Archive: comments that start with ';',
 * and a record of 18 numbers on each other line, in which -1 means "not known". */
#include <math.h>

#include "base/sizes.h"
#include "base/text.h"
#include "sim/cells.h"
#include "sim/trace.h"

enum field {
    JOB,
    SUBMIT,
    WAIT,
    RUN_TIME,
    ALLOCATED_CPUS,
    REQUESTED_CPUS = 7,
    ESTIMATE,
    REQUESTED_KIB, /* for each CPU */
    USER = 11,
    GROUP,
    FIELDS_USED,
    FIELDS = 18,
};

enum {
    HEADER_BYTES = 64 << 10,
    MOST_CPUS = INT32_MAX,
};

#define MOST_VALUE 1e11

/* The value of a comment such as "; MaxProcs: 128", or 0. */
static uint64_t header_value(const char *text, const char *key)
{
    for (const char *at = text; (at = strcasestr(at, key)); at++) {
        const char *value = at + strlen(key);
        uint64_t number;
        value += strspn(value, ":=,;\" \t");
        if (scan_number(&value, &number))
            return number <= MOST_VALUE ? number : 0;
    }
    return 0;
}

bool swf_has_header(const char *text)
{
    static const char *const keys[] = {"MaxProcs", "MaxNodes", "MaxRecords"};
    for (const char *line = text; *line && line - text < HEADER_BYTES;) {
        const char *key = line + strspn(line, "; \t\"");
        for (size_t i = 0; i < ARRAY_LEN(keys); i++)
            if (scan_word_nocase(&key, keys[i]))
                return true;
        line += strcspn(line, "\n");
        line += *line == '\n';
    }
    return false;
}

/* A spreadsheet may have put its own separator in place of the blanks. */
static char find_separator(const char *line)
{
    size_t length = strcspn(line, "\n");
    for (const char *separator = ";|\t,"; *separator; separator++) {
        size_t count = 0;
        for (size_t i = 0; i < length; i++)
            count += line[i] == *separator;
        if (count >= FIELDS_USED - 1)
            return *separator == '\t' ? ' ' : *separator;
    }
    return ' ';
}

/* Returns how many of the leading cells are numbers, up to FIELDS. */
static size_t read_numbers(const string_vec *cells, double *numbers)
{
    static const struct notation notation = {.decimal = DECIMAL_POINT};
    size_t count = 0;
    for (const char *rest; count < MIN(cells->count, FIELDS); count++)
        if (notation_number(&notation, cells->at[count], &numbers[count], &rest) != READING_OK ||
            *rest || !(fabs(numbers[count]) <= MOST_VALUE))
            break;
    return count;
}

bool swf_has_record(const char *text)
{
    char *copy = xstrndup(text, strnlen(text, HEADER_BYTES));
    string_vec cells = {0};
    double numbers[FIELDS];
    bool found = false;
    for (char *at = copy; *at && !found;) {
        cells_split(&at, find_separator(at), &cells);
        found = read_numbers(&cells, numbers) == FIELDS;
    }
    vec_free(&cells);
    free(copy);
    return found;
}

static const char *find_flaw(const double *record, double size, double most_cpus)
{
    if (record[SUBMIT] < 0)
        return "no submit time";
    if (size < 1)
        return "no size";
    if (record[ALLOCATED_CPUS] > most_cpus || record[REQUESTED_CPUS] > most_cpus)
        return "larger than MaxProcs";
    if (record[RUN_TIME] <= 0)
        return "no run time";
    return record[ESTIMATE] <= 0 ? "no time limit" : NULL;
}

static void add_record(struct workload *workload, const string_vec *cells, const double *record,
                       uint32_t line)
{
    uint64_t machine = workload->recorded_capacity.cpu_milli / MILLI;
    double size = record[record[REQUESTED_CPUS] > 0 ? REQUESTED_CPUS : ALLOCATED_CPUS];
    const char *flaw = find_flaw(record, size, machine ? (double)machine : MOST_CPUS);
    if (flaw) {
        drops_add(&workload->drops, flaw, "line %u", line);
        return;
    }
    seconds submit = (seconds)record[SUBMIT];
    seconds wait = record[WAIT] >= 0 ? (seconds)record[WAIT] : NO_TIME;
    const char *user = record[USER] < 0 ? "" : cells->at[USER];
    const char *group = record[GROUP] < 0 ? "" : cells->at[GROUP];
    struct trace_job job = {
        .label = arena_printf(&workload->arena, "%.0f", record[JOB]),
        .order = line,
        .submitter = workload_submitter(workload, *user ? user : "unknown", group),
        .submit = submit,
        .begin = submit,
        .time_limit = (seconds)ceil(record[ESTIMATE]),
        .size = {.total.cpu_milli = (uint64_t)size * MILLI,
                 .memory_mib = (uint64_t)ceil(MAX(record[REQUESTED_KIB], 0) / 1024 * size),
                 .gpu_type = "",
                 .partitions = ""},
        .run_time = (seconds)ceil(MIN(record[RUN_TIME], record[ESTIMATE])),
        .recorded_start = wait == NO_TIME ? NO_TIME : submit + wait,
        .recorded_wait = wait,
    };
    vec_push(&workload->jobs, job);
}

static void read_header(const char *text, struct workload *workload)
{
    uint64_t cpus = header_value(text, "MaxProcs"), epoch = header_value(text, "UnixStartTime");
    workload->recorded_capacity.cpu_milli = (cpus ? cpus : header_value(text, "MaxNodes")) * MILLI;
    workload->epoch = epoch ? (seconds)epoch : NO_TIME;
}

static bool is_comment(const char *line)
{
    return strchr(";#\n", line[strspn(line, " \t\",|")]);
}

void swf_parse(char *text, struct workload *workload)
{
    read_header(text, workload);
    string_vec cells = {0};
    bool in_title = true;
    for (uint32_t line = 1; *text; line++) {
        char *row = text;
        text += strcspn(text, "\n");
        if (*text)
            *text++ = '\0';
        if (is_comment(row))
            continue;

        double record[FIELDS];
        cells_split(&row, find_separator(row), &cells);
        size_t count = read_numbers(&cells, record);
        in_title = in_title && count < 2;
        if (count >= FIELDS_USED)
            add_record(workload, &cells, record, line);
        else if (!in_title && count < cells.count)
            drops_add(&workload->drops, "unreadable record", "line %u: '%.80s' in field %zu", line,
                      cells.at[count], count + 1);
        else if (!in_title && count)
            drops_add(&workload->drops, "incomplete record", "line %u: %zu fields of %d", line,
                      count, FIELDS);
    }
    vec_free(&cells);
}
