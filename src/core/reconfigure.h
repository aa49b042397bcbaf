/* `scontrol reconfigure`. Files that would take from a running job are refused. */
#pragma once

#include "core/state.h"

int handle_reconfigure(struct core *core, struct call *call, struct error *err);
