#include "sched/census.h"

static void make_room(struct census *census, size_t blocks)
{
    census->nodes = (struct bitset){NEW_ARRAY(uint64_t, blocks), blocks};
    census->unranked = (struct bitset){NEW_ARRAY(uint64_t, blocks), blocks};
    census->floors = NEW_ARRAY(rank, blocks);
}

static void recount(struct census *census, const struct fleet *fleet, const struct bitset *eligible,
                    gist need)
{
    if (!census->floors)
        make_room(census, DIV_CEIL(fleet->count, CENSUS_BLOCK));
    bitset_clear(&census->nodes);
    for (size_t node = 0; node < fleet->count; node++)
        census->nodes.words[node / CENSUS_BLOCK] |=
            (uint64_t)gist_covers(fleet->present[node], need) << node % CENSUS_BLOCK;
    bitset_intersect(&census->nodes, eligible);
    census->count = bitset_count(&census->nodes);
    census_unrank(census);
}

void census_update(struct census *census, const struct fleet *fleet, const struct bitset *eligible,
                   gist need)
{
    if (!fleet_remembers(fleet, census->seen)) {
        recount(census, fleet, eligible, need);
        census->seen = fleet->changes;
    }
    for (; census->seen < fleet->changes; census->seen++) {
        const struct change *change = fleet_change(fleet, census->seen);
        if (!gist_covers(change->present, need)) {
            if (census->count)
                census_strike(census, change->node);
        } else if (gist_covers(fleet->present[change->node], need) &&
                   bitset_has(eligible, change->node)) {
            uint64_t bit = UINT64_C(1) << change->node % CENSUS_BLOCK;
            size_t block = change->node / CENSUS_BLOCK;
            census->count += !(census->nodes.words[block] & bit);
            census->nodes.words[block] |= bit;
            census->unranked.words[block] |= bit;
        }
    }
}

void census_strike(struct census *census, uint32_t node)
{
    uint64_t *word = &census->nodes.words[node / CENSUS_BLOCK];
    uint64_t bit = UINT64_C(1) << node % CENSUS_BLOCK;
    census->count -= (*word & bit) != 0;
    *word &= ~bit;
}

void census_unrank(struct census *census)
{
    bitset_copy(&census->unranked, &census->nodes);
    for (size_t block = 0; block < census->nodes.word_count; block++)
        census->floors[block] = RANK_WORST;
}

void census_free(struct census *census)
{
    bitset_free(&census->nodes);
    bitset_free(&census->unranked);
    free(census->floors);
    *census = (struct census){0};
}
