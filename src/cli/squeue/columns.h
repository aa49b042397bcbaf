/* What squeue can show of jobs and of steps. */
#pragma once

#include "cli/view/format.h"

extern const struct catalogue squeue_job_columns, squeue_step_columns;
