/* Which waiting jobs the scheduler may consider. */
#pragma once

#include "core/state.h"

/* Tells the scheduler how many jobs a waiting entry stands for, as a review does too. */
void queue_count(struct core *core, const struct entry *entry);

/* Puts a waiting job in the scheduler's queue or takes it out, as its hold, begin time, dependency
 * and array now allow, and ends it if it can no longer start. Does nothing to other jobs. */
void queue_review(struct core *core, struct entry *entry);
