/* The rows and jobs that were left out, counted by cause. Zeroed is empty. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

struct drop {
    const char *cause;
    const char *first; /* where it was first met, and the particulars */
    size_t count;
};

struct drops {
    struct arena arena;
    VEC(struct drop) causes; /* in the order in which they were met */
    size_t total;
};

PRINTF(3, 4) void drops_add(struct drops *drops, const char *cause, const char *format, ...);
void drops_copy(struct drops *drops, const struct drops *other);
/* Says that no `thing` is left, and gives the commonest cause. Returns -1. */
int drops_left_nothing(const struct drops *drops, const char *thing, struct error *err);
void drops_free(struct drops *drops);
