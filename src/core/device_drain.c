#include "core/device_drain.h"

#include "base/text.h"

enum {
    MOST_NUMBER = 1 << 16
};

/* Whether the device is of the kind, or in a domain of the level, and has one of the numbers. */
static bool is_named(const struct node *node, size_t index, const char *name,
                     const struct bitset *numbers)
{
    const struct device *device = &node->devices.at[index];
    const struct spot *spot = node->layout ? &node->layout->spots[index] : NULL;
    if (text_equal(name, LEVEL_ISLAND))
        return spot && bitset_has(numbers, spot->island);
    if (text_equal(name, LEVEL_NUMA))
        return spot && numbers->word_count && (spot->numa & numbers->words[0]);
    return text_equal_nocase(name, "ALL") ||
           (text_equal(name, device->kind) &&
            (!numbers->word_count || bitset_has(numbers, device->number)));
}

static int select_item(const struct node *node, const char *name, const struct bitset *numbers,
                       struct bitset *devices, struct error *err)
{
    size_t found = 0;
    for (size_t i = 0; i < node->devices.count; i++) {
        if (is_named(node, i, name, numbers)) {
            bitset_add(devices, i);
            found++;
        }
    }
    if (found || text_equal_nocase(name, "ALL"))
        return 0;
    return fail(err, ERR_NOT_FOUND, "%s has no such device: `scontrol -d show node %s` lists them",
                node->name, node->name);
}

/* Each number is looked for alone, so that one too many is an error. */
static int select_numbered(const struct node *node, const char *name, const char *ranges,
                           struct bitset *devices, struct error *err)
{
    struct bitset numbers = {0}, one = {0};
    int result = 0;
    if (!*ranges || !bitset_parse(&numbers, ranges, MOST_NUMBER))
        result = fail(err, ERR_INVALID, "write gpu:0, gpu:2-3, island:1, numa:0 or ALL");
    bitset_each (number, &numbers) {
        bitset_clear(&one);
        bitset_add(&one, number);
        result = result < 0 ? result : select_item(node, name, &one, devices, err);
    }
    bitset_free(&numbers);
    bitset_free(&one);
    return result;
}

int devices_select(const struct node *node, const char *list, struct bitset *devices,
                   struct error *err)
{
    struct arena arena = {0};
    string_vec items = {0};
    text_split(&arena, list, ", ", &items);
    int result =
        items.count ? 0 : fail(err, ERR_INVALID, "name the devices, as in gpu:0 or island:1");
    for (size_t i = 0; result == 0 && i < items.count; i++) {
        const char *item = items.at[i], *colon = strchr(item, ':');
        result = colon ? select_numbered(node, arena_strndup(&arena, item, (size_t)(colon - item)),
                                         colon + 1, devices, err)
                       : select_item(node, item, &(struct bitset){0}, devices, err);
        if (result < 0)
            error_prefix(err, "'%s'", item);
    }
    vec_free(&items);
    arena_free(&arena);
    return result;
}

void devices_drained(const struct node *node, const NodeRecord *record, struct bitset *devices)
{
    for (size_t i = 0; i < record->n_drained_devices; i++) {
        const DeviceGrant *drained = record->drained_devices[i];
        int index = node_find_device(node, drained->kind, drained->number);
        if (index >= 0)
            bitset_add(devices, (size_t)index);
    }
}

void devices_record_drained(const struct node *node, const struct bitset *devices,
                            struct arena *arena, NodeRecord *draft)
{
    draft->drained_devices = NULL;
    draft->n_drained_devices = 0;
    bitset_each (index, devices) {
        DeviceGrant *drained = MESSAGE_NEW(arena, device_grant);
        drained->kind = node->devices.at[index].kind;
        drained->number = node->devices.at[index].number;
        MESSAGE_APPEND(arena, draft, drained_devices, drained);
    }
}
