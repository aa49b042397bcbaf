/* An error, as a client is told it. */
#pragma once

#include "base/error.h"
#include "wire/request.pb-c.h"

/* The reply borrows `room`, and the error's sentence. */
static inline Reply refusal_reply(Refusal *room, const struct error *err)
{
    *room = (Refusal)REFUSAL__INIT;
    room->code = err->code;
    room->message = err->message;
    Reply reply = REPLY__INIT;
    reply.error = room;
    return reply;
}
