/* The checks. They go by what clients were told, what was stored and what ran on the nodes, and
 * share no code with the scheduler or the core. Each ends the run if a promise is broken. */
#pragma once

#include "controller.h"
#include "host.h"
#include "store.h"

#define RESERVATION_NAME "kept"

/* A bit for each task of an array, or each replica. Any other job has the task 0. */
typedef uint32_t task_mask;

/* One sbatch or srun. Its job's name and script are its place in `submissions`. */
struct submission {
    const JobSpec *spec; /* as it was sent */
    job_id id;           /* 0 until it is stored */
    task_mask tasks, ever_started, ever_ended, ever_completed, ever_failed;
    bool is_acknowledged, is_cancelled, was_requeued;
    bool is_impossible; /* so said a refusal to release it */
};

/* A job id, and its last attempt. */
struct life {
    struct submission *submission;
    const JobRecord *record;
    uint32_t node_failures; /* since it was last held */
    node_mask nodes;
};

typedef VEC(struct life *) life_vec;

struct audit {
    VEC(struct submission *) submissions;
    life_vec lives;     /* by id, or NULL */
    life_vec holding;   /* those that have an allocation */
    VEC(StepKey) steps; /* by name; job 0 until it is stored */
    struct map launched, succeeded;
    millis last_progress; /* a start or an end */
};

/* ---- history.c: each job's records tell one story, and clients hear only that ---- */

void audit_open(struct world *world);
void audit_close(struct world *world);
/* Names the job. The spec must last as long as the run. */
NEVER_NULL struct submission *audit_add_submission(struct world *world, JobSpec *spec);
/* Of a job that is stored. */
NEVER_NULL struct submission *audit_submission_of(const struct world *world, job_id id);
NEVER_NULL const char *audit_name_step(struct world *world);

void audit_acknowledged(struct world *world, struct submission *submission, job_id id);
void audit_step_acknowledged(struct world *world, const StepRecord *step);
void audit_cancelled(struct world *world, struct submission *submission);
/* After the store has taken it. */
void audit_batch(struct world *world, const Batch *batch, const struct causes *causes);
void audit_every_task_ended(struct world *world);

/* ---- starts.c, placement.c and limits.c: a job starts only when, and where, it may ---- */

/* A batch shows only how things stood at its end, so a check passes over whatever it changed. */
struct start {
    const struct life *life;
    const JobRecord *job, *before; /* the second is NULL for a new id */
    const JobSpec *spec;
    const Batch *batch;
    const struct causes *causes;
};

void audit_start(struct world *world, const struct start *start);
void audit_placement(struct world *world, const struct start *start);
void audit_limits(struct world *world, const struct start *start);

static inline bool start_follows(const struct start *start, Request__BodyCase request)
{
    return start->causes->requests >> request & 1;
}

#define EXPECT_START(world, start, holds, why)                                                     \
    EXPECT(world, holds, "%s starts %s", job_text(world, (start)->job), why)

/* ---- nodes.c: what really runs ---- */

/* What jobs have of one node. */
struct load {
    uint32_t cpus; /* a bit for each */
    uint64_t memory_mib, bandwidth, gpu_milli[NODE_GPUS];
};

/* Returns what the node then has too little of, or NULL. */
const char *load_add(struct load *load, const NodeGrant *grant);

void audit_launch(struct world *world, const struct host *host, const Order *order);
void audit_result(struct world *world, const StepResult *result);
bool audit_script_succeeded(const struct world *world, const JobRecord *job);
void audit_erasure(struct world *world, const struct host *host, struct step_id id);
void audit_vacating(struct world *world, const struct host *host, struct step_id id);

/* ---- rest.c: what holds when the controller has nothing under way ---- */

/* The core knows what the store does, and no more. */
void audit_memory(struct world *world);
/* Whether it needs something that the rest of an idle cluster's queue might never bring. */
bool audit_may_wait_for_good(struct world *world, const JobRecord *job);
/* Ends the run, with the scheduler's own account of the job. */
_Noreturn void audit_fail_stuck(struct world *world, const JobRecord *job);
/* Names something that should be gone with the last job, or returns NULL. */
const char *audit_find_leftover(struct world *world);

/* In limits.c. */
uint64_t licenses_of(const JobSpec *spec);
/* In starts.c. NULL if there is none. */
const ReservationRecord *stored_reservation(struct world *world);
bool stored_partition_is_up(struct world *world, const char *name);
