/* Multifactor priority, for the files of sched/ alone. `sched->ranking` is NULL without it.
 *
 * Priorities are worked out as of an *epoch*, which moves on every PriorityCalcPeriod. A job's key
 * has its priority less what age alone has given every job since the first epoch, so the passing
 * of time spoils no key. Fair share does, and each period jobs are ranked again, a user at a time:
 * all of them in a small queue, and in a large one those whose move matters most. */
#pragma once

#include "model/priority.pb-c.h"
#include "sched/fair_share.h"
#include "sched/queue.h"

/* What a waiting job has beside its entries. */
struct seat {
    struct ticket *ticket;
    struct link link; /* in its claimant's, by when they were enqueued */
    seconds promised; /* the start that it was given when it first led its turf, or 0 */
};

/* An association, for no partition in particular, that has had jobs waiting. */
struct claimant {
    const struct association *association;
    struct list seats;
    size_t count;
    double ranked_factor; /* the fair share that its jobs' keys were made with */
    uint64_t ranked_in;   /* that period */
    double urgency;
    const struct ticket *shielded; /* its job that a fall in fair share cannot set back */
    const struct ticket *overdue;  /* its job that the queue policy's promise is being kept for */
    seconds overdue_since;         /* of the last such job */
};

struct priorities {
    const struct priority_settings *settings;
    tres_weights tres_weights;
    tres_vec capacity;              /* of the cluster */
    tres_vec *partition_totals;     /* by index */
    uint32_t highest[FACTOR_COUNT]; /* of the numbers that associations, partitions and QOS have */
    double ceiling;                 /* no job's terms have added up to more */

    seconds first_epoch, epoch, next_epoch;
    uint64_t periods, started; /* the scheduler's count of starts, at the epoch */
    uint64_t edition, resets;  /* of the roster and the meters, then */
    fair_shares shares;
    VEC(struct claimant *) claimants; /* by association; NULL until one is needed */
    VEC(struct claimant *) due;       /* to be ranked again in this period, the last first */
    struct seat *cursor;              /* how far that one has got */
};

/* ---- factors.c: Slurm's formulas ---- */

void factors_init(struct sched *sched);
void factors_free(struct sched *sched);
/* Finds the highest priorities of associations and QOS, which the others are measured by. */
void factors_follow_roster(struct sched *sched);
/* `order` is the queue policy's, for the job in that demand. */
uint32_t factors_priority(struct sched *sched, const struct ticket *ticket, struct demand *demand,
                          int64_t order);
void factors_explain(struct sched *sched, const struct ticket *ticket, struct demand *demand,
                     int64_t order, JobPriority *priority, struct arena *arena);
/* What age alone has added to a priority since the first epoch. */
int64_t factors_drift(const struct priorities *ranking);

/* ---- ranking.c: keeping keys up to date ---- */

void ranking_init(struct sched *sched);
void ranking_free(struct sched *sched);
void ranking_follow_roster(struct sched *sched);

/* For a job that is enqueued, and one that is dequeued. */
void ranking_seat(struct sched *sched, struct ticket *ticket);
void ranking_unseat(struct sched *sched, struct ticket *ticket);
/* For a job that another is split from. An array's lift is for one task, and not for all. */
void ranking_note_task(struct sched *sched, const struct ticket *array);
/* NULL if none of its owner's jobs has waited. */
struct claimant *ranking_claimant(const struct priorities *ranking, const struct ticket *ticket);

seconds ranking_next_review(const struct sched *sched);
/* Begins a period if one is due, and ranks jobs again. False if some are left for lack of time. */
bool ranking_review(struct sched *sched, int64_t allowed_ns);
/* Computes every association's fair share as of now. */
void ranking_reckon(const struct sched *sched, fair_shares *shares);
