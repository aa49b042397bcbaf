/* The scheduler: which job starts next, and on what.
 *
 * It does no I/O, reads no clock and holds no globals. Its caller tells it what happens to jobs and
 * nodes, and asks it for decisions. It reads `struct job`, and changes nothing but `job->ticket`.
 *
 *     adopt -> enqueue -> (next) -> dequeue -> occupy -> release -> forget
 *
 * A held job is adopted but not enqueued. A waiting array stays enqueued while its tasks, each
 * adopted like it, occupy what was decided for the array. */
#pragma once

#include "model/breach.pb-c.h"
#include "model/job.h"
#include "model/node_load.h"
#include "model/priority.pb-c.h"
#include "model/reservation.h"

struct sched;

/* The cluster must outlive the scheduler, and not change: for a new one, make a new scheduler.
 * So must the roster, which may change. Every node starts out unusable. */
NEVER_NULL struct sched *sched_create(const struct cluster *cluster, struct roster *roster);
/* Every job must have been forgotten. */
void sched_destroy(struct sched *sched);
/* Destroys all but the meters of usage, and hands those back. */
NEVER_NULL struct meters *sched_dismantle(struct sched *sched);
/* Like sched_create(), and takes the meters of an earlier scheduler of the same roster. */
NEVER_NULL struct sched *sched_succeed(const struct cluster *cluster, struct roster *roster,
                                       struct meters *meters);
NEVER_NULL struct meters *sched_meters(const struct sched *sched);

/* The time of the calls that follow. */
void sched_set_time(struct sched *sched, seconds now);
/* Whether new jobs may start on the node. Its running jobs keep what they hold. */
void sched_set_usable(struct sched *sched, uint32_t node, bool usable);
/* The node's devices that no job may be given, by index. */
void sched_set_drained(struct sched *sched, uint32_t node, const struct bitset *devices);
/* Takes the place of the Weight that the cluster gives the node. */
void sched_set_weight(struct sched *sched, uint32_t node, uint32_t weight);
void sched_set_load(struct sched *sched, uint32_t node, struct node_load load);

/* Call this after putting or removing records of the roster, before any other call. */
void sched_follow_roster(struct sched *sched);

/* ---- Jobs ---- */

/* Gives the job a ticket for `spec`, of which nothing is borrowed. Each part names its partitions.
 * This never fails, since a stored job must load under any configuration: one that cannot run
 * waits, with the reason. */
void sched_adopt(struct sched *sched, struct job *job, const JobSpec *spec);
void sched_adopt_like(struct sched *sched, struct job *job, const struct job *sibling);
/* The job must be neither enqueued nor occupying. Sets `job->ticket` to NULL. */
void sched_forget(struct sched *sched, struct job *job);

/* Whether a newly adopted job should be accepted. Refuses what could not run even with every node
 * up and idle, saying what was asked and what exists, and what EnforcePartLimits rules out. Warns
 * of a partition limit that the job will wait on. */
int sched_admit(struct sched *sched, const struct job *job, struct warnings *warnings,
                struct error *err);

/* How many jobs this one counts as, for the limits on submitted jobs: an array's waiting tasks.
 * It is 0 from sched_adopt(), and at least 1 once the job is enqueued or occupies. */
void sched_count(struct sched *sched, const struct job *job, uint32_t tasks);
/* Whether those limits leave room for a newly adopted job, with `replaced` gone if that is given.
 */
int sched_admit_count(struct sched *sched, const struct job *job, uint32_t tasks,
                      const struct job *replaced, struct error *err);

/* Both do nothing to a job that is already so. */
void sched_enqueue(struct sched *sched, struct job *job);
void sched_dequeue(struct sched *sched, struct job *job);

/* ---- Decisions ---- */

struct victim {
    struct job *job;
    seconds grace;
    bool requeues; /* if it can be; otherwise it is cancelled */
};

