#include "base/bitset.h"

#include <string.h>

#include "base/text.h"

static uint64_t word_at(const struct bitset *set, size_t index)
{
    return index < set->word_count ? set->words[index] : 0;
}

static void widen(struct bitset *set, size_t word_count)
{
    if (word_count <= set->word_count)
        return;
    set->words = xreallocarray(set->words, word_count, sizeof *set->words);
    memset(set->words + set->word_count, 0, (word_count - set->word_count) * sizeof *set->words);
    set->word_count = word_count;
}

void bitset_add(struct bitset *set, size_t bit)
{
    widen(set, bit / 64 + 1);
    set->words[bit / 64] |= UINT64_C(1) << (bit % 64);
}

void bitset_remove(struct bitset *set, size_t bit)
{
    if (bit / 64 < set->word_count)
        set->words[bit / 64] &= ~(UINT64_C(1) << (bit % 64));
}

void bitset_clear(struct bitset *set)
{
    for (size_t i = 0; i < set->word_count; i++)
        set->words[i] = 0;
}

void bitset_free(struct bitset *set)
{
    free(set->words);
    *set = (struct bitset){0};
}

void bitset_copy(struct bitset *set, const struct bitset *other)
{
    widen(set, other->word_count);
    for (size_t i = 0; i < set->word_count; i++)
        set->words[i] = word_at(other, i);
}

void bitset_unite(struct bitset *set, const struct bitset *other)
{
    widen(set, other->word_count);
    for (size_t i = 0; i < other->word_count; i++)
        set->words[i] |= other->words[i];
}

void bitset_intersect(struct bitset *set, const struct bitset *other)
{
    for (size_t i = 0; i < set->word_count; i++)
        set->words[i] &= word_at(other, i);
}

void bitset_subtract(struct bitset *set, const struct bitset *other)
{
    for (size_t i = 0; i < set->word_count; i++)
        set->words[i] &= ~word_at(other, i);
}

size_t bitset_count(const struct bitset *set)
{
    size_t count = 0;
    for (size_t i = 0; i < set->word_count; i++)
        count += (size_t)__builtin_popcountll(set->words[i]);
    return count;
}

size_t bitset_count_common(const struct bitset *a, const struct bitset *b)
{
    size_t count = 0;
    for (size_t i = 0; i < MIN(a->word_count, b->word_count); i++)
        count += (size_t)__builtin_popcountll(a->words[i] & b->words[i]);
    return count;
}

bool bitset_overlaps(const struct bitset *a, const struct bitset *b)
{
    for (size_t i = 0; i < a->word_count; i++)
        if (a->words[i] & word_at(b, i))
            return true;
    return false;
}

bool bitset_covers(const struct bitset *set, const struct bitset *subset)
{
    for (size_t i = 0; i < subset->word_count; i++)
        if (subset->words[i] & ~word_at(set, i))
            return false;
    return true;
}

size_t bitset_next(const struct bitset *set, size_t from)
{
    uint64_t wanted = ~UINT64_C(0) << (from % 64);
    for (size_t i = from / 64; i < set->word_count; i++, wanted = ~UINT64_C(0))
        if (set->words[i] & wanted)
            return 64 * i + (size_t)__builtin_ctzll(set->words[i] & wanted);
    return BITSET_END;
}

void bitset_format(const struct bitset *set, struct buf *out)
{
    size_t start = out->length;
    for (size_t first = bitset_next(set, 0); first != BITSET_END;) {
        size_t last = first;
        while (bitset_has(set, last + 1))
            last++;
        if (out->length > start)
            buf_putc(out, ',');
        buf_put_number(out, first, 0);
        if (last > first) {
            buf_putc(out, '-');
            buf_put_number(out, last, 0);
        }
        first = bitset_next(set, last + 1);
    }
}

const char *bitset_text(const struct bitset *set, struct arena *arena)
{
    struct buf text = {0};
    bitset_format(set, &text);
    return arena_take(arena, &text);
}

bool bitset_parse(struct bitset *set, const char *text, size_t limit)
{
    while (*text) {
        uint64_t first, last;
        if (!scan_number(&text, &first))
            return false;
        last = first;
        if (scan_char(&text, '-') && !scan_number(&text, &last))
            return false;
        if (last < first || last >= limit || (*text && (!scan_char(&text, ',') || !*text)))
            return false;
        widen(set, last / 64 + 1);
        for (size_t bit = first; bit <= last; bit++)
            bitset_add(set, bit);
    }
    return true;
}
