/* A hash map from byte strings to pointers. Zeroed is empty.
 *
 * Keys are borrowed, and must stay in place while their entry does: usually a key is a field of
 * its value. Values are never NULL. */
#pragma once

#include <string.h>

#include "base/mem.h"

struct map_entry {
    const void *key;
    void *value;
    uint32_t key_length, hash;
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

uint64_t hash_bytes(const void *data, size_t length);

void *map_get(const struct map *map, const void *key, size_t length);
/* Adds the entry, or replaces both the key and the value of an equal one. */
void map_put(struct map *map, const void *key, size_t length, void *value);
/* Returns the value that was removed, or NULL. */
void *map_remove(struct map *map, const void *key, size_t length);
void map_free(struct map *map);

static inline void *map_get_text(const struct map *map, const char *key)
{
    return map_get(map, key, strlen(key));
}

static inline void map_put_text(struct map *map, const char *key, void *value)
{
    map_put(map, key, strlen(key), value);
}

struct map_entry *map_next(const struct map *map, struct map_entry *after);

/* Visits each entry, in no useful order. The body may free values, but not add or remove. */
#define map_each(entry, map)                                                                       \
    for (struct map_entry * (entry) = map_next(map, NULL); (entry); (entry) = map_next(map, entry))
