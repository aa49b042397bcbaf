/* The figures by which schedules are compared. Times are in seconds. */
#pragma once

#include "sim/replay.h"

/* Of the jobs of some group that ran. */
struct waits {
    size_t jobs;
    double mean, bounded_slowdown;
    seconds median, p95, longest;
    double cpu_hours, gpu_hours;
    size_t preemptions;
    double lost_cpu_hours, lost_gpu_hours; /* of those above */
};

/* A job's size is in GPUs, if the workload uses any, and otherwise in CPUs. Class 0 has the jobs
 * with no GPU, class 1 those of one or less, and each later class doubles. */
enum {
    SIZE_CLASSES = 26
};

struct account_waits {
    const char *account;
    struct waits waits;
};

struct figures {
    struct waits all, by_size[SIZE_CLASSES];
    VEC(struct account_waits) by_account; /* the busiest first */
    seconds first_submit, last_end;
    double cpu_utilization, gpu_utilization; /* fractions, between those two times */
};

/* Whether sizes and use are best given in GPUs. */
bool figures_count_gpus(const struct workload *workload, const struct testbed *testbed);
/* "1", "2", "3-4", "5-8". */
NEVER_NULL const char *size_class_name(size_t size_class, struct arena *arena);

struct figures figures_of(const struct workload *workload, const struct schedule *schedule,
                          bool in_gpus);
void figures_free(struct figures *figures);

/* The means over each of `count` equal periods between `from` and `to`. */
struct usage_series {
    double *percent_used; /* of CPUs or GPUs */
    double *waiting;      /* jobs */
};

struct usage_series usage_series_of(const struct workload *workload,
                                    const struct schedule *schedule, bool in_gpus, seconds from,
                                    seconds to, size_t count, struct arena *arena);
