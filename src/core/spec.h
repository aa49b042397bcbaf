/* What jobs asked for, as it is kept in memory: see `struct spec`. */
#pragma once

#include "core/state.h"

/* A new spec has one reference. */
NEVER_NULL struct spec *spec_create(const JobSpec *message);
/* NULL if the bytes are no JobSpec. Leaves the unpacked form in `*message`. */
struct spec *spec_from_bytes(ProtobufCBinaryData packed, struct arena *arena, JobSpec **message);
NEVER_NULL JobSpec *spec_unpack(const struct spec *spec, struct arena *arena);
/* A packed JobSpec, in the arena. */
ProtobufCBinaryData spec_bytes(const struct spec *spec, struct arena *arena);
void spec_release(struct spec *spec);
/* The last moment at which the job could start and meet its deadline, or FOREVER. */
seconds spec_latest_start(const JobSpec *spec);

/* Takes a new spec, and returns an equal one. A user's jobs are much alike, so most can be kept as
 * their differences from an earlier one. */
NEVER_NULL struct spec *spec_condense(struct core *core, uid_t uid, struct spec *whole);
void spec_models_free(struct core *core);
