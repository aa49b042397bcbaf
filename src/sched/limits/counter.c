#include "sched/limits/counter.h"

#include <math.h>

#include "base/sizes.h"
#include "sched/scheduler.h"

void counters_init(struct counters *counters, size_t nodes)
{
    counters->on_nodes = NEW_ARRAY(__typeof__(*counters->on_nodes), nodes);
}

void counters_free(struct counters *counters, size_t nodes)
{
    map_each (entry, &counters->by_key) {
        struct counter *counter = entry->value;
        for (int promise = 0; promise < PROMISES; promise++)
            vec_free(&counter->promised[promise].amounts);
        vec_free(&counter->gauges);
        vec_free(&counter->lots);
        buf_free(&counter->key);
        free(counter);
    }
    for (size_t node = 0; node < nodes; node++)
        vec_free(&counters->on_nodes[node]);
    free(counters->on_nodes);
    map_free(&counters->by_key);
    buf_free(&counters->key);
}

void counters_reset(struct counters *counters, size_t nodes)
{
    map_each (entry, &counters->by_key) {
        struct counter *counter = entry->value;
        counter->jobs = counter->submitted = counter->accruing = 0;
        counter->gauges.count = 0;
        counter->wall = (struct gauge){0};
    }
    for (size_t node = 0; node < nodes; node++)
        counters->on_nodes[node].count = 0;
}

struct counter *counter_of(struct counters *counters, const struct qos *qos,
                           const struct association *association)
{
    /* A user is the same to a QOS in all of their accounts. */
    const char *user = qos && association ? association->record->user : "";
    uint32_t indices[] = {qos ? qos->index + 1 : 0,
                          association && !*user ? association->index + 1 : 0};
    struct buf *key = &counters->key;
    buf_clear(key);
    buf_add(key, indices, sizeof indices);
    buf_puts(key, user);

    struct counter *counter = map_get(&counters->by_key, key->data, key->length);
    if (!counter) {
        counter = NEW(struct counter);
        counter->qos = qos;
        counter->association = association;
        buf_add(&counter->key, key->data, key->length);
        map_put(&counters->by_key, counter->key.data, counter->key.length, counter);
    }
    return counter;
}

/* ---- Counting ---- */

static struct gauge *find_gauge(const struct counter *counter, tres_id tres)
{
    vec_each (gauge, &counter->gauges)
        if (gauge->tres == tres)
            return gauge;
    return NULL;
}

static struct gauge *gauge_of(struct counter *counter, tres_id tres)
{
    struct gauge *gauge = find_gauge(counter, tres);
    if (gauge)
        return gauge;
    vec_push(&counter->gauges, (struct gauge){.tres = tres});
    return &vec_last(&counter->gauges);
}

static struct lodger *find_lodger(const struct counters *counters, const struct counter *counter,
                                  uint32_t node)
{
    vec_each (lodger, &counters->on_nodes[node])
        if (lodger->counter == counter)
            return lodger;
    return NULL;
}

bool counter_has_node(const struct counters *counters, const struct counter *counter, uint32_t node)
{
    return find_lodger(counters, counter, node);
}

/* Returns by how much that changes the counter's number of nodes. */
static int lodge(struct counters *counters, struct counter *counter, int sign, uint32_t node)
{
    struct lodger *lodger = find_lodger(counters, counter, node);
    if (!lodger) {
        vec_push(&counters->on_nodes[node], (struct lodger){counter, 1});
        return 1;
    }
    lodger->jobs += sign;
    if (lodger->jobs)
        return 0;
    *lodger = vec_pop(&counters->on_nodes[node]);
    return -1;
}

void counter_hold(struct counters *counters, struct counter *counter, int sign,
                  const struct allocation *allocation, const tres_vec *tres)
{
    amount nodes = 0;
    vec_each (grant, &allocation->grants)
        nodes += lodge(counters, counter, sign, grant->node);
    counter->jobs += sign;
    vec_each (count, tres)
        gauge_of(counter, count->id)->held +=
            count->id == TRES_NODE ? nodes * MILLI : sign * count->milli;
}

static void run(struct gauge *gauge, int sign, double milli, seconds end)
{
    __int128 rate = (__int128)sign * llround(MIN(milli, (double)PLENTY));
    gauge->rate += rate;
    gauge->rate_by_ends += rate * end;
}

void counter_run(struct counter *counter, int sign, const tres_vec *tres, double factor,
                 seconds end)
{
    vec_each (count, tres)
        run(gauge_of(counter, count->id), sign, factor * (double)count->milli, end);
    run(&counter->wall, sign, factor * MILLI, end);
}

/* ---- Reading ---- */

static amount left_to_run(const struct gauge *gauge, seconds now, amount unit)
{
    __int128 left = gauge ? gauge->rate_by_ends - gauge->rate * now : 0;
    return (amount)MIN(DIV_CEIL(MAX(left, 0), unit), PLENTY);
}

amount counter_spent(const struct sched *sched, const struct counter *counter, enum measure measure,
                     tres_id tres)
{
    if (counter->qos && counter->association)
        return 0;
    struct meter *meter = counter->qos ? qos_meter(sched->meters, counter->qos)
                                       : association_meter(sched->meters, counter->association);
    double spent = measure == MEASURE_WALL ? meter_wall(sched->meters, meter)
                                           : meter_used(sched->meters, meter, tres) / MINUTE;
    return (amount)MIN(MAX(spent, 0), (double)PLENTY);
}

amount counter_read(const struct sched *sched, const struct counter *counter, enum measure measure,
                    tres_id tres)
{
    const struct gauge *gauge = find_gauge(counter, tres);
    bool is_safe = sched->cluster->settings.safe_limits;
    switch (measure) {
    case MEASURE_JOBS:
        return counter->jobs;
    case MEASURE_SUBMITTED:
        return counter->submitted;
    case MEASURE_ACCRUING:
        return counter->accruing;
    case MEASURE_TRES:
        return gauge ? gauge->held : 0;
    case MEASURE_RUN_MINUTES:
        return left_to_run(gauge, sched->now, MINUTE);
    case MEASURE_MINUTES:
        return counter_spent(sched, counter, measure, tres) +
               (is_safe ? left_to_run(gauge, sched->now, MINUTE) : 0);
    case MEASURE_WALL:
        return counter_spent(sched, counter, measure, tres) +
               (is_safe ? left_to_run(&counter->wall, sched->now, MILLI) : 0);
    default:
        return 0;
    }
}

/* ---- Promises ---- */

static uint64_t epoch_of(const struct sched *sched, enum promise promise)
{
    return promise == PROMISE_BOOKED ? sched->walks : sched->estimates.round;
}

void counter_promise(const struct sched *sched, struct counter *counter, enum promise promise,
                     enum measure measure, tres_id tres, amount more)
{
    amount before = counter_promised(sched, counter, promise, measure, tres);
    if (counter->promised[promise].as_of != epoch_of(sched, promise))
        counter->promised[promise].amounts.count = 0;
    counter->promised[promise].as_of = epoch_of(sched, promise);
    tres_add(&counter->promised[promise].amounts, tres * MEASURES + measure,
             MIN(more, PLENTY - before));
}

amount counter_promised(const struct sched *sched, const struct counter *counter,
                        enum promise promise, enum measure measure, tres_id tres)
{
    if (!promise || counter->promised[promise].as_of != epoch_of(sched, promise))
        return 0;
    return tres_get(&counter->promised[promise].amounts, tres * MEASURES + measure);
}
