#include "sched/place.h"

#include "sched/commons/commons.h"
#include "sched/pick.h"
#include "sched/placement.h"
#include "sched/pods/seat.h"
#include "sched/topology/arrange.h"
#include "sched/topology/headcount.h"

enum {
    /* Looks at a node, in the search for a way to place several parts. */
    MOST_LOOKS = 100000,
    MOST_STEERED_LOOKS = 4000, /* the same, for one part within its allowance */
    GRANT_NS = 400,
};

struct placing {
    struct view *view;
    struct demand *demand;
    struct allocation *allocation;
    int64_t looks_left;
};

const amount *view_always_free(const struct view *view, uint32_t node)
{
    if (!view->calendar || (view->span.from == PRESENT && !view->calendar->nodes[node].bookings))
        return NULL;
    return timeline_room(&view->calendar->nodes[node], (struct span){PRESENT, NEVER},
                         view->fleet->scratch[2]);
}

static void grant_offer(struct placing *placing, const struct shape *shape,
                        const struct offer *offer)
{
    struct view *view = placing->view;
    const struct host *host = &view->fleet->hosts[offer->node];
    const struct allocation *taken = placing->demand->shapes.count > 1 ? placing->allocation : NULL;
    amount *room = memcpy(view->fleet->scratch[1], view_room(view, shape, offer->node, taken),
                          host->width * sizeof(amount));
    struct pick pick = {shape, host, offer->given, NULL, NULL};
    if (shape->policy->learns)
        pick.share_waste = view->mix->prospects.share_waste;
    pick.always_free = view_always_free(view, offer->node);
    struct grant grant;
    (host->layout ? pick_near : pick_portion)(&pick, room, &grant);
    grant.bandwidth = (uint64_t)shape->bandwidth;
    grant.memory_bandwidth = (uint64_t)shape->memory_bandwidth;
    vec_push(&placing->allocation->grants, grant);
    view->fleet->work += GRANT_NS;
}

/* `is_partial`: there are nodes with room beyond the offers. */
static void grant_choice(struct placing *placing, struct shape *shape, bool is_partial,
                         offer_vec *offers)
{
    compact(placing->view, shape, is_partial, offers);
    vec_each (offer, offers)
        if (offer->chosen)
            grant_offer(placing, shape, offer);
}

static bool is_made(struct placing *placing, enum choice choice)
{
    placing->view->given_up |= choice == CHOICE_GIVEN_UP;
    return choice == CHOICE_MADE;
}

/* Chooses among the offers, and adds a grant for each that is chosen. */
static bool take_offers(struct placing *placing, struct shape *shape, offer_vec *offers)
{
    bool made = is_made(placing, arrange(placing->view, shape, offers));
    if (made)
        grant_choice(placing, shape, false, offers);
    return made;
}

static void drop_grants(struct allocation *allocation, size_t kept)
{
    for (; allocation->grants.count > kept; allocation->grants.count--) {
        vec_free(&vec_last(&allocation->grants).devices);
        bitset_free(&vec_last(&allocation->grants).cpu_ids);
    }
}

static bool is_allowed(struct placing *placing)
{
    struct view *view = placing->view;
    return tether_admits(view, placing->allocation) &&
           (!view->steers ||
            !allowance_broken_by(&view->allowance, placing->allocation, &view->pinched));
}

/* Rules about the set of nodes aside. Sets `more` if it left any offers out. */
static bool choose_by_rank(struct placing *placing, struct shape *shape, offer_vec *offers,
                           bool *more)
{
    size_t count = shape->wide ? shape->max_nodes : shape->min_nodes;
    if (!choose_is_free(shape))
        count = placing->view->fleet->count;
    for (*more = true; *more; count *= 8) {
        offers->count = 0;
        *more = offers_gather_best(placing->view, shape, count, offers);
        if (is_made(placing, choose(shape, offers)))
            return true;
    }
    return false;
}

static bool place_alone(struct placing *placing, struct shape *shape)
{
    offer_vec offers = {0};
    bool is_bound = shape->rules.all.count, placed = true, more = false;
    if (!is_bound || arrange_allows_any_one(shape)) {
        placed = choose_by_rank(placing, shape, &offers, &more);
        is_bound &= placed && offers.count > 1 && offers.at[1].chosen;
    }
    if (is_bound) {
        offers.count = 0;
        offers_sketch(placing->view, shape, &offers);
        placed = take_offers(placing, shape, &offers);
    } else if (placed) {
        grant_choice(placing, shape, more, &offers);
    }
    vec_free(&offers);
    return placed;
}

/* ---- Several parts: each takes its best nodes, and yields them if the rest cannot follow ---- */

