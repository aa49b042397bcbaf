#include "sim/trace.h"

#include "base/text.h"
#include "sim/input.h"

static int parse_any_format(char *text, const struct trace_options *options,
                            struct workload *workload, struct error *err)
{
    struct sheet sheet = job_sheet();
    int result = 0;
    if (!swf_has_header(text) && sheet_find_header(&sheet, text))
        result = sheet_read_rows(&sheet, text, options->notation, err) < 0
                     ? -1
                     : job_sheet_parse(&sheet, options, workload, err);
    else if (swf_has_header(text) || swf_has_record(text))
        swf_parse(text, workload);
    else if (text[strspn(text, " \t\n")])
        result =
            fail(err, ERR_INVALID,
                 "it is not SWF, and no line is a header with columns such as submit, "
                 "run_time and cpus or gpus; from Slurm, save `sacct -aXP -o "
                 "JobID,User,Account,Partition,Submit,Start,Elapsed,Timelimit,AllocTRES,State`");
    sheet_free(&sheet);
    return result;
}

/* Many of them suggest limits in minutes that were read as seconds. */
static void note_overruns(struct workload *workload)
{
    size_t overruns = 0;
    vec_each (job, &workload->jobs)
        overruns += job->time_limit && job->run_time / 2 > job->time_limit;
    if (overruns > workload->jobs.count / 10)
        warnings_add(&workload->notes,
                     "%zu of %zu jobs ran for over twice their time limit, and are stopped at it; "
                     "limits in minutes need the heading time_limit_min",
                     overruns, workload->jobs.count);
}

int trace_parse(char *text, const struct trace_options *options, struct workload *workload,
                struct error *err)
{
    workload->epoch = NO_TIME;
    if (parse_any_format(text, options, workload, err) < 0)
        return -1;
    if (!workload->jobs.count)
        return drops_left_nothing(&workload->drops, "job", err);
    workload_sort(workload);
    note_overruns(workload);
    return 0;
}

int trace_load(const char *path, const struct trace_options *options, struct workload *workload,
               struct error *err)
{
    struct buf text = {0};
    workload->source = text_equal(path, "-") ? "standard input" : basename(path);
    int result = input_read(path, &text, err);
    if (result == 0)
        result = trace_parse(buf_text(&text), options, workload, err);
    buf_free(&text);
    return result < 0 ? fail_within(err, "%s", path) : 0;
}
