/* Cancelling, signalling, holding, releasing, requeueing and updating the jobs that a user names.
 */
#pragma once

#include "core/state.h"

int handle_act(struct core *core, struct call *call, struct error *err);
