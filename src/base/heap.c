#include "base/heap.h"

static void put(struct heap *heap, size_t index, struct heap_node *node)
{
    heap->nodes.at[index] = node;
    node->position = (uint32_t)index + 1;
}

/* Fills the hole at `index` with `node`, moving others up or down to keep the order. */
static void settle(struct heap *heap, size_t index, struct heap_node *node)
{
    struct heap_node **at = heap->nodes.at;
    for (; index && heap->before(node, at[(index - 1) / 2]); index = (index - 1) / 2)
        put(heap, index, at[(index - 1) / 2]);

    for (size_t child; (child = 2 * index + 1) < heap->nodes.count; index = child) {
        if (child + 1 < heap->nodes.count && heap->before(at[child + 1], at[child]))
            child++;
        if (!heap->before(at[child], node))
            break;
        put(heap, index, at[child]);
    }
    put(heap, index, node);
}

void heap_place(struct heap *heap, struct heap_node *node)
{
    if (!heap_holds(node)) {
        vec_push(&heap->nodes, node);
        node->position = (uint32_t)heap->nodes.count;
    }
    settle(heap, node->position - 1, node);
}

void heap_remove(struct heap *heap, struct heap_node *node)
{
    if (!heap_holds(node))
        return;
    struct heap_node *last = vec_pop(&heap->nodes);
    if (last != node)
        settle(heap, node->position - 1, last);
    node->position = 0;
}

void heap_free(struct heap *heap)
{
    vec_free(&heap->nodes);
}
