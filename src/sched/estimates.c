/* Start estimates for every waiting job, worked out when there is nothing to decide.
 *
 * A round copies the calendar, and plans each job in it in order. What it finds binds nobody. Jobs
 * come and go between its slices, so it keeps keys and never entries. */
#include "sched/scheduler.h"

enum {
    /* Jobs further back get a time from the work that is ahead of them, and no nodes. */
    MOST_PLANNED = 10000,
    /* Rounds are spaced so that they take this much of each second, in the long run. */
    CREDIT_US_PER_SECOND = 50000,
    /* Each request waits out a few slices, and estimates are worth less than its time. */
    SLICE_US = 500,
    ENTRY_NS = 300,
    COPY_NS = 400,
};

static struct demand *demand_of(const struct heap_node *node)
{
    return CONTAINER_OF(node, struct demand, in_round);
}

static bool has_earlier_cursor(const struct heap_node *a, const struct heap_node *b)
{
    return key_before(&demand_of(a)->round_key, &demand_of(b)->round_key);
}

void estimates_init(struct sched *sched)
{
    sched->estimates.cursors.before = has_earlier_cursor;
    sched->estimates.credit_us = CREDIT_US_PER_SECOND;
}

void estimates_free(struct sched *sched)
{
    calendar_free(&sched->estimates.calendar);
    heap_free(&sched->estimates.cursors);
}

static void begin_round(struct sched *sched)
{
    struct estimates *estimates = &sched->estimates;
    estimates->wanted = false;
    estimates->under_way = true;
    estimates->round++;
    estimates->planned = 0;
    calendar_free(&estimates->calendar);
    calendar_copy(&estimates->calendar, &sched->fleet.calendar);
    sched->fleet.work += COPY_NS * (int64_t)sched->fleet.count;

    vec_each (booking, &sched->plan.bookings) {
        if (sched->plan.is_stale) {
            calendar_hold(&estimates->calendar, -1, &booking->claim);
        } else {
            booking->entry->ticket->round = (uint16_t)estimates->round;
            ticket_expect(booking->entry->ticket, &booking->claim);
            limits_promise(sched, booking->entry, &booking->claim, PROMISE_ESTIMATED);
        }
    }
    vec_each (turf, &sched->turfs)
        (*turf)->latest_start = 0;
    vec_each (demand, &sched->line) {
        (*demand)->round_key = (*demand)->head_key;
        heap_place(&estimates->cursors, &(*demand)->in_round);
    }
    sched->counters.estimate_rounds++;
}

static bool is_foreseeable(struct sched *sched, const struct entry *entry)
{
    struct demand *demand = entry->demand;
    if (demand_recurring_bar(sched, demand, entry->shortest) ||
        !limits_allow_promise(sched, entry, PROMISE_ESTIMATED))
        return false;
    Reason reason = demand_obstacle(sched, demand)->reason;
    return !reason || (reason == REASON__RESERVATION && demand->enclave->exists);
}

/* The job's earliest claim by one demand, in a calendar that later jobs have only added to. */
static bool foresee(struct sched *sched, const struct entry *entry, struct claim *claim)
{
    struct demand *demand = entry->demand;
    if (!is_foreseeable(sched, entry))
        return false;
    seconds from = sched->now + 1;
    if (demand->last_round == sched->estimates.round && entry->shortest >= demand->last_duration)
        from = MAX(from, demand->last_start);
    if (sched->policy->planning == PLAN_NOTHING)
        from = MAX(from, demand->turf->latest_start);

    struct view view = attempt_view(sched, entry->ticket, demand);
    view.calendar = &sched->estimates.calendar;
    view.allowance.less = PROMISE_ESTIMATED;
    bool found = attempt_later(&view, entry->ticket, demand, (struct span){from, NEVER}, claim);
    if (view.denied) /* others of the demand may start sooner */
        return found;
    demand->last_round = sched->estimates.round;
    demand->last_duration = entry->shortest;
    demand->last_start = found ? claim->span.from : NEVER;
    return found;
}