static bool place_from(struct placing *placing, size_t part);
static bool explore(struct placing *placing, size_t part, offer_vec *offers);

/* A look at a node goes through what the earlier parts took, and so costs more with each of them.
 */
static void count_looks(struct placing *placing, size_t part, const offer_vec *offers)
{
    placing->looks_left -= (int64_t)(offers->count * (1 + part * part / 16));
}

/* Explores a copy of the offers in which one is replaced, or without it if `changed` is NULL. */
static bool explore_changed(struct placing *placing, size_t part, const offer_vec *offers,
                            size_t index, const struct offer *changed)
{
    count_looks(placing, part, offers);
    if (placing->looks_left < 0) {
        placing->view->given_up = true;
        return false;
    }
    offer_vec copy = {0};
    for (size_t i = 0; i < offers->count; i++)
        if (i != index || changed)
            vec_push(&copy, i == index ? *changed : offers->at[i]);
    bool placed = explore(placing, part, &copy);
    vec_free(&copy);
    return placed;
}

/* Any other choice that could help takes less of some chosen node. Each branch takes less of one,
 * and at least as much of those before it, so no choice is seen twice. */
static bool explore_alternatives(struct placing *placing, size_t part, offer_vec *offers)
{
    for (size_t i = 0; i < offers->count && offers->at[i].chosen; i++) {
        struct offer *offer = &offers->at[i];
        if (!offer->forced && explore_changed(placing, part, offers, i, NULL))
            return true;
        offer->forced = true;
        for (int kind = 0; kind < DEALT_KINDS; kind++) {
            struct offer smaller = *offer;
            smaller.most.of[kind] = offer->given.of[kind] - 1;
            if (offer->given.of[kind] > offer->least.of[kind] &&
                explore_changed(placing, part, offers, i, &smaller))
                return true;
            offer->least.of[kind] = offer->given.of[kind];
        }
    }
    return false;
}

static bool explore(struct placing *placing, size_t part, offer_vec *offers)
{
    size_t kept = placing->allocation->grants.count;
    if (!take_offers(placing, &placing->demand->shapes.at[part], offers))
        return false;
    if (place_from(placing, part + 1))
        return true;
    drop_grants(placing->allocation, kept);
    return explore_alternatives(placing, part, offers);
}

static bool place_from(struct placing *placing, size_t part)
{
    if (part == placing->demand->shapes.count)
        return is_allowed(placing);
    offer_vec offers = {0};
    offers_gather(placing->view, &placing->demand->shapes.at[part], placing->allocation, &offers);
    count_looks(placing, part, &offers);
    bool placed = explore(placing, part, &offers);
    vec_free(&offers);
    return placed;
}

static bool place_together(struct placing *placing)
{
    vec_each (shape, &placing->demand->shapes) {
        if (!place_alone(placing, shape))
            return false;
        drop_grants(placing->allocation, 0);
    }
    return place_from(placing, 0);
}

/* ---- Within an allowance that the best placement would break ---- */

static bool take_if_allowed(struct placing *placing, struct shape *shape, offer_vec *offers)
{
    if (take_offers(placing, shape, offers) && is_allowed(placing))
        return true;
    drop_grants(placing->allocation, 0);
    return false;
}

/* The nodes that were rationed often do with an even deal too. */
static bool take_rations(struct placing *placing, struct shape *shape, const offer_vec *offers,
                         bool thrifty)
{
    struct rations rations;
    rations_deal(&rations, placing->view, shape, offers, thrifty);
    bool placed = take_if_allowed(placing, shape, &rations.untrimmed);
    placing->view->rations = rations.rooms;
    placed = placed || take_if_allowed(placing, shape, &rations.offers);
    placing->view->rations = NULL;
    rations_free(&rations);
    return placed;
}

static bool steer_alone(struct placing *placing, struct shape *shape)
{
    if (!place_alone(placing, shape))
        return false;
    if (is_allowed(placing))
        return true;
    drop_grants(placing->allocation, 0);

    offer_vec offers = {0};
    offers_gather(placing->view, shape, NULL, &offers);
    placing->looks_left = MOST_STEERED_LOOKS;
    bool placed = take_rations(placing, shape, &offers, false) ||
                  take_rations(placing, shape, &offers, true) || explore(placing, 0, &offers);
    vec_free(&offers);
    return placed;
}

static bool seat_pods(struct placing *placing)
{
    if (gang_seat(placing->view, placing->demand, placing->allocation) && is_allowed(placing))
        return true;
    drop_grants(placing->allocation, 0);
    return false;
}

