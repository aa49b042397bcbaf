#include "base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <string.h>

enum {
#ifdef BERTH_FUZZ /* a block for each allocation, so that the sanitizer sees where it ends */
    FIRST_BLOCK_BYTES = 0,
    LARGEST_BLOCK_BYTES = 0,
#else
    FIRST_BLOCK_BYTES = 2048,
    LARGEST_BLOCK_BYTES = 64 * 1024,
#endif
    ALIGNMENT = alignof(uint64_t),
};

struct arena_block {
    struct arena_block *older;
    size_t size;
    alignas(ALIGNMENT) char data[];
};

static void add_block(struct arena *arena, size_t needed)
{
    size_t size = FIRST_BLOCK_BYTES;
    if (arena->blocks)
        size = MIN(2 * arena->blocks->size, (size_t)LARGEST_BLOCK_BYTES);
    size = MAX(size, needed);

    struct arena_block *block = xmalloc(sizeof *block + size);
    *block = (struct arena_block){.older = arena->blocks, .size = size};
    *arena = (struct arena){.blocks = block, .next = block->data, .room = size};
}

void *arena_alloc(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        abort();
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (!arena->next || size > arena->room)
        add_block(arena, size);

    void *memory = arena->next;
    arena->next += size;
    arena->room -= size;
    return memory;
}

void *arena_calloc(struct arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        abort();
    return memset(arena_alloc(arena, total), 0, total);
}

void *arena_memdup(struct arena *arena, const void *data, size_t size)
{
    void *copy = arena_alloc(arena, size);
    return size ? memcpy(copy, data, size) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_memdup(arena, text, strlen(text) + 1);
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    length = strnlen(text, length);
    char *copy = memcpy(arena_alloc(arena, length + 1), text, length);
    copy[length] = '\0';
    return copy;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    char *text = arena_alloc(arena, size);
    vsnprintf(text, size, format, again);
    va_end(again);
    return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = arena_vprintf(arena, format, args);
    va_end(args);
    return text;
}

char *arena_take(struct arena *arena, struct buf *text)
{
    char *copy = arena_strndup(arena, text->length ? text->data : "", text->length);
    buf_free(text);
    return copy;
}

static void free_blocks(struct arena_block *block)
{
    while (block) {
        struct arena_block *older = block->older;
        free(block);
        block = older;
    }
}

void arena_reset(struct arena *arena)
{
    struct arena_block *kept = arena->blocks;
    if (!kept || kept->size > LARGEST_BLOCK_BYTES) {
        arena_free(arena);
        return;
    }
    free_blocks(kept->older);
    kept->older = NULL;
    *arena = (struct arena){.blocks = kept, .next = kept->data, .room = kept->size};
}

void arena_free(struct arena *arena)
{
    free_blocks(arena->blocks);
    *arena = (struct arena){0};
}
