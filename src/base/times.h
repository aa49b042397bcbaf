/* Durations and moments, in Slurm's spellings. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* A duration, or a moment counted from the Unix epoch. */
typedef int64_t seconds;

/* No limit, or never. A few of these can be added without overflow. */
#define FOREVER (INT64_C(1) << 60)

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
};

/* M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, to the second. UNLIMITED, INFINITE and -1 are FOREVER. */
int duration_parse(const char *text, seconds *duration, struct error *err);
/* The same as a time limit: rounded up to a minute, and FOREVER for zero. */
int time_limit_parse(const char *text, seconds *limit, struct error *err);

/* [D-]HH:MM:SS as scontrol and sacct print, or UNLIMITED. */
void duration_format(struct buf *out, seconds duration);
/* [D-][H:]M:SS as squeue and sinfo print, or UNLIMITED. */
void duration_format_short(struct buf *out, seconds duration);
/* Rounded, for a sentence: 40 s, 12 min, 3 h 5 min, 2 d 4 h. */
void duration_format_words(struct buf *out, seconds duration);

/* What --begin and sacct -S take, in local time: now+1hour, 16:00, tomorrow, 2026-01-02T10:00.
 * A bare time of day is its next occurrence, or with MOMENT_PAST today's. @SECONDS counts from
 * the epoch, and so means the same in every time zone. */
enum moment_bias {
    MOMENT_FUTURE,
    MOMENT_PAST,
};
int moment_parse(const char *text, seconds now, enum moment_bias bias, seconds *moment,
                 struct error *err);
/* YYYY-MM-DDTHH:MM:SS in local time. */
void moment_format(struct buf *out, seconds moment);
