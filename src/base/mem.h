/* Heap memory and the small macros that every file uses.
 *
 * Allocation never returns NULL: a process that runs out of memory aborts, and its restart recovers
 * from stored state. Sizes that users choose are checked against a limit before they get here. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define DIV_CEIL(a, b) (((a) + (b)-1) / (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define UNUSED __attribute__((unused))
#define NEVER_NULL __attribute__((returns_nonnull))

/* Unlike those of sys/param.h, these evaluate each argument once. The counter gives nested uses
 * names of their own. */
#undef MIN
#undef MAX
#define MIN(a, b) EITHER(a, <, b, __COUNTER__)
#define MAX(a, b) EITHER(a, >, b, __COUNTER__)
#define EITHER(a, beats, b, counter) EITHER_NUMBERED(a, beats, b, counter)
#define EITHER_NUMBERED(a, beats, b, n)                                                            \
    ({                                                                                             \
        __typeof__(1 ? (a) : (b)) first_##n = (a), second_##n = (b);                               \
        first_##n beats second_##n ? first_##n : second_##n;                                       \
    })

/* One zeroed object, or `count` of them. */
#define NEW(type) ((type *)xcalloc(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)xcalloc(count, sizeof(type)))

NEVER_NULL void *xmalloc(size_t size);
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *old, size_t count, size_t size);
NEVER_NULL void *xmemdup(const void *data, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t length);
NEVER_NULL PRINTF(1, 2) char *xasprintf(const char *format, ...);
