/* Which of a job's nodes, CPUs and devices a step gets. */
#pragma once

#include "core/state.h"

/* Fills the grants of `record`, whose spec is set, in the scratch arena. ERR_BUSY if the step would
 * fit but for other steps, and ERR_IMPOSSIBLE if it asks for more than the job has. */
int step_place(struct core *core, const struct entry *entry, uint32_t part, StepRecord *record,
               struct error *err);
