/* Traces: the Standard Workload Format, the output of `sacct -P`, and CSV. The content says which.
 */
#pragma once

#include "sim/sheet.h"
#include "sim/workload.h"

struct trace_options {
    struct notation notation;
    /* For a trace that has no time limits: the one that every job asks for. With 0, each asks for
     * just the time that it needs. */
    seconds time_limit;
};

/* Both fill a zeroed workload, sorted, and fail if no job is left. The second destroys `text`. */
int trace_load(const char *path, const struct trace_options *options, struct workload *workload,
               struct error *err);
int trace_parse(char *text, const struct trace_options *options, struct workload *workload,
                struct error *err);

/* ---- The formats ---- */

bool swf_has_header(const char *text);
bool swf_has_record(const char *text);
void swf_parse(char *text, struct workload *workload);

/* An empty sheet that knows the columns of a table of jobs. */
struct sheet job_sheet(void);
int job_sheet_parse(struct sheet *sheet, const struct trace_options *options,
                    struct workload *workload, struct error *err);
