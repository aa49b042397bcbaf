/* Keeping jobs compact, and domains whole, where no rule asks for it. */
#include "sched/topology/arrange.h"
#include "sched/topology/groups.h"

/* All the nodes that could take the place of the chosen. */
static void gather_pool(struct view *view, struct shape *shape, bool is_partial,
                        const offer_vec *offers, offer_vec *pool)
{
    if (is_partial)
        offers_sketch(view, shape, pool);
    else
        offers_copy(pool, offers);
}

/* ---- One node: of the idle ones that rank alike, one in the fullest domain ---- */

static bool can_replace(struct view *view, const struct shape *shape, struct offer *offer,
                        const struct offer *chosen)
{
    const gist *present = view->fleet->present;
    if (offer_standing(offer) != offer_standing(chosen) ||
        !gist_covers(present[offer->node], present[chosen->node]) ||
        !gist_covers(present[chosen->node], present[offer->node]))
        return false;
    offer_refine(view, shape, offer);
    return offer->rank == chosen->rank && offer->most.of[WORKERS] >= chosen->given.of[WORKERS] &&
           offer->most.of[LOOSE_DEVICES] >= chosen->given.of[LOOSE_DEVICES];
}

static const struct offer *find_replacement(struct view *view, const struct shape *shape,
                                            group_vec *groups, const struct offer *chosen)
{
    vec_sort(groups, groups_compare_tightness);
    vec_each (group, groups) {
        if (group->idle)
            vec_each (offer, &group->offers)
                if (offer->node == chosen->node || can_replace(view, shape, offer, chosen))
                    return offer;
    }
    return NULL;
}

static void pack_one(struct view *view, struct shape *shape, bool is_partial, offer_vec *offers)
{
    struct fleet *fleet = view->fleet;
    struct offer chosen = offers->at[0];
    if (view->span.from != PRESENT || fleet->states[chosen.node].jobs || chosen.forced ||
        shape->constraint.quotas.count || shape->constraint.choices.count)
        return;
    offer_vec pool = {0};
    group_vec groups = {0};
    gather_pool(view, shape, is_partial, offers, &pool);
    if (!is_partial)
        vec_sort(&pool, offers_compare_nodes);
    groups_form(fleet, topology_narrowest(&fleet->cluster->topology), &pool, &groups);
    const struct offer *found = find_replacement(view, shape, &groups, &chosen);
    if (found && found->node != chosen.node) {
        struct offer better = *found;
        better.given = chosen.given;
        better.chosen = true;
        if (is_partial)
            offers->at[0] = better;
        else
            offers_adopt_choice(fleet, offers, &(offer_vec){&better, 1, 0});
    }
    vec_free(&groups);
    vec_free(&pool);
}

/* ---- Several: in one domain of the narrowest level that has room, or else in the fewest ---- */

static bool is_in_one_domain(const struct level *level, const offer_vec *offers, uint32_t chosen)
{
    const struct domain *domain = level->of_node[offers->at[0].node];
    for (uint32_t i = 1; i < chosen; i++)
        if (level->of_node[offers->at[i].node] != domain)
            return false;
    return domain;
}

/* Returns whether it made a choice in the pool. */
static bool choose_again(struct view *view, const struct shape *shape, const offer_vec *offers,
                         bool is_of_one_weight, offer_vec *pool)
{
    const struct topology *topology = &view->fleet->cluster->topology;
    size_t rules = shape->rules.all.count;
    for (size_t i = topology->ladder - 1; is_of_one_weight && i--;) {
        const struct level *level = topology->levels.at[i];
        if (rules && is_in_one_domain(level, offers, shape->min_nodes))
            return false; /* arrange() took the tightest */
        if (arrange_by(view, shape, rules, level, pool) == CHOICE_MADE)
            return true;
    }
    return !rules && arrange_by(view, shape, 0, NULL, pool) == CHOICE_MADE;
}

static void tighten(struct view *view, struct shape *shape, bool is_partial, offer_vec *offers)
{
    const struct level *narrowest = topology_narrowest(&view->fleet->cluster->topology);
    if (shape->rules.all.count && is_in_one_domain(narrowest, offers, offers_count_chosen(offers)))
        return;
    struct shape settled = *shape;
    settled.min_nodes = settled.max_nodes = offers_count_chosen(offers);
    settled.wide = false;
    rank best = RANK_WORST, worst = 0;
    for (uint32_t i = 0; i < settled.min_nodes; i++) {
        if (!offers->at[i].forced) {
            best = MIN(best, offer_standing(&offers->at[i]));
            worst = MAX(worst, offer_standing(&offers->at[i]));
        }
    }

    offer_vec pool = {0};
    gather_pool(view, shape, is_partial, offers, &pool);
    pool.count = offers_select_standing(&pool, worst).count;
    if (pool.count > settled.min_nodes &&
        choose_again(view, &settled, offers, best == worst, &pool)) {
        if (is_partial)
            offers_copy(offers, &pool);
        else
            offers_adopt_choice(view->fleet, offers, &pool);
    }
    vec_free(&pool);
}

void compact(struct view *view, struct shape *shape, bool is_partial, offer_vec *offers)
{
    if (!topology_narrowest(&view->fleet->cluster->topology) || !view->calendar || view->steers ||
        view->takes_any)
        return;
    uint32_t chosen = offers_count_chosen(offers);
    if (!is_partial && chosen == offers->count)
        return;
    if (chosen == 1 && (!shape->rules.spreads || arrange_allows_any_one(shape)))
        pack_one(view, shape, is_partial, offers);
    else if (!shape->rules.spreads)
        tighten(view, shape, is_partial, offers);
}
