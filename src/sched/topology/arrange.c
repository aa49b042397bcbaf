/* Each rule that confines a job splits the offers by domain, and tries the tightest first. Only
 * the offers of a domain that is tried are fitted and ranked. */
#include "sched/topology/arrange.h"

#include "sched/topology/groups.h"

enum {
    /* Weights that are let in one at a time, before all the rest are. */
    MOST_STANDINGS = 8
};

struct arranging {
    struct view *view;
    const struct shape *shape;
    const struct set_rule *rules, *end;
    const struct level *level;
    bool given_up;
};

static bool confine(struct arranging *arranging, const struct set_rule *rule,
                    const struct scope *scope, offer_vec *offers);

/* The place in the compact order stands in for the placement policy's cost. */
static enum choice choose_compactly(struct fleet *fleet, const struct shape *shape,
                                    offer_vec *offers)
{
    const struct level *level = topology_narrowest(&fleet->cluster->topology);
    if (!level || shape->max_nodes == 1 || offers->count <= shape->min_nodes)
        return choose(shape, offers);
    offer_vec ordered = {0};
    offers_copy(&ordered, offers);
    offers_order_compactly(fleet, shape, level, &ordered);
    for (uint32_t i = 0; i < ordered.count; i++)
        ordered.at[i].rank = (ordered.at[i].rank & ~(rank)UINT32_MAX) | i;
    enum choice choice = choose(shape, &ordered);
    if (choice == CHOICE_MADE)
        offers_adopt_choice(fleet, offers, &ordered);
    vec_free(&ordered);
    return choice;
}

static bool has_room(const struct offer *offer, UNUSED const void *context)
{
    return offer->most.of[WORKERS];
}

static bool choose_in_scope(struct arranging *arranging, const struct set_rule *rule,
                            const struct scope *scope, offer_vec *offers)
{
    struct view *view = arranging->view;
    const struct shape *shape = arranging->shape;
    if (offers->count < shape->min_nodes)
        return false;
    size_t unfit = 0;
    vec_each (offer, offers) {
        offer_refine(view, shape, offer);
        unfit += !offer->most.of[WORKERS];
        if (offers->count - unfit < shape->min_nodes)
            return false;
    }
    offer_vec fitting = offers_select(offers, has_room, NULL);
    size_t counting = (size_t)(arranging->end - rule);
    enum choice choice = counting ? apportion(view, shape, rule, counting, scope, &fitting)
                                  : choose_compactly(view->fleet, shape, &fitting);
    arranging->given_up |= choice == CHOICE_GIVEN_UP;
    if (choice != CHOICE_MADE)
        vec_each (offer, &fitting)
            offer->chosen = false;
    return choice == CHOICE_MADE;
}

static bool confine_to_level(struct arranging *arranging, const struct level *level,
                             const struct set_rule *next, const struct scope *scope,
                             offer_vec *offers)
{
    group_vec groups = {0};
    uint32_t forced = groups_form(arranging->view->fleet, level, offers, &groups);
    size_t kept = 0;
    vec_each (group, &groups)
        if (group->domain && group->forced == forced && group_may_hold(group, arranging->shape))
            groups.at[kept++] = *group;
    groups.count = kept;
    vec_sort(&groups, groups_compare_tightness);

    bool made = false;
    for (size_t i = 0; !made && i < groups.count; i++)
        made = confine(arranging, next, &(struct scope){groups.at[i].domain, .outer = scope},
                       &groups.at[i].offers);
    vec_free(&groups);
    return made;
}

static bool is_among(const struct offer *offer, const void *nodes)
{
    return bitset_has(nodes, offer->node);
}

static bool has_all_forced(const offer_vec *offers, const offer_vec *slice)
{
    for (size_t i = slice->count; i < offers->count; i++)
        if (offers->at[i].forced)
            return false;
    return true;
}

static bool confine(struct arranging *arranging, const struct set_rule *rule,
                    const struct scope *scope, offer_vec *offers)
{
    if (rule == arranging->end || !set_rule_confines(rule))
        return choose_in_scope(arranging, rule, scope, offers);
    if (rule->kind == SET_WITHIN)
        return confine_to_level(arranging, rule->level, rule + 1, scope, offers);
    vec_each (fabric, &arranging->view->fleet->cluster->topology.fabrics) {
        offer_vec slice = offers_select(offers, is_among, fabric);
        if (has_all_forced(offers, &slice) &&
            confine(arranging, rule + 1, &(struct scope){.fabric = fabric, .outer = scope}, &slice))
            return true;
    }
    return false;
}

