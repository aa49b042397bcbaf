/* Numbers, durations and dates, as programs, spreadsheets and people write them.
 *
 * Alone, "1,234" and "01/02/2024" each have two meanings. Other values of the same file usually
 * settle which, so a reader first lets a notation learn from all of them. */
#pragma once

#include <stdbool.h>

/* A set of these is what a file has shown of itself. It settles a doubt if it has one member. */
enum {
    DECIMAL_POINT = 1,
    DECIMAL_COMMA = 2,
    DAY_FIRST = 1,
    MONTH_FIRST = 2,
};

struct notation {
    unsigned decimal, date_order;
};

enum reading {
    READING_OK,
    READING_GARBLED,
    READING_AMBIGUOUS,
};

void notation_learn_number(struct notation *notation, const char *text);
void notation_learn_date(struct notation *notation, const char *text);

/* 12, -1, 2.5, 2,5, 1e3, 1,234.5, 1 234. `*rest` is left at what follows, such as a unit. */
enum reading notation_number(const struct notation *notation, const char *text, double *value,
                             const char **rest);
/* Seconds, from [D-]H:M:S, M:S or "2 days 03:00:00". UNLIMITED is FOREVER. */
enum reading notation_clock(const char *text, double *value);
/* Unix time, from a date and perhaps a time of day. With no offset it is taken as UTC, so that a
 * trace means the same everywhere. */
enum reading notation_date(const struct notation *notation, const char *text, double *value);
