/* Services: sbatch --replicas. A service is an array whose tasks are its replicas, each with an
 * entry of its own, and each queued again when it is lost.
 *
 * Where rules bind the replicas together, where one may go depends on where the last one went. So
 * only one at a time has the turn to wait in the scheduler's queue, kept off the nodes that would
 * break the rules. All of that is derived from the entries, and none of it is stored.
 *
 * Every function here takes a plain job too, and leaves it as it is. */
#pragma once

#include "core/state.h"
#include "sched/replicas/spread.h"

/* ---- Submission ---- */

/* Checks the options that go with --replicas, and warns of those that may surprise. */
int replicas_check_form(const JobSpec *spec, struct warnings *warnings, struct error *err);
/* Whether all the replicas could ever run at once. */
int replicas_admit(struct core *core, const struct owner *owner, const JobSpec *spec,
                   struct warnings *warnings, struct error *err);
/* Gives each replica of a new service its own entry. Replica 0 keeps the service's id. */
void replicas_split(struct core *core, struct entry *bundle);

/* ---- Losses ---- */

/* A running job has just been given a final state. */
void replicas_note_stop(struct core *core, struct entry *entry);
/* It is about to be queued again, and still has its last state and start time. */
void replicas_back_off(struct core *core, struct entry *entry);

/* ---- Turns ---- */

/* Has the waiting replicas of the entry's service reviewed, since what they may do has changed. */
void replicas_review(struct core *core, const struct entry *entry);
/* In a review. Takes the reason that keeps the job from the queue, or NONE, and returns it with
 * its turn taken into account. May adopt the job afresh, and bring `wakeup` forward. */
Reason replicas_steer(struct core *core, struct entry *entry, Reason obstacle, seconds *wakeup);
/* Settles a decision to start, adds to its `relaxed` the rules of the group that it breaks, and
 * charges the work. False if the decision is out of date, and has been destroyed. */
bool replicas_confirm(struct core *core, struct decision *decision, int *budget);

/* ---- Questions ---- */

/* The replica that has the turn for which this one waits, or NULL. */
const struct entry *replicas_ahead_of(const struct core *core, const struct entry *entry);
/* One that waits for its turn shows what holds the one that has it, unless that is only room. One
 * that only holds out is expected to start when it gives way. */
void replicas_describe_wait(struct core *core, const struct entry *entry, JobRecord *record,
                            struct arena *arena);
/* The spec, with the nodes closed that a waiting entry must keep off if that were its own. */
NEVER_NULL const JobSpec *replicas_confine(struct core *core, const struct entry *entry,
                                           const JobSpec *spec, struct arena *arena);
/* The rule of the group that keeps a waiting entry from room that is free now, if any does. */
struct spread_hold replicas_find_hold(struct core *core, const struct entry *entry,
                                      struct arena *arena);