/* Within the allowance, if the view steers. */
static bool place_whole(struct placing *placing)
{
    struct demand *demand = placing->demand;
    const struct gang *gang = gang_of(demand->ties);
    if (gang && !gang_goes_by_rank(placing->view, gang))
        return seat_pods(placing);
    if (demand->shapes.count > 1)
        return place_together(placing);
    return (placing->view->steers ? steer_alone : place_alone)(placing, demand->shapes.at);
}

/* Most jobs are far from their limits, so the best placement of all is tried first. */
static bool place_within_allowance(struct placing *placing)
{
    struct view *view = placing->view;
    bool steered = view->steers;
    if (!steered) {
        view->denied = NULL;
        view->pinched = 0;
        if (!place_whole(placing))
            return false;
        view->denied = allowance_broken_by(&view->allowance, placing->allocation, &view->pinched);
        if (!view->denied)
            return true;
        drop_grants(placing->allocation, 0);
    }
    view->steers = true;
    placing->looks_left = MOST_LOOKS;
    bool placed = place_whole(placing);
    view->steers = steered;
    return placed;
}

/* ---- The whole ---- */

static int compare_grants(const void *left, const void *right)
{
    const struct grant *a = left, *b = right;
    return a->part != b->part ? COMPARE(a->part, b->part) : COMPARE(a->node, b->node);
}

static bool has_licenses(struct view *view, const struct demand *demand)
{
    if (!view->calendar || calendar_has_licenses(view->calendar, demand->licenses, view->span))
        return true;
    view->hemmed |= view->calendar->licenses.bookings != 0;
    return false;
}

static struct allocation *allocate(struct view *view, struct demand *demand)
{
    struct allocation *allocation = NEW(struct allocation);
    allocation->placed_by = demand;
    vec_reserve(&allocation->partitions, demand->shapes.count);
    allocation->partitions.count = demand->shapes.count;
    vec_each (shape, &demand->shapes)
        allocation->partitions.at[shape->part] = shape->partition;

    struct placing placing = {view, demand, allocation, MOST_LOOKS};
    if (place_within_allowance(&placing)) {
        vec_sort(&allocation->grants, compare_grants);
        return allocation;
    }
    allocation_destroy(allocation);
    return NULL;
}

static struct allocation *place_by(struct view *view, struct demand *demand)
{
    view->hemmed = view->given_up = false;
    if (!has_licenses(view, demand))
        return NULL;
    if (!demand->ties || demand->ties->gang || view->untied)
        return allocate(view, demand);
    struct tether tether;
    if (!tether_bind(&tether, view, demand))
        return NULL;
    struct allocation *allocation = allocate(view, demand);
    tether_release(&tether, view);
    return allocation;
}

struct allocation *place(struct view *view, struct demand *demand)
{
    struct allocation *allocation = place_by(view, demand);
    if (!allocation || !view->calendar || view->takes_any)
        return allocation;
    vec_each (stricter, &demand->stricter) {
        struct view trial = *view;
        struct allocation *better = place_by(&trial, *stricter);
        if (better) {
            allocation_destroy(allocation);
            return better;
        }
    }
    return allocation;
}

void place_cpus(const struct fleet *fleet, const struct demand *demand,
                struct allocation *allocation)
{
    struct bitset with_siblings = {0};
    if (!allocation->placed_by) /* it comes from the store */
        allocation->placed_by = demand;
    demand = allocation->placed_by;
    vec_each (shape, &demand->shapes) {
        vec_each (grant, &allocation->grants) {
            if (grant->part != shape->part || shape->is_of_pods)
                continue;
            const struct bitset *busy = &fleet->states[grant->node].busy_cpus;
            if (shape != demand->shapes.at) {
                bitset_copy(&with_siblings, busy);
                for (const struct shape *done = demand->shapes.at; done < shape; done++)
                    vec_each (sibling, &allocation->grants)
                        if (sibling->node == grant->node && sibling->part == done->part)
                            bitset_unite(&with_siblings, &sibling->cpu_ids);
                busy = &with_siblings;
            }
            pick_cpus(shape, &fleet->hosts[grant->node], busy, grant);
        }
    }
    bitset_free(&with_siblings);
}

static bool has_domains(struct fleet *fleet, const struct demand *demand, struct shape *shape)
{
    if (!shape->rules.all.count || shape->min_nodes == 1)
        return true;
    node_vec *nodes = fleet_scratch_nodes(fleet);
    census_list(&shape->census, fleet, nodes);
    return set_rules_sift(fleet, shape, demand->enclave, fleet->present, nodes);
}

bool place_is_plausible(struct fleet *fleet, struct demand *demand)
{
    vec_each (shape, &demand->shapes) {
        census_update(&shape->census, fleet, &shape->eligible, shape->need);
        if (!census_has(&shape->census, fleet, shape->min_nodes) ||
            !has_domains(fleet, demand, shape))
            return false;
    }
    return true;
}
