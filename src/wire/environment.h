/* The environment of a job's process, as it is built. docs/reference/environment.md lists it. */
#pragma once

#include "base/arena.h"
#include "base/bitset.h"
#include "base/map.h"
#include "base/vec.h"

/* The first value given for a name stands. Zeroed, with an arena, is empty. */
struct environment {
    struct arena *arena;
    string_vec variables; /* NAME=value */
    struct map names;
    const char *suffix; /* of each name that is set, or NULL */
    struct buf value;   /* under construction */
};

/* Each runtime's name for the GPUs that a process may use. */
extern const char *const gpu_variables[4];

/* NAME=value, which must last as long as the environment. */
void environment_add(struct environment *env, const char *variable);
/* Keeps a name from being set, or inherited. It must last as long as the environment. */
void environment_forbid(struct environment *env, const char *name);
/* An empty value sets nothing. */
void environment_set(struct environment *env, const char *name, const char *value);
void environment_set_number(struct environment *env, const char *name, uint64_t number);
void environment_set_unless_zero(struct environment *env, const char *name, uint64_t number);
void environment_set_members(struct environment *env, const char *name,
                             const struct bitset *members);
/* 2, 2, 2 and 1 are 2(x3),1. */
void environment_set_runs(struct environment *env, const char *name, const uint32_t *counts,
                          size_t length);
/* Adds to the list in `value`. */
void environment_put_item(struct environment *env, uint64_t number);
/* To `value`, which is then empty again. */
void environment_set_built(struct environment *env, const char *name);

/* Adds NAME=value strings, each followed by a NUL, less those that describe some other job. */
void environment_inherit(struct environment *env, const void *block, size_t length);

/* NULL if it is not set. */
const char *environment_find(const struct environment *env, const char *name);
void environment_free(struct environment *env);
