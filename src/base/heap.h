/* A binary min-heap whose nodes are embedded in its items, so that any item can be moved or
 * removed. A zeroed node is in no heap. */
#pragma once

#include "base/vec.h"

struct heap_node {
    uint32_t position; /* 1 is the top */
};

struct heap_slot {
    int64_t key;
    struct heap_node *node;
};

/* Set one of the two functions. A key is read when its node is placed, and kept in the heap, so a
 * large heap is ordered without a cache miss for each comparison. */
struct heap {
    int64_t (*key)(const struct heap_node *node);
    bool (*before)(const struct heap_node *a, const struct heap_node *b);
    VEC(struct heap_slot) slots;
};

static inline bool heap_holds(const struct heap_node *node)
{
    return node->position != 0;
}

/* The least node, or NULL. */
static inline struct heap_node *heap_top(const struct heap *heap)
{
    return heap->slots.count ? heap->slots.at[0].node : NULL;
}

/* Adds the node, or moves it to where its changed key belongs. */
void heap_place(struct heap *heap, struct heap_node *node);
/* Does nothing to a node that is in no heap. */
void heap_remove(struct heap *heap, struct heap_node *node);
void heap_free(struct heap *heap);
