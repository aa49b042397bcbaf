/* The running cluster's own jobs, as a workload. */
#pragma once

#include "sim/workload.h"

/* Fills a zeroed workload with the jobs that had not ended before `since`. */
int history_load(seconds since, struct workload *workload, struct error *err);
