/* What a listener asks of channel.c. */
#pragma once

#include "net/callers.h"
#include "net/channel.h"

/* Where channels arrive, and wait until they are open. */
struct lobby {
    uv_loop_t *loop;
    const struct channel_handlers *handlers;
    void *context;
    key_finder *find_key; /* NULL for a Unix socket */
    struct caller_cache callers;
    struct list waiting; /* oldest first */
    size_t waiting_count;
};

/* Takes the descriptor over. */
void lobby_admit(struct lobby *lobby, int fd);
/* Drops the channel that has waited longest, of which the handlers never hear. */
void lobby_drop_oldest(struct lobby *lobby);
