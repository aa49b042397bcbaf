/* The scheduler's life, and what it is told about time, nodes and the roster. */
#include <assert.h>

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

void sched_set_usable(struct sched *sched, uint32_t node, bool usable)
{
    if (usable == bitset_has(&sched->fleet.usable, node))
        return;
    fleet_set_usable(&sched->fleet, node, usable);
    sched->fleet.upheavals += !usable;
    sched->availability++;
    sched_stir(sched);
}

void sched_follow_roster(struct sched *sched)
{
    meters_follow_roster(sched->meters);
    ranking_follow_roster(sched);
    tenures_follow_roster(sched);
    weights_follow_roster(sched);
    preempt_follow_roster(sched);
    limits_follow_roster(sched);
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

struct sched_counters sched_counters(const struct sched *sched)
{
    struct sched_counters counters = sched->counters;
    counters.shapes = sched->line.count;
    counters.bookings = sched->plan.bookings.count;
    counters.policy = sched->policy->name;
    counters.plan_depth = sched->plan.depth;
    return counters;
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
