/* The containers, each against a plain array under a long run of random changes where that fits. */
#include "base/arena.h"
#include "base/bitset.h"
#include "base/heap.h"
#include "base/list.h"
#include "base/map.h"
#include "unit.h"

enum {
    ITEMS = 300,
    CHANGES = 20000,
};

static uint32_t next_random(uint32_t below)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33) % below;
}

TEST(a_vector_keeps_its_order)
{
    VEC(char) letters = {0};
    for (const char *letter = "bcxd"; *letter; letter++)
        vec_push(&letters, *letter);
    vec_insert(&letters, 0, 'a');
    vec_remove(&letters, 3);
    vec_push(&letters, letters.at[0]);
    assert_int_equal(letters.count, 5);
    assert_memory_equal(letters.at, "abcda", 5);
    assert_int_equal(vec_pop(&letters), 'a');
    assert_int_equal(vec_last(&letters), 'd');
    vec_free(&letters);
    assert_int_equal(letters.count, 0);
}

TEST(a_buffer_grows_and_stays_a_string)
{
    struct buf buf = {0};
    assert_string_equal(buf_text(&buf), "");
    buf_separate(&buf, ",");
    buf_printf(&buf, "%5000s", "n");
    buf_put_number(&buf, 7, 3);
    buf_separate(&buf, ",");
    buf_put_number(&buf, UINT64_MAX, 0);
    buf_drop(&buf, 4999);
    char *text = buf_take(&buf);
    assert_string_equal(text, "n007,18446744073709551615");
    assert_int_equal(buf.length, 0);
    free(text);
}

TEST(an_arena_gives_aligned_memory_that_stays_put)
{
    struct arena arena = {0};
    uint8_t *pieces[ITEMS];
    for (size_t i = 0; i < ITEMS; i++) {
        pieces[i] = memset(arena_alloc(&arena, i * i + 1), (int)i, i * i + 1);
        assert_int_equal((uintptr_t)pieces[i] % _Alignof(uint64_t), 0);
    }
    for (size_t i = 0; i < ITEMS; i++)
        assert_true(pieces[i][0] == (uint8_t)i && pieces[i][i * i] == (uint8_t)i);
    arena_reset(&arena);
    assert_int_equal(ARENA_ARRAY(&arena, uint64_t, 100)[99], 0);
    arena_free(&arena);
}

TEST(a_map_finds_what_was_put_and_not_removed)
{
    uint32_t keys[ITEMS];
    bool present[ITEMS] = {0};
    struct map map = {0};
    for (uint32_t i = 0; i < ITEMS; i++)
        keys[i] = i;
    for (int change = 0; change < CHANGES; change++) {
        uint32_t i = next_random(ITEMS);
        assert_ptr_equal(map_get(&map, &i, sizeof i), present[i] ? &keys[i] : NULL);
        present[i] = next_random(2);
        if (present[i])
            map_put(&map, &keys[i], sizeof i, &keys[i]);
        else
            map_remove(&map, &i, sizeof i);
    }
    size_t visited = 0, expected = 0;
    map_each (entry, &map)
        visited += present[*(uint32_t *)entry->value];
    for (size_t i = 0; i < ITEMS; i++)
        expected += present[i];
    assert_int_equal(visited, expected);
    assert_int_equal(map.count, expected);
    map_free(&map);
}

struct item {
    uint32_t key;
    struct heap_node node;
    struct link link;
};

static bool item_before(const struct heap_node *a, const struct heap_node *b)
{
    return CONTAINER_OF(a, struct item, node)->key < CONTAINER_OF(b, struct item, node)->key;
}

TEST(a_heap_has_the_least_on_top_as_items_move_and_leave)
{
    struct item items[ITEMS] = {0};
    struct heap heap = {.before = item_before};
    for (int change = 0; change < CHANGES; change++) {
        struct item *item = &items[next_random(ITEMS)];
        item->key = next_random(3) ? next_random(1000) : UINT32_MAX;
        if (item->key == UINT32_MAX)
            heap_remove(&heap, &item->node);
        else
            heap_place(&heap, &item->node);
        assert_int_equal(heap_holds(&item->node), item->key != UINT32_MAX);

        uint32_t least = UINT32_MAX;
        for (size_t i = 0; i < ITEMS; i++)
            least = heap_holds(&items[i].node) ? MIN(least, items[i].key) : least;
        const struct heap_node *top = heap_top(&heap);
        assert_int_equal(top ? CONTAINER_OF(top, struct item, node)->key : UINT32_MAX, least);
    }
    heap_free(&heap);
}

TEST(a_list_lets_the_visited_item_leave)
{
    struct item items[5] = {0};
    struct list list = {0};
    assert_true(list_is_empty(&list));
    for (uint32_t i = 0; i < ARRAY_LEN(items); i++) {
        items[i].key = i + 1;
        list_append(&list, &items[i].link);
    }
    list_each (item, &list, struct item, link)
        if (item->key % 2)
            link_remove(&item->link);
    link_remove(&items[0].link);
    list_append(&list, &items[0].link);

    uint32_t digits = 0;
    list_each (item, &list, struct item, link)
        digits = digits * 10 + item->key;
    assert_int_equal(digits, 241);
    assert_false(link_is_listed(&items[2].link));
}

static void assert_members(const struct bitset *set, const char *expected)
{
    struct buf text = {0};
    bitset_format(set, &text);
    assert_string_equal(buf_text(&text), expected);
    buf_free(&text);
}

TEST(bit_sets_of_unequal_lengths_combine)
{
    struct bitset small = {0}, large = {0}, result = {0};
    assert_true(bitset_parse(&small, "0-3,63", 1000));
    assert_true(bitset_parse(&large, "2,62-65,900", 1000));
    assert_true(bitset_overlaps(&small, &large));
    assert_false(bitset_covers(&small, &large));

    bitset_copy(&result, &small);
    bitset_unite(&result, &large);
    assert_members(&result, "0-3,62-65,900");
    assert_int_equal(bitset_count(&result), 9);
    assert_int_equal(bitset_next(&result, 66), 900);
    bitset_subtract(&result, &small);
    assert_members(&result, "62,64-65,900");
    bitset_intersect(&large, &small);
    assert_members(&large, "2,63");
    assert_true(bitset_covers(&small, &large));

    const char *malformed[] = {"1000", "3-1", "1-", "a", "1,,2"};
    for (size_t i = 0; i < ARRAY_LEN(malformed); i++)
        assert_false(bitset_parse(&result, malformed[i], 1000));
    bitset_free(&small);
    bitset_free(&large);
    bitset_free(&result);
}
