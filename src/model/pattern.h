/* The file name patterns of --input, --output and --error: %j, %A_%a, %4t and the rest. */
#pragma once

#include "base/buf.h"
#include "model/record.pb-c.h"

struct pattern_context {
    const JobRecord *job;
    const char *node; /* NULL if it is not known yet: %N stays as it is */
    uint32_t step;    /* or STEP_SCRIPT */
    uint32_t node_index, task;
};

/* Appends the path, made absolute with `work_dir` if it is relative. */
void pattern_expand(struct buf *out, const char *pattern, const char *work_dir,
                    const struct pattern_context *context);

/* What a script's output goes to when the user names nothing. */
const char *pattern_default_output(const JobRecord *job);
