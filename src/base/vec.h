/* A growable array of any type. Zeroed is empty. The macros evaluate `vec` more than once.
 *
 *     VEC(int) numbers = {0};
 *     vec_push(&numbers, 7);
 *     vec_each (number, &numbers)
 *         printf("%d\n", *number);
 *     vec_free(&numbers);
 */
#pragma once

#include <string.h>

#include "base/mem.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        __typeof__(type) *at;                                                                      \
        size_t count, capacity;                                                                    \
    }

/* Borrowed strings: whoever fills it says who owns them. */
typedef VEC(const char *) string_vec;

NEVER_NULL void *vec_grown(void *at, size_t *capacity, size_t needed, size_t size);

/* Makes room for `extra` more elements. */
#define vec_reserve(vec, extra)                                                                    \
    do {                                                                                           \
        size_t needed_ = (vec)->count + (extra);                                                   \
        if (!(vec)->at || needed_ > (vec)->capacity)                                               \
            (vec)->at = vec_grown((vec)->at, &(vec)->capacity, needed_, sizeof *(vec)->at);        \
    } while (0)

#define vec_push(vec, ...)                                                                         \
    do {                                                                                           \
        __typeof__(*(vec)->at) pushed_ = (__VA_ARGS__);                                            \
        vec_reserve(vec, 1);                                                                       \
        (vec)->at[(vec)->count++] = pushed_;                                                       \
    } while (0)

#define vec_insert(vec, index, ...)                                                                \
    do {                                                                                           \
        __typeof__(*(vec)->at) inserted_ = (__VA_ARGS__);                                          \
        size_t index_ = (index);                                                                   \
        vec_reserve(vec, 1);                                                                       \
        memmove((vec)->at + index_ + 1, (vec)->at + index_,                                        \
                ((vec)->count++ - index_) * sizeof *(vec)->at);                                    \
        (vec)->at[index_] = inserted_;                                                             \
    } while (0)

/* Keeps the order of the rest. */
#define vec_remove(vec, index)                                                                     \
    do {                                                                                           \
        size_t index_ = (index);                                                                   \
        memmove((vec)->at + index_, (vec)->at + index_ + 1,                                        \
                (--(vec)->count - index_) * sizeof *(vec)->at);                                    \
    } while (0)

#define vec_pop(vec) ((vec)->at[--(vec)->count])
#define vec_last(vec) ((vec)->at[(vec)->count - 1])

#define vec_sort(vec, compare)                                                                     \
    do {                                                                                           \
        if ((vec)->count > 1)                                                                      \
            qsort((vec)->at, (vec)->count, sizeof *(vec)->at, compare);                            \
    } while (0)

#define vec_free(vec)                                                                              \
    do {                                                                                           \
        free((vec)->at);                                                                           \
        memset(vec, 0, sizeof *(vec));                                                             \
    } while (0)

/* `item` points to each element in turn. The body must not grow the vector. */
#define vec_each(item, vec)                                                                        \
    for (__typeof__(*(vec)->at) *(item) = (vec)->at; (item) && (item) < (vec)->at + (vec)->count;  \
         (item)++)
