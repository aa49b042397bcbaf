/* Pledges: what a preemptor will have, kept for it until its victims have gone. */
#include "sched/preempt/state.h"
#include "sched/recheck.h"

enum {
    /* For nodes that have not been usable since the scheduler was made, unless SlurmdTimeout is. */
    LONGEST_PATIENCE = 5 * MINUTE
};

/* NULL if the job cannot run in those partitions under this configuration. */
static struct demand *demand_for(const struct ticket *ticket, const struct allocation *allocation)
{
    vec_each (demand, &ticket->request->demands)
        if (!ticket_bar(ticket, *demand) &&
            (*demand)->shapes.count == allocation->partitions.count &&
            demand_matches(*demand, allocation))
            return *demand;
    return NULL;
}

seconds pledge_due_time(const struct sched *sched, const struct allocation *allocation,
                        const struct ties *ties)
{
    seconds due = sched->now;
    vec_each (grant, &allocation->grants)
        vec_each (resident, &sched->preemption->residents[grant->node])
            if ((*resident)->preemptor)
                due = MAX(due, (*resident)->ticket->tenure->held_until);
    if (ties)
        list_each (rival, &sched->preemption->tied, struct resident, tied)
            if (rival->preemptor && ties_contend(ties, rival->ticket->request->ties))
                due = MAX(due, rival->ticket->tenure->held_until);
    return due;
}

static void hold(struct sched *sched, const struct pledge *pledge, int sign)
{
    fleet_hold(&sched->fleet, sign, &pledge->claim, false);
    vec_each (grant, &pledge->claim.allocation->grants)
        fleet_touch(&sched->fleet, grant->node);
    team_charge(sched, pledge->team, sign, &pledge->tenure.tres);
    sched_stir(sched);
}

void sched_pledge(struct sched *sched, struct job *job, struct allocation *allocation)
{
    struct ticket *ticket = job->ticket;
    struct demand *demand = demand_for(ticket, allocation);
    bool is_stored = !allocation->placed_by;
    if (!demand || (is_stored && !recheck_nodes(sched, demand, allocation))) {
        allocation_destroy(allocation);
        return;
    }
    preempt_arm(sched);
    seconds due = pledge_due_time(sched, allocation, demand->ties);
    seconds duration = ticket_shortest(ticket, demand);
    struct pledge *pledge = ticket->pledge = NEW(struct pledge);
    *pledge = (struct pledge){
        .tenure = {ticket, .payer = bill_payer(sched, ticket, allocation->partitions.at[0])},
        .claim = {allocation,
                  demand->licenses,
                  attempt_view(sched, ticket, demand).tenant,
                  {sched->now, due + duration},
                  demand->ties},
        .demand = demand,
    };
    pledge->team = team_of(sched, pledge->tenure.payer.association);
    bill_allocation(sched, ticket, allocation, &pledge->tenure.tres);
    list_append(&sched->preemption->pledges, &pledge->link);
    if (ticket->enqueued)
        line_requeue(sched, ticket);
    hold(sched, pledge, 1);
    limits_charge(sched, &pledge->tenure, allocation, pledge->claim.span.until);
    ticket_expect(ticket, &pledge->claim);
    ticket->expected_start = due;
}

/* Returns the allocation. */
static struct allocation *withdraw(struct sched *sched, struct pledge *pledge)
{
    struct ticket *ticket = pledge->tenure.ticket;
    struct allocation *allocation = pledge->claim.allocation;
    hold(sched, pledge, -1);
    limits_discharge(sched, ticket);
    ticket_expect(ticket, NULL);
    ticket->pledge = NULL;
    link_remove(&pledge->link);
    vec_free(&pledge->tenure.tres);
    free(pledge);
    return allocation;
}

void pledge_drop(struct sched *sched, struct ticket *ticket)
{
    allocation_destroy(withdraw(sched, ticket->pledge));
    vec_push(&sched->preemption->lapsed, ticket->job->id);
}

bool sched_may_preempt(const struct sched *sched)
{
    return sched->preemption != NULL;
}

