#include "base/heap.h"

static bool goes_before(const struct heap *heap, struct heap_slot a, struct heap_slot b)
{
    return heap->key ? a.key < b.key : heap->before(a.node, b.node);
}

static void put(struct heap *heap, size_t index, struct heap_slot slot)
{
    heap->slots.at[index] = slot;
    slot.node->position = (uint32_t)index + 1;
}

/* Fills the hole at `index` with `slot`, moving others up or down to keep the order. */
static void settle(struct heap *heap, size_t index, struct heap_slot slot)
{
    const struct heap_slot *at = heap->slots.at;
    for (; index && goes_before(heap, slot, at[(index - 1) / 2]); index = (index - 1) / 2)
        put(heap, index, at[(index - 1) / 2]);

    for (size_t child; (child = 2 * index + 1) < heap->slots.count; index = child) {
        if (child + 1 < heap->slots.count && goes_before(heap, at[child + 1], at[child]))
            child++;
        if (!goes_before(heap, at[child], slot))
            break;
        put(heap, index, at[child]);
    }
    put(heap, index, slot);
}

void heap_place(struct heap *heap, struct heap_node *node)
{
    struct heap_slot slot = {heap->key ? heap->key(node) : 0, node};
    if (!heap_holds(node)) {
        vec_push(&heap->slots, slot);
        node->position = (uint32_t)heap->slots.count;
    }
    settle(heap, node->position - 1, slot);
}

void heap_remove(struct heap *heap, struct heap_node *node)
{
    if (!heap_holds(node))
        return;
    struct heap_slot last = vec_pop(&heap->slots);
    if (last.node != node)
        settle(heap, node->position - 1, last);
    node->position = 0;
}

void heap_free(struct heap *heap)
{
    vec_free(&heap->slots);
}
