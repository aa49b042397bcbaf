/* A stand-in for the store: every batch that a core has put out. */
#pragma once

#include "core/core.h"

typedef VEC(Batch *) batch_vec;

/* Gives a new core what the store would give it, up to core_restore_done(). */
void stored_restore(const batch_vec *stored, struct core *core, struct arena *arena);
