/* The scheduler's life, and what it is told about nodes and running jobs. */
#include <assert.h>

#include "sched/pods/gang.h"
#include "sched/pods/strangers.h"
#include "sched/replicas/spread.h"
#include "sched/scheduler.h"

struct sched *sched_create(const struct cluster *cluster, struct roster *roster)
{
    return sched_succeed(cluster, roster, meters_create(roster));
}

struct sched *sched_succeed(const struct cluster *cluster, struct roster *roster,
                            struct meters *meters)
{
    struct sched *sched = NEW(struct sched);
    sched->meters = meters;
    meters_configure(meters, &cluster->settings.priority);
    sched->cluster = cluster;
    sched->roster = roster;
    sched->layout = roster->layout;
    sched->tariff = tariff_create(cluster, roster);
    sched->policy = queue_policy_named(cluster->settings.scheduler_policy);
    sched->availability = 1;
    sched->next_enclave_change = FOREVER;
    sched->plan.due = FOREVER;
    if (sched->policy->planning != PLAN_NOTHING)
        sched->plan.depth =
            cluster->settings.plan_depth ? cluster->settings.plan_depth : sched->policy->plan_depth;
    fleet_init(&sched->fleet, cluster);
    weights_init(sched);
    limits_init(sched);
    line_init(sched);
    ranking_init(sched);
    pass_init(sched);
    estimates_init(sched);
    preempt_follow_roster(sched);
    return sched;
}

struct meters *sched_dismantle(struct sched *sched)
{
    struct meters *meters = sched->meters;
    assert(!sched->line.count);
    ranking_free(sched);
    requests_free(sched);
    preempt_free(sched);
    weights_free(sched);
    limits_free(sched);
    turfs_free(sched);
    enclaves_free(sched);
    estimates_free(sched);
    map_each (entry, &sched->users)
        free(entry->value);
    map_free(&sched->users);
    heap_free(&sched->reviews);
    heap_free(&sched->candidates);
    vec_free(&sched->line);
    vec_free(&sched->plan.bookings);
    fleet_free(&sched->fleet);
    tariff_destroy(sched->tariff);
    free(sched);
    return meters;
}

void sched_destroy(struct sched *sched)
{
    if (sched)
        meters_destroy(sched_dismantle(sched));
}

struct meters *sched_meters(const struct sched *sched)
{
    return sched->meters;
}

struct submitter *user_of(struct sched *sched, uid_t uid)
{
    struct submitter *user = map_get(&sched->users, &uid, sizeof uid);
    if (!user) {
        user = NEW(struct submitter);
        user->uid = uid;
        map_put(&sched->users, &user->uid, sizeof uid, user);
    }
    return user;
}

void sched_stir(struct sched *sched)
{
    sched->stirs++;
    sched->pass_is_due = true;
    sched->estimates.wanted = true;
    sched->leaders_are_marked = false;
}

uint64_t sched_charge(struct sched *sched, int *budget)
{
    int64_t microseconds = 1 + sched->fleet.work / 1000;
    sched->fleet.work = 0;
    *budget = (int)MAX(*budget - microseconds, -1);
    return (uint64_t)microseconds;
}

void sched_set_time(struct sched *sched, seconds now)
{
    sched->leaders_are_marked &= now == sched->now;
    sched->now = now;
    meters_set_time(sched->meters, now);
    if (sched->preemption)
        preempt_set_time(sched);
    if (now >= sched->next_enclave_change)
        enclaves_follow_time(sched);
    limits_follow_time(sched);
    if (now >= sched->plan.due || now >= line_next_review(sched))
        sched_stir(sched);
}

void sched_set_load(struct sched *sched, uint32_t node, struct node_load load)
{
    struct node_load *known = &sched->fleet.hosts[node].load;
    if (memcmp(known, &load, sizeof load) != 0)
        fleet_touch(&sched->fleet, node);
    *known = load;
}

const struct qos *sched_qos(const struct job *job)
{
    return job->ticket->sponsor->qos;
}

void sched_set_usable(struct sched *sched, uint32_t node, bool usable)
{
    if (usable == bitset_has(&sched->fleet.usable, node))
        return;
    fleet_set_usable(&sched->fleet, node, usable);
    sched->fleet.upheavals += !usable;
    sched->availability++;
    sched_stir(sched);
}