/* ---- Weights ---- */

static rank best_standing(const offer_vec *offers, size_t from)
{
    rank best = RANK_WORST;
    for (size_t i = from; i < offers->count; i++)
        best = MIN(best, offer_standing(&offers->at[i]));
    return best;
}

/* Where the number of nodes is settled, a narrower domain than the rules ask for is only better,
 * and has fewer offers to look at. */
static bool confine_narrowly(struct arranging *arranging, offer_vec *offers)
{
    const struct shape *shape = arranging->shape;
    const struct topology *topology = &arranging->view->fleet->cluster->topology;
    if (shape->min_nodes != shape->max_nodes || shape->rules.spreads ||
        !arranging->view->calendar || arranging->rules == arranging->end)
        return false;
    for (size_t i = MAX(topology->ladder, 1) - 1; i--;) {
        const struct level *level = topology->levels.at[i];
        for (const struct set_rule *rule = arranging->rules; rule < arranging->end; rule++)
            if (rule->kind == SET_WITHIN && rule->level == level)
                return false;
        if (confine_to_level(arranging, level, arranging->rules, NULL, offers))
            return true;
    }
    return false;
}

/* No node is considered while those of lower weight are enough. */
static bool confine_by_standing(struct arranging *arranging, offer_vec *offers)
{
    offer_vec slice = {0};
    for (int round = 1; slice.count < offers->count; round++) {
        rank standing = round < MOST_STANDINGS ? best_standing(offers, slice.count) : RANK_WORST;
        slice = offers_select_standing(offers, standing);
        if (round == 1 && !arranging->level && confine_narrowly(arranging, &slice))
            return true;
        arranging->given_up = false;
        if (arranging->level
                ? confine_to_level(arranging, arranging->level, arranging->rules, NULL, &slice)
                : confine(arranging, arranging->rules, NULL, &slice))
            return true;
    }
    return false;
}

/* ---- The whole ---- */

/* For -N MIN-MAX: another domain may have more nodes than the first that has enough. */
static void widen(struct arranging *arranging, offer_vec *offers)
{
    struct shape larger = *arranging->shape;
    struct arranging retry = *arranging;
    retry.shape = &larger;
    offer_vec trial = {0};
    for (uint32_t most = MIN(larger.max_nodes, offers->count);
         offers_count_chosen(offers) < most;) {
        larger.min_nodes = offers_count_chosen(offers) + 1;
        offers_copy(&trial, offers);
        vec_each (offer, &trial)
            offer->chosen = false;
        if (!confine_by_standing(&retry, &trial))
            break;
        offers_adopt_choice(arranging->view->fleet, offers, &trial);
    }
    vec_free(&trial);
}

enum choice arrange_by(struct view *view, const struct shape *shape, size_t rule_count,
                       const struct level *level, offer_vec *offers)
{
    const struct set_rule *rules = shape->rules.all.at;
    struct arranging arranging = {view,  shape, rules, rules ? rules + rule_count : NULL,
                                  level, false};
    if (offers->count < shape->min_nodes)
        return CHOICE_IMPOSSIBLE;
    vec_each (offer, offers)
        offer->chosen = false;
    if (!confine_by_standing(&arranging, offers))
        return arranging.given_up ? CHOICE_GIVEN_UP : CHOICE_IMPOSSIBLE;
    offers_put_chosen_first(offers);
    if (shape->wide)
        widen(&arranging, offers);
    return CHOICE_MADE;
}

enum choice arrange(struct view *view, const struct shape *shape, offer_vec *offers)
{
    size_t count = shape->rules.all.count;
    return count ? arrange_by(view, shape, count, NULL, offers) : choose(shape, offers);
}

bool arrange_allows_any_one(const struct shape *shape)
{
    vec_each (rule, &shape->rules.all)
        if (rule->kind == SET_SEGMENT ||
            (rule->kind == SET_ACROSS &&
             (shape_least_workers(shape) > 1 || shape->total.of[LOOSE_DEVICES] > 1)))
            return false;
    return shape->min_nodes == 1 && !shape->wide;
}
