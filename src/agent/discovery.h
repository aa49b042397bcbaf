/* What the host's hardware says of itself. */
#pragma once

#include "base/error.h"

/* Appends KEY:VALUE facts, kept in the arena. It looks from a child process, so that a driver which
 * hangs or crashes costs only the facts, and the agent keeps none of its memory. */
void discover_facts(struct arena *arena, string_vec *facts);
