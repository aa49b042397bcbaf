/* On a node with a layout: the cell, and the devices in it, that are closest together.
 *
 * A team is grown from each free device in turn, always by the device that is closest to it. That
 * finds the best pair for certain, and the best team wherever the links form even groups. */
#include <assert.h>

#include "base/sizes.h"
#include "sched/cell.h"
#include "sched/pick.h"

/* Teams are compared by each of these in turn, and more is better. */
enum merit {
    MERIT_LINKS,      /* between the devices of the leading kind */
    MERIT_CPUS,       /* free beside those, up to what is needed */
    MERIT_COMPANIONS, /* how close the other devices are */
    MERIT_CONTESTED,  /* devices that are taken at some other time anyway */
    MERIT_SPARED,     /* less the bonds to the free devices that are left */
    MERIT_SNUG,       /* less the free CPUs of the cell */
    MERITS,
};

struct team {
    struct cell cell;
    struct bitset lanes;
    int64_t merits[MERITS];
};

struct search {
    const struct pick *pick;
    const amount *room;
    amount cpu_milli;
    const char *lead; /* the kind that is chosen first: GPUs, if there are any */
    struct team team, best;
    bool has_best;
};

static int64_t closeness(const struct search *search, size_t lane, size_t other)
{
    return (int64_t)layout_closeness(search->pick->host->layout, lane - LANE_DEVICES,
                                     other - LANE_DEVICES);
}

static numa_set numa_of(const struct search *search, size_t lane)
{
    return search->pick->host->layout->spots[lane - LANE_DEVICES].numa;
}

/* Shares and pools are picked afterwards, from anywhere in the cell. */
static bool is_whole(const struct ask *ask)
{
    return !ask->in_shards && ask->piece == MILLI;
}

static bool is_candidate(const struct search *search, const struct ask *ask, uint32_t lane)
{
    const struct pick *pick = search->pick;
    const struct device *device = host_device(pick->host, lane);
    return search->room[lane] >= MILLI && is_whole(ask) && ask_piece_of(ask, device) &&
           !device->is_pool && !bitset_has(&search->team.lanes, lane) &&
           cell_has_device(search->team.cell, pick->shape, pick->host, lane);
}

static bool is_contested(const struct search *search, size_t lane)
{
    const amount *always_free = search->pick->always_free;
    return always_free && always_free[lane] < search->room[lane];
}

static bool are_one_kind(const struct search *search, size_t lane, size_t other)
{
    const struct host *host = search->pick->host;
    return host_device(host, (uint32_t)lane)->kind == host_device(host, (uint32_t)other)->kind;
}

/* What the free devices outside the team lose if this one goes. */
static int64_t bonds_to_the_rest(const struct search *search, size_t lane)
{
    int64_t sum = 0;
    for (uint32_t other = LANE_DEVICES; other < search->pick->host->device_end; other++)
        if (search->room[other] >= MILLI && are_one_kind(search, lane, other) &&
            !bitset_has(&search->team.lanes, other))
            sum += closeness(search, lane, other);
    return sum;
}

/* -1 if its socket has its share. A NIC goes to the GPUs that have none beside them yet. */
static int64_t attraction(const struct search *search, const struct ask *ask, uint32_t lane)
{
    int64_t to_leaders = 0, to_own_kind = 0;
    amount beside = 0;
    bitset_each (member, &search->team.lanes) {
        bool is_own_kind = are_one_kind(search, lane, member);
        beside += is_own_kind && numa_of(search, member) == numa_of(search, lane);
        if (host_device(search->pick->host, (uint32_t)member)->kind == search->lead)
            to_leaders += closeness(search, lane, member);
        else if (is_own_kind)
            to_own_kind += closeness(search, lane, member);
    }
    if (ask->per_socket && beside >= ask->per_socket)
        return -1;
    return to_leaders ? MAX(2 * to_leaders - to_own_kind, 1) : 0;
}

static bool is_better(const int64_t *merits, const int64_t *others, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (merits[i] != others[i])
            return merits[i] > others[i];
    return false;
}

/* Returns false if none is free. */
static bool recruit(struct search *search, const struct ask *ask)
{
    uint32_t best = 0;
    int64_t best_merits[3];
    for (uint32_t lane = LANE_DEVICES; lane < search->pick->host->device_end; lane++) {
        if (!is_candidate(search, ask, lane))
            continue;
        int64_t merits[] = {attraction(search, ask, lane), is_contested(search, lane), 0};
        if (best && merits[0] < best_merits[0])
            continue;
        merits[2] = -bonds_to_the_rest(search, lane);
        if (!best || is_better(merits, best_merits, ARRAY_LEN(merits))) {
            best = lane;
            memcpy(best_merits, merits, sizeof merits);
        }
    }
    if (best)
        bitset_add(&search->team.lanes, best);
    return best;
}

