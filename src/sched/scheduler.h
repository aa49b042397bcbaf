/* The scheduler's state, for the files of sched/ alone. docs/reference/scheduler.md maps them, and
 * has a glossary of their terms. */
#pragma once

#include "sched/bill.h"
#include "sched/history.h"
#include "sched/limits.h"
#include "sched/meters.h"
#include "sched/place.h"
#include "sched/policy.h"
#include "sched/preempt/preempt.h"
#include "sched/ranking.h"
#include "sched/sched.h"
#include "sched/weights.h"

/* A job's priority when no operator has set one, before its nice value is taken off. */
#define BASE_PRIORITY 1000

/* A start that is further off depends on a job with no time limit, and is no estimate. */
#define FARTHEST_IN_SIGHT (LONGEST_RUN / 2)

struct submitter {
    uid_t uid;
    /* Has asked for --exclusive=user, so their jobs may fit where others do not. */
    bool keeps_nodes;
    struct fading_mean runs;
};

/* Where a waiting job is expected to run. */
struct planned_nodes {
    uint32_t count;
    struct {
        uint32_t part, node;
    } at[];
};

/* There may be ten million. What only a running job needs belongs in its tenure. */
struct ticket {
    struct job *job;
    struct request *request;
    struct tenure *tenure; /* while it occupies */
    struct sponsor *sponsor;
    struct charge *charge; /* what it adds to the counters of limits, if anything */
    struct link in_submitted;
    struct unaged *unaged; /* while it waits for its turn to accrue */
    struct pledge *pledge; /* while it waits for its victims */
    struct entry *entries; /* while it is enqueued: one for each demand that it could run by */
    const struct entry *booked;
    struct booking *former; /* one that was lifted, to go back to unless there is better */
    struct planned_nodes *planned;
    seconds expected_start; /* or 0 */
    seconds accrues_from;   /* its age counts from this, if it was eligible earlier */
    seconds topology_wait;  /* less the clock of the variant that it waits by: see patience.c */
    struct standing standing;
    int64_t priority;
    struct heap_node by_review;
    uint32_t tasks; /* the submitted jobs that it stands for */
    int32_t time_min;
    uint16_t round; /* the low bits of the last that gave it an estimate */
    uint8_t entry_count;
    bool enqueued : 1, in_mix : 1;
    bool priority_is_fixed : 1; /* by an operator; or under multifactor, by its start */
    bool age_stands_still : 1;  /* at 0 */
};

/* Nodes and devices kept for a waiting job, which no job behind it may delay. */
struct booking {
    struct entry *entry;
    struct claim claim;
    uint64_t seen, upheavals, tidings; /* the fleet's, when it was last the earliest possible */
};

struct plan {
    VEC(struct booking) bookings; /* in the order of their jobs */
    uint32_t depth;
    bool is_stale; /* no job can start, so it has not been worth bringing up to date */
    seconds due;   /* when the first booking begins */
};

struct estimates {
    bool wanted, under_way;
    uint32_t round, planned;
    struct calendar calendar; /* the fleet's, and then each job that the round has planned */
    struct heap cursors;      /* of demands */
    int64_t credit_us;
    seconds credited_at;
};

struct sched {
    const struct cluster *cluster;
    struct roster *roster;
    uint64_t layout; /* the roster's, when the tenures were last charged */
    struct tariff *tariff;
    struct list tenures;
    struct meters *meters;
    struct limiter limiter;
    struct priorities *ranking;
    const struct queue_policy *policy;
    seconds now;
    struct fleet fleet;
    struct weights weights;
    struct mix mix;
    struct fading_mean runs;

    struct map requests, users, enclaves;
    size_t unused_requests;
    struct buf request_key;
    VEC(struct turf *) turfs;
    uint64_t availability; /* changes with the usable nodes and the reservations */
    seconds next_enclave_change;

    VEC(struct demand *) line; /* the demands that have jobs waiting, by their first */
    struct list holding_out;   /* the variants that jobs wait by */
    struct heap reviews;       /* of tickets */
    uint64_t reorders;         /* changes when keys may have moved against each other */
    bool leaders_are_marked;

    bool pass_is_due;
    struct heap candidates; /* of demands, in a walk */
    uint32_t restarts;      /* of this pass, after it ran out of budget */
    uint64_t stirs, walks, changes_at_pause, pass_work;
    struct plan plan;
    struct estimates estimates;
    struct preemption *preemption; /* or NULL */
    struct sched_counters counters;
};

/* Something happened that may let a job start, and that changes the estimates. */
void sched_stir(struct sched *sched);
/* Takes the work done since the last call off the budget, and returns it. */
uint64_t sched_charge(struct sched *sched, int *budget);

/* ---- ticket.c, tenure.c ---- */

NEVER_NULL struct submitter *user_of(struct sched *sched, uid_t uid);
/* Teaches the mix the job's shapes, once. */
void ticket_join_mix(struct sched *sched, struct ticket *ticket);
/* What an occupying job holds in the calendar. */
struct claim ticket_claim(const struct ticket *ticket);
void tenures_follow_roster(struct sched *sched);

