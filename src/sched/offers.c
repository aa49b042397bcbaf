/* Finding the nodes that have room for a shape, and ranking them. */
#include <math.h>

#include "sched/commons/commons.h"
#include "sched/pick.h"
#include "sched/placement.h"
#include "sched/topology/headcount.h"

enum {
    MOST_SHORTFALL = (1 << (RANK_STANDING_SHIFT - 32)) - 1,
    FEW_NODES = 16, /* too few for floors to save anything */
    SKETCH_NS = 5,
    LOOK_NS = 25,
    RANK_NS = 100,
};

static bool is_kept_off(const struct view *view, const struct shape *shape, uint32_t node)
{
    return (view->tether && !bounds_allow(&view->tether->parts[shape->part].bounds, node)) ||
           (view->closed && bitset_has(view->closed, node)) ||
           (view->enclave && !bitset_has(&view->enclave->reservation.nodes, node));
}

const amount *view_room(struct view *view, const struct shape *shape, uint32_t node,
                        const struct allocation *taken)
{
    const struct host *host = &view->fleet->hosts[node];
    amount *scratch = view->fleet->scratch[0];
    const amount *room = host->capacity;
    view->fleet->work += LOOK_NS;
    if (is_kept_off(view, shape, node))
        return NULL;
    if (view->rations)
        return view->rations[node];
    if (view->calendar) {
        const struct timeline *line = &view->calendar->nodes[node];
        if (!timeline_covers(line, view->span, shape->need) ||
            timeline_fence(line, view->span, view->tenant)) {
            view->hemmed = true;
            return NULL;
        }
        view->hemmed |= line->bookings != 0;
        room = timeline_room(line, view->span, scratch);
    } else if (!view->among) {
        room = fleet_serviceable(view->fleet, node, scratch);
    }
    for (size_t i = 0; taken && i < taken->grants.count; i++) {
        const struct grant *grant = &taken->grants.at[i];
        if (grant->node == node) {
            room = memmove(scratch, room, host->width * sizeof *room);
            host_add_grant(host, scratch, -1, grant, taken->partitions.at[grant->part]);
        }
    }
    if (view->steers) {
        room = memmove(scratch, room, host->width * sizeof *room);
        steer_room(view, shape, host, NULL, scratch);
    }
    return room;
}

bool view_fit(struct view *view, const struct shape *shape, const struct host *host,
              const amount *room, struct portion *most)
{
    return fit_most(shape, host, room, most) &&
           (!view->steers || steer_portion(view, shape, host, NULL, room, most));
}

/* Bits that sort as the numbers do. */
static uint32_t sortable(double cost)
{
    float narrow = isnan(cost) ? INFINITY : (float)cost + 0.0F;
    uint32_t bits;
    memcpy(&bits, &narrow, sizeof bits);
    return bits >> 31 ? ~bits : bits | UINT32_C(1) << 31;
}

/* Cuts a portion down to what the shape would like on one node. Returns how far short of that it
 * falls, so that a job is cut into as few pieces as can be. */
static rank trim_to_ideal(const struct shape *shape, struct portion *portion)
{
    uint64_t shortfall = 0;
    for (int kind = 0; kind < DEALT_KINDS; kind++) {
        uint32_t ideal = shape->most.of[kind];
        if (ideal == shape->least.of[kind])
            continue;
        if (shape->even) {
            uint32_t nodes = shape->wide ? shape->max_nodes : shape->min_nodes;
            ideal = MIN(ideal, MAX(DIV_CEIL(shape->total.of[kind], nodes), shape->least.of[kind]));
        }
        portion->of[kind] = MIN(portion->of[kind], ideal);
        shortfall =
            MAX(shortfall, DIV_CEIL((uint64_t)(ideal - portion->of[kind]) * MOST_SHORTFALL, ideal));
    }
    return shortfall;
}

static double cost_of(const struct view *view, const struct shape *shape, const struct host *host,
                      const amount *room, struct portion portion)
{
    if (!shape->policy->cost || !view->calendar)
        return 0;
    amount *after = memcpy(view->fleet->scratch[1], room, host->width * sizeof *room);
    const float *share_waste = shape->policy->learns ? view->mix->prospects.share_waste : NULL;
    pick_portion(&(struct pick){shape, host, portion, share_waste, NULL}, after, NULL);
    return shape->policy->cost(&(struct trial){
        shape, host, portion.of[WORKERS] * shape->tasks_per_worker, room, after, view->mix});
}

static rank standing_of(const struct shape *shape, uint32_t node)
{
    rank unwanted = shape->has_preference && !bitset_has(&shape->preferred, node);
    return unwanted << 63 | (rank)shape->weight_ranks[node] << RANK_STANDING_SHIFT;
}

