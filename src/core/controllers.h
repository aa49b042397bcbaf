/* What the leader knows of a cluster's controllers. It is stored, so that the next leader can tell
 * what has changed. */
#pragma once

#include "core/request.h"

request_handler handle_take_over;

void controllers_restore(struct core *core, const Entry *entry);
/* Fills the reply's `controllers`, if the cluster has standbys. */
void controllers_describe(struct core *core, Reply *reply);
/* Tells an agent where else to look, and how soon. */
void controllers_welcome(struct core *core, Welcome *welcome);
