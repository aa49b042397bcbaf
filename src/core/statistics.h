/* What sdiag reports, and `scontrol show licenses`, `volumes` and `uplinks`. */
#pragma once

#include "core/state.h"

int handle_read_statistics(struct core *core, struct call *call, struct error *err);
