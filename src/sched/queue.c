#include "sched/queue.h"

/* Random enough to keep the tree shallow, and the same in every run. */
static uint64_t height_of(const struct entry *entry)
{
    uint64_t mixed = entry->key.id * UINT64_C(0x9e3779b97f4a7c15);
    return (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

static struct entry *mended(struct entry *entry)
{
    entry->shortest_beneath = entry->shortest;
    for (int side = 0; side < 2; side++)
        if (entry->child[side])
            entry->shortest_beneath =
                MIN(entry->shortest_beneath, entry->child[side]->shortest_beneath);
    return entry;
}

static void split(struct entry *tree, const struct key *key, struct entry **before,
                  struct entry **after)
{
    if (!tree) {
        *before = *after = NULL;
    } else if (key_before(&tree->key, key)) {
        split(tree->child[1], key, &tree->child[1], after);
        *before = mended(tree);
    } else {
        split(tree->child[0], key, before, &tree->child[0]);
        *after = mended(tree);
    }
}

static struct entry *joined(struct entry *before, struct entry *after)
{
    if (!before || !after)
        return before ? before : after;
    if (height_of(before) > height_of(after)) {
        before->child[1] = joined(before->child[1], after);
        return mended(before);
    }
    after->child[0] = joined(before, after->child[0]);
    return mended(after);
}

void queue_insert(struct queue *queue, struct entry *entry)
{
    struct entry **place = &queue->root;
    while (*place && height_of(*place) > height_of(entry)) {
        (*place)->shortest_beneath = MIN((*place)->shortest_beneath, entry->shortest);
        place = &(*place)->child[key_before(&(*place)->key, &entry->key)];
    }
    split(*place, &entry->key, &entry->child[0], &entry->child[1]);
    *place = mended(entry);
}

static struct entry *without(struct entry *tree, const struct entry *entry)
{
    if (tree == entry)
        return joined(tree->child[0], tree->child[1]);
    struct entry **child = &tree->child[key_before(&tree->key, &entry->key)];
    *child = without(*child, entry);
    bool unaffected = tree->shortest_beneath < entry->shortest ||
                      (*child && (*child)->shortest_beneath == tree->shortest_beneath);
    return unaffected ? tree : mended(tree);
}

void queue_remove(struct queue *queue, struct entry *entry)
{
    queue->root = without(queue->root, entry);
}

struct entry *queue_first(const struct queue *queue)
{
    struct entry *entry = queue->root;
    while (entry && entry->child[0])
        entry = entry->child[0];
    return entry;
}

static struct entry *next_in(struct entry *tree, const struct key *after, seconds too_long)
{
    for (; tree && tree->shortest_beneath < too_long; tree = tree->child[1]) {
        if (!key_before(after, &tree->key))
            continue;
        struct entry *earlier = next_in(tree->child[0], after, too_long);
        if (earlier || tree->shortest < too_long)
            return earlier ? earlier : tree;
    }
    return NULL;
}

struct entry *queue_next(const struct queue *queue, const struct key *after, seconds too_long)
{
    return next_in(queue->root, after, too_long);
}
