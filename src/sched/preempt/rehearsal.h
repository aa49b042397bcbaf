/* A what-if: jobs are lifted out of the calendar and put back, and place() is asked whether the
 * waiting job then fits. The fleet's journal hears nothing of it. */
#pragma once

#include "sched/preempt/state.h"

struct rehearsal {
    struct search *search;
    struct bitset among;  /* the nodes that place() is shown */
    resident_vec leavers; /* lifted for free */
    struct portion *most; /* by node: what it holds now, for a job of one part */
    int64_t holders, sums[DEALT_KINDS];
};

void rehearsal_begin(struct rehearsal *rehearsal, struct search *search);
/* Every victim must have been put back. */
void rehearsal_end(struct rehearsal *rehearsal);

/* Shows the node to place(), with the jobs that are leaving it lifted. */
void rehearsal_open(struct rehearsal *rehearsal, uint32_t node);
/* Lifts a job for the whole rehearsal, if it is leaving and not lifted yet. */
void rehearsal_pass_over(struct rehearsal *rehearsal, struct resident *resident);
/* Each does nothing to a job that is so already. Neither changes what its team uses. */
void rehearsal_lift(struct rehearsal *rehearsal, struct resident *resident);
void rehearsal_put_back(struct rehearsal *rehearsal, struct resident *resident);

/* False if the job surely does not fit. It costs next to nothing. */
bool rehearsal_is_plausible(const struct rehearsal *rehearsal);
/* An allocation for the caller to destroy, or NULL. */
struct allocation *rehearsal_place(struct rehearsal *rehearsal);
bool rehearsal_fits(struct rehearsal *rehearsal);
