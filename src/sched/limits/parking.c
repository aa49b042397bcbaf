/* Held jobs wait out of line, in lots. The jobs of a lot all wait for the same thing.
 *
 * Most wait for one counter to fall to some level. Where that cannot be said, because it depends
 * on where a job would run, a lot is for jobs of one payer and demand. It opens when any of a few
 * counters falls at all, and closes again if its first job is still held.
 *
 * An open lot is not emptied. Its jobs are recalled as a walk comes to their places, the first
 * alone and then twice as many each time, so that none is recalled once the first has used up
 * what was freed. At the end of a pass no lot is open. */
#include "sched/scheduler.h"

enum {
    MOST_RECALLED = 1024, /* at a time */
    /* A lot's order is brought up to date once in a second for each so many of its jobs. */
    JOBS_PER_SECOND = 32,
    MOVE_NS = 1500,
};

/* Holds when the counter is at `level` or under. */
struct condition {
    struct counter *counter;
    enum measure measure;
    tres_id tres;
    amount level;
};

struct lot {
    struct lot_key {
        struct condition condition; /* for a lot that has just the one */
        const struct charter *charter;
        const struct demand *demand;
        seconds duration;
        int64_t crowding;
    } key;
    VEC(struct condition) conditions; /* the lot is on the counter of each */
    struct heap parked;
    bool is_nudged;  /* open, until its first job is found to be held */
    bool is_retired; /* open for good, and takes no more */
    uint64_t reorders;
    seconds ordered_at;
    struct link in_crowded, in_timed;
};

static struct entry *entry_of(const struct heap_node *node)
{
    return CONTAINER_OF(node, struct parking, in_lot)->entry;
}

static bool is_earlier(const struct heap_node *a, const struct heap_node *b)
{
    return key_before(&entry_of(a)->key, &entry_of(b)->key);
}

static struct counter *counter_at(const struct heap_node *node)
{
    return CONTAINER_OF(node, struct counter, by_next);
}

static bool has_earlier_next(const struct heap_node *a, const struct heap_node *b)
{
    return key_before(&counter_at(a)->next, &counter_at(b)->next);
}

void parking_init(struct sched *sched)
{
    sched->limiter.eased.before = has_earlier_next;
}

/* ---- Lots ---- */

/* Those before it are on other counters. */
static bool is_first_on_counter(const struct lot *lot, const struct condition *condition)
{
    const struct condition *first = lot->conditions.at;
    while (first->counter != condition->counter)
        first++;
    return first == condition;
}

static void clear_conditions(struct lot *lot)
{
    vec_each (condition, &lot->conditions) {
        if (!is_first_on_counter(lot, condition))
            continue;
        struct lot **slot = condition->counter->lots.at;
        while (*slot != lot)
            slot++;
        *slot = vec_pop(&condition->counter->lots);
    }
    lot->conditions.count = 0;
    link_remove(&lot->in_timed);
}

static void add_condition(struct sched *sched, struct lot *lot, struct condition condition)
{
    vec_push(&lot->conditions, condition);
    if (is_first_on_counter(lot, &vec_last(&lot->conditions)))
        vec_push(&condition.counter->lots, lot);
    if (condition.measure >= MEASURE_RUN_MINUTES && condition.level >= 0 &&
        !link_is_listed(&lot->in_timed))
        list_append(&sched->limiter.timed, &lot->in_timed);
}

static struct condition condition_on(const struct rule *rule, amount level)
{
    return (struct condition){rule->counter, rule->measure, rule->tres,
                              rule->measure ? MAX(level, -1) : -1};
}

/* Closes a lot of one payer's until any of the counters that bit falls from where it is now. */
static void await_any_fall(struct sched *sched, struct lot *lot, const struct hold *hold)
{
    const struct charter *charter = lot->key.charter;
    clear_conditions(lot);
    lot->is_nudged = false;
    vec_each (rule, &charter->rules) {
        if (rule != hold->rule && !(hold->others & rule_bit(charter, rule)))
            continue;
        amount level = counter_read(sched, rule->counter, rule->measure, rule->tres) - 1;
        add_condition(sched, lot, condition_on(rule, MIN(level, rule->value - 1)));
    }
}

