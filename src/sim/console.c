#include "sim/console.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

enum {
    QUIET_MS = 2000,
    TERMINAL_INTERVAL_MS = 200,
    LOG_INTERVAL_MS = 10000,
};

#define ERASE_LINE "\r\033[K"

void console_say(const char *level, const char *format, ...)
{
    struct buf line = {0};
    va_list args;
    va_start(args, format);
    text_put_message(&line, format, args);
    va_end(args);
    fflush(stdout);
    fprintf(stderr, "berth: %s: %s", level, buf_text(&line));
    buf_free(&line);
}

struct progress progress_begin(const char *label, size_t total, const char *unit)
{
    int64_t now = clock_steady_ms();
    return (struct progress){label, unit, total, now, now + QUIET_MS, isatty(STDERR_FILENO), false};
}

void progress_update(struct progress *progress, size_t done)
{
    int64_t now = clock_steady_ms();
    if (now < progress->due_ms)
        return;
    progress->due_ms = now + (progress->on_terminal ? TERMINAL_INTERVAL_MS : LOG_INTERVAL_MS);
    progress->shown = true;
    fprintf(stderr, "%sberth: %s: %zu of %zu %s (%zu%%) after %d s%s",
            progress->on_terminal ? ERASE_LINE : "", progress->label, done, progress->total,
            progress->unit, 100 * done / MAX(progress->total, 1),
            (int)((now - progress->began_ms) / 1000), progress->on_terminal ? "" : "\n");
}

void progress_end(struct progress *progress)
{
    if (progress->shown && progress->on_terminal)
        fputs(ERASE_LINE, stderr);
}
