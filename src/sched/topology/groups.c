#include "sched/topology/groups.h"

enum {
    GROUPING_NS = 12
};

/* The domain's place in `fleet->marks`. */
static uint32_t *mark_of(struct fleet *fleet, const struct domain *domain)
{
    return &fleet->marks[domain ? domain->index : fleet->count];
}

static void count_idle_nearby(struct fleet *fleet, const struct level *level, group_vec *groups)
{
    const struct topology *topology = &fleet->cluster->topology;
    if (!level->index || level->index >= topology->ladder)
        return;
    const struct domain **parents = topology->levels.at[level->index - 1]->of_node;
    vec_each (group, groups)
        *mark_of(fleet, parents[group->offers.at->node]) += group->idle;
    vec_each (group, groups)
        group->idle_nearby = *mark_of(fleet, parents[group->offers.at->node]);
    vec_each (group, groups)
        *mark_of(fleet, parents[group->offers.at->node]) = 0;
}

static void count_in(const struct fleet *fleet, struct group *group, const struct offer *offer)
{
    group->offers.count++;
    group->forced += offer->forced;
    group->idle += !fleet->states[offer->node].jobs;
    for (int kind = 0; kind < DEALT_KINDS; kind++)
        group->most[kind] += offer->most.of[kind];
}

uint32_t groups_form(struct fleet *fleet, const struct level *level, offer_vec *offers,
                     group_vec *groups)
{
    groups->count = 0;
    vec_each (offer, offers) {
        if (!offer->most.of[WORKERS])
            continue;
        const struct domain *domain = level->of_node[offer->node];
        uint32_t *mark = mark_of(fleet, domain);
        if (!*mark) {
            vec_push(groups, (struct group){.domain = domain});
            *mark = (uint32_t)groups->count;
        }
        count_in(fleet, &groups->at[*mark - 1], offer);
    }

    offer_vec before = {0};
    offers_copy(&before, offers);
    struct offer *rest = offers->at;
    uint32_t forced = 0;
    vec_each (group, groups) {
        group->offers.at = rest;
        rest += group->offers.count;
        group->offers.count = 0;
        forced += group->forced;
    }
    vec_each (offer, &before) {
        if (!offer->most.of[WORKERS]) {
            *rest++ = *offer;
            continue;
        }
        offer_vec *slice = &groups->at[*mark_of(fleet, level->of_node[offer->node]) - 1].offers;
        slice->at[slice->count++] = *offer;
    }
    vec_free(&before);
    vec_each (group, groups)
        *mark_of(fleet, group->domain) = 0;
    count_idle_nearby(fleet, level, groups);
    fleet->work += GROUPING_NS * (int64_t)offers->count;
    return forced;
}

/* What is still to be placed. */
struct remainder {
    int64_t nodes, of[DEALT_KINDS];
};

static bool holds(const struct group *group, const struct remainder *remainder)
{
    return (int64_t)group->offers.count >= remainder->nodes &&
           group->most[WORKERS] >= remainder->of[WORKERS] &&
           group->most[LOOSE_DEVICES] >= remainder->of[LOOSE_DEVICES];
}

static struct remainder all_of(const struct shape *shape)
{
    return (struct remainder){shape->min_nodes,
                              {shape->total.of[WORKERS], shape->total.of[LOOSE_DEVICES]}};
}

bool group_may_hold(const struct group *group, const struct shape *shape)
{
    struct remainder all = all_of(shape);
    return holds(group, &all);
}

static bool is_whole(const struct group *group)
{
    return group->domain && group->idle == group->domain->nodes.count;
}

int groups_compare_tightness(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    if (is_whole(a) != is_whole(b))
        return is_whole(a) ? 1 : -1;
    if (a->idle != b->idle)
        return COMPARE(a->idle, b->idle);
    if (a->offers.count != b->offers.count)
        return COMPARE(a->offers.count, b->offers.count);
    if (a->idle_nearby != b->idle_nearby)
        return COMPARE(a->idle_nearby, b->idle_nearby);
    return COMPARE(a->domain ? a->domain->index : UINT32_MAX,
                   b->domain ? b->domain->index : UINT32_MAX);
}

