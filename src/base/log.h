/* A daemon's log: one timestamped line on standard error for each call, from any thread.
 * Control characters in users' text are written as escapes, so they cannot forge a line. */
#pragma once

#include "base/mem.h"

PRINTF(2, 3) void log_line(const char *level, const char *format, ...);

#define log_info(...) log_line("info", __VA_ARGS__)
#define log_warning(...) log_line("warning", __VA_ARGS__)
#define log_error(...) log_line("error", __VA_ARGS__)