static struct lot *lot_for(struct sched *sched, const struct entry *entry, const struct hold *hold)
{
    struct limiter *limiter = &sched->limiter;
    const struct charter *charter = charter_of(entry->ticket, entry->demand);
    struct lot_key key = {0};
    if (hold->others) {
        key.charter = charter;
        key.demand = entry->demand;
        key.duration = hold->is_hemmed || charter->counts_time ? entry->shortest : 0;
        key.crowding = hold->crowding;
    } else {
        key.condition = condition_on(hold->rule, hold->rule->value - hold->wanted);
    }

    struct lot *lot = map_get(&limiter->lots, &key, sizeof key);
    if (!lot) {
        lot = NEW(struct lot);
        lot->key = key;
        lot->parked.before = is_earlier;
        lot->reorders = sched->reorders;
        map_put(&limiter->lots, &lot->key, sizeof key, lot);
        if (hold->crowding)
            list_append(&limiter->crowded, &lot->in_crowded);
        if (!hold->others)
            add_condition(sched, lot, key.condition);
    }
    if (hold->others)
        await_any_fall(sched, lot, hold);
    return lot;
}

static void retire(struct sched *sched, struct lot *lot)
{
    if (!lot->is_retired)
        map_remove(&sched->limiter.lots, &lot->key, sizeof lot->key);
    lot->is_retired = true;
}

static void leave_lot(struct sched *sched, struct parking *parking)
{
    struct lot *lot = parking->lot;
    if (!lot)
        return;
    parking->lot = NULL;
    heap_remove(&lot->parked, &parking->in_lot);
    if (heap_top(&lot->parked))
        return;
    retire(sched, lot);
    clear_conditions(lot);
    link_remove(&lot->in_crowded);
    vec_free(&lot->conditions);
    heap_free(&lot->parked);
    free(lot);
}

/* Moves the entry to the lot for what holds it, or to none. Returns that rule, or NULL. */
static const struct rule *judge(struct sched *sched, struct entry *entry)
{
    struct allowance allowance = limits_allowance(sched, entry->ticket, entry->demand);
    struct hold hold = limits_hold(&allowance, entry->demand);
    struct lot *lot = hold.rule ? lot_for(sched, entry, &hold) : NULL;
    if (entry->parking && entry->parking->lot != lot)
        leave_lot(sched, entry->parking);
    if (!lot)
        return NULL;
    struct parking *parking = parking_of(entry);
    parking->lot = lot;
    parking->denied_as_of = 0;
    heap_place(&lot->parked, &parking->in_lot);
    return hold.rule;
}

bool parking_try(struct sched *sched, struct entry *entry)
{
    const struct rule *rule =
        charter_of(entry->ticket, entry->demand)->rules.count ? judge(sched, entry) : NULL;
    if (!rule)
        return false;
    bool frees_room = entry->ticket->booked == entry;
    line_set_aside(sched, entry);
    guarantee_note_hold(sched, entry, rule);
    sched->pass_is_due |= frees_room;
    if (!entry->ticket->booked)
        ticket_expect(entry->ticket, NULL);
    sched->fleet.work += MOVE_NS;
    sched->limiter.parked++;
    return true;
}

void parking_forget(struct sched *sched, struct entry *entry)
{
    if (entry->is_aside)
        guarantee_note_hold(sched, entry, NULL);
    if (entry->parking)
        leave_lot(sched, entry->parking);
    free(entry->parking);
    entry->parking = NULL;
}

/* ---- Opening ---- */

static bool is_open(const struct sched *sched, const struct lot *lot)
{
    vec_each (condition, &lot->conditions)
        if (counter_read(sched, condition->counter, condition->measure, condition->tres) <=
            condition->level)
            return true;
    return lot->is_nudged || lot->is_retired;
}

void parking_ease(struct sched *sched, struct counter *counter)
{
    if (!counter->lots.count)
        return;
    /* The count may be back where it was by the time of the recall, but with other nodes. */
    vec_each (lot, &counter->lots)
        if ((*lot)->key.crowding)
            (*lot)->is_nudged = (*lot)->key.crowding == CROWDED_ON_ANY || is_open(sched, *lot);
    counter->next = (struct key){.precedence = INT64_MIN};
    counter->batch = 1;
    heap_place(&sched->limiter.eased, &counter->by_next);
}

void parking_ease_timed(struct sched *sched)
{
    list_each (lot, &sched->limiter.timed, struct lot, in_timed)
        vec_each (condition, &lot->conditions)
            parking_ease(sched, condition->counter);
}

