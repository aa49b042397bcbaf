/* Bookings: real nodes and devices, kept in the calendar for the first jobs that must wait. */
#include "sched/scheduler.h"

bool plan_book(struct sched *sched, size_t place, struct entry *entry)
{
    struct fleet *fleet = &sched->fleet;
    struct booking booking = {.entry = entry};
    struct view view = attempt_view(sched, entry->ticket, entry->demand);
    if (!attempt_later(&view, entry->ticket, entry->demand, sched->now + 1, &booking.claim))
        return false;
    fleet_hold(fleet, 1, &booking.claim, true);
    booking.seen = fleet->changes;
    booking.upheavals = fleet->upheavals;
    vec_insert(&sched->plan.bookings, place, booking);
    entry->ticket->booked = entry;
    ticket_expect(entry->ticket, &booking.claim);
    sched->counters.bookings_made++;
    return true;
}

/* Whether room that was freed on a node might let the job start sooner. */
static bool might_help(const struct sched *sched, const struct booking *booking, uint32_t node)
{
    const struct demand *demand = booking->entry->demand;
    const struct timeline *line = &sched->fleet.calendar.nodes[node];
    if (sched->policy->planning == PLAN_TO_KEEP) /* the jobs ahead may have moved, anywhere */
        return true;
    return bitset_has(&demand->turf->nodes, node) &&
           (line->bookings || timeline_promises(line, booking->claim.span.from - 1, demand->need));
}

bool plan_confirm(struct sched *sched, struct booking *booking)
{
    const struct fleet *fleet = &sched->fleet;
    if (booking->claim.span.from <= sched->now || booking->upheavals != fleet->upheavals ||
        !fleet_remembers(fleet, booking->seen))
        return false;
    for (; booking->seen < fleet->changes; booking->seen++) {
        const struct change *change = fleet_change(fleet, booking->seen);
        if (change->freed && might_help(sched, booking, change->node))
            return false;
    }
    return true;
}

static void unbook(struct sched *sched, struct booking *booking, bool by_plan)
{
    fleet_hold(&sched->fleet, -1, &booking->claim, by_plan);
    allocation_destroy(booking->claim.allocation);
    booking->entry->ticket->booked = NULL;
}

void plan_lift(struct sched *sched, size_t first, size_t end)
{
    struct plan *plan = &sched->plan;
    if (first >= end)
        return;
    /* The bookings ahead owe nothing to these, and need not read of them in the journal. */
    uint64_t seen = sched->fleet.changes;
    for (size_t i = first; i < end; i++)
        unbook(sched, &plan->bookings.at[i], true);
    for (size_t i = 0; i < first; i++)
        if (plan->bookings.at[i].seen == seen)
            plan->bookings.at[i].seen = sched->fleet.changes;
    memmove(plan->bookings.at + first, plan->bookings.at + end,
            (plan->bookings.count - end) * sizeof *plan->bookings.at);
    plan->bookings.count -= end - first;
}

void plan_cancel(struct sched *sched, struct ticket *ticket)
{
    if (!ticket->booked)
        return;
    size_t place = 0;
    while (sched->plan.bookings.at[place].entry != ticket->booked)
        place++;
    unbook(sched, &sched->plan.bookings.at[place], false);
    vec_remove(&sched->plan.bookings, place);
}

void plan_note_due(struct sched *sched)
{
    sched->plan.due = FOREVER;
    vec_each (booking, &sched->plan.bookings)
        if (booking->claim.span.from > sched->now)
            sched->plan.due = MIN(sched->plan.due, booking->claim.span.from);
}
