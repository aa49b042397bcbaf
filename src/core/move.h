/* Moving live jobs and nodes to a new scheduler, which may assume that its cluster never changes.
 */
#pragma once

#include "core/state.h"

/* Between these two there is no scheduler, and the cluster may be changed or replaced. It must
 * still have every node and device that a job holds. move_finish() takes the cluster. */
NEVER_NULL struct move *move_begin(struct core *core);
void move_finish(struct core *core, struct move *move, struct cluster *cluster);
