/* A set of small numbers that grows as needed. Zeroed is empty. */
#pragma once

#include "base/arena.h"

struct bitset {
    uint64_t *words;
    size_t word_count;
};

#define BITSET_END SIZE_MAX

static inline bool bitset_has(const struct bitset *set, size_t bit)
{
    return bit / 64 < set->word_count && (set->words[bit / 64] >> (bit % 64) & 1);
}

void bitset_add(struct bitset *set, size_t bit);
void bitset_remove(struct bitset *set, size_t bit);
void bitset_clear(struct bitset *set);
void bitset_free(struct bitset *set);

/* These change `set`. */
void bitset_copy(struct bitset *set, const struct bitset *other);
void bitset_unite(struct bitset *set, const struct bitset *other);
void bitset_intersect(struct bitset *set, const struct bitset *other);
void bitset_subtract(struct bitset *set, const struct bitset *other);

size_t bitset_count(const struct bitset *set);
size_t bitset_count_common(const struct bitset *a, const struct bitset *b);
bool bitset_overlaps(const struct bitset *a, const struct bitset *b);
bool bitset_covers(const struct bitset *set, const struct bitset *subset);
/* The least member that is `from` or more, or BITSET_END. */
size_t bitset_next(const struct bitset *set, size_t from);

#define bitset_each(bit, set)                                                                      \
    for (size_t(bit) = bitset_next(set, 0); (bit) != BITSET_END;                                   \
         (bit) = bitset_next(set, (bit) + 1))

/* The text form is a list of ranges, "0-3,8". Parsing adds to the set, and fails on anything else
 * or on a member that is not below `limit`. */
void bitset_format(const struct bitset *set, struct buf *out);
NEVER_NULL const char *bitset_text(const struct bitset *set, struct arena *arena);
bool bitset_parse(struct bitset *set, const char *text, size_t limit);
