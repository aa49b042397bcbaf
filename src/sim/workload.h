/* The jobs to replay, whatever they were read from. Times are on the trace's own clock. */
#pragma once

#include "base/map.h"
#include "model/dependency.h"
#include "model/message.h"
#include "model/record.pb-c.h"
#include "model/roster_edit.pb-c.h"
#include "sim/drops.h"

/* The time of what did not happen, or is not known. */
#define NO_TIME INT64_MIN

/* What jobs hold, or what a cluster has. */
struct amounts {
    uint64_t cpu_milli, gpu_milli;
};

/* All that most traces say of a request. Zero and "" mean "not given". */
struct job_size {
    struct amounts total;
    uint64_t memory_mib; /* in all */
    uint32_t nodes;
    const char *gpu_type, *partitions;
    const char *qos; /* may be NULL */
};

struct submitter {
    uint32_t uid;
    const char *user, *account;
};

struct trace_job {
    const char *label; /* its id in the trace */
    uint64_t order;    /* breaks ties between equal submit times */
    struct submitter submitter;
    seconds submit, begin; /* `begin` is later if the job was held or deferred */
    seconds time_limit;    /* 0: its partition's default */
    struct job_size size;

    /* Only the stand-in agents and the reports read these. */
    seconds run_time;
    seconds recorded_start, recorded_wait; /* or NO_TIME */

    /* Only a cluster's own history has these. */
    const JobSpec *spec;           /* in place of `size` */
    struct dependency *dependency; /* in which `job` is an index into the workload */
    uint32_t array_size;           /* this job and the next are the tasks of one array */
    uint32_t array_throttle;
};

struct workload {
    const char *source; /* for people */
    VEC(struct trace_job) jobs;
    struct drops drops;
    struct warnings notes;
    struct amounts recorded_capacity; /* zero if it is not known */
    seconds epoch;                    /* the Unix time of the trace's time 0, or NO_TIME */
    const RosterRecords *roster;      /* of the cluster whose history it is */

    struct arena arena;
    struct map names, users;
};

/* The sum over a job's parts. */
struct amounts amounts_of_record(const JobRecord *record);

/* The workload's one copy of the text. */
NEVER_NULL const char *workload_name(struct workload *workload, const char *text);
/* Gives each user a uid. With no user named, the account stands for one. */
struct submitter workload_submitter(struct workload *workload, const char *user,
                                    const char *account);
/* Puts the jobs in order of submission. */
void workload_sort(struct workload *workload);
/* The most that was in use at once. A job with no recorded start counts from its submission. */
struct amounts workload_peak(const struct workload *workload);
void workload_free(struct workload *workload);
