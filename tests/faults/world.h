/* One run of a whole cluster in virtual time. Its seed decides everything.
 *
 * The core, the scheduler and each node's ledger are the real ones. What does I/O around them is
 * modelled: see controller.h, store.h, network.h, host.h and client.h. The checks are in audit/. */
#pragma once

#include "base/heap.h"
#include "base/text.h"
#include "base/times.h"
#include "model/message.h"

/* True time since the run began. Each machine's own clock may say something else. */
typedef int64_t millis;

#define SECONDS(count) ((millis)(count)*1000)
#define MINUTES(count) SECONDS((count)*MINUTE)

/* A run has about half of these, since some faults hide others. */
/* clang-format off */
#define FEATURES(X)                                                                                \
    X(CONTROLLER_CRASHES) X(AGENT_CRASHES) X(REBOOTS) X(SHEPHERD_CRASHES) X(NODE_LOSS)             \
    X(LOST_MESSAGES) X(LATE_MESSAGES) X(REPEATED_MESSAGES) X(FAILED_COMMITS) X(SLOW_COMMITS)       \
    X(CLOCK_JUMPS) X(RECONFIGURATION) X(OPERATORS) X(ARRAYS) X(DEPENDENCIES) X(WIDE_JOBS)          \
    X(HETEROGENEOUS_JOBS) X(GPU_SHARES) X(STEPS) X(HOLDS) X(CANCELS) X(REQUEUES) X(SUSPENSIONS)    \
    X(TIME_LIMITS) X(LIMITS) X(GUARANTEES) X(PREEMPTION) X(RESERVATIONS) X(LICENSES) X(TOPOLOGY)   \
    X(AFFINITY) X(REPLICAS) X(PARTITIONS) X(HOOKS)
/* clang-format on */

#define AS_ENUMERATOR(name) name,
enum feature {
    ALWAYS,
    FEATURES(AS_ENUMERATOR) FEATURE_COUNT
};

/* What runs have exercised. A sweep in which one of these never happens has proved little. */
enum tally {
    TALLY_SUBMISSIONS,
    TALLY_STARTS,
    TALLY_STEPS,
    TALLY_PREEMPTIONS,
    TALLY_NODE_FAILURES,
    TALLY_TIMEOUTS,
    TALLY_RETRIES,
    TALLY_COMMITS,
    TALLY_FAILED_COMMITS,
    TALLY_RESTARTS,
    TALLY_COUNT,
};

struct world;

/* Embedded in whatever it wakes. */
struct alarm {
    struct heap_node node;
    int64_t rank; /* by time, then by the order of setting */
    void (*ring)(struct world *world, struct alarm *alarm);
};

struct world {
    uint32_t seed;
    uint64_t dice, features;
    millis now;
    struct heap agenda;
    uint32_t alarms_set;
    bool is_calm; /* the faults have stopped */
    bool is_traced;
    uint64_t digest; /* of every commit and message, and when it came */
    uint64_t tallies[TALLY_COUNT];
    struct arena arena;   /* for the whole run */
    struct arena scratch; /* until the next alarm */

    struct site *site;
    struct store *store;
    struct controller *controller;
    struct host *hosts;
    struct audit *audit;
};

void world_init(struct world *world, uint32_t seed, bool is_traced);
void world_free(struct world *world);
/* Rings every alarm of the next stretch of time. */
void world_run(struct world *world, millis duration);
void world_digest(struct world *world, ProtobufCBinaryData bytes);

/* The time of day on a machine whose clock is `skew` ahead. */
seconds world_clock(const struct world *world, seconds skew);

/* Sets the alarm, or moves it. */
void alarm_set(struct world *world, struct alarm *alarm, millis delay,
               void (*ring)(struct world *world, struct alarm *alarm));
void alarm_stop(struct world *world, struct alarm *alarm);

static inline bool has(const struct world *world, enum feature feature)
{
    return world->features >> feature & 1;
}

/* C leaves the order of a call's arguments open, so draw at most once in each. */
uint32_t below(struct world *world, size_t bound);
int64_t between(struct world *world, int64_t least, int64_t most);
bool one_in(struct world *world, size_t count);
/* Never in a run without the feature. */
bool sometimes(struct world *world, enum feature feature, size_t one_in_count);

#define ONE_OF(world, ...)                                                                         \
    ((const char *[]){__VA_ARGS__}[below(world, ARRAY_LEN(((const char *[]){__VA_ARGS__})))])
#define TEXT(world, ...) arena_printf(&(world)->scratch, __VA_ARGS__)

/* A row of a table of things that may happen. */
struct chance {
    enum feature feature;
    uint32_t weight;
    void (*happen)(struct world *world);
};

/* Makes one of them happen, unless the run has the feature of none. */
void take_chance(struct world *world, const struct chance *chances, size_t count);

PRINTF(2, 3) void trace_line(const struct world *world, const char *format, ...);
/* Names the seed and the broken promise, and ends the process. */
PRINTF(2, 3) _Noreturn void world_fail(const struct world *world, const char *format, ...);

/* Their arguments are evaluated only when they are needed, and so must not draw. */
#define TRACE(world, ...) ((world)->is_traced ? trace_line(world, __VA_ARGS__) : (void)0)
#define EXPECT(world, holds, ...) ((holds) ? (void)0 : world_fail(world, __VA_ARGS__))
