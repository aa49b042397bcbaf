/* The Accrue limits. A job that is past one has no age, until one that accrues leaves the queue.
 *
 * They are those of its association and of its own QOS, in no partition. An array has one age, so
 * it accrues if there is a place for one task, and then takes a place for each. */
#include "sched/scheduler.h"

struct unaged {
    struct link link; /* in the list of the counter that is full */
    struct ticket *ticket;
};

static void stop_queueing(struct ticket *ticket)
{
    if (ticket->unaged)
        link_remove(&ticket->unaged->link);
    free(ticket->unaged);
    ticket->unaged = NULL;
}

static struct counter *full_counter(const struct charter *charter)
{
    vec_each (rule, &charter->rules)
        if (rule->measure == MEASURE_ACCRUING && rule->counter->accruing >= rule->value)
            return rule->counter;
    return NULL;
}

void accrual_count(struct sched *sched, const struct ticket *ticket, int sign)
{
    if (ticket->enqueued && !ticket->age_stands_still)
        vec_each (counter, &charter_in(sched, ticket, NULL)->counters)
            (*counter)->accruing += sign * (int64_t)ticket->tasks;
}

void accrual_join(struct sched *sched, struct ticket *ticket)
{
    struct counter *full = full_counter(charter_in(sched, ticket, NULL));
    stop_queueing(ticket);
    if (full) {
        ticket->unaged = NEW(struct unaged);
        ticket->unaged->ticket = ticket;
        list_append(&full->unaged, &ticket->unaged->link);
    } else if (ticket->age_stands_still) {
        ticket->accrues_from = sched->now;
    }
    ticket->age_stands_still = full;
    accrual_count(sched, ticket, 1);
}

static void rejoin(struct sched *sched, struct ticket *ticket)
{
    bool stood_still = ticket->age_stands_still;
    accrual_join(sched, ticket);
    if (ticket->age_stands_still != stood_still) {
        line_requeue(sched, ticket);
        sched_stir(sched);
    }
}

void accrual_promote(struct sched *sched, const struct ticket *ticket)
{
    vec_each (counter, &charter_in(sched, ticket, NULL)->counters) {
        list_each (next, &(*counter)->unaged, struct unaged, link) {
            if (full_counter(charter_in(sched, next->ticket, NULL)) == *counter)
                break;
            rejoin(sched, next->ticket);
        }
    }
}

void accrual_leave(struct sched *sched, struct ticket *ticket)
{
    stop_queueing(ticket);
    accrual_count(sched, ticket, -1);
    if (!ticket->age_stands_still)
        accrual_promote(sched, ticket);
}

void accrual_redo(struct sched *sched)
{
    list_each (ticket, &sched->limiter.submitted, struct ticket, in_submitted)
        if (ticket->enqueued)
            rejoin(sched, ticket);
}
