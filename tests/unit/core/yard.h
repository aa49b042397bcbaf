/* A core made from the text of a slurm.conf, and driven with the words of real commands. Each job
 * runs to its time limit. */
#pragma once

#include "unit.h"

#include "core/core.h"

struct yard {
    struct core *core;
    seconds now;
    uid_t uid; /* of the next requests; 0 is an administrator */
    struct arena arena;
    VEC(const JobRecord *) running;
    struct buf starts; /* every start so far: when, which job, and on what */
};

struct yard *yard_create(const char *conf);
void yard_destroy(struct yard *yard);
void yard_pass(struct yard *yard, seconds time);

/* Returns 0 if the job is refused. */
job_id yard_sbatch(struct yard *yard, const char *flags);
/* Each returns whether it was accepted. */
bool yard_scancel(struct yard *yard, job_id id);
bool yard_scontrol(struct yard *yard, const char *const *words, size_t count);
void yard_sacctmgr(struct yard *yard, const char *lines);
void yard_drain(struct yard *yard, const char *nodes);

const Explanation *yard_why(struct yard *yard, job_id id);
/* The job, or the task of that array, that started first; or NULL. */
const JobRecord *yard_started(struct yard *yard, job_id id);
