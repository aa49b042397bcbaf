/* `berth why`: what holds a job back and what would help, or why it runs where it does. */
#pragma once

#include "core/state.h"

int handle_explain(struct core *core, struct call *call, struct error *err);
