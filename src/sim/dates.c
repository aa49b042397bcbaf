/* The dates of notation.h. */
#include <ctype.h>
#include <time.h>

#include "base/text.h"
#include "base/times.h"
#include "sim/notation.h"

struct date {
    uint64_t year, month, day;
    bool order_unknown; /* written day first or month first: `day` has whichever came first */
};

static const char *const months[] = {"january",   "february", "march",    "april",
                                     "may",       "june",     "july",     "august",
                                     "september", "october",  "november", "december"};
static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                       "friday", "saturday", "sunday"};

/* A name, or three letters or more of it. Returns its number from 1, or 0. */
static uint64_t scan_name(const char **cursor, const char *const *names, size_t count)
{
    size_t length = 0;
    while (isalpha((unsigned char)(*cursor)[length]))
        length++;
    for (size_t i = 0; length >= 3 && i < count; i++) {
        if (strncasecmp(*cursor, names[i], length) == 0) {
            *cursor += length;
            return i + 1;
        }
    }
    return 0;
}

static void skip_any(const char **cursor, const char *characters)
{
    *cursor += strspn(*cursor, characters);
}

static void skip_spaces(const char **cursor)
{
    while (scan_char(cursor, ' ') || scan_word_nocase(cursor, "\u00a0") ||
           scan_word_nocase(cursor, "\u202f"))
        continue;
}

static bool scan_date(const char **cursor, struct date *date)
{
    uint64_t parts[3];
    int named = -1;
    scan_name(cursor, weekdays, ARRAY_LEN(weekdays));
    for (int i = 0; i < 3; i++) {
        skip_any(cursor, i ? "-/., " : ", ");
        if (i < 2 && (parts[i] = scan_name(cursor, months, ARRAY_LEN(months))))
            named = i;
        else if (!scan_number(cursor, &parts[i]))
            return false;
    }
    if (parts[0] > 999)
        *date = (struct date){parts[0], parts[1], parts[2], false};
    else if (named == 0)
        *date = (struct date){parts[2], parts[0], parts[1], false};
    else
        *date = (struct date){parts[2], parts[1], parts[0], named < 0};
    if (date->year < 100)
        date->year += date->year < 70 ? 2000 : 1900;
    return true;
}

static bool scan_time_of_day(const char **cursor, seconds *time)
{
    uint64_t hour = 0, minute = 0, second = 0;
    skip_any(cursor, "Tt_, ");
    if (**cursor &&
        (!scan_number(cursor, &hour) || !scan_char(cursor, ':') || !scan_number(cursor, &minute)))
        return false;
    if (scan_char(cursor, ':') && !scan_number(cursor, &second))
        return false;
    if (scan_char(cursor, '.') || scan_char(cursor, ','))
        skip_any(cursor, "0123456789");
    skip_spaces(cursor);
    if (hour <= 12 && scan_word_nocase(cursor, "am"))
        hour %= 12;
    else if (hour <= 12 && scan_word_nocase(cursor, "pm"))
        hour = hour % 12 + 12;
    *time = (seconds)(hour * HOUR + minute * MINUTE + second);
    return hour <= 24 && minute < 60 && second <= 60;
}

/* Z, UTC, +02, +0200 or +02:00; or nothing. */
static bool scan_offset(const char **cursor, seconds *offset)
{
    uint64_t hours = 0, minutes = 0;
    skip_spaces(cursor);
    if (!scan_word_nocase(cursor, "Z") && !scan_word_nocase(cursor, "UTC"))
        scan_word_nocase(cursor, "GMT");
    seconds sign = scan_char(cursor, '-') ? -1 : scan_char(cursor, '+');
    const char *digits = *cursor;
    if (sign && !scan_number(cursor, &hours))
        return false;
    if (*cursor - digits > 2) {
        minutes = hours % 100;
        hours /= 100;
    } else if (sign && scan_char(cursor, ':') && !scan_number(cursor, &minutes)) {
        return false;
    }
    if (hours > 24 || minutes >= 60)
        return false;
    *offset = sign * (seconds)(hours * HOUR + minutes * MINUTE);
    return true;
}

static unsigned possible_orders(const struct date *date)
{
    return (date->month <= 12 ? DAY_FIRST : 0U) | (date->day <= 12 ? MONTH_FIRST : 0U);
}

void notation_learn_date(struct notation *notation, const char *text)
{
    struct date date;
    if (scan_date(&text, &date) && date.order_unknown &&
        possible_orders(&date) != (DAY_FIRST | MONTH_FIRST))
        notation->date_order |= possible_orders(&date);
}

static bool midnight_of(const struct date *date, seconds *midnight)
{
    if (date->year < 1900 || date->year > 9999 || date->month > 12 || date->day > 31)
        return false;
    struct tm fields = {.tm_year = (int)date->year - 1900,
                        .tm_mon = (int)date->month - 1,
                        .tm_mday = (int)date->day};
    *midnight = timegm(&fields);
    return fields.tm_mon == (int)date->month - 1 && fields.tm_mday == (int)date->day;
}

enum reading notation_date(const struct notation *notation, const char *text, double *value)
{
    struct date date;
    seconds midnight, time, offset;
    if (!scan_date(&text, &date) || !scan_time_of_day(&text, &time) ||
        !scan_offset(&text, &offset) || *text)
        return READING_GARBLED;

    if (date.order_unknown && date.day != date.month) {
        unsigned orders = possible_orders(&date);
        if (!orders)
            return READING_GARBLED;
        if (orders == (DAY_FIRST | MONTH_FIRST))
            orders = notation->date_order;
        if (orders == MONTH_FIRST)
            date = (struct date){.year = date.year, .month = date.day, .day = date.month};
        else if (orders != DAY_FIRST)
            return READING_AMBIGUOUS;
    }
    if (!midnight_of(&date, &midnight))
        return READING_GARBLED;
    *value = (double)(midnight + time - offset);
    return READING_OK;
}
