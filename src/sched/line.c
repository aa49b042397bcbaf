/* The order of waiting jobs: a queue for each demand, and a line of those queues by their heads. */
#include "sched/scheduler.h"

enum {
    TIER_SHIFT = 36, /* above any priority */
    DEMAND_BITS = 8,
    REVIEW_NS = 2000,
};

static struct ticket *ticket_of(const struct heap_node *node)
{
    return CONTAINER_OF(node, struct ticket, by_review);
}

static int64_t review_time(const struct heap_node *node)
{
    return ticket_of(node)->standing.review;
}

void line_init(struct sched *sched)
{
    sched->reviews.key = review_time;
}

/* The first place in the line whose head is not before the key. */
static size_t place_of(const struct sched *sched, const struct key *key)
{
    size_t low = 0, high = sched->line.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (key_before(&sched->line.at[middle]->head_key, key))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void set_head(struct sched *sched, struct demand *demand, struct entry *head)
{
    if (demand->head)
        vec_remove(&sched->line, place_of(sched, &demand->head_key));
    else
        demand->too_long = NEVER; /* nobody watched for room while it had no jobs */
    demand->head = head;
    if (head) {
        demand->head_key = head->key;
        vec_insert(&sched->line, place_of(sched, &head->key), demand);
    }
}

/* A few very long jobs hold up little beside them, so none counts for more than a day. */
static double work_of(const struct entry *entry)
{
    return entry->demand->size * (double)MIN(entry->shortest, DAY);
}

static void enter(struct sched *sched, struct entry *entry)
{
    struct demand *demand = entry->demand;
    queue_insert(&demand->queue, entry);
    if (sched->preemption)
        guarantee_enter(sched, entry);
    demand->turf->backlog += work_of(entry);
    demand->shortest = demand->queue.root->shortest_beneath;
    if (!demand->head || key_before(&entry->key, &demand->head_key))
        set_head(sched, demand, entry);
}

static void leave(struct sched *sched, struct entry *entry)
{
    struct demand *demand = entry->demand;
    if (sched->preemption)
        guarantee_leave(sched, entry);
    queue_remove(&demand->queue, entry);
    demand->turf->backlog -= work_of(entry);
    if (demand->queue.root)
        demand->shortest = demand->queue.root->shortest_beneath;
    if (demand->head == entry)
        set_head(sched, demand, queue_first(&demand->queue));
}

static int64_t order_of(struct sched *sched, const struct ticket *ticket,
                        const struct demand *demand, struct standing *standing)
{
    const struct job *job = ticket->job;
    seconds longest = ticket_durations(ticket, demand).longest;
    struct contender contender = {
        .now = sched->now,
        .submit_time = job->submit_time,
        .eligible_time = MIN(MAX(job->submit_time, job->eligible_time), sched->now),
        .time_limit = MIN(longest, LONGEST_RUN),
        .size = demand->size,
        .backlog = MAX(demand->turf->backlog, 0),
        .waiting = sched->counters.waiting,
        .defers = !sched->ranking && ticket->priority < BASE_PRIORITY,
        .usual_run = usual_run(&user_of(sched, job->owner->uid)->runs),
        .typical_run = typical_run(&sched->runs),
    };
    return sched->policy->order(&contender, standing);
}

static int64_t precedence_of(struct sched *sched, const struct ticket *ticket,
                             struct demand *demand, int64_t order, const struct standing *standing)
{
    int64_t tier = demand_standing(demand);
    int64_t priority = standing->has_deferred_enough ? BASE_PRIORITY : ticket->priority;
    if (sched->ranking)
        priority = factors_priority(sched, ticket, demand, order) - factors_drift(sched->ranking);
    return -(tier << TIER_SHIFT) - priority;
}

struct key line_key(struct sched *sched, const struct ticket *ticket, struct demand *demand,
                    struct standing *standing)
{
    int64_t order = order_of(sched, ticket, demand, standing);
    return (struct key){
        .precedence = precedence_of(sched, ticket, demand, order, standing),
        .order = order,
        .id = (uint64_t)ticket->job->id << DEMAND_BITS | ticket->entry_count,
    };
}

static void plan_review(struct sched *sched, struct ticket *ticket)
{
    seconds stage_ends = patience_end(sched, ticket, patience_stage(sched, ticket));
    ticket->standing.review = MIN(ticket->standing.review, stage_ends);
    if (ticket->standing.review < FOREVER)
        heap_place(&sched->reviews, &ticket->by_review);
    else
        heap_remove(&sched->reviews, &ticket->by_review);
}

static void enter_all(struct sched *sched, struct ticket *ticket)
{
    patience_follow(sched, ticket);
    ticket->standing.review = FOREVER;
    vec_each (demand, &ticket->request->demands) {
        if (ticket->pledge || ticket_bar(ticket, *demand))
            continue;
        struct entry *entry = &ticket->entries[ticket->entry_count];
        *entry = (struct entry){
            .key = line_key(sched, ticket, *demand, &ticket->standing),
            .shortest = ticket_shortest(ticket, *demand),
            .ticket = ticket,
            .demand = *demand,
        };
        ticket->entry_count++;
        enter(sched, entry);
    }
    plan_review(sched, ticket);
}

static void leave_queues(struct sched *sched, struct ticket *ticket)
{
    plan_cancel(sched, ticket);
    for (size_t i = 0; i < ticket->entry_count; i++)
        if (!ticket->entries[i].is_aside)
            leave(sched, &ticket->entries[i]);
}

/* The job's entries are about to be made anew, or freed. */
static void leave_all(struct sched *sched, struct ticket *ticket)
{
    leave_queues(sched, ticket);
    for (size_t i = 0; i < ticket->entry_count; i++)
        parking_forget(sched, &ticket->entries[i]);
    ticket->entry_count = 0;
}

static struct key key_anew(struct sched *sched, const struct entry *entry,
                           struct standing *standing)
{
    struct key key = line_key(sched, entry->ticket, entry->demand, standing);
    key.id = entry->key.id;
    return key;
}

struct key line_key_of(struct sched *sched, const struct entry *entry)
{
    struct standing standing = entry->ticket->standing;
    return key_anew(sched, entry, &standing);
}

static void review(struct sched *sched, struct ticket *ticket)
{
    if (patience_has_run_out(sched, ticket)) {
        line_requeue(sched, ticket);
        return;
    }
    leave_queues(sched, ticket);
    ticket->standing.review = FOREVER;
    for (size_t i = 0; i < ticket->entry_count; i++) {
        struct entry *entry = &ticket->entries[i];
        struct key key = key_anew(sched, entry, &ticket->standing);
        sched->reorders += entry->is_aside;
        if (entry->is_aside)
            continue;
        entry->key = key;
        entry->lifted_at = 0;
        enter(sched, entry);
    }
    plan_review(sched, ticket);
}

void line_set_aside(struct sched *sched, struct entry *entry)
{
    struct ticket *ticket = entry->ticket;
    if (ticket->booked == entry || (!ticket->booked && ticket->former))
        plan_cancel(sched, ticket);
    leave(sched, entry);
    entry->is_aside = true;
    sched->leaders_are_marked = false;
}

void line_put_back(struct sched *sched, struct entry *entry)
{
    entry->key = line_key_of(sched, entry);
    entry->is_aside = false;
    enter(sched, entry);
    sched->leaders_are_marked = false;
}

void line_requeue(struct sched *sched, struct ticket *ticket)
{
    leave_all(sched, ticket);
    enter_all(sched, ticket);
}

void line_rank_again(struct sched *sched, const struct ticket *ticket)
{
    if (ticket->booked && sched->policy->planning == PLAN_TO_KEEP)
        return;
    for (size_t i = 0; i < ticket->entry_count; i++) {
        struct entry *entry = &ticket->entries[i];
        if (entry->is_aside)
            continue;
        int64_t precedence =
            precedence_of(sched, ticket, entry->demand, entry->key.order, &ticket->standing);
        if (precedence == entry->key.precedence)
            continue;
        leave(sched, entry);
        entry->key.precedence = precedence;
        enter(sched, entry);
        sched->leaders_are_marked = false;
    }
}

int64_t line_order(struct sched *sched, const struct ticket *ticket, const struct demand *demand)
{
    for (size_t i = 0; i < ticket->entry_count; i++)
        if (ticket->entries[i].demand == demand)
            return ticket->entries[i].key.order;
    struct standing standing = ticket->standing;
    return demand->bar ? INT64_MAX : order_of(sched, ticket, demand, &standing);
}

uint32_t line_priority(struct sched *sched, const struct ticket *ticket, struct demand *demand)
{
    if (!sched->ranking || ticket->priority_is_fixed)
        return (uint32_t)MAX(ticket->priority, 1);
    return factors_priority(sched, ticket, demand, line_order(sched, ticket, demand));
}

void sched_enqueue(struct sched *sched, struct job *job)
{
    struct ticket *ticket = job->ticket;
    if (ticket->enqueued)
        return;
    if (!ticket->tasks)
        sched_count(sched, job, 1);
    ticket->enqueued = true;
    accrual_join(sched, ticket);
    ticket->standing = (struct standing){0};
    ticket->entries = xcalloc(1, ticket->request->demands.count * sizeof(struct entry) +
                                     (sched->ranking ? sizeof(struct seat) : 0));
    if (sched->ranking)
        ranking_seat(sched, ticket);
    ticket_join_mix(sched, ticket);
    enter_all(sched, ticket);
    sched->counters.waiting++;
    sched_stir(sched);
}

void sched_dequeue(struct sched *sched, struct job *job)
{
    struct ticket *ticket = job->ticket;
    if (!ticket->enqueued)
        return;
    leave_all(sched, ticket);
    patience_leave(sched, ticket);
    accrual_leave(sched, ticket);
    heap_remove(&sched->reviews, &ticket->by_review);
    ticket_expect(ticket, NULL);
    if (sched->ranking)
        ranking_unseat(sched, ticket);
    free(ticket->entries);
    ticket->entries = NULL;
    ticket->enqueued = false;
    sched->counters.waiting--;
    sched_stir(sched);
}

static seconds next_review(const struct sched *sched)
{
    return heap_top(&sched->reviews) ? ticket_of(heap_top(&sched->reviews))->standing.review
                                     : FOREVER;
}

seconds line_next_review(const struct sched *sched)
{
    return MIN(next_review(sched), ranking_next_review(sched));
}

bool line_review(struct sched *sched, int64_t allowed_ns)
{
    if (!ranking_review(sched, allowed_ns))
        return false;
    for (; next_review(sched) <= sched->now; sched->fleet.work += REVIEW_NS) {
        if (sched->fleet.work > allowed_ns)
            return false;
        review(sched, ticket_of(heap_top(&sched->reviews)));
    }
    return true;
}

void line_wake(struct sched *sched)
{
    vec_each (demand, &sched->line) {
        (*demand)->too_long = NEVER;
        (*demand)->unplannable_at = 0;
    }
}
