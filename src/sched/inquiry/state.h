/* What the files of inquiry/ share. */
#pragma once

#include "sched/inquiry.h"
#include "sched/scheduler.h"

/* What another waiting job would do, were the subject gone. */
struct move {
    enum {
        MOVE_STARTS,
        MOVE_BOOKS,
        MOVE_BLOCKS,   /* where there is no plan, it closes its nodes to the jobs behind it */
        MOVE_EXPECTED, /* an estimate, which keeps nobody from starting now */
    } kind;
    const struct entry *entry;
    struct claim claim;
    bool owns_claim;
    bool is_made;         /* it is in the inquiry's calendar */
    struct ticket *payer; /* of a start: stands for the job in the counts of its limits */
};

struct inquiry {
    struct sched *sched;
    const struct ticket *subject;
    struct calendar calendar;
    struct bitset copied; /* the nodes whose timelines in it are its own */
    struct bitset roomy;  /* for trial_narrow() */
    VEC(struct move) moves;
    bool has_every_move; /* estimates too */
    int64_t work_before; /* the fleet's */
    struct arena arena;
};

/* In the nanoseconds of `fleet->work`. */
static inline int64_t inquiry_work(const struct inquiry *inquiry)
{
    return inquiry->sched->fleet.work - inquiry->work_before;
}

/* ---- overlay.c ---- */

void overlay_init(struct inquiry *inquiry);
void overlay_free(struct inquiry *inquiry);
/* As calendar_hold(). */
void overlay_hold(struct inquiry *inquiry, int sign, const struct claim *claim);
/* Call this after the fleet's calendar has been changed and put back: its memory may have moved. */
void overlay_refresh(struct inquiry *inquiry);

/* ---- sequel.c ---- */

/* Fills in the moves, and leaves them all made. */
void sequel_play(struct inquiry *inquiry);
void sequel_free(struct inquiry *inquiry);
void move_set(struct inquiry *inquiry, struct move *move, bool is_made);

/* ---- trial.c ---- */

/* A job's place in the order: the one that it has, or would be given now. */
struct entry trial_entry(struct sched *sched, const struct ticket *ticket, struct demand *demand);
/* Of the inquiry's calendar, as the moves now stand. */
struct view trial_view(struct inquiry *inquiry, const struct entry *entry);
/* The same with none of them made. */
struct view trial_bare_view(struct inquiry *inquiry, const struct entry *entry);
/* For a start now: keeps the view to the nodes that may have room. False if they are too few. */
bool trial_narrow(struct inquiry *inquiry, struct view *view, struct demand *demand);
/* The job's earliest claim that begins within `starts`, behind the moves that are ahead of it. */
bool trial_claim(struct inquiry *inquiry, const struct entry *entry, enum arrival arrival,
                 struct span starts, struct claim *claim);

static inline bool move_is_ahead(const struct move *move, const struct entry *entry)
{
    return key_before(&move->entry->key, &entry->key) &&
           turfs_are_rivals(move->entry->demand->turf, entry->demand->turf);
}
