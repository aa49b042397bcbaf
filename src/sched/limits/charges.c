/* Keeping the counters: as jobs come, run and go, as time passes, and as the roster changes. */
#include "sched/scheduler.h"

enum {
    REVIEW_PERIOD = 30
};

void limits_init(struct sched *sched)
{
    counters_init(&sched->limiter.counters, sched->fleet.count);
    parking_init(sched);
}

void limits_free(struct sched *sched)
{
    struct limiter *limiter = &sched->limiter;
    charters_free_all(sched);
    counters_free(&limiter->counters, sched->fleet.count);
    map_free(&limiter->lots);
    heap_free(&limiter->eased);
    vec_free(&limiter->bill);
    vec_free(&limiter->grant_bill);
}

/* ---- Submitted jobs ---- */

static void count_once(const struct charter *charter, uint64_t visit, int64_t tasks)
{
    vec_each (counter, &charter->counters) {
        if ((*counter)->visit != visit)
            (*counter)->submitted += tasks;
        (*counter)->visit = visit;
    }
}

/* A job counts in each of its partitions until it has one. */
void limits_count_submitted(struct sched *sched, const struct ticket *ticket, int sign)
{
    uint64_t visit = ++sched->limiter.visits;
    int64_t tasks = sign * (int64_t)ticket->tasks;
    if (ticket->charge)
        count_once(ticket->charge->charter, visit, tasks);
    else if (tasks)
        vec_each (demand, &ticket->request->demands)
            count_once(charter_of(ticket, *demand), visit, tasks);
}

void sched_count(struct sched *sched, const struct job *job, uint32_t tasks)
{
    struct ticket *ticket = job->ticket;
    if (ticket->tasks == tasks)
        return;
    limits_count_submitted(sched, ticket, -1);
    accrual_count(sched, ticket, -1);
    if (!ticket->tasks)
        list_append(&sched->limiter.submitted, &ticket->in_submitted);
    if (!tasks)
        link_remove(&ticket->in_submitted);
    ticket->tasks = tasks;
    limits_count_submitted(sched, ticket, 1);
    accrual_count(sched, ticket, 1);
    if (ticket->enqueued)
        accrual_promote(sched, ticket);
}

/* ---- Charges ---- */

static void count_time(const struct charge *charge, int sign)
{
    if (!charge->is_overdue)
        vec_each (counter, &charge->charter->counters)
            counter_run(*counter, sign, charge->tres, charge->usage_factor, charge->end);
}

void limits_discount(struct sched *sched, const struct ticket *ticket, int sign)
{
    const struct charge *charge = ticket->charge;
    vec_each (counter, &charge->charter->counters)
        counter_hold(&sched->limiter.counters, *counter, sign, charge->allocation, charge->tres);
    count_time(charge, sign);
}

void limits_charge(struct sched *sched, const struct tenure *tenure,
                   const struct allocation *allocation, seconds end)
{
    struct ticket *ticket = tenure->ticket;
    limits_discharge(sched, ticket);
    limits_count_submitted(sched, ticket, -1);
    struct charge *charge = ticket->charge = NEW(struct charge);
    charge->ticket = ticket;
    charge->charter = charter_in(sched, ticket, allocation->partitions.at[0]);
    charge->allocation = allocation;
    charge->usage_factor = charge->charter->usage_factor;
    charge->end = end;
    charge->is_overdue = end <= sched->now;
    charge->tres = &tenure->tres;
    list_append(&sched->limiter.charges, &charge->link);
    limits_count_submitted(sched, ticket, 1);
    limits_discount(sched, ticket, 1);
}

void limits_discharge(struct sched *sched, struct ticket *ticket)
{
    struct charge *charge = ticket->charge;
    if (!charge)
        return;
    limits_discount(sched, ticket, -1);
    limits_count_submitted(sched, ticket, -1);
    vec_each (counter, &charge->charter->counters) {
        (*counter)->falls++;
        parking_ease(sched, *counter);
    }
    link_remove(&charge->link);
    free(charge);
    ticket->charge = NULL;
    limits_count_submitted(sched, ticket, 1);
}

/* ---- Time ---- */