static rank rank_of(const struct view *view, const struct shape *shape, uint32_t node,
                    const amount *room, struct portion most)
{
    const struct host *host = &view->fleet->hosts[node];
    rank shortfall = trim_to_ideal(shape, &most);
    view->fleet->work += RANK_NS;
    return standing_of(shape, node) | shortfall << 32 |
           sortable(cost_of(view, shape, host, room, most));
}

static bool offer_in(const struct shape *shape, const struct host *host, const amount *room,
                     struct offer *offer)
{
    *offer = (struct offer){
        .node = host->index,
        .least = shape->least,
        .forced = shape->required_count && bitset_has(&shape->required, host->index),
    };
    return fit_most(shape, host, room, &offer->most);
}

static bool is_live(const struct view *view)
{
    return view->calendar == &view->fleet->calendar && view->span.from == PRESENT && !view->among;
}

static int compare_grant_nodes(const void *a, const void *b)
{
    return COMPARE(((const struct grant *)a)->node, ((const struct grant *)b)->node);
}

/* A copy that borrows all but its vector of grants, which is in the order of nodes. */
static struct allocation sort_by_node(const struct allocation *taken)
{
    struct allocation sorted = {0};
    if (!taken)
        return sorted;
    sorted.partitions = taken->partitions;
    vec_each (grant, &taken->grants)
        vec_push(&sorted.grants, *grant);
    vec_sort(&sorted.grants, compare_grant_nodes);
    return sorted;
}

/* As view_room(), which then need not look through all that is taken for each node. */
static const amount *room_left(struct view *view, const struct shape *shape, uint32_t node,
                               const struct allocation *sorted)
{
    struct allocation own = {.partitions = sorted->partitions};
    size_t count = sorted->grants.count;
    struct grant *grants = sorted->grants.at;
    struct grant *first = count ? bsearch(&(struct grant){.node = node}, grants, count,
                                          sizeof *grants, compare_grant_nodes)
                                : NULL;
    if (!first)
        return view_room(view, shape, node, NULL);
    while (first > grants && first[-1].node == node)
        first--;
    for (own.grants.at = first; first < grants + count && first->node == node; first++)
        own.grants.count++;
    return view_room(view, shape, node, &own);
}

static void add_offer(struct view *view, const struct shape *shape, uint32_t node,
                      const struct allocation *sorted, offer_vec *offers)
{
    const amount *room = room_left(view, shape, node, sorted);
    struct offer offer;
    const struct host *host = &view->fleet->hosts[node];
    if (room && offer_in(shape, host, room, &offer) &&
        (!view->steers || steer_portion(view, shape, host, NULL, room, &offer.most)))
        vec_push(offers, offer);
}

void offers_gather(struct view *view, struct shape *shape, const struct allocation *taken,
                   offer_vec *offers)
{
    struct census *census = &shape->census;
    struct allocation sorted = sort_by_node(taken);
    if (is_live(view)) {
        census_update(census, view->fleet, &shape->eligible, shape->need);
        node_vec *nodes = fleet_scratch_nodes(view->fleet);
        census_list(census, view->fleet, nodes);
        fleet_prefetch(view->fleet, nodes);
        vec_each (node, nodes)
            add_offer(view, shape, *node, &sorted, offers);
    } else {
        bitset_each (node, view->among ? view->among : &view->fleet->usable)
            if (bitset_has(&shape->eligible, node))
                add_offer(view, shape, node, &sorted, offers);
    }
    if (offers->count >= shape->min_nodes && (offers->count > 1 || taken))
        vec_each (offer, offers)
            offer->rank = rank_of(view, shape, offer->node,
                                  room_left(view, shape, offer->node, &sorted), offer->most);
    vec_free(&sorted.grants);
}

/* ---- Rough offers, of which few may ever be looked at ---- */

void offers_sketch(struct view *view, struct shape *shape, offer_vec *offers)
{
    struct fleet *fleet = view->fleet;
    node_vec *nodes = fleet_scratch_nodes(fleet);
    if (is_live(view)) {
        census_update(&shape->census, fleet, &shape->eligible, shape->need);
        census_list(&shape->census, fleet, nodes);
    } else {
        bitset_each (node, view->among ? view->among : &fleet->usable)
            if (bitset_has(&shape->eligible, node))
                vec_push(nodes, (uint32_t)node);
    }
    fleet->work += SKETCH_NS * (int64_t)nodes->count;
    const gist *rooms = is_live(view) ? fleet->present : NULL;
    if (!set_rules_sift(fleet, shape, view->enclave, rooms, nodes))
        return;
    vec_reserve(offers, nodes->count);
    vec_each (node, nodes)
        offers->at[offers->count++] = (struct offer){
            .rank = standing_of(shape, *node),
            .node = *node,
            .least = shape->least,
            .most = rooms ? shape_rough_most(shape, rooms[*node]) : shape->most,
            .forced = shape->required_count && bitset_has(&shape->required, *node),
            .is_rough = true,
        };
}

