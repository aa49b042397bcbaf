/* Keeping the scheduler's meters of usage in the store. */
#pragma once

#include "core/state.h"

#define USAGE_FAMILY "usage"

/* Adds the meters that have changed to the batch that is being completed. */
void usage_store(struct core *core);
void usage_restore(struct core *core, const Entry *entry);

/* RawUsage=0. An account's goes for all that is beneath it. Follow the last with
 * sched_follow_roster(), which goes over the whole roster. */
void usage_reset_association(struct core *core, const struct association *association);
void usage_reset_qos(struct core *core, const struct qos *qos);