const struct allocation *sched_pledged(const struct job *job)
{
    return job->ticket && job->ticket->pledge ? job->ticket->pledge->claim.allocation : NULL;
}

job_id sched_take_lapsed(struct sched *sched)
{
    struct preemption *preemption = sched->preemption;
    return preemption && preemption->lapsed.count ? vec_pop(&preemption->lapsed) : 0;
}

/* ---- Keeping them ---- */

/* What running jobs really leave free, and whom they keep off. */
static bool is_free(const struct sched *sched, const struct pledge *pledge)
{
    return calendar_admits(&sched->fleet.calendar, &pledge->claim,
                           (struct span){PRESENT, PRESENT + 1});
}

static void hold_leavers(struct sched *sched, const resident_vec *leavers, int sign)
{
    vec_each (leaver, leavers) {
        struct claim claim = ticket_claim((*leaver)->ticket);
        calendar_hold(&sched->fleet.calendar, sign, &claim);
        (*leaver)->is_lifted = false;
    }
}

static void note_if_leaving(struct resident *resident, resident_vec *leavers)
{
    if (resident_is_leaving(resident) && !resident->is_lifted) {
        resident->is_lifted = true;
        vec_push(leavers, resident);
    }
}

/* Only a stored pledge can fail this, under a new configuration, or one that was to be near a job
 * that has gone. */
static bool will_be_free(struct sched *sched, const struct pledge *pledge)
{
    resident_vec leavers = {0};
    vec_each (grant, &pledge->claim.allocation->grants)
        vec_each (resident, &sched->preemption->residents[grant->node])
            note_if_leaving(*resident, &leavers);
    if (pledge->claim.licenses)
        list_each (holder, &sched->preemption->licensed, struct resident, licensed)
            note_if_leaving(holder, &leavers);
    if (pledge->claim.ties)
        list_each (other, &sched->preemption->tied, struct resident, tied)
            note_if_leaving(other, &leavers);
    hold_leavers(sched, &leavers, -1);
    bool will_be = is_free(sched, pledge);
    hold_leavers(sched, &leavers, 1);
    vec_free(&leavers);
    return will_be;
}

/* As for a start at that time. */
static struct durations durations_of(const struct pledge *pledge, seconds start)
{
    struct durations durations = ticket_durations(pledge->tenure.ticket, pledge->demand);
    const struct enclave *enclave = pledge->demand->enclave;
    if (!enclave || enclave->reservation.end_time >= FOREVER)
        return durations;
    seconds left = enclave->reservation.end_time - start;
    return (struct durations){MIN(durations.shortest, left), MIN(durations.longest, left)};
}

static bool is_allowed(const struct sched *sched, const struct pledge *pledge)
{
    const struct enclave *enclave = pledge->demand->enclave;
    seconds duration = MIN(durations_of(pledge, sched->now).shortest, LONGEST_RUN);
    if (enclave && (!enclave->exists || !enclave->has_begun || duration <= 0))
        return false;
    vec_each (grant, &pledge->claim.allocation->grants)
        if (!bitset_has(&pledge->demand->turf->nodes, grant->node) ||
            (enclave && !bitset_has(&enclave->reservation.nodes, grant->node)) ||
            timeline_is_reserved(&sched->fleet.calendar.nodes[grant->node],
                                 (struct span){PRESENT, sched->now + duration},
                                 pledge->claim.tenant))
            return false;
    return true;
}

static void discount_leavers(struct sched *sched, int sign)
{
    list_each (leaver, &sched->preemption->leaving, struct resident, leaving)
        limits_discount(sched, leaver->ticket, sign);
}

/* It may have been pledged more than the least that the job needs. */
static bool limits_allow_pledge(struct sched *sched, const struct pledge *pledge)
{
    struct allowance allowance = limits_allowance(sched, pledge->tenure.ticket, pledge->demand);
    rule_set broken = 0;
    return !limits_hold(&allowance, pledge->demand).rule &&
           !allowance_broken_by(&allowance, pledge->claim.allocation, &broken);
}

