/* Seeded runs of random requests and faults, against agents that keep the ledger's promises.
 * BERTH_SEEDS=N runs more of them, and BERTH_SEED=N only that one. */
#pragma once

#include "world.h"

enum {
    NODES = 2
};

struct held {
    StepKey key;
    const char *cpu_ids; /* the job's, on this node */
    StepResult__Cause cause;
    bool doomed, ended, reported;
};

struct agent {
    unsigned boots;
    VEC(struct held) steps;
};

struct trial {
    const struct theme *theme;
    struct world *world;
    unsigned seed;
    uint64_t random;
    job_id last_job;
    struct agent agents[NODES];
    struct map started;   /* "node job.attempt.step" */
    struct map nodelists; /* "job.attempt" to where it was launched */
    VEC(peer_id) waiting; /* clients of this core that are owed an answer */
};

#define TEXT(trial, ...) arena_printf(&(trial)->world->arena, __VA_ARGS__)
#define expect(trial, condition)                                                                   \
    ((condition) ? (void)0 : (void)fail_msg("seed %u: not %s", (trial)->seed, #condition))

struct event {
    void (*happen)(struct trial *trial);
    uint32_t weight;
};

/* What a test adds to every trial. Any of it may be left out. */
struct theme {
    unsigned seeds, turns;
    const struct event *events; /* beside the usual ones */
    size_t event_count;
    void (*begin)(struct trial *trial);
    uid_t (*dress)(struct trial *trial, JobSpec *spec); /* returns who submits it */
    void (*check)(struct trial *trial);                 /* after each turn */
    void (*relent)(struct trial *trial); /* undoes all that could keep a job waiting for good */
};

void run_trials(const struct theme *theme);

uint32_t below(struct trial *trial, size_t limit);
bool one_in(struct trial *trial, size_t count);
#define ONE_OF(trial, ...)                                                                         \
    ((const char *[]){__VA_ARGS__}[below(trial, ARRAY_LEN(((const char *[]){__VA_ARGS__})))])

const Reply *list_all(struct world *world);
/* A recent job, or some tasks of it. */
const char *some_job(struct trial *trial);
void submit_some(struct trial *trial);
/* Each node connects, obeys its orders, and reports the end of all that it was told to stop. */
void obey_all(struct trial *trial);

/* All that is listed, but for the scheduler's opinions. */
const char *picture(struct world *world);
void expect_same(struct trial *trial, const char *before);
