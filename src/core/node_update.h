/* `scontrol update` of nodes: draining them, taking them down, and bringing them back. */
#pragma once

#include "core/state.h"

int handle_update_nodes(struct core *core, struct call *call, struct error *err);
/* Gives each node the Weight and Features that the configuration has for it. */
void node_updates_drop(struct core *core);
/* Root on a node may set that node's State and Reason, as a health check must, unless someone else
 * has taken it out of service. */
bool node_update_is_own(struct core *core, const struct call *call);
