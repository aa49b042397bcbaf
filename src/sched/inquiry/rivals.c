/* The jobs that have what the subject waits for, or will have it first. */
#include "sched/commons/snags.h"
#include "sched/inquiry/state.h"

static seconds in_sight(const struct sched *sched, seconds time)
{
    return time < sched->now + FARTHEST_IN_SIGHT ? time : FOREVER;
}

/* Whether the claim has any of those nodes, or anything else that the demand wants. */
static bool touches(const struct claim *claim, const struct demand *demand,
                    const struct bitset *nodes)
{
    if ((claim->licenses && demand->licenses) || ties_contend(claim->ties, demand->ties))
        return true;
    vec_each (grant, &claim->allocation->grants)
        if (bitset_has(nodes, grant->node))
            return true;
    return false;
}

/* What it would take now if no job waited, or else what it is expected to get. Returns whether
 * there is room now. */
static bool find_goal(struct inquiry *inquiry, const struct entry *entry, struct bitset *nodes,
                      seconds *time)
{
    struct sched *sched = inquiry->sched;
    struct view view = trial_bare_view(inquiry, entry);
    struct decision decision;
    struct claim claim = {.span.from = FOREVER};
    bool has_room = trial_narrow(inquiry, &view, entry->demand) &&
                    attempt_now(sched, &view, entry->ticket, entry->demand, &decision);
    const struct planned_nodes *planned = entry->ticket->planned;
    if (has_room) {
        claim = (struct claim){decision.allocation, .span.from = sched->now};
    } else if (planned) {
        claim.span.from = entry->ticket->expected_start;
        for (uint32_t i = 0; i < planned->count; i++)
            bitset_add(nodes, planned->at[i].node);
    } else {
        trial_claim(inquiry, entry, IN_PLACE, (struct span){0, NEVER}, &claim);
    }
    for (size_t i = 0; claim.allocation && i < claim.allocation->grants.count; i++)
        bitset_add(nodes, claim.allocation->grants.at[i].node);
    allocation_destroy(claim.allocation);
    *time = claim.span.from;
    return has_room;
}

/* Of a job in several partitions, the first that would have room now if no job waited. */
static struct demand *demand_with_room(struct inquiry *inquiry)
{
    const struct ticket *ticket = inquiry->subject;
    for (size_t i = 0; ticket->entry_count > 1 && i < ticket->entry_count; i++) {
        const struct entry *entry = &ticket->entries[i];
        struct view view = trial_bare_view(inquiry, entry);
        if (trial_narrow(inquiry, &view, entry->demand) &&
            attempt_probe(inquiry->sched, &view, entry->demand, entry->shortest))
            return entry->demand;
    }
    return ticket_open_demand(ticket);
}

seconds inquiry_find_claimants(struct inquiry *inquiry, struct bitset *nodes, rival_vec *rivals)
{
    struct sched *sched = inquiry->sched;
    struct demand *demand = demand_with_room(inquiry);
    if (!demand)
        return FOREVER;
    struct entry entry = trial_entry(sched, inquiry->subject, demand);
    seconds time;
    bool has_room = find_goal(inquiry, &entry, nodes, &time);
    seconds by = has_room ? time + entry.shortest : time;
    vec_each (move, &inquiry->moves) {
        const struct claim *claim = &move->claim;
        struct rival rival = {.job = move->entry->ticket->job};
        if (move->kind == MOVE_BLOCKS && move_is_ahead(move, &entry)) {
            vec_push(rivals, rival);
        } else if (move->kind == MOVE_BOOKS && claim->span.from < by &&
                   touches(claim, demand, nodes) &&
                   (move_is_ahead(move, &entry) || !inquiry->subject->booked)) {
            rival.allocation = claim->allocation;
            rival.from = in_sight(sched, claim->span.from);
            rival.until = in_sight(sched, claim->span.until);
            vec_push(rivals, rival);
        }
    }
    return in_sight(sched, time);
}

static void add_occupant(const struct sched *sched, const struct ticket *ticket, rival_vec *rivals)
{
    const struct job *job = ticket->job;
    if (ticket->tenure)
        vec_push(rivals, (struct rival){job, job->allocation, job->start_time,
                                        in_sight(sched, ticket->tenure->held_until)});
}

void inquiry_find_payers(struct inquiry *inquiry, rival_vec *rivals)
{
    struct sched *sched = inquiry->sched;
    struct demand *demand = ticket_open_demand(inquiry->subject);
    if (!demand)
        return;
    struct entry entry = trial_entry(sched, inquiry->subject, demand);
    struct view view = trial_bare_view(inquiry, &entry);
    const struct rule *rule = limits_hold(&view.allowance, demand).rule;
    if (!rule || !rule->measure)
        return;
    list_each (charge, &sched->limiter.charges, struct charge, link)
        if (charter_has_counter(charge->charter, rule->counter) &&
            (!rule->has_tres || tres_get(charge->tres, rule->tres)))
            add_occupant(sched, charge->ticket, rivals);
}

void inquiry_find_licensees(struct inquiry *inquiry, uint32_t license, rival_vec *rivals)
{
    list_each (tenure, &inquiry->sched->tenures, struct tenure, link) {
        const amount *held = tenure->ticket->request->licenses;
        if (held && held[license])
            add_occupant(inquiry->sched, tenure->ticket, rivals);
    }
}

void inquiry_find_hitches(struct inquiry *inquiry, struct arena *arena, hitch_vec *hitches)
{
    struct demand *demand = ticket_open_demand(inquiry->subject);
    if (!demand || !demand->ties)
        return;
    struct entry entry = trial_entry(inquiry->sched, inquiry->subject, demand);
    struct view view = trial_bare_view(inquiry, &entry);
    view.span = (struct span){PRESENT, inquiry->sched->now + entry.shortest};
    snag_vec snags = {0};
    snags_find(inquiry->sched, &view, demand, &snags);
    vec_each (snag, &snags) {
        struct buf sentence = {0};
        snag_format(snag, &sentence);
        struct hitch hitch = {arena_take(arena, &sentence), .needed = snag->needed,
                              .free = MAX(snag->free, 0), .job_count = snag->jobs.count};
        if (snag->channel && snag->channel->domain)
            hitch.channel = snag->channel->domain->name;
        else if (snag->channel)
            hitch.channel = arena_printf(arena, "volume:%s", snag->channel->volume->name);
        if (hitch.job_count)
            hitch.jobs = arena_memdup(arena, snag->jobs.at, hitch.job_count * sizeof(job_id));
        vec_push(hitches, hitch);
    }
    snags_free(&snags);
}