struct decision {
    struct job *job;
    struct allocation *allocation; /* the caller's, to put in the job that starts */
    seconds time_limit;
    const char *relaxed;   /* the soft rules that it does not meet; valid until the next call */
    seconds topology_wait; /* for how long it could have started, but for those that it kept */
    bool is_pledge;        /* as opposed to a start */
    const struct victim *victims; /* valid until the next decision */
    size_t victim_count;
};

enum sched_result {
    SCHED_IDLE,    /* nothing more can start until something changes, or sched_wakeup() */
    SCHED_BUSY,    /* the budget ran out: call again */
    SCHED_START,   /* a job can start now; occupy its allocation before calling again */
    SCHED_PREEMPT, /* evict the victims, if any, and pledge the allocation before calling again */
};

/* Works on the current pass. Each unit of `budget` is roughly a microsecond of work. */
enum sched_result sched_next(struct sched *sched, int *budget, struct decision *decision);
/* How long a waiting job could have started so far, but for its soft rules. One that is adopted
 * afresh begins from 0, and can be given that again. */
seconds sched_topology_wait(const struct sched *sched, const struct job *job);
void sched_add_topology_wait(struct job *job, seconds wait);
/* When time alone could next change a decision, or FOREVER. */
seconds sched_wakeup(const struct sched *sched);

/* Takes and frees `job->allocation`. An allocation that comes from the store may be over a node's
 * present capacity, and may have no end. */
void sched_occupy(struct sched *sched, struct job *job);
void sched_release(struct sched *sched, struct job *job);
/* Before a release: the job is known to have ended at an earlier time, and is charged no further.
 */
void sched_backdate(struct sched *sched, const struct job *job, seconds end_time);
/* A job keeps the multifactor priority that it started with. Say so before it occupies again. */
void sched_keep_priority(struct sched *sched, struct job *job, uint32_t priority);
/* At start-up, once stored meters and jobs are back: charges what ran since they were stored. */
void sched_catch_up(struct sched *sched);
/* Follows a change to the `time_limit` of an occupying job. */
void sched_retime(struct sched *sched, struct job *job);

struct spent {
    struct job *job;
    const Breach *breach;
};

typedef VEC(struct spent) spent_vec;

/* Appends the occupying jobs whose GrpTRESMins or GrpWall has run out, for the caller to end. It
 * looks twice a minute, when sched_wakeup() says, and never under `safe`. */
void sched_list_spent(struct sched *sched, struct arena *arena, spent_vec *spent);

/* ---- Preemption ---- */

/* An occupying job is being stopped, so nobody need be preempted for what it holds. */
void sched_note_leaving(struct sched *sched, struct job *job);
/* The same for a victim, which will be stopped at the deadline. */
void sched_evict(struct sched *sched, struct job *job, job_id preemptor, seconds deadline);
/* Takes over the allocation, and keeps it for the job, which starts on it as soon as it is free.
 * The job must be enqueued by the next call of sched_next(). Give stored pledges again after
 * sched_create(). One lapses if its job is dequeued, or its nodes are lost or reserved. */
void sched_pledge(struct sched *sched, struct job *job, struct allocation *allocation);
/* While an occupying job is lent, any waiting job may preempt it. */
void sched_lend(struct sched *sched, struct job *job, bool is_lent);
/* NULL if it has no pledge. */
const struct allocation *sched_pledged(const struct job *job);
/* A job whose pledge has lapsed since this was last asked, or 0. */
job_id sched_take_lapsed(struct sched *sched);
/* False if no decision can have victims. */
bool sched_may_preempt(const struct sched *sched);
/* How many jobs that were preempted for this one are still there. Their ids are in the arena. */
size_t sched_victims(const struct sched *sched, const struct job *job, struct arena *arena,
                     job_id **victims);
/* When an occupying job's protection ends, or 0 if it cannot be preempted. */
seconds sched_preemptable_from(const struct sched *sched, const struct job *job);

/* ---- Advance reservations ---- */

/* Whether a reservation can be made, or take the place of the one of its name: it must not overlap
 * another, or a running job, unless its flags allow that. With a `node_count`, first narrows
 * `reservation->nodes` to that many of them that are free for it. */
