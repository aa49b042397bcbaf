/* The one placement function. Starting, booking, estimating and admitting all ask it, each with its
 * own view of what is free. */
#pragma once

#include "sched/choose.h"
#include "sched/demand.h"
#include "sched/limits/allowance.h"
#include "sched/mix.h"

struct view {
    struct fleet *fleet;
    const struct mix *mix;
    const struct calendar *calendar; /* NULL: every node is idle */
    const struct bitset *among;      /* NULL: the usable nodes */
    const struct bitset *closed;     /* nodes to leave out, or NULL */
    const struct enclave *enclave;
    struct span span;
    struct tenant tenant;
    struct allowance allowance;
    bool steers;                  /* each node offers no more than the allowance */
    const amount *const *rations; /* by node: rooms to take the place of those, or NULL */
    bool untied;                  /* volumes' rates, uplinks and tags are left out of account */
    const struct tether *tether;  /* within place(), if they are not: see commons/commons.h */
    bool takes_any;               /* only whether there is a placement matters, and not which */

    /* Set when a placement fails. */
    bool hemmed;   /* there is room at the start of the span that does not last, or is kept off */
    bool given_up; /* the search reached its bound, so there may be a placement all the same */
    const struct rule *denied; /* there is room, but this limit keeps the job from it */
    rule_set pinched;          /* with that: the limits that had a part in it */
};

/* What a job of the demand would hold with that allocation, over the view's span. */
static inline struct claim view_claim(const struct view *view, const struct demand *demand,
                                      struct allocation *allocation)
{
    return (struct claim){allocation, demand->licenses, view->tenant, view->span, demand->ties};
}

/* An allocation without CPU ids, for the caller to destroy; or NULL. */
struct allocation *place(struct view *view, struct demand *demand);
/* Adds the CPU ids, to an allocation that starts now. */
void place_cpus(const struct fleet *fleet, const struct demand *demand,
                struct allocation *allocation);
/* False if there is surely no room at present, bookings aside. It costs next to nothing. */
bool place_is_plausible(struct fleet *fleet, struct demand *demand);

/* ---- For place() and the search through time ---- */

/* What the view leaves free on a node, less what is `taken` already; NULL if the shape is kept off
 * it. Valid until the next call. */
const amount *view_room(struct view *view, const struct shape *shape, uint32_t node,
                        const struct allocation *taken);
/* For a pick's `always_free`. Valid until the next call. */
const amount *view_always_free(const struct view *view, uint32_t node);
/* As fit_most(), within the allowance if the view steers. */
bool view_fit(struct view *view, const struct shape *shape, const struct host *host,
              const amount *room, struct portion *most);
/* Adds an offer for each node that can hold some of the shape. */
void offers_gather(struct view *view, struct shape *shape, const struct allocation *taken,
                   offer_vec *offers);
/* Adds a rough offer for each node that might hold some of the shape, by its rules too. */
void offers_sketch(struct view *view, struct shape *shape, offer_vec *offers);
/* Makes a rough offer exact. Its `most` is then zero if the node has no room. */
void offer_refine(struct view *view, const struct shape *shape, struct offer *offer);
/* As offers_gather(), but it may stop when it has the best `count`. Returns whether it left any
 * out. */
bool offers_gather_best(struct view *view, struct shape *shape, size_t count, offer_vec *offers);

/* ---- The search through time ---- */

/* The earliest placement that starts within `starts` and lasts for `duration`, on the nodes of
 * `view->among`. Leaves its time in `view->span`. */
struct allocation *place_earliest(struct view *view, struct demand *demand, struct span starts,
                                  seconds duration);
/* The same on all usable nodes of the fleet's own calendar, at a cost that follows how far ahead
 * the answer lies rather than how many nodes there are. */
struct allocation *place_earliest_live(struct view *view, struct demand *demand, struct span starts,
                                       seconds duration);
