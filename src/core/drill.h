/* `berth drill`: what the failure of some domains or volumes would do. It changes nothing. */
#pragma once

#include "core/state.h"

int handle_drill(struct core *core, struct call *call, struct error *err);
