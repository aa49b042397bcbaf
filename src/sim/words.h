/* Figures as people read them. Results are in the arena. */
#pragma once

#include "base/arena.h"
#include "base/times.h"

/* 28,481 */
NEVER_NULL const char *words_number(struct arena *arena, uint64_t number);
/* 1 node, 1,024 nodes */
NEVER_NULL const char *words_counted(struct arena *arena, uint64_t count, const char *noun);
/* In its two largest units: 45s, 12m 05s, 1h 54m, 3d 01h */
NEVER_NULL const char *words_duration(struct arena *arena, double duration);
