/* A core made from the text of a slurm.conf, and driven with the words of real commands. Each job
 * runs to its time limit. */
#pragma once

#include "unit.h"

#include "stored.h"

struct site_files {
    const char *slurm, *gres, *topology; /* the text of each, or NULL */
};

struct kill {
    size_t node;
    StepKey *key;
};

struct yard {
    struct site_files files; /* for the next restart or reconfiguration */
    struct core *core;
    seconds now;
    uid_t uid; /* of the next requests; 0 is an administrator */
    struct arena arena;
    VEC(const JobRecord *) running;
    VEC(struct kill) killed; /* and not yet reported */
    struct buf starts;       /* every start so far: when, which job, and on what */
    batch_vec stored;
    const char *refusal; /* of the last request, or "" */
    /* Optional. Sees each start, when `running` has all that was stored with it. */
    void (*on_start)(struct yard *yard, const JobRecord *job);
    /* Optional. Sees each reply. */
    void (*on_reply)(struct yard *yard, peer_id peer, const Reply *reply);
    void *context;
};

struct yard *yard_create(const char *conf);
struct yard *yard_create_from(struct site_files files);
void yard_destroy(struct yard *yard);
void yard_pass(struct yard *yard, seconds time);
/* Destroys the core, and restores another. Its agents report what they still run. */
void yard_restart(struct yard *yard);
void yard_reconfigure(struct yard *yard);
void yard_exit(struct yard *yard, const JobRecord *job, uint32_t code);

/* Returns NULL if there is no reply yet. */
const Reply *yard_request(struct yard *yard, peer_id client, const Request *request);

/* Returns 0 if the job is refused. */
job_id yard_sbatch(struct yard *yard, const char *flags);
void yard_test_only(struct yard *yard, const char *flags);
/* Each returns whether it was accepted. */
bool yard_scancel(struct yard *yard, job_id id);
bool yard_scontrol(struct yard *yard, const char *const *words, size_t count);
void yard_sacctmgr(struct yard *yard, const char *lines);
void yard_drain(struct yard *yard, const char *nodes);
/* `settings` are KEY=VALUE, with spaces between. */
bool yard_update_nodes(struct yard *yard, const char *nodes, const char *settings);
/* The reservation is named "kept". */
bool yard_reserve(struct yard *yard, ChangeReservation__Verb verb, const char *settings);

const Reply *yard_squeue(struct yard *yard);
const DrillReport *yard_drill(struct yard *yard, const char *failure);
const Explanation *yard_why(struct yard *yard, job_id id);
/* The job, or the task of that array, that started first; or NULL. */
const JobRecord *yard_started(struct yard *yard, job_id id);
