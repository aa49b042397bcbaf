/* Connecting by TCP: resolves a host off the loop, and tries its addresses in turn. */
#pragma once

#include <uv.h>

#include "base/error.h"

/* `done` is called once, from the loop, with a connected socket or with -1 and the cause. After
 * that the dial is gone. */
struct dial;
typedef void dial_done(void *context, int fd, const char *why);

struct dial *dial_start(uv_loop_t *loop, const char *host, uint16_t port, dial_done *done,
                        void *context, struct error *err);
/* `done` will not be called. */
void dial_cancel(struct dial *dial);
