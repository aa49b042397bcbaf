/* The replies to recent changing requests, by token. A client whose reply was lost asks again, gets
 * the same answer, and changes nothing twice. */
#pragma once

#include "core/state.h"

void receipt_keep(struct core *core, const struct origin *origin, const Request *request,
                  const Reply *reply);
/* Sends the earlier reply, if this user has had one for this token. */
bool receipt_replay(struct core *core, const struct origin *origin, const Request *request);

void receipt_restore(struct core *core, const Receipt *receipt);
void receipts_expire(struct core *core);
void receipts_free(struct core *core);