int sched_fit_reservation(struct sched *sched, struct reservation *reservation, uint32_t node_count,
                          struct error *err);
/* Makes the reservation, or replaces the one of its name. Nothing is borrowed. Set stored ones
 * again after sched_create(). */
void sched_set_reservation(struct sched *sched, const struct reservation *reservation);
/* Jobs that still name it wait, with the reason Reservation. */
void sched_remove_reservation(struct sched *sched, const char *name);
/* The time limit that the reservation now allows a running job that asked for `asked`, which is 0
 * for its partition's default. Returns 0 if the job does not run in that reservation. */
seconds sched_reserved_limit(const struct job *job, const char *name, seconds asked);

/* ---- Learning ---- */

/* The scheduler learns run times as jobs are released, and the mix of shapes as they are enqueued.
 * After sched_create(), teach it recent history with this, oldest first: the job is adopted,
 * neither enqueued nor occupying, and ran for `run_time`. */
void sched_recall(struct sched *sched, struct job *job, seconds run_time);

/* ---- Questions ---- */

struct outlook {
    Reason reason;         /* for an enqueued job; NONE otherwise */
    const char *detail;    /* in the arena, or "" */
    Breach *breach;        /* in the arena, if the reason is LIMIT */
    uint32_t priority;     /* higher goes first */
    seconds start_time;    /* 0 if it is not known */
    seconds time_limit;    /* the job's own, or its partition's default */
    int64_t billing_milli; /* of a job that holds resources; else -1 */
};

/* Of an adopted job. */
NEVER_NULL const struct qos *sched_qos(const struct job *job);

/* These two are called for each row of a listing, and are cheap. */
struct outlook sched_outlook(struct sched *sched, const struct job *job, struct arena *arena);
/* Fills `totals` with the least that a part of the job could get, and where the plan puts it. */
void sched_estimate(const struct sched *sched, const struct job *job, uint32_t part,
                    struct arena *arena, PartTotals *totals);

/* These two need multifactor priority. The first adds a row for each partition of a waiting job. */
void sched_list_priorities(struct sched *sched, const struct job *job, PriorityListing *listing,
                           struct arena *arena);
NEVER_NULL ShareListing *sched_list_shares(struct sched *sched, struct arena *arena);

/* The limit that holds an adopted job in the first of its partitions; NULL unless some limit holds
 * it in each. */
Breach *sched_breach(struct sched *sched, const struct job *job, struct arena *arena);
/* Every association and QOS, with its limits and their use. Valid until the roster changes. */
NEVER_NULL Holders *sched_holders(struct sched *sched, struct arena *arena);

/* When and where an adopted job would start if it were enqueued now. Changes nothing. Returns an
 * allocation for the caller to destroy, or NULL if no start can be foreseen. */
struct allocation *sched_forecast(struct sched *sched, const struct job *job, seconds *start_time);

struct node_use {
    uint32_t jobs;
    uint64_t cpu_milli, memory_mib;
    const uint64_t *device_milli; /* for each of the node's devices; valid until the next call */
    uint64_t bandwidth, memory_bandwidth; /* 0 where the node declares none */
};

struct node_use sched_node_use(struct sched *sched, uint32_t node);
/* In bits a second, by running jobs. The domain must have an uplink. */
uint64_t sched_volume_used(const struct sched *sched, const struct volume *volume);
uint64_t sched_uplink_used(const struct sched *sched, const struct domain *domain);

/* Of the cluster's licence at this index. */
uint32_t sched_licenses_used(const struct sched *sched, uint32_t license);

/* For sdiag. Counts are since sched_create(), and work is in the units of sched_next()'s budget. */
struct sched_counters {
    uint64_t passes, started, backfilled, failed_tries, bookings_made;
    uint64_t work, last_pass_work, longest_pass_work;
    uint64_t estimate_rounds, estimates, estimate_work;
    uint64_t waiting, shapes, bookings; /* now */
    const char *policy;
    uint32_t plan_depth;
};

struct sched_counters sched_counters(const struct sched *sched);
