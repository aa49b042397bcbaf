/* The topology, as clients see it. */
#pragma once

#include "core/state.h"

int handle_list_topology(struct core *core, struct call *call, struct error *err);
