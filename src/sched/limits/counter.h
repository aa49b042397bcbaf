/* What jobs hold, counted for each thing that a limit may be set on: an association with those
 * beneath it, a QOS, and one user or account within a QOS. */
#pragma once

#include "base/heap.h"
#include "base/list.h"
#include "model/roster.h"
#include "sched/host.h"
#include "sched/queue.h"

struct sched;

/* Each is in the unit of Limit.value. */
enum measure {
    MEASURE_NOTHING, /* the limit is on each job alone */
    MEASURE_JOBS,
    MEASURE_SUBMITTED,
    MEASURE_ACCRUING,
    MEASURE_TRES,
    MEASURE_RUN_MINUTES, /* what running jobs have left */
    MEASURE_MINUTES,     /* past usage; under `safe`, with what running jobs have left */
    MEASURE_WALL,        /* likewise */
    MEASURES,
};

/* What waiting jobs have been told to expect, and which later ones must leave to them. */
enum promise {
    PROMISE_NONE,
    PROMISE_BOOKED,    /* in this walk */
    PROMISE_ESTIMATED, /* in this round of estimates */
    PROMISES,
};

/* One TRES. What running jobs have left at time t is `rate_by_ends` - t x `rate`. */
struct gauge {
    tres_id tres;
    amount held;
    __int128 rate, rate_by_ends;
};

struct counter {
    /* A QOS's has an association if it is for that one's user, or for that account. */
    const struct qos *qos;
    const struct association *association;

    int64_t jobs, submitted, accruing;
    VEC(struct gauge) gauges;
    struct gauge wall;
    uint64_t falls; /* how often a job has left */
    uint64_t visit; /* the last that came by, where a job may reach it by two ways */
    struct {
        uint64_t as_of;
        tres_vec amounts; /* by measure and TRES */
    } promised[PROMISES];

    struct list unaged; /* tickets that wait for their turn to accrue */

    /* For parking.c. */
    VEC(struct lot *) lots;
    struct heap_node by_next; /* while some lot may be open */
    struct key next;          /* no job in an open lot is ahead of this */
    uint32_t batch;

    struct buf key;
};

typedef VEC(struct counter *) counter_vec;

struct lodger {
    struct counter *counter;
    int32_t jobs;
};

struct counters {
    struct map by_key;
    VEC(struct lodger) * on_nodes; /* by node: whose jobs run there */
    struct buf key;
};

void counters_init(struct counters *counters, size_t nodes);
void counters_free(struct counters *counters, size_t nodes);
/* Sets every count but that of falls to zero. */
void counters_reset(struct counters *counters, size_t nodes);

/* Either may be NULL. With both, it is for the association's user, or if it has none its account.
 */
NEVER_NULL struct counter *counter_of(struct counters *counters, const struct qos *qos,
                                      const struct association *association);

/* Adds `sign` jobs that hold the allocation. A node counts once, however many jobs are on it. */
void counter_hold(struct counters *counters, struct counter *counter, int sign,
                  const struct allocation *allocation, const tres_vec *tres);
/* Adds `sign` jobs that will use `factor` times as much until `end`. */
void counter_run(struct counter *counter, int sign, const tres_vec *tres, double factor,
                 seconds end);

bool counter_has_node(const struct counters *counters, const struct counter *counter,
                      uint32_t node);
amount counter_read(const struct sched *sched, const struct counter *counter, enum measure measure,
                    tres_id tres);
/* MEASURE_MINUTES or MEASURE_WALL, without what running jobs have left. */
amount counter_spent(const struct sched *sched, const struct counter *counter, enum measure measure,
                     tres_id tres);

void counter_promise(const struct sched *sched, struct counter *counter, enum promise promise,
                     enum measure measure, tres_id tres, amount more);
amount counter_promised(const struct sched *sched, const struct counter *counter,
                        enum promise promise, enum measure measure, tres_id tres);
