/* The door for clients' requests: who may ask for what, and answering a retry as before. */
#pragma once

#include "core/state.h"

typedef int request_handler(struct core *core, struct call *call, struct error *err);

/* Runs the handler on a request that is allowed, and replies unless it defers. True if it replied.
 */
bool request_serve(struct core *core, const struct origin *origin, const Request *request,
                   request_handler *handler);

/* The refusal for ROLE_UNVOUCHED. */
int refuse_unvouched(const struct call *call, struct error *err);
