/* Whether a job, new or changed, is accepted. */
#pragma once

#include "core/state.h"

/* A copy of the spec and its parts, to be filled in. It borrows their strings. */
NEVER_NULL JobSpec *admit_draft(const JobSpec *spec, struct arena *arena);

/* Checks ranges, and the fields that only an operator may set or change from `before` (or NULL). */
int admit_fields(const struct call *call, const JobSpec *spec, const JobSpec *before,
                 struct error *err);
/* Fills in the default account, QOS and partition of that user's job, and drops from each list the
 * partitions that are closed to it. */
int admit_partitions(struct core *core, struct call *call, const char *user, JobSpec *spec,
                     struct error *err);
/* Refuses a job that could never run. A held one only draws a warning, since it can be changed
 * before it is released. */
int admit_job(struct core *core, const struct owner *owner, const JobSpec *spec, bool held,
              struct warnings *warnings, struct error *err);

/* A job that is in no table, to ask the scheduler about. */
struct job admit_stand_in(const struct core *core, const struct owner *owner, const JobSpec *spec);
