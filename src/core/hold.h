/* Holding a job back. A running job runs on, and stays held if it is requeued. */
#pragma once

#include "core/state.h"

/* The hold that this caller puts on the job. Only an operator can undo an operator's. */
JobRecord__Hold hold_by(const struct call *call, const struct entry *entry);
/* Whether it has lost its nodes more often than MaxBatchRequeue. A release starts that count again.
 */
bool hold_is_for_failures(const struct core *core, const struct entry *entry);
void hold_set(struct core *core, struct entry *entry, JobRecord__Hold hold);