/* ---- line.c: the order of waiting jobs ---- */

void line_init(struct sched *sched);
/* The job's place in the order, if it were enqueued by that demand now. */
struct key line_key(struct sched *sched, const struct ticket *ticket, struct demand *demand,
                    struct standing *standing);
/* Moves the jobs whose time for review has come. False if some are left for lack of time. */
bool line_review(struct sched *sched, int64_t allowed_ns);
seconds line_next_review(const struct sched *sched);
/* Takes an entry out of its demand's queue, with its booking, or puts it back with a fresh key.
 * Neither stirs. In a walk, only the entry that is being visited may be set aside. */
void line_set_aside(struct sched *sched, struct entry *entry);
void line_put_back(struct sched *sched, struct entry *entry);
/* The key that it would be given now, whether or not it is aside. */
struct key line_key_of(struct sched *sched, const struct entry *entry);
/* Makes an enqueued job's entries anew, none of them aside. */
void line_requeue(struct sched *sched, struct ticket *ticket);
/* Moves an enqueued job to where its multifactor priority now puts it. It keeps its booking. */
void line_rank_again(struct sched *sched, const struct ticket *ticket);
/* The queue policy's part of the job's key in that demand. */
int64_t line_order(struct sched *sched, const struct ticket *ticket, const struct demand *demand);
/* As listings show it. Higher goes first. */
uint32_t line_priority(struct sched *sched, const struct ticket *ticket, struct demand *demand);
/* Forgets which demands have failed. */
void line_wake(struct sched *sched);

/* ---- attempt.c: a job's time limit, and its tries to start ---- */

/* The least and the most time that a job may be given in one of its demands. */
struct durations {
    seconds shortest, longest;
};

struct durations ticket_durations(const struct ticket *ticket, const struct demand *demand);
/* The least, as the calendar counts it: no more than LONGEST_RUN. */
seconds ticket_shortest(const struct ticket *ticket, const struct demand *demand);
/* The partition's MaxTime, unless the job's QOS waives it. */
seconds ticket_partition_time(const struct ticket *ticket, const struct demand *demand);
/* The same, or its MaxWall if that is less. */
seconds ticket_most_time(const struct ticket *ticket, const struct demand *demand);
/* Why the job cannot run by that demand under this configuration, or NONE. */
Reason ticket_bar(const struct ticket *ticket, const struct demand *demand);
/* The first of its demands that is not barred, or NULL. */
struct demand *ticket_open_demand(const struct ticket *ticket);

/* Of the fleet's own calendar. */
struct view attempt_view(struct sched *sched, const struct ticket *ticket,
                         const struct demand *demand);
/* Whether a job that needs this long could start now. */
bool attempt_probe(struct sched *sched, struct view *view, struct demand *demand, seconds duration);
/* Fills in a decision to start the job now, if it can. */
bool attempt_now(struct sched *sched, struct view *view, const struct ticket *ticket,
                 struct demand *demand, struct decision *decision);
/* Fills in the job's earliest claim on the view's calendar that begins within `starts`, if any. */
bool attempt_later(struct view *view, const struct ticket *ticket, struct demand *demand,
                   struct span starts, struct claim *claim);
/* Notes when and where the job is expected to start. Without a claim: that it is not known. */
void ticket_expect(struct ticket *ticket, const struct claim *claim);

/* ---- plan.c: bookings ---- */

/* Books the job at that place in the plan. False if no time can be found for it. */
bool plan_book(struct sched *sched, size_t place, struct entry *entry);
/* Fills in a decision to start the job on what it had booked, if that is due and still free. */
bool plan_redeem(struct sched *sched, struct entry *entry, struct decision *decision);
/* Whether a booking is still the best that its job can have, and not due yet. */
bool plan_confirm(struct sched *sched, struct booking *booking);
/* Removes the bookings from `first` up to `end`, for them to be made again. */
void plan_lift(struct sched *sched, size_t first, size_t end);
/* Removes the job's booking, if it has one, for good. */
void plan_cancel(struct sched *sched, struct ticket *ticket);
/* The least duration that runs into all that a job of this one would, were it to start now. */
seconds plan_same_from(const struct sched *sched, seconds duration);
void plan_note_due(struct sched *sched);

/* ---- outlook.c ---- */

/* In the partition that the job has been given, or else the highest of those that it names. */
uint32_t outlook_priority(struct sched *sched, const struct ticket *ticket);

/* ---- pass.c, estimates.c ---- */

void pass_init(struct sched *sched);
enum sched_result pass_run(struct sched *sched, int *budget, struct decision *decision);
/* Makes the bookings that were put off because no job could start. */
void pass_refresh_plan(struct sched *sched);

void estimates_init(struct sched *sched);
void estimates_free(struct sched *sched);
enum sched_result estimates_run(struct sched *sched, int *budget);
seconds estimates_wakeup(const struct sched *sched);
