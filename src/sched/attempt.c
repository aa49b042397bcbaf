/* One job against the calendar: how long it may run, and whether it fits now or later. */
#include "sched/pods/gang.h"
#include "sched/scheduler.h"

seconds ticket_partition_time(const struct ticket *ticket, const struct demand *demand)
{
    return charter_of(ticket, demand)->waives_time ? FOREVER : demand->max_time;
}

seconds ticket_most_time(const struct ticket *ticket, const struct demand *demand)
{
    seconds of_partition = ticket_partition_time(ticket, demand);
    return MIN(of_partition, charter_of(ticket, demand)->most_time);
}

struct durations ticket_durations(const struct ticket *ticket, const struct demand *demand)
{
    seconds limit = ticket->job->time_limit > 0
                        ? ticket->job->time_limit
                        : limits_default_time(ticket, demand, demand->default_time);
    if (!ticket->time_min)
        return (struct durations){limit, limit};
    if (ticket->job->time_limit <= 0)
        limit = MAX(limit, ticket->time_min);
    seconds shortest = MIN(ticket->time_min, limit);
    seconds most = ticket_most_time(ticket, demand);
    return (struct durations){shortest, MAX(shortest, MIN(limit, most))};
}

seconds ticket_shortest(const struct ticket *ticket, const struct demand *demand)
{
    seconds shortest = ticket_durations(ticket, demand).shortest;
    return MIN(shortest, LONGEST_RUN);
}

Reason ticket_bar(const struct ticket *ticket, const struct demand *demand)
{
    if (!demand->refusal_code &&
        ticket_durations(ticket, demand).shortest > ticket_partition_time(ticket, demand))
        return REASON__PARTITION_TIME_LIMIT;
    return demand->bar;
}

struct demand *ticket_open_demand(const struct ticket *ticket)
{
    vec_each (demand, &ticket->request->demands)
        if (!ticket_bar(ticket, *demand))
            return *demand;
    return NULL;
}

struct view attempt_view(struct sched *sched, const struct ticket *ticket,
                         const struct demand *demand)
{
    struct view view = {
        .fleet = &sched->fleet,
        .mix = &sched->mix,
        .calendar = &sched->fleet.calendar,
        .enclave = demand->enclave,
        .tenant = {.uid = ticket->job->owner->uid, .sole = demand->sole},
        .allowance = limits_allowance(sched, ticket, demand),
    };
    if (demand->enclave) {
        view.tenant.reservation = demand->enclave->tenant.reservation;
        view.tenant.maintenance = demand->enclave->tenant.maintenance;
    }
    return view;
}

/* A job in a reservation runs no longer than the reservation does. */
static seconds cut_to_enclave(const struct demand *demand, seconds start, seconds duration)
{
    if (!demand->enclave || demand->enclave->reservation.end_time >= FOREVER)
        return duration;
    return MIN(duration, demand->enclave->reservation.end_time - start);
}

static struct allocation *place_now(const struct sched *sched, struct view *view,
                                    struct demand *demand, seconds duration)
{
    const struct enclave *enclave = demand->enclave;
    view->hemmed = false;
    view->denied = NULL;
    if (enclave && (!enclave->has_begun || enclave->has_ended))
        return NULL;
    duration = MIN(cut_to_enclave(demand, sched->now, duration), LONGEST_RUN);
    view->span = (struct span){PRESENT, sched->now + duration};
    return place(view, demand);
}

/* For --time-min: lengthens a claim by whole minutes, for as long as it clashes with no other. */
static void stretch(const struct calendar *calendar, struct claim *claim, seconds start,
                    seconds longest)
{
    seconds fitting = claim->span.until, most = start + MIN(longest, LONGEST_RUN);
    if (most <= fitting)
        return;
    claim->span.until = most;
    seconds clash = calendar_first_clash(calendar, claim, fitting);
    if (clash < most)
        claim->span.until = clash - (clash - fitting) % MINUTE;
}

bool attempt_probe(struct sched *sched, struct view *view, struct demand *demand, seconds duration)
{
    view->takes_any = true;
    struct allocation *allocation = place_now(sched, view, demand, duration);
    view->takes_any = false;
    bool fits = allocation;
    allocation_destroy(allocation);
    return fits;
}

bool attempt_now(struct sched *sched, struct view *view, const struct ticket *ticket,
                 struct demand *demand, struct decision *decision)
{
    struct durations durations = ticket_durations(ticket, demand);
    seconds limit = cut_to_enclave(demand, sched->now, durations.longest);
    struct allocation *allocation = place_now(sched, view, demand, limit);
    if (!allocation && view->hemmed && durations.shortest < limit &&
        (allocation = place_now(sched, view, demand, durations.shortest))) {
        struct claim claim = view_claim(view, demand, allocation);
        stretch(view->calendar, &claim, sched->now, limit);
        if (claim.span.until - sched->now < LONGEST_RUN)
            limit = claim.span.until - sched->now;
    }
    if (!allocation)
        return false;
    limit = allowance_longest(&view->allowance, allocation, limit);
    place_cpus(&sched->fleet, demand, allocation);
    *decision = (struct decision){ticket->job, allocation, .time_limit = limit};
    return true;
}

bool attempt_later(struct view *view, const struct ticket *ticket, struct demand *demand,
                   struct span starts, struct claim *claim)
{
    struct durations durations = ticket_durations(ticket, demand);
    if (demand->enclave)
        starts = (struct span){MAX(starts.from, demand->enclave->reservation.start_time),
                               MIN(starts.until, demand->enclave->reservation.end_time)};
    if (gang_of(demand->ties) && view->allowance.sched)
        starts.until = MIN(starts.until, gang_booking_horizon(demand->ties->gang, ticket->job,
                                                              view->allowance.sched->now));
    if (starts.from >= starts.until)
        return false;

    seconds duration = MIN(cut_to_enclave(demand, starts.from, durations.shortest), LONGEST_RUN);
    bool is_live = view->calendar == &view->fleet->calendar && !view->among;
    if (!view->allowance.less)
        view->allowance.less = PROMISE_BOOKED;
    struct allocation *allocation =
        (is_live ? place_earliest_live : place_earliest)(view, demand, starts, duration);
    if (!allocation)
        return false;
    *claim = view_claim(view, demand, allocation);
    seconds start = claim->span.from;
    stretch(view->calendar, claim, start,
            allowance_longest(&view->allowance, allocation, durations.longest));
    claim->span.until = start + cut_to_enclave(demand, start, claim->span.until - start);
    return true;
}

void ticket_expect(struct ticket *ticket, const struct claim *claim)
{
    free(ticket->planned);
    ticket->planned = NULL;
    ticket->expected_start = claim ? claim->span.from : 0;
    if (!claim)
        return;
    size_t count = claim->allocation->grants.count;
    ticket->planned = xmalloc(sizeof *ticket->planned + count * sizeof *ticket->planned->at);
    ticket->planned->count = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        ticket->planned->at[i].part = claim->allocation->grants.at[i].part;
        ticket->planned->at[i].node = claim->allocation->grants.at[i].node;
    }
}
