/* The environment of a task. docs/environment.md lists it. */
#pragma once

#include "base/map.h"
#include "shepherd/step.h"

/* The first value given for a name stands. Zeroed, with an arena, is empty. */
struct environment {
    struct arena *arena;
    string_vec variables; /* NAME=value */
    struct map names;
};

/* What Berth sets. This comes first. */
int environment_describe_task(struct environment *environment, const struct step *step,
                              uint32_t task, struct error *err);

/* Adds NAME=value strings, each followed by a NUL, less those that describe some other job. */
void environment_inherit(struct environment *environment, const void *block, size_t length);

/* NULL if it is not set. */
const char *environment_get(const struct environment *environment, const char *name);
void environment_free(struct environment *environment);
