/* The last few thousand runs, kept so that a new scheduler can be taught what the old one had
 * learnt: how long each user's jobs take, and which shapes are common. */
#pragma once

#include "core/state.h"

void lessons_add(struct core *core, struct spec *spec, const struct owner *owner, seconds run_time);
void lessons_teach(struct core *core);
void lessons_free(struct core *core);
