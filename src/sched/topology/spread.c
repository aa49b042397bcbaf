#include "sched/topology/spread.h"

enum {
    MOST_SEARCHED_NODES = 1024
};

/* The workers in each domain of one level. */
struct loads {
    const struct evenness *spread;
    int64_t *of_domains;
    int64_t **of_offers; /* into those */
    int64_t high;
};

struct dealing {
    offer_vec *offers;
    VEC(struct loads) levels;
    int64_t *steps_left;
};

struct quota_range spread_range(const struct evenness *spread, int64_t workers, int64_t each)
{
    int64_t lots = workers / each, domains = MAX(spread->domains, 1);
    int64_t slack = (domains - 1) * (spread->skew / each);
    return (struct quota_range){DIV_CEIL(MAX(lots - slack, 0), domains) * each,
                                (lots + slack) / domains * each};
}

static void add_level(struct dealing *dealing, struct fleet *fleet, const struct evenness *spread,
                      int64_t workers, struct arena *arena)
{
    const offer_vec *offers = dealing->offers;
    struct loads loads = {spread, ARENA_ARRAY(arena, int64_t, spread->domains),
                          ARENA_ARRAY(arena, int64_t *, offers->count),
                          spread_range(spread, workers, 1).high};
    uint32_t seen = 0;
    for (size_t i = 0; i < offers->count; i++) {
        uint32_t *mark = &fleet->marks[spread->level->of_node[offers->at[i].node]->index];
        *mark = *mark ? *mark : ++seen;
        loads.of_offers[i] = &loads.of_domains[*mark - 1];
    }
    vec_each (offer, offers)
        fleet->marks[spread->level->of_node[offer->node]->index] = 0;
    vec_push(&dealing->levels, loads);
}

static void give(struct dealing *dealing, size_t index, int64_t more)
{
    dealing->offers->at[index].given.of[WORKERS] += more;
    vec_each (loads, &dealing->levels)
        *loads->of_offers[index] += more;
}

/* Returns how many workers that leaves to deal. */
static int64_t give_the_least(struct dealing *dealing, int64_t workers)
{
    for (size_t i = 0; i < dealing->offers->count; i++) {
        const struct offer *offer = &dealing->offers->at[i];
        give(dealing, i, (int64_t)offer->least.of[WORKERS] - offer->given.of[WORKERS]);
        workers -= offer->least.of[WORKERS];
    }
    return workers;
}

static int64_t room_at(const struct dealing *dealing, size_t index)
{
    const struct offer *offer = &dealing->offers->at[index];
    return offer->most.of[WORKERS] - offer->given.of[WORKERS];
}

static bool is_even(const struct dealing *dealing)
{
    vec_each (loads, &dealing->levels) {
        int64_t least = INT64_MAX, most = 0;
        for (size_t i = 0; i < loads->spread->domains; i++) {
            least = MIN(least, loads->of_domains[i]);
            most = MAX(most, loads->of_domains[i]);
        }
        if (most - least > loads->spread->skew)
            return false;
    }
    return true;
}

/* The offer with room whose domains have the least, and then that has the least itself. */
static size_t emptiest(const struct dealing *dealing)
{
    size_t best = 0;
    int64_t best_load = INT64_MAX;
    for (size_t i = 0; i < dealing->offers->count; i++) {
        int64_t load = 0;
        vec_each (loads, &dealing->levels)
            load += *loads->of_offers[i] * loads->spread->domains;
        if (room_at(dealing, i) &&
            (load < best_load ||
             (load == best_load && dealing->offers->at[i].given.of[WORKERS] <
                                       dealing->offers->at[best].given.of[WORKERS]))) {
            best = i;
            best_load = load;
        }
    }
    return best;
}

/* Like water. For one level, no deal is more even. */
static void pour(struct dealing *dealing, int64_t left)
{
    while (left > 0) {
        size_t index = emptiest(dealing);
        int64_t more = MAX(left / (int64_t)dealing->offers->count, 1);
        more = MIN(more, room_at(dealing, index));
        give(dealing, index, more);
        left -= more;
    }
}

/* Tries every way to deal what is left to the offers from `index` on, which have `room` for it. */
static bool search(struct dealing *dealing, size_t index, int64_t left, int64_t room)
{
    if (!left)
        return is_even(dealing);
    int64_t most = MIN(left, room_at(dealing, index)), rest = room - room_at(dealing, index);
    vec_each (loads, &dealing->levels)
        most = MIN(most, loads->high - *loads->of_offers[index]);
    for (int64_t more = most; more >= MAX(left - rest, 0) && --*dealing->steps_left > 0; more--) {
        give(dealing, index, more);
        if (search(dealing, index + 1, left - more, rest))
            return true;
        give(dealing, index, -more);
    }
    return false;
}

bool spread_workers(struct fleet *fleet, const struct shape *shape, const struct evenness *spreads,
                    size_t count, offer_vec *chosen, int64_t *steps_left)
{
    int64_t workers = shape->total.of[WORKERS], room = 0;
    struct arena arena = {0};
    struct dealing dealing = {chosen, .steps_left = steps_left};
    vec_each (offer, chosen) {
        offer->given.of[WORKERS] = 0;
        room += offer->most.of[WORKERS] - offer->least.of[WORKERS];
    }
    for (size_t i = 0; i < count; i++)
        add_level(&dealing, fleet, &spreads[i], workers, &arena);

    int64_t left = give_the_least(&dealing, workers);
    pour(&dealing, left);
    bool dealt = is_even(&dealing);
    if (!dealt && count > 1 && left > 0 && chosen->count <= MOST_SEARCHED_NODES)
        dealt = search(&dealing, 0, give_the_least(&dealing, workers), room);
    else if (!dealt && count > 1 && left > 0)
        *steps_left = 0;
    vec_free(&dealing.levels);
    arena_free(&arena);
    return dealt;
}