seconds limits_wakeup(const struct sched *sched)
{
    const struct limiter *limiter = &sched->limiter;
    bool matters = !list_is_empty(&limiter->timed) ||
                   (limiter->has_budgets && !list_is_empty(&limiter->charges));
    return matters ? limiter->next_review : FOREVER;
}

void limits_follow_time(struct sched *sched)
{
    struct limiter *limiter = &sched->limiter;
    if (sched->now < limiter->next_review)
        return;
    bool matters = limits_wakeup(sched) < FOREVER;
    limiter->next_review = sched->now - sched->now % REVIEW_PERIOD + REVIEW_PERIOD;
    if (!matters)
        return;
    list_each (charge, &limiter->charges, struct charge, link) {
        if (charge->end <= sched->now) {
            count_time(charge, -1);
            charge->is_overdue = true;
        }
    }
    limiter->revisions++;
    limiter->spent_are_due = !sched->cluster->settings.safe_limits;
    parking_ease_timed(sched);
    sched_stir(sched);
}

static const struct rule *spent_budget(const struct sched *sched, const struct charge *charge)
{
    vec_each (rule, &charge->charter->rules)
        if (rule->measure >= MEASURE_MINUTES && charge->usage_factor > 0 &&
            (!rule->has_tres || tres_get(charge->tres, rule->tres)) &&
            counter_spent(sched, rule->counter, rule->measure, rule->tres) >= rule->value)
            return rule;
    return NULL;
}

void sched_list_spent(struct sched *sched, struct arena *arena, spent_vec *spent)
{
    if (!sched->limiter.spent_are_due)
        return;
    sched->limiter.spent_are_due = false;
    list_each (charge, &sched->limiter.charges, struct charge, link) {
        struct ticket *ticket = charge->ticket;
        struct hold hold = {.rule = ticket->tenure ? spent_budget(sched, charge) : NULL};
        struct allowance allowance = {sched, ticket, .charter = charge->charter};
        if (hold.rule)
            vec_push(spent, (struct spent){ticket->job, limits_describe(&allowance, &hold, arena)});
    }
}

/* ---- The roster ---- */

static void count_again(struct sched *sched)
{
    struct limiter *limiter = &sched->limiter;
    counters_reset(&limiter->counters, sched->fleet.count);
    list_each (ticket, &limiter->submitted, struct ticket, in_submitted)
        limits_count_submitted(sched, ticket, 1);
    list_each (charge, &limiter->charges, struct charge, link)
        limits_discount(sched, charge->ticket, 1);
    accrual_redo(sched);
    map_each (entry, &limiter->counters.by_key)
        parking_ease(sched, entry->value);
}

static void follow_usage_factors(struct sched *sched)
{
    list_each (charge, &sched->limiter.charges, struct charge, link) {
        if (charge->usage_factor == charge->charter->usage_factor)
            continue;
        count_time(charge, -1);
        charge->usage_factor = charge->charter->usage_factor;
        count_time(charge, 1);
    }
}

/* Whether its entries are still those that it would be given. */
static bool has_same_times(const struct ticket *ticket)
{
    const struct entry *entry = ticket->entries, *end = entry + ticket->entry_count;
    vec_each (demand, &ticket->request->demands) {
        if (ticket_bar(ticket, *demand))
            continue;
        if (entry == end || entry->demand != *demand ||
            entry->shortest != ticket_shortest(ticket, *demand))
            return false;
        entry++;
    }
    return entry == end;
}

void limits_follow_roster(struct sched *sched)
{
    struct amendments amendments = {0};
    charters_amend_all(sched, &amendments);
    sched->limiter.revisions++;
    uint64_t visit = ++sched->limiter.visits;
    vec_each (counter, &amendments.unsettled) {
        if ((*counter)->visit != visit)
            parking_unsettle(sched, *counter);
        (*counter)->visit = visit;
    }
    /* A booking may have been steered to what is no longer the best for it. */
    sched->fleet.upheavals += amendments.unsettled.count != 0;
    vec_free(&amendments.unsettled);
    parking_ease_timed(sched);

    follow_usage_factors(sched);
    if (amendments.counters || amendments.accrual)
        count_again(sched);
    if (amendments.times)
        list_each (ticket, &sched->limiter.submitted, struct ticket, in_submitted)
            if (ticket->enqueued && !has_same_times(ticket))
                line_requeue(sched, ticket);
}
