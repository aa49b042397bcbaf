/* A job's attempt while it holds resources: starting it, and what its nodes are told. */
#pragma once

#include "core/state.h"

/* Where jobs preempt, the start of any but pods is tentative until runs_confirm(), which must come
 * before any other event: the rest of the pass may yet choose the job as a victim. */
void run_start(struct core *core, const struct decision *decision);
/* Returns whether there were any. */
bool runs_confirm(struct core *core);
/* The job of a tentative start waits again, as if it had never left the queue. So do the later
 * ones that may have been placed near it. */
void run_take_back(struct core *core, struct entry *entry);
/* The second half of a start, after any prologs: launches the script, or tells the client. */
void run_release(struct core *core, struct entry *entry);

/* Makes the entry hold the allocation, which it takes: a start, or a restored one. */
void run_create(struct core *core, struct entry *entry, struct allocation *allocation);
/* Frees the resources, and any steps that are left. */
void run_destroy(struct core *core, struct entry *entry);
/* The two halves of moving a running job to another configuration. */
void run_vacate(struct core *core, struct entry *entry);
void run_occupy(struct core *core, struct entry *entry, struct allocation *allocation);

/* Why the attempt is ending, for its record. Takes a copy. */
void run_set_failure(struct entry *entry, const char *failure);

/* The node of the batch script. */
struct host *run_first_host(const struct core *core, const struct entry *entry);
StepKey run_script_key(const struct entry *entry);

/* The part of a Launch that is the same for the script and for every step, in the scratch arena.
 * The caller adds the key, the job's grant on the node, and the step. */
NEVER_NULL Launch *run_prepare_launch(struct core *core, struct entry *entry);
void run_launch_script(struct core *core, struct entry *entry);

/* When, and how long until, the job's processes are stopped, OverTimeLimit included. */
seconds run_kill_time(const struct core *core, const struct entry *entry);
seconds run_time_left(const struct core *core, const struct entry *entry);
void run_set_time_limit(struct core *core, struct entry *entry, seconds limit);
/* How long processes may take to go, once their node has the order. */
seconds run_stop_patience(const struct core *core);
/* For the time limit, or for that patience if the job is being stopped. */
void run_set_timer(struct core *core, struct entry *entry);
/* When the core stops a running job: after its time limit, or at the end of its grace. */
seconds run_stop_time(const struct core *core, const struct entry *entry);
