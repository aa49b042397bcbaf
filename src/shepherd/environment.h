/* The environment of a task. docs/reference/environment.md lists it. */
#pragma once

#include "shepherd/step.h"
#include "wire/environment.h"

/* What Berth sets. This comes first. */
int environment_describe_task(struct environment *env, const struct step *step, uint32_t task,
                              struct error *err);
