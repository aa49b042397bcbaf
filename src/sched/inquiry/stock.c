/* What is free for the subject in each domain, summed from the rooms that place() is shown. */
#include "base/sizes.h"
#include "sched/cell.h"
#include "sched/commons/tags.h"
#include "sched/fit.h"
#include "sched/inquiry/state.h"

static amount milli_of(const struct ask *ask, amount pieces)
{
    return amount_times(pieces, ask->piece * (ask->in_shards ? MILLI : 1));
}

static void list_needs(struct stocktaking *taking, const struct shape *shape)
{
    PartTotals least = shape_least_totals(shape, NULL);
    taking->partition = shape->partition;
    taking->is_one_node = shape->max_nodes == 1;
    taking->needed[STOCK_NODES] = (amount)least.nodes * MILLI;
    taking->needed[STOCK_CPU] = (amount)least.cpu_milli;
    taking->needed[STOCK_MEMORY] = amount_times((amount)least.memory_mib, MILLI);
    taking->needed[STOCK_BANDWIDTH] = amount_times(shape->bandwidth, taking->needed[STOCK_NODES]);
    taking->needed[STOCK_MEMORY_BANDWIDTH] =
        amount_times(shape->memory_bandwidth, taking->needed[STOCK_NODES]);
    taking->width = MIN(STOCK_DEVICES + shape->asks.count, (size_t)MOST_STOCKS);
    for (size_t i = STOCK_DEVICES; i < taking->width; i++) {
        const struct ask *ask = &shape->asks.at[i - STOCK_DEVICES];
        taking->kinds[i] = ask->in_shards ? "shard" : ask->kind;
        taking->types[i] = ask->type;
        taking->needed[i] = milli_of(ask, shape_least_pieces(shape, ask));
    }
}

/* An even share of its workers, and at least one. */
static void share_needs(struct stocktaking *taking, const struct shape *shape)
{
    amount workers = MAX(shape->total.of[WORKERS], shape->min_nodes);
    amount each = MAX(workers / MAX((amount)taking->stocks.count, 1), 1);
    for (size_t i = 0; i < taking->width; i++)
        taking->needed[i] = DIV_CEIL(taking->needed[i], workers) * each;
    taking->needed[STOCK_NODES] = DIV_CEIL(taking->needed[STOCK_NODES], MILLI) * MILLI;
}

/* A job that is confined within a node can have only what one cell has. */
static amount supply_of(struct view *view, const struct shape *shape, const struct ask *ask,
                        const struct host *host, const amount *room)
{
    if (!shape_is_confined(shape) || !host->layout)
        return ask_supply(ask, host, room);
    amount most = 0, *within = view->fleet->scratch[1];
    for (uint32_t i = 0; i < cell_count(shape, host); i++) {
        struct cell cell = cell_at(shape, host, i);
        for (uint32_t lane = LANE_DEVICES; lane < host->device_end; lane++)
            within[lane] = cell_has_device(cell, shape, host, lane) ? room[lane] : 0;
        most = MAX(most, ask_supply(ask, host, within));
    }
    return most;
}

static void add_thousandths(int64_t *sum, amount more)
{
    *sum = MIN(*sum + amount_times(MAX(more, 0), MILLI), PLENTY);
}

static void add_node(struct stock *stock, size_t width, struct view *view,
                     const struct shape *shape, uint32_t node)
{
    const struct host *host = &view->fleet->hosts[node];
    const struct timeline *line = &view->calendar->nodes[node];
    if (!bitset_has(&view->fleet->usable, node)) {
        stock->down++;
        return;
    }
    if (timeline_fence(line, view->span, view->tenant)) {
        stock->reserved++;
        return;
    }
    struct portion most;
    const amount *room = view_room(view, shape, node, NULL);
    if (room && view_fit(view, shape, host, room, &most))
        stock->free[STOCK_NODES] += MILLI;

    room = timeline_room(line, view->span, view->fleet->scratch[0]);
    stock->free[STOCK_CPU] +=
        MAX(MIN(room[LANE_CPU], room[host_cpu_lane(host, shape->partition)]), 0);
    add_thousandths(&stock->free[STOCK_MEMORY], room[LANE_MEMORY]);
    /* A node that declares no rate has what is asked of it. */
    add_thousandths(&stock->free[STOCK_BANDWIDTH],
                    host->network_lane ? room[host->network_lane] : shape->bandwidth);
    add_thousandths(&stock->free[STOCK_MEMORY_BANDWIDTH], host->memory_bandwidth_lane
                                                              ? room[host->memory_bandwidth_lane]
                                                              : shape->memory_bandwidth);
    for (size_t i = STOCK_DEVICES; i < width; i++) {
        const struct ask *ask = &shape->asks.at[i - STOCK_DEVICES];
        stock->free[i] += milli_of(ask, supply_of(view, shape, ask, host, room));
    }
}