static void judge(struct search *search)
{
    const struct host *host = search->pick->host;
    struct team *team = &search->team;
    int64_t *merits = memset(team->merits, 0, sizeof team->merits);
    numa_set near = 0;
    bitset_each (lane, &team->lanes) {
        bool leads = host_device(host, (uint32_t)lane)->kind == search->lead;
        near |= leads ? numa_of(search, lane) : 0;
        merits[MERIT_CONTESTED] += is_contested(search, lane);
        merits[MERIT_SPARED] -= bonds_to_the_rest(search, lane);
        bitset_each (other, &team->lanes)
            if (leads)
                merits[are_one_kind(search, lane, other) ? MERIT_LINKS : MERIT_COMPANIONS] +=
                    closeness(search, lane, other);
    }
    merits[MERIT_CPUS] =
        MIN(numa_free_cpus(near & team->cell.numa, host, search->room), search->cpu_milli);
    merits[MERIT_SNUG] = -numa_free_cpus(team->cell.numa, host, search->room);

    if (!search->has_best || is_better(merits, search->best.merits, MERITS)) {
        struct team worse = search->best;
        search->best = *team;
        team->lanes = worse.lanes;
        search->has_best = true;
    }
}

/* The seed, if it is not 0, is the first device of the first ask of the leading kind. */
static void try_seed(struct search *search, const struct ask *first, uint32_t seed)
{
    const struct pick *pick = search->pick;
    if (seed)
        bitset_add(&search->team.lanes, seed);
    for (int round = 0; round < 2; round++) {
        vec_each (ask, &pick->shape->asks) {
            if ((ask->kind == search->lead) != (round == 0))
                continue;
            amount wanted = ask_pieces(ask, pick->portion) - (seed && ask == first);
            while (wanted > 0 && recruit(search, ask))
                wanted--;
        }
    }
    judge(search);
    bitset_clear(&search->team.lanes);
}

static void try_cell(struct search *search, const struct ask *first, struct cell cell)
{
    uint32_t end = search->pick->host->device_end;
    amount candidates = 0;
    search->team.cell = cell;
    for (uint32_t lane = LANE_DEVICES; first && lane < end; lane++)
        candidates += is_candidate(search, first, lane);
    if (!first || candidates <= ask_pieces(first, search->pick->portion)) {
        try_seed(search, first, 0);
        return;
    }
    for (uint32_t lane = LANE_DEVICES; lane < end; lane++)
        if (is_candidate(search, first, lane))
            try_seed(search, first, lane);
}

static const struct ask *leading_ask(const struct pick *pick)
{
    const struct ask *first = NULL;
    vec_each (ask, &pick->shape->asks)
        if (is_whole(ask) && ask_pieces(ask, pick->portion) &&
            (!first || (ask->is_gpu && !first->is_gpu)))
            first = ask;
    return first;
}

/* All that is outside the cell, and the whole devices that the team has passed over. */
static void bar_the_rest(const struct search *search, struct bitset *barred)
{
    const struct pick *pick = search->pick;
    for (uint32_t lane = LANE_DEVICES; lane < pick->host->device_end; lane++) {
        const struct device *device = host_device(pick->host, lane);
        bool is_chosen_by_team = false;
        vec_each (ask, &pick->shape->asks)
            is_chosen_by_team |= is_whole(ask) && ask->kind == device->kind && !device->is_pool;
        if (is_chosen_by_team ? !bitset_has(&search->best.lanes, lane)
                              : !cell_has_device(search->best.cell, pick->shape, pick->host, lane))
            bitset_add(barred, lane);
    }
}

void pick_near(const struct pick *pick, amount *room, struct grant *grant)
{
    const struct shape *shape = pick->shape;
    const struct host *host = pick->host;
    const struct ask *first = shape->exclusive ? NULL : leading_ask(pick);
    struct search search = {pick, room, usage_given(shape, host, pick->portion).cpu_milli,
                            .lead = first ? first->kind : NULL};
    for (uint32_t i = 0, count = cell_count(shape, host); i < count; i++) {
        struct cell cell = cell_at(shape, host, i);
        if (cell_holds(cell, shape, host, room, pick->portion, search.cpu_milli))
            try_cell(&search, first, cell);
    }
    assert(search.has_best);

    struct bitset barred = {0};
    bar_the_rest(&search, &barred);
    pick_portion_except(pick, &barred, room, grant);
    if (host->numa_lane)
        pick_numa_cpus(shape, host, search.best.cell.numa, room, grant);
    bitset_free(&barred);
    bitset_free(&search.team.lanes);
    bitset_free(&search.best.lanes);
}
