/* Changing the configuration under live jobs. */
#pragma once

#include "core/state.h"

int handle_reconfigure(struct core *core, struct call *call, struct error *err);

/* Between these two there is no scheduler, and the cluster may be changed or replaced. It must
 * still have every node and device that a job holds. move_finish() takes the cluster. */
NEVER_NULL struct move *move_begin(struct core *core);
void move_finish(struct core *core, struct move *move, struct cluster *cluster);
