/* Preemption and guarantees, as the rest of the scheduler sees them.
 *
 * A job that cannot start may be given a *pledge*: an allocation that will be free once its
 * victims have gone. The pledge is entered in the calendar at once, so nobody else takes what they
 * free, and the job leaves the line until it starts, so it chooses no more of them.
 *
 * Until a PreemptType or a guarantee is set or a job is lent, `sched->preemption` is NULL and none
 * of this runs. */
#pragma once

#include "sched/sched.h"

struct demand;
struct entry;
struct rule;
struct ticket;

/* Where a walk has got to. */
struct turn {
    size_t kept;                 /* the bookings of the jobs that it has passed */
    const struct bitset *closed; /* the nodes that those jobs close to the rest, or NULL */
    struct decision *decision;
    /* If given, the turn is only a trial, of a job that would replace this one. */
    const struct ticket *in_place_of;
};

/* Reads the rules anew. Call it for a new scheduler too. */
void preempt_follow_roster(struct sched *sched);
/* Who may preempt whom has changed, by something other than the roster. */
void preempt_reconsider(struct sched *sched);
void preempt_free(struct sched *sched);
void preempt_set_time(struct sched *sched);
seconds preempt_wakeup(const struct sched *sched);

/* The job has just begun to occupy, or is about to stop. */
void resident_add(struct sched *sched, struct ticket *ticket);
void resident_remove(struct sched *sched, struct ticket *ticket);

/* Finds whether the demand's jobs can preempt at all, and their QOS's place in the order. */
void preempt_equip(struct sched *sched, struct demand *demand, const struct qos *qos);
void hunts_free(struct demand *demand);

/* Jobs of the demand that need this long, or longer, are known to gain nothing by preempting. */
seconds preempt_too_long(struct sched *sched, struct demand *demand);

enum occasion {
    BEFORE_TRYING, /* to start on what is free: only for PreemptForWeight */
    AFTER_FAILING,
};

/* Fills in a pledge, if the job would then fit. It has no victims if the job need only wait for
 * those that are leaving anyway. */
bool preempt_try(struct sched *sched, struct entry *entry, struct turn turn,
                 enum occasion occasion);

/* Where a job that is not enqueued would run by preempting, and when; or NULL. Changes nothing. */
struct allocation *preempt_forecast(struct sched *sched, struct entry *entry, seconds *start_time);

/* Fills in a decision to start a job whose pledge is free. Ends those that cannot be kept. */
bool pledges_redeem(struct sched *sched, struct decision *decision);
void pledge_drop(struct sched *sched, struct ticket *ticket);

/* The entry has joined its demand's queue, or is about to leave it. */
void guarantee_enter(struct sched *sched, struct entry *entry);
void guarantee_leave(struct sched *sched, struct entry *entry);
/* For an entry that is out of line: the rule that holds it, or NULL once none does. Returns whether
 * that has given it a claim to try. */
bool guarantee_note_hold(struct sched *sched, struct entry *entry, const struct rule *rule);
/* For a trial: fills in a decision if the job, which need not be enqueued, could claim one. */
bool guarantee_try(struct sched *sched, struct entry *entry, struct turn turn);
/* Lines up, for a walk, the jobs that are within their guarantees. Returns whether there are any.
 */
bool guarantee_begin_walk(struct sched *sched);
/* Gives a turn to those of them that `next` does not outrank, or would be the prey of; to all if it
 * is NULL. Returns whether it has filled in a decision. */
bool guarantee_serve(struct sched *sched, const struct demand *next, struct turn turn);
