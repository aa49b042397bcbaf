/* One node's share of a step, as its shepherd was charged with it. It never changes. */
#pragma once

#include "base/error.h"
#include "model/job.h"
#include "model/ranks.h"
#include "model/redirect.h"
#include "wire/shepherd.pb-c.h"

struct step {
    const Charge *charge;
    const Launch *launch;
    const JobRecord *job;
    const JobSpec *spec;
    const StepSpec *request; /* NULL for a batch script */
    const Process *process;
    const NodeGrant *grant;
    const Part *job_part; /* the part of the job that this node serves */
    const Layout *job_layout;

    uint32_t task_count; /* on this node, where tasks are numbered from 0 */
    const uint32_t *ranks;
    const char *mark; /* see ClaimEntry */

    /* The step as each component that has tasks here sees it: the fields above are then that
     * component's, but for the tasks and the launch's layout. */
    const struct step *components;
    size_t component_count;

    /* Only in those. */
    uint32_t component, first_rank;  /* its number within the step, and its first rank */
    uint32_t first_peer, peer_count; /* its tasks on this node */
    struct distribution distribution;
    struct seating *seating; /* NULL for a script, a shell or a copy */
};

/* The charge must outlive the step. */
int step_open(struct step *step, const Charge *charge, const char *mark, struct arena *arena,
              struct error *err);
void step_close(struct step *step);

/* The component that has the task. */
NEVER_NULL const struct step *step_seen_by(const struct step *step, uint32_t task);

/* Where a task's standard stream leads. `fd` is 0, 1 or 2. */
struct destination {
    enum {
        TO_NOWHERE,
        TO_SRUN,
        TO_FILE,
        TO_OUTPUT, /* standard error goes wherever standard output does */
    } kind;
    const char *path;
};

struct destination step_destination(const struct step *step, uint32_t task, int fd,
                                    struct arena *arena);

/* Whether this task is the one to empty that file. */
bool step_truncates(const struct step *step, uint32_t task, const char *path, struct arena *arena);
