/* A waiting job's turn to preempt: which bookings it must respect, and the decision. */
#include "sched/commons/commons.h"
#include "sched/preempt/state.h"

struct attempt {
    struct search search;
    struct hunter hunter;
    struct entry *entry;
    struct turn turn;
    struct bitset closed;
    struct bitset overridden; /* places in the plan */
};

bool search_accepts(const struct search *search, const struct allocation *allocation)
{
    const struct team *team = search->hunter->team;
    tres_vec *bill = &search->sched->preemption->bill;
    if (team)
        bill_allocation(search->sched, search->ticket, allocation, bill);
    return !team || team_covers(team, bill);
}

/* ---- Bookings ---- */

static bool overrides(const struct attempt *attempt, size_t place)
{
    const struct sched *sched = attempt->search.sched;
    struct entry *other = sched->plan.bookings.at[place].entry;
    if (other->ticket == attempt->entry->ticket || other->ticket == attempt->turn.in_place_of ||
        hunter_outclasses(sched, &attempt->hunter, other))
        return true;
    if (place < attempt->turn.kept)
        return false;
    if (attempt->hunter.team)
        return !key_before(&other->key, &attempt->entry->key) || !guarantee_covers(sched, other);
    return sched->policy->planning != PLAN_TO_KEEP ||
           other->demand->tier < attempt->entry->demand->tier;
}

static void hold_overridden(struct attempt *attempt, int sign)
{
    struct sched *sched = attempt->search.sched;
    bitset_each (place, &attempt->overridden)
        calendar_hold(&sched->fleet.calendar, sign, &sched->plan.bookings.at[place].claim);
}

static void set_bookings_aside(struct attempt *attempt)
{
    const struct plan *plan = &attempt->search.sched->plan;
    for (size_t place = 0; place < plan->bookings.count; place++)
        if (overrides(attempt, place))
            bitset_add(&attempt->overridden, place);
    attempt->search.terms.bookings = plan->bookings.count - bitset_count(&attempt->overridden);
    hold_overridden(attempt, -1);
}

/* ---- The attempt ---- */

static void begin(struct attempt *attempt, struct sched *sched, struct hunt *hunt,
                  struct entry *entry, const struct team *team, struct turn turn)
{
    *attempt =
        (struct attempt){.hunter = hunter_of(sched, entry, team), .entry = entry, .turn = turn};
    attempt->search = (struct search){
        .sched = sched,
        .hunt = hunt,
        .hunter = &attempt->hunter,
        .ticket = entry->ticket,
        .view = attempt_view(sched, entry->ticket, entry->demand),
        .terms = {entry->shortest, 0, attempt->hunter.priority},
        .weight_first = entry->demand->shapes.at->partition->preempts_for_weight,
    };
    if (turn.closed)
        bitset_copy(&attempt->closed, turn.closed);
    if (team)
        team_close_nodes(sched, team, hunt, &attempt->closed);
    commons_close_the_far(&sched->fleet.calendar, entry->demand, &attempt->closed);
    attempt->search.view.closed = &attempt->closed;
}

/* If it has decided, the bookings that it overrode are made again. */
static bool end(struct attempt *attempt, bool has_decided)
{
    struct sched *sched = attempt->search.sched;
    hold_overridden(attempt, 1);
    if (has_decided && !attempt->turn.in_place_of)
        plan_lift(sched, bitset_next(&attempt->overridden, 0), sched->plan.bookings.count);
    bitset_free(&attempt->overridden);
    bitset_free(&attempt->closed);
    return has_decided;
}

/* What the hunt knows of spoilt nodes holds only for tries that are no easier. */
static void agree_terms(struct search *search)
{
    struct stringency *known = &search->hunt->terms, *terms = &search->terms;
    if (terms->duration < known->duration || terms->bookings < known->bookings ||
        terms->priority > known->priority || bitset_next(&search->hunt->spoilt, 0) == BITSET_END) {
        bitset_clear(&search->hunt->spoilt);
        *known = *terms;
    }
    search->may_spoil = terms->duration == known->duration && terms->bookings == known->bookings &&
                        terms->priority == known->priority && !search->hunter->only_before;
}

/* The job must fit however long its victims take, and in a reservation before that ends. */
static bool set_span(struct search *search)
{
    const struct enclave *enclave = search->view.enclave;
    seconds start = search->sched->now + search->sched->preemption->longest_grace;
    seconds until = start + search->terms.duration;
    if (enclave)
        until = MIN(until, enclave->reservation.end_time);
    search->view.span = (struct span){PRESENT, until};
    return start < until;
}

static void note_failure(struct attempt *attempt, seconds duration)
{
    struct search *search = &attempt->search;
    if (attempt->turn.in_place_of)
        return;
    if (attempt->turn.closed && bitset_next(attempt->turn.closed, 0) != BITSET_END)
        return;
    search->sched->counters.failed_tries++;
    if (search->was_denied)
        hunt_note_denial(search->sched, search->hunt, attempt->entry);
    else
        hunt_note_failure(search->sched, search->hunt, duration);
}

static void decide(struct attempt *attempt, struct allocation *allocation,
                   const resident_vec *victims)
{
    struct preemption *preemption = attempt->search.sched->preemption;
    preemption->victims.count = 0;
    vec_each (victim, victims)
        vec_push(&preemption->victims, (struct victim){(*victim)->ticket->job, (*victim)->grace,
                                                       (*victim)->mode.fate == FATE_REQUEUED});
    *attempt->turn.decision = (struct decision){
        .job = attempt->entry->ticket->job,
        .allocation = allocation,
        .is_pledge = true,
        .victims = preemption->victims.at,
        .victim_count = victims->count,
    };
}