static bool is_within_limits(struct sched *sched, struct pledge *pledge)
{
    pledge->awaits_limit = !limits_allow_pledge(sched, pledge);
    if (!pledge->awaits_limit)
        return true;
    discount_leavers(sched, -1);
    bool will_be = limits_allow_pledge(sched, pledge);
    discount_leavers(sched, 1);
    return will_be;
}

static bool is_usable(const struct sched *sched, const struct pledge *pledge)
{
    vec_each (grant, &pledge->claim.allocation->grants)
        if (!fleet_can_serve(&sched->fleet, grant))
            return false;
    return true;
}

static bool has_news(const struct sched *sched, const struct pledge *pledge)
{
    if (pledge->availability != sched->availability || !pledge->was_usable ||
        pledge->revisions != sched->limiter.revisions || pledge->awaits_limit ||
        demand_has_news(pledge->demand, &sched->fleet))
        return true;
    vec_each (grant, &pledge->claim.allocation->grants)
        if (sched->fleet.states[grant->node].last_change >= pledge->seen)
            return true;
    return false;
}

/* After a restart no node is usable until its agent has reported, and that breaks no pledge. */
static bool stands(struct sched *sched, struct pledge *pledge)
{
    if (!is_allowed(sched, pledge) || !is_within_limits(sched, pledge) ||
        ((!pledge->seen || pledge->claim.ties) && !will_be_free(sched, pledge)))
        return false;
    pledge->availability = sched->availability;
    pledge->revisions = sched->limiter.revisions;
    pledge->seen = sched->fleet.changes;
    if (is_usable(sched, pledge))
        return pledge->was_usable = true;
    seconds timeout = sched->cluster->settings.node_timeout;
    seconds end = pledge->claim.span.from + MIN(timeout ? timeout : FOREVER, LONGEST_PATIENCE);
    if (pledge->was_usable || sched->now >= end)
        return false;
    sched->preemption->patience_ends = MIN(sched->preemption->patience_ends, end);
    return true;
}

static void redeem(struct sched *sched, struct pledge *pledge, struct decision *decision)
{
    struct calendar *calendar = &sched->fleet.calendar;
    struct durations durations = durations_of(pledge, sched->now);
    struct ticket *ticket = pledge->tenure.ticket;
    struct demand *demand = pledge->demand;
    struct claim claim = pledge->claim;
    withdraw(sched, pledge);
    struct allowance allowance = limits_allowance(sched, ticket, demand);
    seconds allowed = allowance_longest(&allowance, claim.allocation, durations.longest);
    durations.longest = MAX(durations.shortest, allowed);

    /* If its victims were slow, it runs into bookings, and those must move. */
    seconds least = sched->now + MIN(durations.shortest, LONGEST_RUN);
    sched->fleet.upheavals += !calendar_admits(calendar, &claim, (struct span){PRESENT, least});
    claim.span = (struct span){PRESENT, sched->now + MIN(durations.longest, LONGEST_RUN)};
    seconds end = calendar_first_clash(calendar, &claim, least);
    place_cpus(&sched->fleet, demand, claim.allocation);
    recheck_wishes(sched, demand, claim.allocation);
    *decision = (struct decision){ticket->job, claim.allocation,
                                  .time_limit = end == claim.span.until ? durations.longest
                                                                        : end - sched->now};
}

bool pledges_redeem(struct sched *sched, struct decision *decision)
{
    sched->preemption->patience_ends = FOREVER;
    list_each (pledge, &sched->preemption->pledges, struct pledge, link) {
        struct ticket *ticket = pledge->tenure.ticket;
        if (ticket->enqueued && !has_news(sched, pledge))
            continue;
        if (!ticket->enqueued || !stands(sched, pledge)) {
            pledge_drop(sched, ticket);
            if (ticket->enqueued)
                line_requeue(sched, ticket);
        } else if (pledge->was_usable && !pledge->awaits_limit && is_free(sched, pledge)) {
            redeem(sched, pledge, decision);
            return true;
        }
    }
    return false;
}
