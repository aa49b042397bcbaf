/* The format strings of squeue and sinfo, their sort lists, and the patterns of file names. */
#include "cli/cli.h"
#include "cli/sinfo/columns.h"
#include "cli/sinfo/states.h"
#include "cli/squeue/columns.h"
#include "cli/view/table.h"
#include "fuzz.h"
#include "model/pattern.h"

static JobRecord *new_job(struct arena *arena)
{
    JobRecord *job = MESSAGE_NEW(arena, job_record);
    job->id = 7;
    job->array_id = 5;
    job->user = "alice";
    job->name = "caf\xc3\xa9";
    MESSAGE_APPEND(arena, job, parts, MESSAGE_NEW(arena, part_totals));
    return job;
}

static void print_job(const struct format *format, const JobRecord *job)
{
    static const struct display display = {.now = 2000, .cluster = "c", .unit = UNIT_FITTING};
    struct table table = {.format = format};
    table_add(&table, &(struct row){&display, job, .totals = job->parts[0]});
    table_print(&table, true);
    table_free(&table);
}

void fuzz(char *text, UNUSED size_t length, struct arena *arena)
{
    const struct catalogue *catalogues[] = {&squeue_job_columns, &squeue_step_columns,
                                            &sinfo_columns};
    const JobRecord *job = new_job(arena);
    struct error err;
    for (size_t i = 0; i < ARRAY_LEN(catalogues); i++) {
        struct format format = {0};
        format_read_letters(&format, catalogues[i], text, false, arena);
        format_read_names(&format, catalogues[i], text, arena);
        format_read_sort(&format, catalogues[i], text, NULL, &err);
        if (catalogues[i] == &squeue_job_columns && format_all_have(&format, SUMMARY))
            print_job(&format, job);
        format_free(&format);
    }

    struct state_filter states = {0};
    state_filter_read(&states, text, &err);
    state_filter_free(&states);

    struct buf path = {0};
    pattern_expand(&path, text, "/work", &(struct pattern_context){.job = job, .node = "n1"});
    buf_free(&path);
}