/* Those that the job is in anyway, and then the largest. */
static int compare_sizes(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    if (!a->forced != !b->forced)
        return a->forced ? -1 : 1;
    for (int kind = DEALT_KINDS; kind--;)
        if (a->most[kind] != b->most[kind])
            return COMPARE(b->most[kind], a->most[kind]);
    return groups_compare_tightness(a, b);
}

static void order_groups(const struct shape *shape, group_vec *groups)
{
    vec_sort(groups, compare_sizes);
    struct remainder remainder = all_of(shape);
    size_t last = 0;
    for (; last < groups->count && !holds(&groups->at[last], &remainder); last++) {
        remainder.nodes -= (int64_t)groups->at[last].offers.count;
        for (int kind = 0; kind < DEALT_KINDS; kind++)
            remainder.of[kind] -= groups->at[last].most[kind];
    }
    if (last == groups->count || groups->at[last].forced || shape->wide)
        return;
    size_t tightest = last;
    for (size_t i = last + 1; i < groups->count; i++)
        if (holds(&groups->at[i], &remainder) &&
            groups_compare_tightness(&groups->at[i], &groups->at[tightest]) < 0)
            tightest = i;
    struct group group = groups->at[tightest];
    vec_remove(groups, tightest);
    vec_insert(groups, last, group);
}

void offers_order_compactly(struct fleet *fleet, const struct shape *shape,
                            const struct level *level, offer_vec *offers)
{
    group_vec groups = {0};
    offer_vec grouped = {0};
    offers_copy(&grouped, offers);
    vec_sort(&grouped, offers_compare_ranks);
    groups_form(fleet, level, &grouped, &groups);
    order_groups(shape, &groups);
    offers->count = 0;
    vec_each (group, &groups)
        vec_each (offer, &group->offers)
            offers->at[offers->count++] = *offer;
    vec_free(&groups);
    vec_free(&grouped);
}

offer_vec offers_select(offer_vec *offers, bool (*test)(const struct offer *, const void *),
                        const void *context)
{
    offer_vec slice = {.at = offers->at};
    vec_each (offer, offers) {
        if (test(offer, context)) {
            struct offer selected = *offer;
            *offer = slice.at[slice.count];
            slice.at[slice.count++] = selected;
        }
    }
    return slice;
}

static bool is_no_worse(const struct offer *offer, const void *standing)
{
    return offer->forced || offer_standing(offer) <= *(const rank *)standing;
}

offer_vec offers_select_standing(offer_vec *offers, rank worst)
{
    return offers_select(offers, is_no_worse, &worst);
}

static bool is_chosen(const struct offer *offer, UNUSED const void *context)
{
    return offer->chosen;
}

void offers_put_chosen_first(offer_vec *offers)
{
    offers_select(offers, is_chosen, NULL);
}

void offers_adopt_choice(struct fleet *fleet, offer_vec *offers, const offer_vec *copies)
{
    for (uint32_t i = 0; i < copies->count; i++)
        if (copies->at[i].chosen)
            fleet->marks[copies->at[i].node] = i + 1;
    vec_each (offer, offers) {
        uint32_t mark = fleet->marks[offer->node];
        fleet->marks[offer->node] = 0;
        offer->chosen = mark;
        if (mark)
            offer->given = copies->at[mark - 1].given;
    }
    offers_put_chosen_first(offers);
}

void offers_copy(offer_vec *to, const offer_vec *from)
{
    to->count = 0;
    vec_reserve(to, from->count);
    if (from->count)
        memcpy(to->at, from->at, from->count * sizeof *from->at);
    to->count = from->count;
}