static bool has_prospects(struct attempt *attempt)
{
    struct search *search = &attempt->search;
    if (hunt_prepare(search->sched, search->hunt, search->hunter) && set_span(search))
        return !hunt_denies(search->sched, search->hunt, attempt->entry);
    note_failure(attempt, 0);
    return false;
}

static bool search_and_decide(struct attempt *attempt, size_t least_victims)
{
    struct search *search = &attempt->search;
    resident_vec victims = {0};
    agree_terms(search);
    search->may_spoil &= !attempt->turn.in_place_of;
    struct allocation *allocation = victims_search(search, &victims);
    bool has_decided = allocation && victims.count >= least_victims;
    if (has_decided)
        decide(attempt, allocation, &victims);
    else if (allocation)
        allocation_destroy(allocation);
    else
        note_failure(attempt, attempt->entry->shortest);
    vec_free(&victims);
    return has_decided;
}

seconds preempt_too_long(struct sched *sched, struct demand *demand)
{
    seconds too_long = hunt_too_long(sched, hunt_of(sched, demand, NULL));
    return too_long ? MIN(too_long, demand_obstructed_from(sched, demand)) : 0;
}

bool preempt_try(struct sched *sched, struct entry *entry, struct turn turn, enum occasion occasion)
{
    if ((occasion == BEFORE_TRYING && !entry->demand->shapes.at->partition->preempts_for_weight) ||
        entry->shortest >= preempt_too_long(sched, entry->demand))
        return false;
    struct attempt attempt;
    begin(&attempt, sched, hunt_of(sched, entry->demand, NULL), entry, NULL, turn);
    if (!has_prospects(&attempt))
        return end(&attempt, false);
    set_bookings_aside(&attempt);
    return end(&attempt, search_and_decide(&attempt, occasion == BEFORE_TRYING));
}

/* ---- Claims ---- */

static bool start_freely(struct attempt *attempt)
{
    struct search *search = &attempt->search;
    struct decision *decision = attempt->turn.decision;
    struct view view = search->view;
    if (!attempt_now(search->sched, &view, search->ticket, attempt->entry->demand, decision))
        return false;
    if (search_accepts(search, decision->allocation))
        return true;
    allocation_destroy(decision->allocation);
    return false;
}

static bool could_borrow(const struct attempt *attempt)
{
    struct sched *sched = attempt->search.sched;
    struct entry *entry = attempt->entry;
    struct view view = attempt_view(sched, entry->ticket, entry->demand);
    view.closed = attempt->turn.closed;
    return attempt_probe(sched, &view, entry->demand, entry->shortest);
}

bool preempt_claim(struct sched *sched, struct hunt *hunt, struct entry *entry,
                   const struct team *team, struct turn turn)
{
    if (entry->shortest >= demand_obstructed_from(sched, entry->demand))
        return false;
    struct attempt attempt;
    begin(&attempt, sched, hunt, entry, team, turn);
    attempt.search.is_held = !limits_allow(sched, entry->ticket, entry->demand);
    bool may_be_free = !attempt.search.is_held && !attempt.search.weight_first &&
                       place_is_plausible(&sched->fleet, entry->demand);
    if (may_be_free && start_freely(&attempt))
        return end(&attempt, true);
    bool may_borrow = may_be_free && could_borrow(&attempt);
    if (!may_be_free && !has_prospects(&attempt))
        return end(&attempt, false);

    set_bookings_aside(&attempt);
    if (may_be_free && start_freely(&attempt))
        return end(&attempt, true);
    return end(&attempt, !may_borrow && has_prospects(&attempt) && search_and_decide(&attempt, 0));
}

/* ---- Forecasts ---- */

static struct allocation *rehearse(struct sched *sched, struct hunt *hunt, struct entry *entry,
                                   const struct team *team, seconds *start_time)
{
    struct turn turn = {0};
    vec_each (booking, &sched->plan.bookings)
        turn.kept += key_before(&booking->entry->key, &entry->key);
    struct attempt attempt;
    struct allocation *allocation = NULL;
    resident_vec victims = {0};
    begin(&attempt, sched, hunt, entry, team, turn);
    if (hunt_prepare(sched, hunt, &attempt.hunter) && set_span(&attempt.search)) {
        set_bookings_aside(&attempt);
        allocation = victims_search(&attempt.search, &victims);
    }
    end(&attempt, false);
    *start_time = allocation ? pledge_due_time(sched, allocation, entry->demand->ties) : 0;
    vec_each (victim, &victims)
        *start_time = MAX(*start_time, sched->now + (*victim)->grace);
    vec_free(&victims);
    return allocation;
}

struct allocation *preempt_forecast(struct sched *sched, struct entry *entry, seconds *start_time)
{
    if (!sched->preemption || entry->shortest >= demand_obstructed_from(sched, entry->demand))
        return NULL;
    struct hunt *hunt = hunt_create(sched, entry->demand, team_of_entry(sched, entry));
    const struct team *team = team_to_claim(sched, hunt);
    struct allocation *allocation = team ? rehearse(sched, hunt, entry, team, start_time) : NULL;
    if (!allocation && entry->demand->preempts)
        allocation = rehearse(sched, hunt, entry, NULL, start_time);
    hunt_destroy(hunt);
    return allocation;
}