void offer_refine(struct view *view, const struct shape *shape, struct offer *offer)
{
    if (!offer->is_rough)
        return;
    offer->is_rough = false;
    const amount *room = view_room(view, shape, offer->node, NULL);
    if (room && view_fit(view, shape, &view->fleet->hosts[offer->node], room, &offer->most))
        offer->rank = rank_of(view, shape, offer->node, room, offer->most);
    else
        offer->most = (struct portion){0};
}

/* ---- The best few of many ---- */

/* Ranks a node of the census by its present room, so that the rank holds for any time limit. */
static bool offer_at_present(const struct view *view, struct shape *shape, uint32_t node,
                             struct offer *offer)
{
    const amount *room = view->calendar->nodes[node].rooms.at;
    if (!offer_in(shape, &view->fleet->hosts[node], room, offer))
        return false;
    offer->rank = rank_of(view, shape, node, room, offer->most);
    rank *floor = &shape->census.blocks[node / CENSUS_BLOCK].floor;
    *floor = MIN(*floor, offer->rank);
    return true;
}

static void lay_floors(const struct view *view, struct shape *shape)
{
    struct census *census = &shape->census;
    if (shape->policy->learns && census->ranked_under != view->mix->edition)
        census_unrank(census);
    census->ranked_under = view->mix->edition;
    node_vec *nodes = fleet_scratch_nodes(view->fleet);
    census_take_unranked(census, view->fleet, nodes);
    fleet_prefetch(view->fleet, nodes);
    struct offer offer;
    vec_each (node, nodes)
        offer_at_present(view, shape, *node, &offer);
}

/* Gathers a block's offers. Its floor becomes exact, unless some nodes are closed to the view. */
static void open_block(struct view *view, struct shape *shape, size_t block, offer_vec *offers)
{
    node_vec *nodes = fleet_scratch_nodes(view->fleet);
    census_list_block(&shape->census, view->fleet, block, nodes);
    fleet_prefetch(view->fleet, nodes);
    rank *floor = &shape->census.blocks[block].floor, old_floor = *floor;
    *floor = RANK_WORST;
    vec_each (node, nodes) {
        struct offer offer;
        const amount *room = view_room(view, shape, *node, NULL);
        if (!room)
            *floor = old_floor;
        else if (offer_at_present(view, shape, *node, &offer) &&
                 (room == view->calendar->nodes[*node].rooms.at ||
                  view_fit(view, shape, &view->fleet->hosts[*node], room, &offer.most)))
            vec_push(offers, offer);
    }
}

/* The block that is not `opened` and has the lowest floor, or SIZE_MAX. */
static size_t lowest_block(const struct census *census, const struct bitset *opened)
{
    size_t lowest = SIZE_MAX;
    rank floor = RANK_WORST;
    bitset_each (block, &census->peopled) {
        if (census->blocks[block].floor < floor && !bitset_has(opened, block)) {
            lowest = block;
            floor = census->blocks[block].floor;
        }
    }
    return lowest;
}

/* Moves to the front, after the `settled` that are there, the offers that nothing in the block or
 * in those after it can beat. */
static size_t settle(offer_vec *offers, size_t settled, rank floor, size_t block)
{
    for (size_t i = settled; i < offers->count; i++) {
        struct offer offer = offers->at[i];
        if (offer.rank < floor || (offer.rank == floor && offer.node / CENSUS_BLOCK < block)) {
            offers->at[i] = offers->at[settled];
            offers->at[settled++] = offer;
        }
    }
    return settled;
}

bool offers_gather_best(struct view *view, struct shape *shape, size_t count, offer_vec *offers)
{
    struct census *census = &shape->census;
    if (is_live(view))
        census_update(census, view->fleet, &shape->eligible, shape->need);
    if (!is_live(view) || !census_has(census, view->fleet, MAX(FEW_NODES, 2 * count))) {
        offers_gather(view, shape, NULL, offers);
        return false;
    }

    lay_floors(view, shape);
    struct bitset opened = {0};
    size_t block, settled = 0;
    while ((block = lowest_block(census, &opened)) != SIZE_MAX &&
           (settled = settle(offers, settled, census->blocks[block].floor, block)) < count) {
        bitset_add(&opened, block);
        open_block(view, shape, block, offers);
    }
    bitset_free(&opened);
    if (block != SIZE_MAX)
        offers->count = settled;
    return block != SIZE_MAX;
}
