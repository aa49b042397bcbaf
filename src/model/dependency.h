/* The language of --dependency: afterok:7:8,singleton or after:7+5?afterany:9_2. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/times.h"

enum condition_kind {
    AFTER,
    AFTER_ANY,
    AFTER_OK,
    AFTER_NOT_OK,
    AFTER_CORRESPONDING,
    SINGLETON,
};

/* The `task` of a condition on a plain job or a whole array. */
#define ANY_TASK UINT32_MAX

struct condition {
    enum condition_kind kind;
    uint32_t job, task;
    seconds delay; /* after:7+5 */
    bool failed;   /* it can never be met */
};

struct dependency {
    bool any; /* '?': one condition is enough */
    VEC(struct condition) conditions;
};

/* Fills a zeroed dependency. Also reads what dependency_format() wrote. */
int dependency_parse(struct dependency *dependency, const char *text, struct error *err);
/* As squeue shows it: afterok:7(unfulfilled),afterany:8(failed). */
void dependency_format(const struct dependency *dependency, struct buf *out);
void dependency_free(struct dependency *dependency);
