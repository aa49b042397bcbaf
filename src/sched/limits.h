/* Limits, as the rest of sched/ sees them. docs/reference/limits.md maps the files in limits/.
 *
 * A job is *held* if its limits would not let it start though the cluster were idle. A held job
 * that a walk meets is parked: it leaves the line, until what holds it has changed. A job that is
 * not held is placed within its allowance, and may be *denied* the room that others could have. */
#pragma once

#include "sched/limits/allowance.h"
#include "sched/limits/footprint.h"

/* What one job adds to the counters: while it runs, or while a start is pledged to it. */
struct charge {
    struct ticket *ticket;
    const struct charter *charter;
    const struct allocation *allocation;
    const tres_vec *tres; /* the bill of its tenure, or of its pledge */
    double usage_factor;
    seconds end;
    bool is_overdue; /* it is past `end`, and has no time left to count */
    struct link link;
};

struct limiter {
    struct counters counters;
    struct map sponsors;
    struct list submitted; /* tickets */
    struct list charges;
    uint64_t visits, revisions;
    uint64_t parked; /* how often a job has been */
    bool has_budgets;
    seconds next_review; /* of the limits that change with time */
    bool spent_are_due;
    tres_vec bill, grant_bill; /* scratch */

    /* For parking.c. */
    struct map lots;
    struct heap eased;            /* counters that may have an open lot */
    struct list crowded, timed;   /* lots */
    uint64_t gains, availability; /* when the crowded were last looked at */
};

/* ---- limits/charges.c: what happens to jobs and to the roster ---- */

void limits_init(struct sched *sched);
void limits_free(struct sched *sched);
void limits_follow_roster(struct sched *sched);
void limits_follow_time(struct sched *sched);
seconds limits_wakeup(const struct sched *sched);

/* Counts the tenure against the job's limits, and borrows its bill and the allocation, until
 * limits_discharge(). For a job that still waits this is a pledge: others cannot take what it will
 * need, and it can. */
void limits_charge(struct sched *sched, const struct tenure *tenure,
                   const struct allocation *allocation, seconds end);
/* Does nothing to a job that has no charge. */
void limits_discharge(struct sched *sched, struct ticket *ticket);
/* For asking "what if": -1 takes a job's charge off the counters, and 1 must then put it back. */
void limits_discount(struct sched *sched, const struct ticket *ticket, int sign);
/* Adds `sign` times the job's tasks to the counts of submitted jobs. */
void limits_count_submitted(struct sched *sched, const struct ticket *ticket, int sign);

/* ---- limits/accrual.c: which waiting jobs grow older ---- */

/* Before the job enters the line, and after it has left. */
void accrual_join(struct sched *sched, struct ticket *ticket);
void accrual_leave(struct sched *sched, struct ticket *ticket);
/* Adds `sign` times its tasks to the counts, if the job accrues. */
void accrual_count(struct sched *sched, const struct ticket *ticket, int sign);
/* Lets others accrue, if the job has come to count for less. */
void accrual_promote(struct sched *sched, const struct ticket *ticket);
/* After a change of limits, with the counts at zero: decides for every job again. */
void accrual_redo(struct sched *sched);

/* ---- limits/holds.c ---- */

struct hold {
    const struct rule *rule; /* NULL if the job is not held */
    amount wanted;           /* of the limit; 0 if that depends on where the job would run */
    rule_set others;         /* if it does: the rules of which any might let it run */
    enum {
        NOT_CROWDED,
        CROWDED_ON_OWN, /* it may take no more nodes, and those of its payer lack room */
        CROWDED_ON_ANY, /* it may take some more, but not enough */
    } crowding;
    bool is_hemmed; /* a shorter job might fit */
};

struct allowance limits_allowance(struct sched *sched, const struct ticket *ticket,
                                  const struct demand *demand);
struct hold limits_hold(const struct allowance *allowance, struct demand *demand);
/* Whether the job is not held, were it to run by that demand. */
bool limits_allow(struct sched *sched, const struct ticket *ticket, struct demand *demand);
/* The same, when what has been promised to the jobs ahead of it is gone. */
bool limits_allow_promise(struct sched *sched, const struct entry *entry, enum promise promise);
/* Whether the job's QOS lets it book, and its limits leave enough after the bookings ahead. */
bool limits_allow_booking(struct sched *sched, const struct entry *entry);
/* Whether they still leave enough for what it booked earlier, and no more than when that was
 * the best that it could have. */
bool limits_allow_claim(struct sched *sched, const struct entry *entry, const struct claim *claim);
/* Keeps the claim, or if that is NULL the least that the job needs, from the jobs behind it. */
void limits_promise(struct sched *sched, const struct entry *entry, const struct claim *claim,
                    enum promise promise);
/* The time limit of a job that gave none, at most `longest`. */
seconds limits_default_time(const struct ticket *ticket, const struct demand *demand,
                            seconds longest);

/* ---- limits/parking.c ---- */

void parking_init(struct sched *sched);
/* Takes the entry out of line if it is held. */
bool parking_try(struct sched *sched, struct entry *entry);
/* Puts back some of the parked jobs that are no longer held and are ahead of the key, which may be
 * NULL. Returns false if none are left. */
bool parking_recall(struct sched *sched, const struct key *key);
/* The entry is about to be freed or made anew. */
void parking_forget(struct sched *sched, struct entry *entry);
/* The counter has fallen. */
void parking_ease(struct sched *sched, struct counter *counter);
void parking_ease_timed(struct sched *sched);
/* The rules on the counter have changed, so each job that it holds must be judged again. */
void parking_unsettle(struct sched *sched, struct counter *counter);

/* ---- limits/denials.c: failures that are one job's own, and say nothing of its demand ---- */

struct parking {
    struct entry *entry;
    struct lot *lot; /* or NULL */
    struct heap_node in_lot;
    uint64_t denied_as_of, unbookable_as_of;
    uint64_t gains; /* the fleet's, when it was denied */
};

NEVER_NULL struct parking *parking_of(struct entry *entry);
/* Changes with anything but room that may let the job have more. It is never 0. */
uint64_t denial_stamp(const struct sched *sched, const struct entry *entry);
void denial_note(struct sched *sched, struct entry *entry);
/* Whether the job was denied, and nothing has happened since that could help it. */
bool denial_stands(struct sched *sched, const struct entry *entry);
/* Forgets a denial if the job's allowance may have grown since. Returns whether it did. */
bool denial_lapse(struct sched *sched, const struct entry *entry);
/* No booking could be found. Returns whether that may be the job's own fault. */
bool denial_note_booking(struct sched *sched, struct entry *entry);
bool denial_bars_booking(struct sched *sched, const struct entry *entry);

/* ---- limits/report.c, limits/admission.c ---- */

NEVER_NULL Breach *limits_describe(const struct allowance *allowance, const struct hold *hold,
                                   struct arena *arena);
/* For sched_admit(). */
int limits_admit(struct sched *sched, const struct ticket *ticket, struct warnings *warnings,
                 struct error *err);
