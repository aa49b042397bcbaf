#include "sched/census.h"

static uint64_t bit_of(size_t number)
{
    return UINT64_C(1) << number % CENSUS_BLOCK;
}

static void enrol(struct census *census, uint32_t node)
{
    size_t index = node / CENSUS_BLOCK;
    struct census_block *block = &census->blocks[index];
    census->count += !(block->nodes & bit_of(node));
    block->nodes |= bit_of(node);
    block->unranked |= bit_of(node);
    census->peopled.words[index / CENSUS_BLOCK] |= bit_of(index);
}

static void strike(struct census *census, uint32_t node)
{
    size_t index = node / CENSUS_BLOCK;
    struct census_block *block = &census->blocks[index];
    census->count--;
    block->nodes &= ~bit_of(node);
    if (!block->nodes) {
        block->floor = RANK_WORST;
        census->peopled.words[index / CENSUS_BLOCK] &= ~bit_of(index);
    }
}

static void recount(struct census *census, const struct fleet *fleet, const struct bitset *eligible)
{
    size_t blocks = DIV_CEIL(fleet->count, CENSUS_BLOCK);
    if (!census->blocks)
        census->blocks = NEW_ARRAY(struct census_block, blocks);
    for (size_t i = 0; i < blocks; i++)
        census->blocks[i] = (struct census_block){.floor = RANK_WORST};
    bitset_add(&census->peopled, blocks);
    bitset_clear(&census->peopled);
    census->count = 0;
    for (uint32_t node = 0; node < fleet->count; node++)
        if (gist_covers(fleet->present[node], census->need) && bitset_has(eligible, node))
            enrol(census, node);
}

void census_update(struct census *census, const struct fleet *fleet, const struct bitset *eligible,
                   gist need)
{
    census->need = need;
    if (!fleet_remembers(fleet, census->seen)) {
        recount(census, fleet, eligible);
    } else {
        for (uint64_t seen = census->seen, end = fleet->changes; seen < end; seen++) {
            const struct change *change = fleet_change(fleet, seen);
            if (gist_covers(change->present, need) && bitset_has(eligible, change->node))
                enrol(census, change->node);
        }
    }
    census->seen = fleet->changes;
}

/* Checks a block's nodes that have a bit in `among`. Returns how many stay, and appends them to
 * `nodes` unless that is NULL. */
static size_t check(struct census *census, const struct fleet *fleet, size_t block, uint64_t among,
                    node_vec *nodes)
{
    size_t count = 0;
    for (uint64_t left = census->blocks[block].nodes & among; left; left &= left - 1) {
        uint32_t node = (uint32_t)(block * CENSUS_BLOCK) + (uint32_t)__builtin_ctzll(left);
        bool stays = gist_covers(fleet->present[node], census->need);
        count += stays;
        if (!stays)
            strike(census, node);
        else if (nodes)
            vec_push(nodes, node);
    }
    return count;
}

void census_list(struct census *census, const struct fleet *fleet, node_vec *nodes)
{
    bitset_each (block, &census->peopled)
        check(census, fleet, block, UINT64_MAX, nodes);
}

void census_list_block(struct census *census, const struct fleet *fleet, size_t block,
                       node_vec *nodes)
{
    check(census, fleet, block, UINT64_MAX, nodes);
}

void census_take_unranked(struct census *census, const struct fleet *fleet, node_vec *nodes)
{
    bitset_each (block, &census->peopled) {
        check(census, fleet, block, census->blocks[block].unranked, nodes);
        census->blocks[block].unranked = 0;
    }
}

bool census_has(struct census *census, const struct fleet *fleet, size_t count)
{
    size_t found = 0;
    bitset_each (block, &census->peopled) {
        if (found >= count || census->count < count)
            break;
        found += check(census, fleet, block, UINT64_MAX, NULL);
    }
    return found >= count;
}

void census_unrank(struct census *census)
{
    bitset_each (block, &census->peopled) {
        census->blocks[block].unranked = census->blocks[block].nodes;
        census->blocks[block].floor = RANK_WORST;
    }
}

void census_free(struct census *census)
{
    bitset_free(&census->peopled);
    free(census->blocks);
    *census = (struct census){0};
}
