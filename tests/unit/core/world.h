/* A core with two nodes of 4 CPUs, and stand-ins for its store, its agents and its clients. */
#pragma once

#include "unit.h"

#include "stored.h"

enum {
    ROOT = 0,
    ALICE = 1001,
    BOB = 1002,
    OLIVE = 1003, /* an operator */
    START = 1800000000,
};

struct world {
    struct core *core;
    seconds now;
    struct arena arena;
    batch_vec stored;
    VEC(Order *) orders[2]; /* sent to n1 and n2 since the last take_orders() */
    peer_id links[2], last_peer;
    struct map replies;  /* the last for each client */
    bool lacks_n2;       /* these three are for the next restart or reconfiguration */
    seconds min_job_age; /* 0 for the default */
    void (*adapt)(struct cluster *cluster); /* or NULL */
    const char *via;                        /* the host that relays the next requests, or NULL */
};

/* Both nodes are connected. */
struct world *world_create(void);
void world_destroy(struct world *world);
/* Destroys the core, and restores another from what was stored. No node is connected. */
void world_restart(struct world *world);
void world_reconfigure(struct world *world);
/* Connected nodes send heartbeats meanwhile. */
void world_pass(struct world *world, seconds time);

/* Returns the client's number. */
peer_id send_request(struct world *world, uid_t uid, Request *request);
const Reply *reply_to(struct world *world, peer_id client); /* NULL if there is none yet */
const Reply *ask(struct world *world, uid_t uid, Request *request);

/* A batch job of one CPU, to be changed and then submitted. */
JobSpec *new_spec(struct world *world);
Request *submission(struct world *world, JobSpec *spec);
job_id submit(struct world *world, uid_t uid, JobSpec *spec);
job_id submit_after(struct world *world, const char *dependency);
/* Returns the first refusal's message, or "". */
const char *act(struct world *world, uid_t uid, Act__Verb verb, const char *jobs);
const char *update(struct world *world, uid_t uid, const char *jobs, const char *key,
                   const char *value);

/* Runs one command of sacctmgr's. Returns the refusal's message, or "". */
const char *manage(struct world *world, uid_t uid, const char *command);

/* The only record that the name selects. */
const JobRecord *job_named(struct world *world, const char *name);
const JobRecord *job(struct world *world, job_id id);

/* Nodes are numbered from 0. */
void say_hello(struct world *world, int node, Hello *hello);
Hello *new_hello(struct world *world);
void cut_link(struct world *world, int node);
void report_end(struct world *world, int node, StepKey key, StepResult__Cause cause, uint32_t code);
/* Ends the script of a job, wherever it runs. */
void script_exits(struct world *world, const char *name, uint32_t code);
StepKey step_key(job_id id, uint32_t attempt, uint32_t step);

/* The kinds of order that the node got, such as "launch 1.0,forget 1.0", and forgets them. */
const char *take_orders(struct world *world, int node);