static void plan_job(struct sched *sched, struct ticket *ticket)
{
    struct claim best = {0};
    const struct entry *chosen = NULL;
    for (size_t i = 0; i < ticket->entry_count; i++) {
        struct claim claim;
        if (!foresee(sched, &ticket->entries[i], &claim))
            continue;
        bool is_better = !chosen || claim.span.from < best.span.from;
        allocation_destroy(is_better ? best.allocation : claim.allocation);
        if (is_better) {
            best = claim;
            chosen = &ticket->entries[i];
        }
    }
    ticket_expect(ticket, chosen ? &best : NULL);
    if (!chosen)
        return;
    struct turf *turf = chosen->demand->turf;
    limits_promise(sched, chosen, &best, PROMISE_ESTIMATED);
    turf->latest_start = MAX(turf->latest_start, best.span.from);
    calendar_hold(&sched->estimates.calendar, 1, &best);
    allocation_destroy(best.allocation);
    sched->estimates.planned++;
}

/* As if the partition were a fluid, which each job fills for its size times its time limit. */
static void extrapolate(struct sched *sched, const struct entry *entry)
{
    struct turf *turf = entry->demand->turf;
    ticket_expect(entry->ticket, NULL);
    if (!is_foreseeable(sched, entry))
        return;
    limits_promise(sched, entry, NULL, PROMISE_ESTIMATED);
    turf->latest_start = MAX(turf->latest_start, sched->now + 1);
    entry->ticket->expected_start = turf->latest_start;
    turf->fraction += entry->demand->size * (double)entry->shortest;
    turf->latest_start += (seconds)turf->fraction;
    turf->fraction -= (double)(seconds)turf->fraction;
}

/* Takes the next job in order, if it is still there. */
static void step(struct sched *sched)
{
    struct estimates *estimates = &sched->estimates;
    struct demand *demand = demand_of(heap_top(&estimates->cursors));
    struct key just_before = demand->round_key;
    just_before.id--;
    struct entry *entry = queue_next(&demand->queue, &just_before, NEVER);
    sched->fleet.work += ENTRY_NS;

    if (entry && !key_before(&demand->round_key, &entry->key)) {
        if (entry->ticket->round != (uint16_t)estimates->round) {
            entry->ticket->round = (uint16_t)estimates->round;
            if (estimates->planned < MOST_PLANNED)
                plan_job(sched, entry->ticket);
            else
                extrapolate(sched, entry);
            sched->counters.estimates++;
        }
        entry = queue_next(&demand->queue, &entry->key, NEVER);
    }
    if (entry) {
        demand->round_key = entry->key;
        heap_place(&estimates->cursors, &demand->in_round);
    } else {
        heap_remove(&estimates->cursors, &demand->in_round);
    }
}

static bool needs_a_round(const struct sched *sched)
{
    return sched->estimates.wanted && sched->line.count &&
           !sched->cluster->settings.without_estimates;
}

enum sched_result estimates_run(struct sched *sched, int *budget)
{
    struct estimates *estimates = &sched->estimates;
    seconds elapsed = MAX(MIN(sched->now - estimates->credited_at, DAY), 0);
    estimates->credit_us =
        MIN(estimates->credit_us + elapsed * CREDIT_US_PER_SECOND, CREDIT_US_PER_SECOND);
    estimates->credited_at = sched->now;
    if (!estimates->under_way && (!needs_a_round(sched) || estimates->credit_us <= 0))
        return SCHED_IDLE;
    if (*budget <= 0)
        return SCHED_BUSY;

    if (!estimates->under_way)
        begin_round(sched);
    int64_t slice_ns = INT64_C(1000) * MIN(*budget, SLICE_US);
    while (heap_top(&estimates->cursors) && sched->fleet.work < slice_ns)
        step(sched);
    uint64_t work = sched_charge(sched, budget);
    estimates->credit_us -= (int64_t)work;
    sched->counters.estimate_work += work;
    estimates->under_way = heap_top(&estimates->cursors);
    return estimates->under_way || (needs_a_round(sched) && estimates->credit_us > 0) ? SCHED_BUSY
                                                                                      : SCHED_IDLE;
}

seconds estimates_wakeup(const struct sched *sched)
{
    const struct estimates *estimates = &sched->estimates;
    if (!needs_a_round(sched))
        return FOREVER;
    return estimates->credited_at + 1 + MAX(-estimates->credit_us, 0) / CREDIT_US_PER_SECOND;
}
