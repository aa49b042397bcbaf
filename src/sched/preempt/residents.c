/* Running jobs as possible victims: their coming and going, loans, and the end of protection. */
#include "sched/pods/pods.h"
#include "sched/preempt/state.h"

static struct resident *resident_of(const struct heap_node *node)
{
    return CONTAINER_OF(node, struct resident, by_exemption);
}

static int64_t exemption_end(const struct heap_node *node)
{
    return resident_of(node)->exempt_until;
}

/* Has the hunts look at its nodes again. */
static void touch(struct sched *sched, const struct resident *resident)
{
    vec_each (grant, &resident->ticket->job->allocation->grants)
        fleet_touch(&sched->fleet, grant->node);
    sched->fleet.upheavals += link_is_listed(&resident->licensed);
    if (resident->ticket->request->ties)
        fleet_announce_ties(&sched->fleet, -1, resident->ticket->request->ties);
    sched_stir(sched);
}

static void judge(struct sched *sched, struct resident *resident)
{
    resident_judge(sched, resident);
    if (resident->mode.fate && resident->exempt_until > sched->now)
        heap_place(&sched->preemption->exemptions, &resident->by_exemption);
    else
        heap_remove(&sched->preemption->exemptions, &resident->by_exemption);
}

static void join_team(struct sched *sched, struct resident *resident)
{
    const struct tenure *tenure = resident->ticket->tenure;
    resident->team =
        resident_is_leaving(resident) ? NULL : team_of(sched, tenure->payer.association);
    team_charge(sched, resident->team, 1, &tenure->tres);
}

static void leave_team(struct sched *sched, struct resident *resident)
{
    team_charge(sched, resident->team, -1, &resident->ticket->tenure->tres);
    resident->team = NULL;
}

void resident_add(struct sched *sched, struct ticket *ticket)
{
    struct preemption *preemption = sched->preemption;
    struct resident *resident = ticket->tenure->resident = NEW(struct resident);
    resident->ticket = ticket;
    resident->priority = (uint32_t)MAX(ticket->priority, 1);
    judge(sched, resident);
    join_team(sched, resident);
    vec_each (grant, &ticket->job->allocation->grants) {
        resident_vec *residents = &preemption->residents[grant->node];
        if (!residents->count || vec_last(residents) != resident) /* parts may share a node */
            vec_push(residents, resident);
    }
    if (ticket->request->licenses)
        list_append(&preemption->licensed, &resident->licensed);
    if (ticket->request->ties)
        list_append(&preemption->tied, &resident->tied);
    if (ticket->tenure->is_leaving)
        list_append(&preemption->leaving, &resident->leaving);
}

void resident_remove(struct sched *sched, struct ticket *ticket)
{
    struct preemption *preemption = sched->preemption;
    struct resident *resident = ticket->tenure->resident;
    leave_team(sched, resident);
    preemption->lent -= resident->is_lent;
    vec_each (grant, &ticket->job->allocation->grants) {
        resident_vec *residents = &preemption->residents[grant->node];
        for (size_t i = residents->count; i--;)
            if (residents->at[i] == resident)
                vec_remove(residents, i);
    }
    heap_remove(&preemption->exemptions, &resident->by_exemption);
    link_remove(&resident->licensed);
    link_remove(&resident->leaving);
    link_remove(&resident->tied);
    free(resident);
    ticket->tenure->resident = NULL;
}

void residents_init(struct sched *sched)
{
    sched->preemption->residents = NEW_ARRAY(resident_vec, sched->fleet.count);
    sched->preemption->exemptions.key = exemption_end;
}

void residents_judge_all(struct sched *sched)
{
    list_each (tenure, &sched->tenures, struct tenure, link) {
        struct resident *resident = tenure->resident;
        if (resident) {
            judge(sched, resident);
            join_team(sched, resident);
        } else {
            resident_add(sched, tenure->ticket);
        }
    }
}

