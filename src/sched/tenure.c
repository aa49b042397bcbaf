/* Running jobs: what each holds in the calendar, and what it is charged meanwhile. */
#include "sched/pods/gang.h"
#include "sched/pods/strangers.h"
#include "sched/scheduler.h"

/* Until when a job holds its room, unless it is preempted. One without a limit ends a second before
 * the next such job would, so that they keep their order. */
static seconds planned_end(const struct job *job)
{
    bool limited = job->time_limit > 0 && job->time_limit < LONGEST_RUN;
    return MAX(job->start_time + (limited ? job->time_limit : LONGEST_RUN - 1), 1);
}

struct claim ticket_claim(const struct ticket *ticket)
{
    const struct job *job = ticket->job;
    const struct request *request = ticket->request;
    struct claim claim = {
        .allocation = job->allocation,
        .licenses = request->licenses,
        .tenant = {.uid = job->owner->uid, .sole = request->sole},
        .span = {PRESENT, ticket->tenure->held_until},
        .ties = request->ties,
    };
    vec_each (partition, &job->allocation->partitions)
        claim.tenant.sole |= *partition && (*partition)->exclusive_user;
    return claim;
}

static void hold(struct sched *sched, const struct job *job, int sign)
{
    struct claim claim = ticket_claim(job->ticket);
    fleet_hold(&sched->fleet, sign, &claim, false);
    if (gang_of(claim.ties))
        strangers_follow(&sched->fleet, claim.allocation);
    sched_stir(sched);
}

static struct payer payer_of(const struct sched *sched, const struct ticket *ticket)
{
    return bill_payer(sched, ticket, ticket->job->allocation->partitions.at[0]);
}

static void begin_tenure(struct sched *sched, struct ticket *ticket)
{
    struct tenure *tenure = ticket->tenure = NEW(struct tenure);
    tenure->ticket = ticket;
    tenure->payer = payer_of(sched, ticket);
    bill_allocation(sched, ticket, ticket->job->allocation, &tenure->tres);
    list_append(&sched->tenures, &tenure->link);
    tenure->usage_factor = (float)ticket->sponsor->qos->record->usage_factor;
    meters_start(sched->meters, tenure);
}

static void end_tenure(struct sched *sched, struct ticket *ticket)
{
    meters_stop(sched->meters, ticket->tenure);
    link_remove(&ticket->tenure->link);
    vec_free(&ticket->tenure->tres);
    free(ticket->tenure);
    ticket->tenure = NULL;
}

/* What a job has used so far stays where it was charged. */
static void follow_payer(struct sched *sched, struct tenure *tenure)
{
    struct ticket *ticket = tenure->ticket;
    struct payer payer =
        sched->layout == sched->roster->layout ? tenure->payer : payer_of(sched, ticket);
    float usage_factor = (float)ticket->sponsor->qos->record->usage_factor;
    if (payer.association == tenure->payer.association && usage_factor == tenure->usage_factor)
        return;
    meters_stop(sched->meters, tenure);
    tenure->payer = payer;
    tenure->usage_factor = usage_factor;
    meters_start(sched->meters, tenure);
}

void tenures_follow_roster(struct sched *sched)
{
    list_each (tenure, &sched->tenures, struct tenure, link)
        follow_payer(sched, tenure);
    sched->layout = sched->roster->layout;
}

void sched_occupy(struct sched *sched, struct job *job)
{
    if (sched->ranking)
        sched_keep_priority(sched, job, outlook_priority(sched, job->ticket));
    begin_tenure(sched, job->ticket);
    ticket_join_mix(sched, job->ticket);
    job->ticket->tenure->held_until = planned_end(job);
    sched_count(sched, job, 1);
    limits_charge(sched, job->ticket->tenure, job->allocation, planned_end(job));
    hold(sched, job, 1);
    vec_each (grant, &job->allocation->grants) {
        sched->fleet.states[grant->node].jobs++;
        bitset_unite(&sched->fleet.states[grant->node].busy_cpus, &grant->cpu_ids);
    }
    if (sched->preemption)
        resident_add(sched, job->ticket);
}

void sched_release(struct sched *sched, struct job *job)
{
    if (job->ticket->tenure->resident)
        resident_remove(sched, job->ticket);
    hold(sched, job, -1);
    limits_discharge(sched, job->ticket);
    end_tenure(sched, job->ticket);
    job->ticket->topology_wait = 0;
    vec_each (grant, &job->allocation->grants) {
        sched->fleet.states[grant->node].jobs--;
        bitset_subtract(&sched->fleet.states[grant->node].busy_cpus, &grant->cpu_ids);
    }
    sched_recall(sched, job, sched->now - job->start_time);
}

void sched_backdate(struct sched *sched, const struct job *job, seconds end_time)
{
    meters_refund(sched->meters, job->ticket->tenure, end_time);
}

void sched_catch_up(struct sched *sched)
{
    list_each (tenure, &sched->tenures, struct tenure, link)
        meters_catch_up(sched->meters, tenure);
    meters_restore_done(sched->meters);
}

void sched_retime(struct sched *sched, struct job *job)
{
    hold(sched, job, -1);
    job->ticket->tenure->held_until = planned_end(job);
    limits_charge(sched, job->ticket->tenure, job->allocation, planned_end(job));
    hold(sched, job, 1);
    sched->fleet.upheavals++;
}
