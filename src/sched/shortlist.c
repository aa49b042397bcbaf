/* Keeping the search through time to the few nodes that could matter.
 *
 * A node can hold a demand by some time only if it can now, or its room changes by then. So the
 * search starts with a near horizon, and widens it until there is an answer. The nodes that it
 * found serve the next search too, with those that the journal says have changed. */
#include "sched/place.h"

enum {
    WIDENING = 3,
    MOST_CHANGES_TO_FOLLOW = 512,
    LOOK_NS = 30,
};

static void keep_if_promising(struct fleet *fleet, struct demand *demand, size_t node)
{
    struct shortlist *list = &demand->shortlist;
    bool promising = timeline_promises(&fleet->calendar.nodes[node], list->horizon, demand->need);
    (promising ? bitset_add : bitset_remove)(&list->nodes, node);
    fleet->work += LOOK_NS;
}

static bool catch_up(struct fleet *fleet, struct demand *demand, seconds from)
{
    struct shortlist *list = &demand->shortlist;
    if (list->horizon < from || !fleet_remembers(fleet, list->seen) ||
        fleet->changes - list->seen > MOST_CHANGES_TO_FOLLOW)
        return false;
    for (; list->seen < fleet->changes; list->seen++)
        keep_if_promising(fleet, demand, fleet_change(fleet, list->seen)->node);
    return true;
}

static void draw_up(struct fleet *fleet, struct demand *demand, seconds horizon)
{
    struct shortlist *list = &demand->shortlist;
    node_vec *nodes = fleet_scratch_nodes(fleet);
    vec_each (shape, &demand->shapes) {
        census_update(&shape->census, fleet, &shape->eligible, shape->need);
        census_list(&shape->census, fleet, nodes);
    }
    list->horizon = fleet_changing_by(fleet, horizon, nodes) ? NEVER - 1 : horizon;
    list->seen = fleet->changes;
    bitset_clear(&list->nodes);
    fleet_prefetch(fleet, nodes);
    vec_each (node, nodes)
        keep_if_promising(fleet, demand, *node);
}

struct allocation *place_earliest_live(struct view *view, struct demand *demand, struct span starts,
                                       seconds duration)
{
    struct fleet *fleet = view->fleet;
    struct shortlist *list = &demand->shortlist;
    if (!catch_up(fleet, demand, starts.from))
        draw_up(fleet, demand, MAX(starts.from, MIN(fleet_next_step(fleet), FOREVER)));

    view->among = &list->nodes;
    struct allocation *allocation;
    for (struct span tried = {starts.from, 0};; tried.from = tried.until) {
        tried.until = MIN(starts.until, list->horizon + 1);
        allocation = place_earliest(view, demand, tried, duration);
        if (allocation || tried.until == starts.until)
            break;
        draw_up(fleet, demand,
                MIN(starts.from + WIDENING * (tried.until - starts.from), NEVER - 1));
    }
    view->among = NULL;
    return allocation;
}
