/* Looking for the controller that leads. Each is dialled at once, so that one which hangs delays
 * nobody. The uplink greets the first to answer, and the others wait in case that is a standby. */
#pragma once

#include "base/vec.h"
#include "net/channel.h"

struct agent;

struct way {
    struct agent *agent;
    char *address;           /* NULL for that in the uplink's file */
    struct channel *channel; /* while it dials, or waits */
    bool is_open;
    uv_timer_t redial;
    uint64_t pause_ms;
};

struct ways {
    VEC(struct way *) all;
    char *excuse; /* the last that a standby gave, or NULL */
};

/* Does nothing if it is known. */
void ways_add(struct agent *agent, const char *address);
/* The uplink has no channel: hands it the next that is open, now or later. */
void ways_seek(struct agent *agent);
/* The one that was taken leads, and the others are given up. */
void ways_settle(struct agent *agent);
/* The next attempts come after the shortest pause. */
void ways_hurry(struct agent *agent);
void ways_note_excuse(struct agent *agent, const char *excuse);
