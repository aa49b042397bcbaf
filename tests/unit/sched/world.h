/* A scheduler with a clock, a cluster from the text of slurm.conf, and jobs from sbatch's options.
 *
 * Every start is checked against plain sums: nothing is over-allocated, and no id is given twice.
 * Strings last until the next world. */
#pragma once

#include "sched/sched.h"
#include "unit.h"

/* The clock's start. Times in the calls below count from here. */
#define EPOCH 1800000000

struct test_job {
    struct job job;
    JobSpec *spec;
    seconds run_time;    /* it ends after this, or at its time limit if that is sooner */
    seconds started;     /* -1 until it does */
    const char *relaxed; /* these two as its start said */
    seconds topology_wait;
    bool ended;
    job_id preempted_by; /* a victim runs to the end of its grace, and is not queued again */
    bool requeues;
};

extern struct world {
    struct cluster *cluster;
    struct roster *roster;
    struct sched *sched;
    struct arena arena;
    struct warnings warnings; /* of the last submission */
    VEC(struct test_job *) jobs;
    seconds now;
    uid_t uid; /* who submits; their name is "u" and this number */
    void (*on_preempt)(const struct decision *decision); /* before it is carried out */
    void (*on_start)(const struct test_job *job);
} world;

/* Ends any earlier world. Every node is up. `gres` may be NULL. */
void given_files(const char *conf, const char *gres);
/* The same, with one default partition of all nodes, `main`, unless the text has partitions. */
PRINTF(1, 2) void given(const char *conf, ...);
/* For changes that slurm.conf cannot make: call it after making them, before any job. */
void world_restart(void);

/* Adopted, and no more. Parts are separated by " : ". */
PRINTF(1, 2) struct test_job *held(const char *options, ...);
/* Admitted and enqueued, with no pass yet. */
PRINTF(1, 2) struct test_job *enqueue(const char *options, ...);
/* The same, followed by a pass. */
PRINTF(1, 2) struct test_job *submit(const char *options, ...);
/* Why the job is refused, or "" if it is not. */
PRINTF(1, 2) const char *refusal(const char *options, ...);

void run_pass(void);
/* Ends or cancels the job, and runs a pass. */
void finish(struct test_job *job);
/* Ends jobs and runs passes as their times come. */
void run_until(seconds time);
void set_up(const char *node, bool up);

static inline bool is_running(const struct test_job *job)
{
    return job->job.allocation;
}

/* Of a running job: "n[1-2]", or "" if it is not running. */
const char *nodes_of(const struct test_job *job);
/* Each grant: "n1 tasks=2 cpus=0-3 mem=1024 gpu0 gpu1:250", joined by "; ". */
const char *grants_of(const struct test_job *job);
/* One field of each grant: "tasks" gives "2,2". Also cpus, mem and gpus, as numbers. */
const char *each(const struct test_job *job, const char *field);

/* "Resources", or "ReqNodeNotAvail, UnavailableNodes:n1". */
const char *reason_of(const struct test_job *job);
/* -1 if it is not known. */
seconds expected_start(const struct test_job *job);
PartTotals *estimate_of(const struct test_job *job, uint32_t part);

/* A repeatable stream of numbers, from `least` to `most`. */
void random_seed(uint64_t seed);
uint32_t random_between(uint32_t least, uint32_t most);
