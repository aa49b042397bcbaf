/* Questions about one job that waits: what is in its way, and how a changed copy of it would fare.
 *
 * An inquiry copies the calendar, takes the job out of it, and lets the other waiting jobs take
 * their turns. Every answer then comes from place(), as a decision would. Nothing may happen to the
 * scheduler while one is open, except that stand-in jobs are adopted and forgotten. */
#pragma once

#include "sched/sched.h"

struct inquiry;

NEVER_NULL struct inquiry *inquiry_open(struct sched *sched, const struct job *subject);
void inquiry_close(struct inquiry *inquiry);
/* Whether it has used up the work that one request may take. Later answers are still right. */
bool inquiry_is_spent(const struct inquiry *inquiry);

/* ---- Trials. The job is the subject, or an adopted stand-in for it. ---- */

/* As sched_adopt(), and counts the work. */
void inquiry_adopt(struct inquiry *inquiry, struct job *stand_in, const JobSpec *spec);

enum arrival {
    IN_PLACE, /* it takes the subject's place at once */
    AFRESH,   /* the subject is cancelled, a pass runs, and then it is submitted */
};

struct prospect {
    seconds start; /* 0 if none can be foreseen */
    bool backfills;
    uint32_t victims;
};

/* A start at once will hold for a little while, since somebody has to type the change. */
struct prospect inquiry_try(struct inquiry *inquiry, const struct job *job, enum arrival arrival);

struct fitting {
    bool fits;      /* now, if no job waited */
    bool given_up;  /* the search reached its bound */
    Breach *denial; /* there is room, and this limit keeps the job from it; in the arena */
};

struct fitting inquiry_fit(struct inquiry *inquiry, const struct job *job, struct arena *arena);
/* The same if every node that is up were idle. */
bool inquiry_fit_idle(struct inquiry *inquiry, const struct job *job);

/* ---- What is free ---- */

enum {
    STOCK_NODES, /* that could each hold some of the job */
    STOCK_MEMORY_BANDWIDTH,
    STOCK_BANDWIDTH,
    STOCK_MEMORY,
    STOCK_CPU,
    STOCK_DEVICES, /* the first of the part's kinds */
    MOST_STOCKS = STOCK_DEVICES + 4,
};

/* Amounts are in thousandths, of a MiB or a bit a second too. */
struct stock {
    const struct domain *domain; /* NULL for the whole partition */
    int64_t free[MOST_STOCKS];
    uint32_t down, reserved; /* nodes that would otherwise count */
    double nearness;         /* 1 or more if there is enough of everything */
};

struct stocktaking {
    const struct partition *partition;
    bool is_one_node; /* the part can never have more */
    size_t width;
    const char *kinds[MOST_STOCKS], *types[MOST_STOCKS]; /* of devices; a type may be NULL */
    int64_t needed[MOST_STOCKS];
    VEC(struct stock) stocks; /* the nearest to enough first; the caller's to free */
};

/* What one part of the subject needs, and what is free for it now in each domain of the level, or
 * with NULL in its partition. A part that `spreads` needs only its share of each. */
struct stocktaking inquiry_take_stock(struct inquiry *inquiry, uint32_t part,
                                      const struct level *level, bool spreads);

/* ---- Who is in the way ---- */

struct rival {
    const struct job *job;
    const struct allocation *allocation; /* NULL if nothing is kept for it */
    seconds from, until;                 /* FOREVER if that is out of sight */
};

typedef VEC(struct rival) rival_vec;

/* Each appends to `rivals`, which are valid until the inquiry is closed. */

/* Finds the nodes that the subject is after, and the jobs ahead that will have them first. Returns
 * when it will have them, which may be FOREVER. */
seconds inquiry_find_claimants(struct inquiry *inquiry, struct bitset *nodes, rival_vec *rivals);
/* The running jobs that count against the limit which holds the subject. */
void inquiry_find_payers(struct inquiry *inquiry, rival_vec *rivals);
/* Those that hold the cluster's licence at this index. */
void inquiry_find_licensees(struct inquiry *inquiry, uint32_t license, rival_vec *rivals);

/* A volume, an uplink or a tag that keeps the subject from room that is free. */
struct hitch {
    const char *sentence;
    const char *channel;  /* volume:home or rack:r1; NULL for a tag */
    int64_t needed, free; /* bits a second */
    const job_id *jobs;
    size_t job_count;
};

typedef VEC(struct hitch) hitch_vec;

void inquiry_find_hitches(struct inquiry *inquiry, struct arena *arena, hitch_vec *hitches);

/* Whether any limit is in force for the job, be it near or far. */
bool job_has_limits(const struct job *job);
/* Counts work that was done for it elsewhere. */
void inquiry_charge(struct inquiry *inquiry, int64_t work_us);

/* When it gives up the last of its soft rules; 0 if it holds out for none. */
seconds inquiry_holds_out_until(const struct inquiry *inquiry);
/* How many of that licence the subject needs. */
uint32_t inquiry_licenses_wanted(const struct inquiry *inquiry, uint32_t license);
/* The waiting jobs that go before it on its nodes, counted up to `most`. */
size_t inquiry_count_ahead(const struct inquiry *inquiry, size_t most);
/* Why its first partition will not have it, unless that is its time limit; or NULL. */
const char *inquiry_refusal(const struct inquiry *inquiry);
/* The longest time limit that this partition and its QOS allow it. */
seconds inquiry_most_time(const struct inquiry *inquiry);
/* The reservation that it names, or else the first that it would run into; or NULL. */
const struct reservation *inquiry_reservation(struct inquiry *inquiry);

/* ---- For a job that runs ---- */

/* The weight that each node has for it in that partition, by index. To free(). */
NEVER_NULL uint32_t *sched_weights_for(const struct sched *sched, const struct job *job,
                                       const struct partition *partition);
