/* `scontrol update` of a partition. What it sets is stored, and holds over restarts until the next
 * `scontrol reconfigure`. */
#pragma once

#include "core/state.h"

#define OVERRIDE_FAMILY "partition"

int handle_update_partition(struct core *core, struct call *call, struct error *err);

/* Before any job is adopted. */
void override_restore(struct core *core, const Entry *stored);
/* Deletes them from the store too. */
void overrides_drop(struct core *core);
/* For a core that is ending: gives the cluster back the partitions of its files. */
void overrides_undo(struct core *core);
