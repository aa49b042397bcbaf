/* The inquiry's calendar. It shares each node's timeline with the fleet's until it must change it,
 * since copying them all would cost more than the trials do. */
#include "sched/inquiry/state.h"

enum {
    SHARE_NS = 30
};

void overlay_init(struct inquiry *inquiry)
{
    struct calendar nodeless = inquiry->sched->fleet.calendar;
    nodeless.node_count = 0;
    calendar_copy(&inquiry->calendar, &nodeless);
    free(inquiry->calendar.nodes);
    inquiry->calendar.node_count = inquiry->sched->fleet.count;
    inquiry->calendar.nodes = NEW_ARRAY(struct timeline, inquiry->calendar.node_count);
    overlay_refresh(inquiry);
}

void overlay_refresh(struct inquiry *inquiry)
{
    struct fleet *fleet = &inquiry->sched->fleet;
    for (size_t node = 0; node < fleet->count; node++)
        if (!bitset_has(&inquiry->copied, node))
            inquiry->calendar.nodes[node] = fleet->calendar.nodes[node];
    fleet->work += SHARE_NS * (int64_t)fleet->count;
}

void overlay_hold(struct inquiry *inquiry, int sign, const struct claim *claim)
{
    vec_each (grant, &claim->allocation->grants) {
        if (!bitset_has(&inquiry->copied, grant->node))
            timeline_copy(&inquiry->calendar.nodes[grant->node],
                          &inquiry->sched->fleet.calendar.nodes[grant->node]);
        bitset_add(&inquiry->copied, grant->node);
    }
    calendar_hold(&inquiry->calendar, sign, claim);
}

void overlay_free(struct inquiry *inquiry)
{
    bitset_each (node, &inquiry->copied)
        timeline_free(&inquiry->calendar.nodes[node]);
    bitset_free(&inquiry->copied);
    inquiry->calendar.node_count = 0;
    calendar_free(&inquiry->calendar);
}