/* Whatever is scarcest decides, and the rest break ties. */
static double nearness(const struct stocktaking *taking, const struct stock *stock)
{
    double least = 1, sum = 0;
    for (size_t i = 0; i < taking->width; i++) {
        double part = stock->free[i] < taking->needed[i]
                          ? (double)stock->free[i] / (double)taking->needed[i]
                          : 1;
        least = MIN(least, part);
        sum += part;
    }
    return least * 0.99 + 0.01 * sum / (double)taking->width + (least == 1);
}

static int compare_nearest_first(const void *left, const void *right)
{
    const struct stock *a = left, *b = right;
    return a->nearness != b->nearness ? COMPARE(b->nearness, a->nearness)
                                      : COMPARE(a->domain->index, b->domain->index);
}

/* The nodes that the part could have now, were they free. */
static void find_open(const struct view *view, const struct demand *demand,
                      const struct shape *shape, struct bitset *nodes)
{
    bitset_copy(nodes,
                shape->required_count >= shape->max_nodes ? &shape->required : &shape->eligible);
    if (view->enclave)
        bitset_intersect(nodes, &view->enclave->reservation.nodes);
    if (!demand->ties)
        return;
    struct bounds bounds = {0};
    vec_each (tie, &demand->ties->all)
        if (tie->part == shape->part)
            tags_narrow(&view->calendar->tags, tie, view->span, &bounds);
    bitset_subtract(nodes, &bounds.off);
    if (bounds.is_confined)
        bitset_intersect(nodes, &bounds.only);
    bounds_free(&bounds);
}

static void count_rooms(struct stocktaking *taking, struct view *view, const struct shape *shape,
                        const struct bitset *nodes, const struct level *level)
{
    struct stock *stocks = NEW_ARRAY(struct stock, level ? level->domains.count : 1);
    struct bitset seen = {0};
    bitset_each (node, nodes) {
        const struct domain *domain = level ? level->of_node[node] : NULL;
        if (level && !domain)
            continue;
        uint32_t index = domain ? domain->index : 0;
        bitset_add(&seen, index);
        stocks[index].domain = domain;
        add_node(&stocks[index], taking->width, view, shape, (uint32_t)node);
    }
    bitset_each (index, &seen)
        vec_push(&taking->stocks, stocks[index]);
    bitset_free(&seen);
    free(stocks);
}

struct stocktaking inquiry_take_stock(struct inquiry *inquiry, uint32_t part,
                                      const struct level *level, bool spreads)
{
    struct stocktaking taking = {0};
    struct demand *demand = ticket_open_demand(inquiry->subject);
    if (!demand)
        return taking;
    const struct shape *shape = demand->shapes.at;
    while (shape->part != part)
        shape++;
    struct entry entry = trial_entry(inquiry->sched, inquiry->subject, demand);
    struct view view = trial_bare_view(inquiry, &entry);
    view.span = (struct span){PRESENT, inquiry->sched->now + entry.shortest};

    list_needs(&taking, shape);
    struct bitset nodes = {0};
    find_open(&view, demand, shape, &nodes);
    count_rooms(&taking, &view, shape, &nodes, level);
    bitset_free(&nodes);
    if (spreads)
        share_needs(&taking, shape);
    vec_each (stock, &taking.stocks)
        stock->nearness = nearness(&taking, stock);
    vec_sort(&taking.stocks, compare_nearest_first);
    return taking;
}
