#include "pmi/world.h"

#define NOWHERE UINT32_MAX

int world_open(struct world *world, const PmiWorld *map, uint32_t own_rank, struct arena *arena,
               struct error *err)
{
    *world = (struct world){.map = map};
    for (size_t node = 0; node < map->n_nodes; node++)
        world->size += (uint32_t)map->nodes[node]->n_ranks;
    if (own_rank >= world->size)
        return fail(err, ERR_INVALID, "the map of the step lacks rank %u", own_rank);

    world->places = ARENA_ARRAY(arena, struct place, world->size);
    for (uint32_t rank = 0; rank < world->size; rank++)
        world->places[rank].node = NOWHERE;
    for (uint32_t node = 0; node < map->n_nodes; node++)
        for (uint32_t local = 0; local < map->nodes[node]->n_ranks; local++) {
            uint32_t rank = map->nodes[node]->ranks[local];
            if (rank >= world->size || world->places[rank].node != NOWHERE)
                return fail(err, ERR_INVALID, "the map of the step misplaces rank %u", rank);
            uint32_t app = local < map->nodes[node]->n_apps ? map->nodes[node]->apps[local] : 0;
            world->places[rank] = (struct place){node, local, app, 0};
        }
    for (uint32_t rank = 1; rank < world->size; rank++)
        if (world->places[rank].app == world->places[rank - 1].app)
            world->places[rank].app_rank = world->places[rank - 1].app_rank + 1;
    world->own_index = world->places[own_rank].node;
    world->own = map->nodes[world->own_index];
    return 0;
}

/* How many ranks from `first` on, and below `end`, share its node. */
static uint32_t run_at(const struct place *places, uint32_t first, uint32_t end)
{
    uint32_t rank = first;
    while (rank < end && places[rank].node == places[first].node)
        rank++;
    return rank - first;
}

static const char *describe(const struct place *places, uint32_t count, struct arena *arena)
{
    struct buf text = {0};
    buf_puts(&text, "(vector");
    for (uint32_t rank = 0; rank < count;) {
        uint32_t first = places[rank].node, each = run_at(places, rank, count), nodes = 0;
        for (; rank < count && places[rank].node == first + nodes &&
               run_at(places, rank, count) == each;
             nodes++)
            rank += each;
        buf_printf(&text, ",(%u,%u,%u)", first, nodes, each);
    }
    buf_putc(&text, ')');
    return arena_take(arena, &text);
}

/* By the prefix function: `borders[i]` is the longest proper prefix that also ends at i. */
static uint32_t shortest_period(const struct world *world, struct arena *arena)
{
    const struct place *places = world->places;
    uint32_t *borders = ARENA_ARRAY(arena, uint32_t, world->size), border = 0;
    for (uint32_t i = 1; i < world->size; i++) {
        while (border && places[i].node != places[border].node)
            border = borders[border - 1];
        border += places[i].node == places[border].node;
        borders[i] = border;
    }
    return world->size - border;
}

const char *world_mapping(const struct world *world, size_t most, struct arena *arena)
{
    const char *text = describe(world->places, world->size, arena);
    if (strlen(text) > most)
        text = describe(world->places, shortest_period(world, arena), arena);
    return strlen(text) > most ? NULL : text;
}
