/* Memory that is freed all at once: for a request, a pass, a configuration. Zeroed is empty. */
#pragma once

#include <stdarg.h>

#include "base/buf.h"

struct arena {
    struct arena_block *blocks; /* newest first */
    char *next;
    size_t room;
};

#define ARENA_NEW(arena, type) ((type *)arena_calloc(arena, 1, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_calloc(arena, count, sizeof(type)))

NEVER_NULL void *arena_alloc(struct arena *arena, size_t size);
NEVER_NULL void *arena_calloc(struct arena *arena, size_t count, size_t size);
NEVER_NULL void *arena_memdup(struct arena *arena, const void *data, size_t size);
NEVER_NULL char *arena_strdup(struct arena *arena, const char *text);
NEVER_NULL char *arena_strndup(struct arena *arena, const char *text, size_t length);
NEVER_NULL PRINTF(2, 3) char *arena_printf(struct arena *arena, const char *format, ...);
NEVER_NULL PRINTF(2, 0) char *arena_vprintf(struct arena *arena, const char *format, va_list args);

/* Moves a buffer's text into the arena, and frees the buffer. */
NEVER_NULL char *arena_take(struct arena *arena, struct buf *text);

/* Frees every allocation, and keeps one block for the next ones. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);