void sched_note_leaving(struct sched *sched, struct job *job)
{
    struct tenure *tenure = job->ticket->tenure;
    if (!tenure)
        return;
    tenure->is_leaving = true;
    if (tenure->resident) {
        link_remove(&tenure->resident->leaving);
        list_append(&sched->preemption->leaving, &tenure->resident->leaving);
        leave_team(sched, tenure->resident);
        touch(sched, tenure->resident);
    }
}

void sched_evict(struct sched *sched, struct job *job, job_id preemptor, seconds deadline)
{
    struct ticket *ticket = job->ticket;
    preempt_arm(sched);
    sched_note_leaving(sched, job);
    ticket->tenure->resident->preemptor = preemptor;
    struct claim claim = ticket_claim(ticket);
    fleet_hold(&sched->fleet, -1, &claim, false);
    claim.span.until = ticket->tenure->held_until = MIN(ticket->tenure->held_until, deadline);
    fleet_hold(&sched->fleet, 1, &claim, false);
}

void sched_spare(struct sched *sched, struct job *job, seconds until)
{
    preempt_arm(sched);
    struct tenure *tenure = job->ticket->tenure;
    struct resident *resident = tenure->resident;
    leave_team(sched, resident);
    link_remove(&resident->leaving);
    tenure->is_leaving = false;
    resident->preemptor = 0;
    resident->spared_until = until;
    judge(sched, resident);
    join_team(sched, resident);
    sched_retime(sched, job);
    touch(sched, resident);
}

/* Looking for prey costs every job that cannot start, so that is done only while there is some. */
static void follow_loans(struct sched *sched)
{
    struct preemption *preemption = sched->preemption;
    if (preemption->lends == (preemption->lent > 0))
        return;
    preemption->lends = !preemption->lends;
    preempt_reconsider(sched);
}

void sched_lend(struct sched *sched, struct job *job, bool is_lent)
{
    preempt_arm(sched);
    struct resident *resident = job->ticket->tenure->resident;
    if (resident->is_lent == is_lent)
        return;
    resident->is_lent = is_lent;
    sched->preemption->lent += is_lent ? 1 : (size_t)-1;
    judge(sched, resident);
    follow_loans(sched);
    touch(sched, resident);
}

size_t sched_victims(const struct sched *sched, const struct job *job, struct arena *arena,
                     job_id **victims)
{
    VEC(job_id) found = {0};
    if (job->ticket->pledge)
        list_each (tenure, &sched->tenures, struct tenure, link)
            if (tenure->resident->preemptor == job->id)
                vec_push(&found, tenure->ticket->job->id);
    size_t count = found.count;
    *victims = count ? arena_memdup(arena, found.at, count * sizeof *found.at) : NULL;
    vec_free(&found);
    return count;
}

seconds sched_preemptable_from(const struct sched *sched, const struct job *job)
{
    const struct tenure *tenure = job->ticket->tenure;
    const struct resident *resident = tenure ? tenure->resident : NULL;
    bool is_at_risk = resident && resident->mode.fate &&
                      (sched->cluster->settings.preempt.type || sched->preemption->teams.count ||
                       resident->is_lent);
    return is_at_risk && resident->exempt_until < FOREVER ? resident->exempt_until : 0;
}

/* ---- Time ---- */

static seconds next_exemption_end(const struct preemption *preemption)
{
    const struct heap_node *top = heap_top(&preemption->exemptions);
    return top ? exemption_end(top) : FOREVER;
}

void preempt_set_time(struct sched *sched)
{
    struct preemption *preemption = sched->preemption;
    follow_loans(sched);
    while (next_exemption_end(preemption) <= sched->now) {
        struct resident *resident = resident_of(heap_top(&preemption->exemptions));
        heap_remove(&preemption->exemptions, &resident->by_exemption);
        touch(sched, resident);
    }
    if (preemption->patience_ends <= sched->now)
        sched_stir(sched);
}

seconds preempt_wakeup(const struct sched *sched)
{
    const struct preemption *preemption = sched->preemption;
    bool any_waits = sched->line.count || preemption->stakes.count;
    return MIN(preemption->patience_ends, any_waits ? next_exemption_end(preemption) : FOREVER);
}
