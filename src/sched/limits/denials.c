/* A job that may not have the room that is free, but could have other room, stays in line for it.
 * Its demand has not failed, so walks keep meeting it. This makes that cheap. */
#include "sched/fit.h"
#include "sched/scheduler.h"

struct parking *parking_of(struct entry *entry)
{
    if (!entry->parking) {
        entry->parking = NEW(struct parking);
        entry->parking->entry = entry;
    }
    return entry->parking;
}

uint64_t denial_stamp(const struct sched *sched, const struct entry *entry)
{
    uint64_t sum = sched->availability + sched->limiter.revisions + sched->fleet.upheavals;
    vec_each (rule, &charter_of(entry->ticket, entry->demand)->rules)
        if (rule->has_tres && rule->measure)
            sum += rule->counter->falls;
    return sum;
}

void denial_note(struct sched *sched, struct entry *entry)
{
    parking_of(entry)->denied_as_of = denial_stamp(sched, entry);
    entry->parking->gains = sched->fleet.gains;
}

static bool has_use_for(struct view *view, const struct shape *shape, uint32_t node)
{
    const struct host *host = &view->fleet->hosts[node];
    struct portion least = shape->least;
    const amount *room =
        bitset_has(&shape->eligible, node) ? view_room(view, shape, node, NULL) : NULL;
    return room && fit_holds(shape, host, room, least) &&
           steer_portion(view, shape, host, NULL, room, &least);
}

bool denial_stands(struct sched *sched, const struct entry *entry)
{
    if (!entry->parking || entry->parking->denied_as_of != denial_stamp(sched, entry))
        return false;
    if (entry->parking->gains == sched->fleet.gains)
        return true;
    if (demand_has_news(entry->demand, &sched->fleet))
        return false;
    struct view view = attempt_view(sched, entry->ticket, entry->demand);
    view.span = (struct span){PRESENT, sched->now + 1};
    view.steers = true;
    vec_each (node, &sched->fleet.fresh)
        vec_each (shape, &entry->demand->shapes)
            if (has_use_for(&view, shape, *node))
                return false;
    return true;
}

bool denial_lapse(struct sched *sched, const struct entry *entry)
{
    struct parking *parking = entry->parking;
    if (!parking || !parking->denied_as_of || parking->denied_as_of == denial_stamp(sched, entry))
        return false;
    parking->denied_as_of = 0;
    return true;
}

bool denial_note_booking(struct sched *sched, struct entry *entry)
{
    if (!charter_of(entry->ticket, entry->demand)->has_bounds)
        return false;
    parking_of(entry)->unbookable_as_of = denial_stamp(sched, entry);
    return true;
}

bool denial_bars_booking(struct sched *sched, const struct entry *entry)
{
    return entry->parking && entry->parking->unbookable_as_of == denial_stamp(sched, entry);
}
