/* What a step's --input, --output or --error means. srun and the shepherds must agree on it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/spec.pb-c.h"

enum redirect_kind {
    REDIRECT_ALL,       /* srun's own stream, for every task */
    REDIRECT_ONE_TASK,  /* srun's own stream, for one task */
    REDIRECT_NONE,      /* /dev/null */
    REDIRECT_SRUN_FILE, /* one file for every task, which srun opens */
    REDIRECT_NODE_FILE, /* a file for each task or node, which is opened on the node */
};

struct redirect {
    enum redirect_kind kind;
    uint32_t rank; /* for REDIRECT_ONE_TASK */
};

struct redirect redirect_parse(const char *text);

/* Whether this task's stream passes through srun. */
bool redirect_reaches_srun(struct redirect redirect, uint32_t rank);

/* Whether a step's standard error goes wherever its standard output does. */
bool error_follows_output(const Process *process);

/* By default a job that runs again adds to its earlier logs. */
bool open_mode_truncates(Process__OpenMode mode, uint32_t attempt);
