/* Choosing nodes that go together: by the shape's rules, and then as compactly as can be. */
#pragma once

#include "sched/place.h"

/* As choose(), under the shape's rules. The offers may be rough. */
enum choice arrange(struct view *view, const struct shape *shape, offer_vec *offers);
/* The same under some of those rules, and within one domain of `level` unless that is NULL. */
enum choice arrange_by(struct view *view, const struct shape *shape, size_t rule_count,
                       const struct level *level, offer_vec *offers);

/* Whether any choice of a single node meets the shape's rules. */
bool arrange_allows_any_one(const struct shape *shape);

/* Trades a choice for one of as many nodes, of no greater weight, that is more compact or leaves
 * more domains whole. `is_partial`: there are nodes with room beyond the offers. */
void compact(struct view *view, struct shape *shape, bool is_partial, offer_vec *offers);

/* For a demand that has failed in a view of idle nodes: says which rules no nodes could meet. False
 * if rules are not the cause. */
bool set_rules_refuse(struct view *view, struct demand *demand, struct error *err);

/* ---- For arrange.c ---- */

/* Where a job has been confined so far. */
struct scope {
    const struct domain *domain; /* either this, */
    const struct bitset *fabric; /* or this */
    const struct scope *outer;
};

/* Chooses among offers of the scope, none of them rough, under rules that count nodes. */
enum choice apportion(struct view *view, const struct shape *shape, const struct set_rule *rules,
                      size_t rule_count, const struct scope *scope, offer_vec *offers);
