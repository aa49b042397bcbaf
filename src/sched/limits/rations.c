/* Sharing an allowance out among nodes, each of which could have all of it.
 *
 * This is a knapsack, filled greedily. place() checks the outcome, and searches if it is no good.
 */
#include "base/sizes.h"
#include "sched/fit.h"
#include "sched/place.h"

struct bid {
    const struct offer *offer;
    double price;
};

struct dealer {
    struct rations *rations;
    struct view *view;
    const struct shape *shape;
    const struct charter *charter;
    bool thrifty;
    amount *most, *costs; /* by rule */
    int64_t lacking[DEALT_KINDS];
};

static int compare_bids(const void *left, const void *right)
{
    const struct bid *a = left, *b = right;
    if (a->offer->forced != b->offer->forced)
        return COMPARE(b->offer->forced, a->offer->forced);
    if (a->price != b->price)
        return COMPARE(a->price, b->price);
    return offers_compare_ranks(a->offer, b->offer);
}

static bool is_spent_by_nodes(const struct rule *rule)
{
    return rule->has_tres && rule->kind != LIMIT__KIND__MAX_TRES_PER_NODE;
}

/* Takes out of the room as many devices of each limited type as the portion can do without. */
static void spare_devices(struct dealer *dealer, const struct host *host, struct portion portion,
                          amount *room)
{
    size_t count = dealer->charter->rules.count, size = host->width * sizeof *room;
    amount *trial = dealer->view->fleet->scratch[2], *most = dealer->costs;
    for (size_t i = 0; i < count; i++)
        most[i] = PLENTY;
    for (size_t i = 0; i < count; i++) {
        if (!dealer->charter->rules.at[i].is_typed)
            continue;
        for (most[i] = 0; most[i] <= (amount)host->node->devices.count * MILLI; most[i] += MILLI) {
            steer_room(dealer->view, dealer->shape, host, most, memcpy(trial, room, size));
            if (fit_holds(dealer->shape, host, trial, portion)) {
                memcpy(room, trial, size);
                break;
            }
        }
        most[i] = PLENTY;
    }
}

/* How much of what is left the offer would take, for each worker or device that it holds. */
static double price_of(struct dealer *dealer, const struct offer *offer)
{
    struct view *view = dealer->view;
    const struct host *host = &view->fleet->hosts[offer->node];
    amount *room =
        memmove(view->fleet->scratch[0], view_room(view, dealer->shape, offer->node, NULL),
                host->width * sizeof *room);
    spare_devices(dealer, host, offer->most, room);
    allowance_costs(view, dealer->shape, host, room, offer->most, dealer->costs);
    double price = 0;
    for (size_t i = 0; i < dealer->charter->rules.count; i++)
        if (is_spent_by_nodes(&dealer->charter->rules.at[i]))
            price += (double)dealer->costs[i] / (double)MAX(dealer->most[i], 1);
    return price / offer->most.of[dealer->shape->total.of[LOOSE_DEVICES] ? LOOSE_DEVICES : WORKERS];
}

/* A node takes no more than is lacking, less the least for each node that must still follow. */
static void cut_to_need(const struct dealer *dealer, struct portion *portion)
{
    const struct shape *shape = dealer->shape;
    int64_t to_follow =
        MAX((int64_t)shape->min_nodes - (int64_t)dealer->rations->offers.count - 1, 0);
    for (int kind = 0; kind < DEALT_KINDS; kind++) {
        int64_t least = shape->least.of[kind];
        portion->of[kind] =
            (uint32_t)MIN(portion->of[kind], MAX(dealer->lacking[kind] - to_follow * least, least));
    }
}

static void deal_to(struct dealer *dealer, const struct offer *whole)
{
    struct rations *rations = dealer->rations;
    struct view *view = dealer->view;
    const struct shape *shape = dealer->shape;
    const struct host *host = &view->fleet->hosts[whole->node];
    size_t size = host->width * sizeof(amount);
    amount *room =
        memmove(view->fleet->scratch[0], view_room(view, shape, whole->node, NULL), size);
    struct offer offer = *whole;
    steer_room(view, shape, host, dealer->most, room);
    if (!fit_most(shape, host, room, &offer.most))
        return;
    cut_to_need(dealer, &offer.most);
    if (!steer_portion(view, shape, host, dealer->most, room, &offer.most))
        return;
    if (dealer->thrifty)
        spare_devices(dealer, host, offer.most, room);

    allowance_costs(view, shape, host, room, offer.most, dealer->costs);
    for (size_t i = 0; i < dealer->charter->rules.count; i++)
        if (is_spent_by_nodes(&dealer->charter->rules.at[i]))
            dealer->most[i] = MAX(dealer->most[i] - dealer->costs[i], 0);
    for (int kind = 0; kind < DEALT_KINDS; kind++)
        dealer->lacking[kind] -= offer.most.of[kind];
    rations->rooms[offer.node] = arena_memdup(&rations->arena, room, size);
    vec_push(&rations->offers, offer);
    vec_push(&rations->untrimmed, *whole);
}

static bool has_enough(const struct dealer *dealer)
{
    const struct shape *shape = dealer->shape;
    size_t count = dealer->rations->offers.count;
    return count >= shape->max_nodes ||
           (!shape->wide && choose_is_by_rank(shape) && count >= shape->min_nodes &&
            dealer->lacking[WORKERS] <= 0 && dealer->lacking[LOOSE_DEVICES] <= 0);
}

void rations_deal(struct rations *rations, struct view *view, const struct shape *shape,
                  const offer_vec *offers, bool thrifty)
{
    const struct charter *charter = view->allowance.charter;
    *rations = (struct rations){0};
    struct arena *arena = &rations->arena;
    rations->rooms = ARENA_ARRAY(arena, const amount *, view->fleet->count);
    struct dealer dealer = {
        .rations = rations,
        .view = view,
        .shape = shape,
        .charter = charter,
        .thrifty = thrifty,
        .most = ARENA_ARRAY(arena, amount, charter->rules.count),
        .costs = ARENA_ARRAY(arena, amount, charter->rules.count),
        .lacking = {shape->total.of[WORKERS], shape->total.of[LOOSE_DEVICES]},
    };
    for (size_t i = 0; i < charter->rules.count; i++)
        dealer.most[i] = allowance_most(&view->allowance, &charter->rules.at[i]);

    VEC(struct bid) bids = {0};
    vec_each (offer, offers)
        vec_push(&bids, (struct bid){offer, thrifty ? price_of(&dealer, offer) : 0});
    vec_sort(&bids, compare_bids);
    for (size_t i = 0; i < bids.count && !has_enough(&dealer); i++)
        deal_to(&dealer, bids.at[i].offer);
    vec_free(&bids);
}

void rations_free(struct rations *rations)
{
    vec_free(&rations->offers);
    vec_free(&rations->untrimmed);
    arena_free(&rations->arena);
}