enum sched_result sched_next(struct sched *sched, int *budget, struct decision *decision)
{
    weights_refresh(sched);
    sched->fleet.work = 0;
    enum sched_result result = sched->pass_is_due ? pass_run(sched, budget, decision) : SCHED_IDLE;
    if (result == SCHED_START)
        patience_report(sched, decision);
    return result == SCHED_IDLE ? estimates_run(sched, budget) : result;
}

seconds sched_wakeup(const struct sched *sched)
{
    const seconds times[] = {
        sched->plan.due,         sched->next_enclave_change,
        limits_wakeup(sched),    line_next_review(sched),
        estimates_wakeup(sched), sched->preemption ? preempt_wakeup(sched) : FOREVER,
    };
    seconds next = times[0];
    for (size_t i = 1; i < ARRAY_LEN(times); i++)
        next = MIN(next, times[i]);
    return next;
}

/* ---- Tickets ---- */

void sched_adopt(struct sched *sched, struct job *job, const JobSpec *spec)
{
    struct arena arena = {0};
    if (spec->replicas)
        spec = spread_lone_spec(spec, &arena);
    if (spec_has_pods(spec)) {
        spec = gang_plain_spec(spec, sched->cluster, &arena);
        gang_note_priority(sched, spec);
    }
    const struct owner *owner = job->owner;
    job->ticket = NEW(struct ticket);
    *job->ticket = (struct ticket){
        .job = job,
        .request = request_intern(sched, spec, job),
        .sponsor =
            sponsor_of(sched, roster_association(sched->roster, owner->account, owner->user, ""),
                       roster_qos(sched->roster, *spec->qos ? spec->qos : QOS_DEFAULT)),
        .time_min = (int32_t)MAX(0, MIN(spec->time_min, INT32_MAX)),
        .priority = spec->priority ? (int64_t)spec->priority : (int64_t)BASE_PRIORITY - spec->nice,
        .priority_is_fixed = spec->priority,
    };
    charter_adopt(sched, job->ticket);
    arena_free(&arena);
}

void sched_adopt_like(struct sched *sched, struct job *job, const struct job *sibling)
{
    const struct ticket *model = sibling->ticket;
    ticket_origin(model)->users++;
    job->ticket = NEW(struct ticket);
    *job->ticket = (struct ticket){
        .job = job,
        .request = ticket_origin(model),
        .sponsor = model->sponsor,
        .time_min = model->time_min,
        .priority = model->priority,
        .priority_is_fixed = model->priority_is_fixed,
    };
    ranking_note_task(sched, model);
}

void sched_forget(struct sched *sched, struct job *job)
{
    struct ticket *ticket = job->ticket;
    if (!ticket)
        return;
    assert(!ticket->enqueued && !ticket->tenure);
    if (ticket->pledge)
        pledge_drop(sched, ticket);
    sched_count(sched, job, 0);
    request_drop(sched, ticket->request);
    free(ticket);
    job->ticket = NULL;
}

/* ---- Running jobs ---- */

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

void ticket_join_mix(struct sched *sched, struct ticket *ticket)
{
    const struct demand *demand = ticket->request->demands.at[0];
    if (!ticket->in_mix && !demand->bar)
        vec_each (shape, &demand->shapes)
            mix_learn(&sched->mix, shape, &sched->fleet);
    ticket->in_mix = true;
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

void sched_follow_roster(struct sched *sched)
{
    meters_follow_roster(sched->meters);
    ranking_follow_roster(sched);
    list_each (tenure, &sched->tenures, struct tenure, link)
        follow_payer(sched, tenure);
    sched->layout = sched->roster->layout;
    weights_follow_roster(sched);
    preempt_follow_roster(sched);
    limits_follow_roster(sched);
    sched_stir(sched);
}

void sched_keep_priority(struct sched *sched, struct job *job, uint32_t priority)
{
    if (!sched->ranking)
        return;
    job->ticket->priority = priority;
    job->ticket->priority_is_fixed = true;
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

void sched_recall(struct sched *sched, struct job *job, seconds run_time)
{
    ticket_join_mix(sched, job->ticket);
    usual_run_add(&user_of(sched, job->owner->uid)->runs, run_time);
    typical_run_add(&sched->runs, MAX(run_time, 0), job->ticket->request->demands.at[0]->size);
}
