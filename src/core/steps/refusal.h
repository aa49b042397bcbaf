/* Explaining why a step could not fit even in an idle job. */
#pragma once

#include "core/state.h"

/* Fails with what the step asks for, and what this part of the job has. */
int step_refuse(struct core *core, const struct entry *entry, uint32_t part, const Part *ask,
                struct error *err);
