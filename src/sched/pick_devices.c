#include <assert.h>

#include "base/sizes.h"
#include "sched/pick.h"

/* The devices of one ask, while they are picked. */
struct picking {
    const struct pick *pick;
    const struct ask *ask;
    amount *room;
    struct grant *grant;
    amount wanted; /* pieces */
    const struct bitset *barred;
};

static void give(struct grant *grant, uint32_t lane, amount milli)
{
    if (!grant)
        return;
    uint32_t device = lane - LANE_DEVICES;
    size_t place = 0;
    while (place < grant->devices.count && grant->devices.at[place].device < device)
        place++;
    if (place == grant->devices.count || grant->devices.at[place].device != device)
        vec_insert(&grant->devices, place, (struct device_share){device, 0});
    grant->devices.at[place].milli += (uint64_t)milli;
}

/* The size of a piece of that device, if one is free. */
static amount piece_free(const struct picking *picking, uint32_t lane)
{
    if (picking->room[lane] <= 0 || (picking->barred && bitset_has(picking->barred, lane)))
        return 0;
    amount piece = ask_piece_of(picking->ask, host_device(picking->pick->host, lane));
    return picking->room[lane] >= piece ? piece : 0;
}

static void take(struct picking *picking, uint32_t lane, amount piece, amount most)
{
    assert(piece > 0);
    amount pieces = most == 1 ? 1 : MIN(most, picking->room[lane] / piece);
    picking->room[lane] -= pieces * piece;
    picking->wanted -= pieces;
    give(picking->grant, lane, pieces * piece);
}

static double share_cost(const struct picking *picking, uint32_t lane, amount piece)
{
    const float *waste = picking->pick->share_waste;
    amount free = picking->room[lane];
    if (!waste || !picking->ask->is_gpu || free > MILLI)
        return (double)free;
    return waste[free - piece] - waste[free] + 1e-6 * (double)free;
}

static void take_shares(struct picking *picking)
{
    const struct host *host = picking->pick->host;
    while (picking->wanted) {
        uint32_t best = 0;
        double least = 0;
        for (uint32_t lane = LANE_DEVICES; lane < host->device_end; lane++) {
            amount piece = piece_free(picking, lane);
            if (!piece)
                continue;
            double cost = share_cost(picking, lane, piece);
            if (!best || cost < least) {
                best = lane;
                least = cost;
            }
        }
        take(picking, best, piece_free(picking, best), picking->wanted);
    }
}

static bool is_contested(const struct picking *picking, uint32_t lane)
{
    const amount *always_free = picking->pick->always_free;
    return always_free && always_free[lane] < picking->room[lane];
}

static void take_wholes(struct picking *picking, bool contested_only)
{
    const struct host *host = picking->pick->host;
    for (uint32_t lane = LANE_DEVICES; picking->wanted && lane < host->device_end; lane++)
        if (piece_free(picking, lane) && (!contested_only || is_contested(picking, lane)))
            take(picking, lane, MILLI, picking->wanted);
}

static void take_whole_devices(struct picking *picking)
{
    if (picking->grant)
        take_wholes(picking, true);
    take_wholes(picking, false);
}

void pick_portion_except(const struct pick *pick, const struct bitset *barred, amount *room,
                         struct grant *grant)
{
    const struct shape *shape = pick->shape;
    const struct host *host = pick->host;
    struct usage usage = usage_given(shape, host, pick->portion);
    room[LANE_CPU] -= usage.cpu_milli;
    room[LANE_MEMORY] -= usage.memory_mib;
    room[LANE_TMP] -= usage.tmp_mib;
    if (grant)
        *grant = (struct grant){
            .node = host->index,
            .part = shape->part,
            .tasks = pick->portion.of[WORKERS] * shape->tasks_per_worker,
            .cpu_milli = (uint64_t)usage.cpu_milli,
            .memory_mib = (uint64_t)usage.memory_mib,
            .tmp_mib = (uint64_t)usage.tmp_mib,
        };

    if (shape->exclusive) {
        for (uint32_t lane = LANE_DEVICES; lane < host->device_end; lane++) {
            give(grant, lane, room[lane]);
            room[lane] = 0;
        }
        return;
    }
    vec_each (ask, &shape->asks) {
        struct picking picking = {pick, ask, room, grant, ask_pieces(ask, pick->portion), barred};
        (ask->in_shards || ask->piece < MILLI ? take_shares : take_whole_devices)(&picking);
    }
}

void pick_portion(const struct pick *pick, amount *room, struct grant *grant)
{
    pick_portion_except(pick, NULL, room, grant);
}
