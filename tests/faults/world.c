#include "world.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/map.h"

enum {
    DAWN = 1800000000,
    ORDER_BITS = 24, /* of an alarm's rank; a run that sets more alarms is going round in circles */
};

static int64_t rank_of(const struct heap_node *node)
{
    return CONTAINER_OF(node, struct alarm, node)->rank;
}

#define AS_NAME(name) [name] = #name,

static void choose_features(struct world *world)
{
    static const char *const names[] = {FEATURES(AS_NAME)};
    struct buf chosen = {0};
    world->features = 1U << ALWAYS;
    for (int feature = ALWAYS + 1; feature < FEATURE_COUNT; feature++) {
        if (one_in(world, 2)) {
            world->features |= UINT64_C(1) << feature;
            buf_separate(&chosen, ", ");
            buf_puts(&chosen, names[feature]);
        }
    }
    TRACE(world, "seed %u has %s", world->seed, text_lower(&world->scratch, buf_text(&chosen)));
    buf_free(&chosen);
}

void world_init(struct world *world, uint32_t seed, bool is_traced)
{
    *world = (struct world){seed, .dice = seed, .agenda.key = rank_of, .is_traced = is_traced};
    choose_features(world);
}

void world_free(struct world *world)
{
    heap_free(&world->agenda);
    arena_free(&world->scratch);
    arena_free(&world->arena);
}

/* ---- Time ---- */

seconds world_clock(const struct world *world, seconds skew)
{
    return DAWN + world->now / 1000 + skew;
}

void alarm_set(struct world *world, struct alarm *alarm, millis delay,
               void (*ring)(struct world *world, struct alarm *alarm))
{
    EXPECT(world, !(++world->alarms_set >> ORDER_BITS), "the cluster never comes to rest");
    alarm->rank = (world->now + delay) << ORDER_BITS | world->alarms_set;
    alarm->ring = ring;
    heap_place(&world->agenda, &alarm->node);
}

void alarm_stop(struct world *world, struct alarm *alarm)
{
    heap_remove(&world->agenda, &alarm->node);
}

void world_run(struct world *world, millis duration)
{
    millis end = world->now + duration;
    for (struct heap_node *top; (top = heap_top(&world->agenda));) {
        struct alarm *alarm = CONTAINER_OF(top, struct alarm, node);
        if (alarm->rank >> ORDER_BITS > end)
            break;
        world->now = alarm->rank >> ORDER_BITS;
        alarm_stop(world, alarm);
        alarm->ring(world, alarm);
        arena_reset(&world->scratch);
    }
    world->now = end;
}

/* ---- Chance ---- */

/* SplitMix64, so that neighbouring seeds give unrelated runs. */
uint32_t below(struct world *world, size_t bound)
{
    uint64_t bits = world->dice += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (uint32_t)((bits >> 32) * bound >> 32);
}

int64_t between(struct world *world, int64_t least, int64_t most)
{
    return least + below(world, (size_t)(most - least + 1));
}

bool one_in(struct world *world, size_t count)
{
    return below(world, count) == 0;
}

bool sometimes(struct world *world, enum feature feature, size_t one_in_count)
{
    return has(world, feature) && one_in(world, one_in_count);
}

void take_chance(struct world *world, const struct chance *chances, size_t count)
{
    const struct chance *chosen = NULL;
    uint32_t total = 0;
    for (const struct chance *each = chances; each < chances + count; each++)
        if (has(world, each->feature) && below(world, total += each->weight) < each->weight)
            chosen = each;
    if (chosen)
        chosen->happen(world);
}

/* ---- Telling ---- */

void world_digest(struct world *world, ProtobufCBinaryData bytes)
{
    uint64_t parts[] = {world->digest, (uint64_t)world->now, hash_bytes(bytes.data, bytes.len)};
    world->digest = hash_bytes(parts, sizeof parts);
}

static PRINTF(2, 0) void print_line(const struct world *world, const char *format, va_list args)
{
    printf("%4" PRId64 ".%03d  ", world->now / 1000, (int)(world->now % 1000));
    vprintf(format, args);
    putchar('\n');
}

void trace_line(const struct world *world, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_line(world, format, args);
    va_end(args);
}

void world_fail(const struct world *world, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    printf("seed %u fails at ", world->seed);
    print_line(world, format, args);
    va_end(args);
    fflush(stdout);
    _exit(EXIT_FAILURE);
}