void parking_unsettle(struct sched *sched, struct counter *counter)
{
    vec_each (lot, &counter->lots)
        retire(sched, *lot);
    parking_ease(sched, counter);
}

/* Whether a node has gained room that the lot's jobs would not have to pay for. */
static bool has_gained(const struct sched *sched, const struct lot *lot)
{
    const struct fleet *fleet = &sched->fleet;
    if (demand_has_news(lot->key.demand, fleet))
        return true;
    vec_each (node, &fleet->fresh) {
        if (!gist_covers(fleet->present[*node], lot->key.demand->need))
            continue;
        if (lot->key.crowding == CROWDED_ON_ANY)
            return true;
        vec_each (condition, &lot->conditions)
            if (condition->tres == TRES_NODE &&
                counter_has_node(&sched->limiter.counters, condition->counter, *node))
                return true;
    }
    return false;
}

static void nudge_the_crowded(struct sched *sched)
{
    struct limiter *limiter = &sched->limiter;
    bool is_upset = limiter->availability != sched->availability;
    if (!is_upset && limiter->gains == sched->fleet.gains)
        return;
    limiter->gains = sched->fleet.gains;
    limiter->availability = sched->availability;
    list_each (lot, &limiter->crowded, struct lot, in_crowded) {
        if (is_upset || has_gained(sched, lot)) {
            lot->is_nudged = true;
            parking_ease(sched, lot->conditions.at[0].counter);
        }
    }
}

/* ---- Recalling ---- */

/* Priorities move while jobs are parked. */
static void reorder(struct sched *sched, struct lot *lot)
{
    size_t count = lot->parked.slots.count;
    if (lot->reorders == sched->reorders ||
        sched->now < lot->ordered_at + (seconds)(count / JOBS_PER_SECOND))
        return;
    lot->reorders = sched->reorders;
    lot->ordered_at = sched->now;
    struct heap stale = lot->parked;
    lot->parked = (struct heap){.before = is_earlier};
    vec_each (slot, &stale.slots) {
        entry_of(slot->node)->key = line_key_of(sched, entry_of(slot->node));
        *slot->node = (struct heap_node){0};
        heap_place(&lot->parked, slot->node);
    }
    vec_free(&stale.slots);
}

static struct entry *first_in_open_lots(struct sched *sched, const struct counter *counter)
{
    struct entry *first = NULL;
    vec_each (lot, &counter->lots) {
        if (!is_open(sched, *lot))
            continue;
        reorder(sched, *lot);
        struct entry *entry = entry_of(heap_top(&(*lot)->parked));
        if (!first || key_before(&entry->key, &first->key))
            first = entry;
    }
    return first;
}

/* Looks at no more than `*allowed` jobs. Returns how many it put back, or gave a claim. */
static uint32_t recall_from(struct sched *sched, struct counter *counter, const struct key *key,
                            uint32_t *allowed)
{
    uint32_t count = 0;
    struct entry *entry;
    while ((entry = first_in_open_lots(sched, counter)) && (!key || key_before(&entry->key, key)) &&
           count < counter->batch && *allowed) {
        --*allowed;
        sched->fleet.work += MOVE_NS;
        const struct rule *rule = judge(sched, entry);
        bool may_claim = guarantee_note_hold(sched, entry, rule);
        if (!rule)
            line_put_back(sched, entry);
        count += !rule || may_claim;
    }
    counter->batch = MIN(counter->batch + count, MOST_RECALLED);
    if (entry) {
        counter->next = entry->key;
        heap_place(&sched->limiter.eased, &counter->by_next);
    } else {
        heap_remove(&sched->limiter.eased, &counter->by_next);
    }
    return count;
}

bool parking_recall(struct sched *sched, const struct key *key)
{
    nudge_the_crowded(sched);
    uint32_t allowed = MOST_RECALLED, recalled = 0;
    for (struct heap_node *top; allowed && (top = heap_top(&sched->limiter.eased));) {
        struct counter *counter = counter_at(top);
        bool is_new = counter->next.precedence == INT64_MIN;
        if ((key && !key_before(&counter->next, key)) || (recalled && !is_new))
            break;
        recalled += recall_from(sched, counter, key, &allowed);
    }
    sched->estimates.wanted |= recalled;
    return recalled || !allowed;
}
