/* What berth-sim says on standard error. Control characters are shown as escapes. */
#pragma once

#include "base/error.h"

PRINTF(2, 3) void console_say(const char *level, const char *format, ...);

/* A short run says nothing. A long one rewrites a line on a terminal, and elsewhere adds a line
 * now and then. */
struct progress {
    const char *label, *unit;
    size_t total;
    int64_t began_ms, due_ms;
    bool on_terminal, shown;
};

struct progress progress_begin(const char *label, size_t total, const char *unit);
/* Cheap enough to call for every event. */
void progress_update(struct progress *progress, size_t done);
void progress_end(struct progress *progress);
