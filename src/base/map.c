/* Open addressing with linear probing. Removal shifts entries back, so there are no tombstones. */
#include "base/map.h"

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32);
}

uint64_t hash_bytes(const void *data, size_t length)
{
    const unsigned char *at = data;
    uint64_t hash = length, word;
    for (; length >= sizeof word; at += sizeof word, length -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; length; length--)
        word = word << 8 | *at++;
    return mix(mix(hash, word), 0);
}

/* The entry that has the key, or the empty one where it would go. */
static struct map_entry *probe(const struct map *map, const void *key, size_t length, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        struct map_entry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->value || (entry->hash == hash && entry->key_length == length &&
                              memcmp(entry->key, key, length) == 0))
            return entry;
    }
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 8;
    map->entries = NEW_ARRAY(struct map_entry, map->capacity);
    map_each (entry, &old)
        *probe(map, entry->key, entry->key_length, entry->hash) = *entry;
    free(old.entries);
}

void *map_get(const struct map *map, const void *key, size_t length)
{
    return map->count ? probe(map, key, length, (uint32_t)hash_bytes(key, length))->value : NULL;
}

void map_put(struct map *map, const void *key, size_t length, void *value)
{
    if (4 * (map->count + 1) > 3 * map->capacity)
        grow(map);
    uint32_t hash = (uint32_t)hash_bytes(key, length);
    struct map_entry *entry = probe(map, key, length, hash);
    map->count += !entry->value;
    *entry = (struct map_entry){key, value, (uint32_t)length, hash};
}

void *map_remove(struct map *map, const void *key, size_t length)
{
    if (!map->count)
        return NULL;
    struct map_entry *entry = probe(map, key, length, (uint32_t)hash_bytes(key, length));
    void *value = entry->value;
    if (!value)
        return NULL;

    size_t mask = map->capacity - 1, hole = (size_t)(entry - map->entries);
    for (size_t i = (hole + 1) & mask; map->entries[i].value; i = (i + 1) & mask) {
        size_t from_home = (i - map->entries[i].hash) & mask;
        if (from_home >= ((i - hole) & mask)) {
            map->entries[hole] = map->entries[i];
            hole = i;
        }
    }
    map->entries[hole] = (struct map_entry){0};
    map->count--;
    return value;
}

struct map_entry *map_next(const struct map *map, struct map_entry *after)
{
    for (size_t i = after ? (size_t)(after - map->entries) + 1 : 0; i < map->capacity; i++)
        if (map->entries[i].value)
            return &map->entries[i];
    return NULL;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}
