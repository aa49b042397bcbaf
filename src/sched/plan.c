/* Bookings: real nodes and devices, kept in the calendar for the first jobs that must wait. */
#include "sched/recheck.h"

enum {
    /* For larger domains, the demand's shortlist has fewer nodes to look at. */
    MOST_NODES_IN_A_SMALL_DOMAIN = 256
};

static void forget_former(struct ticket *ticket)
{
    if (ticket->former)
        allocation_destroy(ticket->former->claim.allocation);
    free(ticket->former);
    ticket->former = NULL;
}

/* Keeping to a lifted booking, when nothing is gained by leaving it, spares the jobs behind. */
static struct claim *former_claim(const struct sched *sched, const struct entry *entry)
{
    struct booking *former = entry->ticket->former;
    bool stands = former && former->entry == entry && former->upheavals == sched->fleet.upheavals;
    return stands ? &former->claim : NULL;
}

bool plan_redeem(struct sched *sched, struct entry *entry, struct decision *decision)
{
    struct claim *claim = former_claim(sched, entry);
    if (!claim || claim->span.from > sched->now)
        return false;
    seconds length = claim->span.until - claim->span.from;
    if (entry->demand->enclave)
        length = MIN(length, entry->demand->enclave->reservation.end_time - sched->now);
    if (!calendar_admits(&sched->fleet.calendar, claim,
                         (struct span){PRESENT, sched->now + length}))
        return false;

    if (length == LONGEST_RUN)
        length = ticket_durations(entry->ticket, entry->demand).longest;
    *decision = (struct decision){entry->ticket->job, claim->allocation, .time_limit = length};
    place_cpus(&sched->fleet, entry->demand, claim->allocation);
    recheck_wishes(sched, entry->demand, claim->allocation);
    claim->allocation = NULL;
    forget_former(entry->ticket);
    return true;
}

/* The level of small domains that the job must stay within, if only room bears on its start. */
static const struct level *confinement_of(const struct sched *sched, const struct entry *entry)
{
    const struct demand *demand = entry->demand;
    if (sched->policy->planning != PLAN_BY_ORDER || demand->shapes.count > 1 || demand->ties ||
        demand->licenses || charter_of(entry->ticket, demand)->has_bounds)
        return NULL;
    vec_each (rule, &demand->shapes.at->rules.all)
        if (rule->kind == SET_WITHIN &&
            rule->level->domains.count * MOST_NODES_IN_A_SMALL_DOMAIN >= sched->fleet.count)
            return rule->level;
    return NULL;
}

/* A whole domain comes free far ahead, so a search for one takes in most of the cluster. But only a
 * domain that has changed can better the last answer. False if it cannot be told which those are.
 */
static bool list_changed_domains(const struct sched *sched, const struct booking *former,
                                 struct bitset *nodes)
{
    const struct fleet *fleet = &sched->fleet;
    const struct level *level = confinement_of(sched, former->entry);
    if (!level || !fleet_remembers(fleet, former->seen))
        return false;
    for (uint64_t seen = former->seen; seen < fleet->changes; seen++) {
        uint32_t node = fleet_change(fleet, seen)->node;
        if (level->of_node[node] && !bitset_has(nodes, node) &&
            timeline_promises(&fleet->calendar.nodes[node], former->claim.span.from - 1,
                              former->entry->demand->need))
            vec_each (neighbour, &level->of_node[node]->nodes)
                bitset_add(nodes, *neighbour);
    }
    return true;
}

static bool find_claim(struct sched *sched, const struct entry *entry, struct claim *claim)
{
    struct claim *former = former_claim(sched, entry);
    bool can_return = former && former->span.from > sched->now &&
                      calendar_admits(&sched->fleet.calendar, former, former->span);
    struct span starts = {sched->now + 1, can_return ? former->span.from : NEVER};
    struct view view = attempt_view(sched, entry->ticket, entry->demand);
    struct bitset changed = {0};
    if (can_return && list_changed_domains(sched, entry->ticket->former, &changed))
        view.among = &changed;
    bool found = attempt_later(&view, entry->ticket, entry->demand, starts, claim);
    bitset_free(&changed);
    if (!found && can_return) {
        *claim = *former;
        former->allocation = NULL;
    }
    forget_former(entry->ticket);
    return found || can_return;
}

bool plan_book(struct sched *sched, size_t place, struct entry *entry)
{
    struct fleet *fleet = &sched->fleet;
    struct booking booking = {.entry = entry};
    if (!find_claim(sched, entry, &booking.claim))
        return false;
    fleet_hold(fleet, 1, &booking.claim, true);
    booking.seen = fleet->changes;
    booking.upheavals = fleet->upheavals;
    booking.tidings = fleet_tidings(fleet, entry->demand->concerns);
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
        booking->tidings != fleet_tidings(fleet, booking->entry->demand->concerns) ||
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
    booking->entry->ticket->booked = NULL;
    booking->entry->ticket->former = xmemdup(booking, sizeof *booking);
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
    for (size_t place = 0; ticket->booked; place++) {
        if (sched->plan.bookings.at[place].entry == ticket->booked) {
            unbook(sched, &sched->plan.bookings.at[place], false);
            vec_remove(&sched->plan.bookings, place);
        }
    }
    forget_former(ticket);
}

void plan_note_due(struct sched *sched)
{
    sched->plan.due = FOREVER;
    vec_each (booking, &sched->plan.bookings)
        if (booking->claim.span.from > sched->now)
            sched->plan.due = MIN(sched->plan.due, booking->claim.span.from);
}

seconds plan_same_from(const struct sched *sched, seconds duration)
{
    seconds last = sched->now - 1, end = sched->now + duration;
    if (sched->next_enclave_change < end)
        return duration;
    vec_each (booking, &sched->plan.bookings)
        if (booking->claim.span.from < end)
            last = MAX(last, MAX(booking->claim.span.from, sched->now));
    return last - sched->now + 1;
}
