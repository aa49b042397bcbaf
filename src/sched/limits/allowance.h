/* What its limits leave to one job, as place() needs to know it. It is read from the counters
 * whenever it is needed, and so is never out of date. */
#pragma once

#include "sched/choose.h"
#include "sched/limits/charter.h"

struct view;

/* Zeroed allows everything. */
struct allowance {
    struct sched *sched;
    const struct ticket *ticket;
    const struct charter *charter;
    seconds duration;
    enum promise less;  /* what has been promised to others is not left */
    bool is_alone;      /* as if no other job ran, or ever had */
    bool has_all_nodes; /* the same, for the limits on nodes only */
};

static inline bool allowance_binds(const struct allowance *allowance)
{
    return allowance->charter && allowance->charter->has_bounds;
}

/* A set of the charter's rules. The last bit stands for all from there on. */
typedef uint64_t rule_set;

static inline rule_set rule_bit(const struct charter *charter, const struct rule *rule)
{
    return UINT64_C(1) << MIN(rule - charter->rules.at, 63);
}

/* In the limit's own unit. Below zero if the limit has been lowered past what is in use. */
amount allowance_left(const struct allowance *allowance, const struct rule *rule);
/* The first rule that the allocation would break, or NULL. Adds all of those to `broken`. */
const struct rule *allowance_broken_by(const struct allowance *allowance,
                                       const struct allocation *allocation, rule_set *broken);
/* The longest that a job may hold the allocation, up to `longest`. */
seconds allowance_longest(const struct allowance *allowance, const struct allocation *allocation,
                          seconds longest);

/* ---- Steering: what one node may give. These add the rules that bite to `view->pinched`. ---- */

/* Each takes the most that may be held under each rule, or NULL for all that is left. */

/* Takes out of the room the devices of a type that the job may not have so many of. */
void steer_room(struct view *view, const struct shape *shape, const struct host *host,
                const amount *most, amount *room);
/* Cuts the portion, which fits in the room, to what the job may have. False if that is too little.
 */
bool steer_portion(struct view *view, const struct shape *shape, const struct host *host,
                   const amount *most, const amount *room, struct portion *portion);

/* ---- Rationing: a choice of nodes that together stay within the allowance ---- */

struct rations {
    offer_vec offers;     /* each with the most that it was allowed */
    offer_vec untrimmed;  /* the same nodes, as they were offered */
    const amount **rooms; /* by node: what those in `offers` are to be granted from */
    struct arena arena;
};

/* Shares the allowance out among the best of the offers, or if `thrifty` among the cheapest. */
void rations_deal(struct rations *rations, struct view *view, const struct shape *shape,
                  const offer_vec *offers, bool thrifty);
void rations_free(struct rations *rations);

/* For rations.c: the most of the rule's TRES that the job may hold, and what a portion holds. */
amount allowance_most(const struct allowance *allowance, const struct rule *rule);
void allowance_costs(struct view *view, const struct shape *shape, const struct host *host,
                     const amount *room, struct portion portion, amount *costs);
