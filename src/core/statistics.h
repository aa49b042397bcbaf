/* What sdiag and `scontrol show licenses` report. */
#pragma once

#include "core/state.h"

int handle_read_statistics(struct core *core, struct call *call, struct error *err);
