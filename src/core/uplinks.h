/* Noting which attempts shared an uplink, so that reports can keep their timings apart.
 *
 * A job uses the uplink of each domain that holds some of its nodes and not all, whether or not it
 * declares a rate. The levels that count are those of the ladder above `host`, and any other in
 * which a DomainName row declares an uplink. */
#pragma once

#include "core/state.h"

/* For a job that holds its allocation. Marks it, and those whose uplinks it joins. */
void uplinks_join(struct core *core, struct entry *entry);
void uplinks_leave(struct core *core, const struct entry *entry);
