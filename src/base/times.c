#include "base/times.h"

#include <time.h>

#include "base/text.h"

#define MOST_DURATION (INT64_C(100) * 365 * DAY)

static const struct {
    const char *name;
    seconds length;
} units[] = {
    {"seconds", 1}, {"minutes", MINUTE}, {"hours", HOUR}, {"days", DAY}, {"weeks", 7 * DAY},
};

/* Any beginning of a unit's name: m, min, minutes. */
static bool scan_unit(const char **cursor, seconds *length)
{
    size_t typed = strlen(*cursor);
    for (size_t i = 0; typed && i < ARRAY_LEN(units); i++) {
        if (strncasecmp(*cursor, units[i].name, typed) == 0) {
            *cursor += typed;
            *length = units[i].length;
            return true;
        }
    }
    return false;
}

/* Large numbers are clamped, so that sums cannot overflow and are still refused as too long. */
static bool scan_amount(const char **cursor, seconds *amount)
{
    uint64_t number;
    if (!scan_number(cursor, &number))
        return false;
    *amount = (seconds)MIN(number, (uint64_t)MOST_DURATION + 1);
    return true;
}

/* Reads A, A:B or A:B:C, and returns how many numbers there were, or 0. */
static size_t scan_fields(const char **cursor, seconds fields[3])
{
    size_t count = 0;
    do {
        if (!scan_amount(cursor, &fields[count++]))
            return 0;
    } while (count < 3 && scan_char(cursor, ':'));
    return count;
}

static bool read_duration(const char *text, seconds *duration)
{
    seconds fields[3] = {0}, unit;
    size_t count = scan_fields(&text, fields);
    if (count == 1 && scan_char(&text, '-')) {
        *duration = fields[0] * DAY;
        fields[0] = 0;
        if (*text && !scan_fields(&text, fields))
            return false;
        *duration += fields[0] * HOUR + fields[1] * MINUTE + fields[2];
    } else if (count == 1 && scan_unit(&text, &unit)) {
        *duration = fields[0] * unit;
    } else if (count == 3) {
        *duration = fields[0] * HOUR + fields[1] * MINUTE + fields[2];
    } else {
        *duration = fields[0] * MINUTE + fields[1];
    }
    return count && !*text;
}

int duration_parse(const char *text, seconds *duration, struct error *err)
{
    if (text_equal(text, "-1") || text_equal_nocase(text, "UNLIMITED") ||
        text_equal_nocase(text, "INFINITE")) {
        *duration = FOREVER;
        return 0;
    }
    seconds length;
    if (!read_duration(text, &length))
        return fail(err, ERR_INVALID,
                    "'%s' is not a time: write MINUTES, HOURS:MINUTES:SECONDS or DAYS-HOURS", text);
    if (length > MOST_DURATION)
        return fail(err, ERR_LIMIT, "the time '%s' is over 100 years: write UNLIMITED", text);
    *duration = length;
    return 0;
}

int time_limit_parse(const char *text, seconds *limit, struct error *err)
{
    seconds length;
    if (duration_parse(text, &length, err) < 0)
        return -1;
    *limit = length == 0 || length == FOREVER ? FOREVER : DIV_CEIL(length, MINUTE) * MINUTE;
    return 0;
}

static void put_field(struct buf *out, seconds value, unsigned width, char after)
{
    buf_put_number(out, (uint64_t)value, width);
    if (after)
        buf_putc(out, after);
}

static void put_duration(struct buf *out, seconds duration, bool brief)
{
    if (duration >= FOREVER / 2) {
        buf_puts(out, "UNLIMITED");
        return;
    }
    duration = MAX(duration, 0);
    if (duration >= DAY)
        put_field(out, duration / DAY, 0, '-');
    if (!brief || duration >= HOUR)
        put_field(out, duration % DAY / HOUR, brief && duration < DAY ? 0 : 2, ':');
    put_field(out, duration % HOUR / MINUTE, brief && duration < HOUR ? 0 : 2, ':');
    put_field(out, duration % MINUTE, 2, 0);
}

void duration_format(struct buf *out, seconds duration)
{
    put_duration(out, duration, false);
}

void duration_format_short(struct buf *out, seconds duration)
{
    put_duration(out, duration, true);
}

void duration_format_words(struct buf *out, seconds duration)
{
    intmax_t minutes = (duration + MINUTE / 2) / MINUTE;
    if (duration < MINUTE)
        buf_printf(out, "%jd s", (intmax_t)MAX(duration, 0));
    else if (minutes < 60)
        buf_printf(out, "%jd min", minutes);
    else if (duration < 2 * (seconds)DAY)
        buf_printf(out, minutes % 60 ? "%jd h %jd min" : "%jd h", minutes / 60, minutes % 60);
    else
        buf_printf(out, "%jd d %jd h", minutes / 60 / 24, minutes / 60 % 24);
}

/* Moments. A calendar reading starts as today's midnight, and each word of the text refines it. */

struct reading {
    struct tm tm;
    bool has_date, has_time, year_implied;
};

static bool scan_int(const char **cursor, int most, int *value)
{
    uint64_t number;
    if (!scan_number(cursor, &number) || number > (uint64_t)most)
        return false;
    *value = (int)number;
    return true;
}

static bool scan_day_name(const char **cursor, struct reading *reading)
{
    static const char *const names[] = {"yesterday", "today", "tomorrow"};
    for (int i = 0; i < (int)ARRAY_LEN(names); i++) {
        if (scan_word_nocase(cursor, names[i])) {
            reading->tm.tm_mday += i - 1;
            return true;
        }
    }
    return false;
}

static bool scan_hour_name(const char **cursor, struct reading *reading)
{
    static const struct {
        const char *name;
        int hour;
    } names[] = {{"midnight", 0}, {"elevenses", 11}, {"noon", 12}, {"fika", 15}, {"teatime", 16}};
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        if (scan_word_nocase(cursor, names[i].name)) {
            reading->tm.tm_hour = names[i].hour;
            return true;
        }
    }
    return false;
}

/* HH:MM[:SS][ AM|PM], or an hour with AM or PM. */
static bool scan_time_of_day(const char **cursor, struct reading *reading)
{
    const char *at = *cursor;
    int hour, minute = 0, second = 0;
    if (!scan_int(&at, 23, &hour))
        return false;
    bool has_minutes = scan_char(&at, ':');
    if (has_minutes &&
        (!scan_int(&at, 59, &minute) || (scan_char(&at, ':') && !scan_int(&at, 59, &second))))
        return false;
    at += strspn(at, " ");
    bool morning = scan_word_nocase(&at, "am"), evening = !morning && scan_word_nocase(&at, "pm");
    if (morning || evening ? hour > 12 : !has_minutes)
        return false;
    reading->tm.tm_hour = morning || evening ? hour % 12 + 12 * evening : hour;
    reading->tm.tm_min = minute;
    reading->tm.tm_sec = second;
    *cursor = at;
    return true;
}

/* YYYY-MM-DD, MM/DD[/YY], MM.DD[.YY] or MMDD[YY]. */
static bool scan_date(const char **cursor, struct reading *reading)
{
    const char *at = *cursor;
    int first, year = -1, month, day;
    if (!scan_int(&at, 999999, &first))
        return false;
    ptrdiff_t digits = at - *cursor;
    char separator = *at;
    if (digits == 4 && scan_char(&at, '-')) {
        year = first;
        if (!scan_int(&at, 12, &month) || !scan_char(&at, '-') || !scan_int(&at, 31, &day))
            return false;
    } else if (scan_char(&at, '/') || scan_char(&at, '.')) {
        month = first;
        if (!scan_int(&at, 31, &day) || (scan_char(&at, separator) && !scan_int(&at, 9999, &year)))
            return false;
    } else if (digits == 4 || digits == 6) {
        year = digits == 6 ? first % 100 : -1;
        first /= digits == 6 ? 100 : 1;
        month = first / 100;
        day = first % 100;
    } else {
        return false;
    }

    struct tm date = {.tm_mon = month - 1, .tm_mday = day};
    date.tm_year = year < 0 ? reading->tm.tm_year : year < 100 ? year + 100 : year - 1900;
    if (timegm(&date) < 0 || date.tm_mon != month - 1 || date.tm_mday != day)
        return false;
    reading->tm.tm_year = date.tm_year;
    reading->tm.tm_mon = date.tm_mon;
    reading->tm.tm_mday = date.tm_mday;
    reading->year_implied = year < 0;
    *cursor = at;
    return true;
}

/* What follows the T of 2030-01-20T12:34, where an hour alone will do. */
static bool read_attached_time(const char *text, struct reading *reading)
{
    return (scan_time_of_day(&text, reading) || scan_int(&text, 23, &reading->tm.tm_hour)) &&
           !*text;
}

static bool read_calendar(const char *text, struct reading *reading)
{
    do {
        if (!reading->has_time &&
            (scan_hour_name(&text, reading) || scan_time_of_day(&text, reading))) {
            reading->has_time = true;
        } else if (!reading->has_date &&
                   (scan_day_name(&text, reading) || scan_date(&text, reading))) {
            reading->has_date = true;
            if (!reading->has_time && *text && strchr("Tt-", *text))
                return read_attached_time(text + 1, reading);
        } else {
            return false;
        }
        text += strspn(text, " ");
    } while (*text);
    return true;
}

/* What follows "now": nothing, or +COUNT[UNIT] or -COUNT[UNIT]. */
static bool read_offset(const char *text, seconds *offset)
{
    *offset = 0;
    if (!*text)
        return true;
    bool past = scan_char(&text, '-');
    seconds count, unit = 1;
    if ((!past && !scan_char(&text, '+')) || !scan_amount(&text, &count))
        return false;
    scan_unit(&text, &unit);
    *offset = past ? -count * unit : count * unit;
    return !*text && count * unit <= MOST_DURATION;
}

static seconds local_moment(struct tm tm)
{
    tm.tm_isdst = -1;
    return mktime(&tm);
}

int moment_parse(const char *text, seconds now, enum moment_bias bias, seconds *moment,
                 struct error *err)
{
    const char *cursor = text;
    seconds offset;
    if (scan_word_nocase(&cursor, "now") && read_offset(cursor, &offset)) {
        *moment = now + offset;
        return 0;
    }

    uint64_t epoch;
    if (*text == '@' && text_to_number(text + 1, FOREVER, &epoch)) {
        *moment = (seconds)epoch;
        return 0;
    }

    struct reading reading = {0};
    localtime_r(&(time_t){now}, &reading.tm);
    reading.tm.tm_hour = reading.tm.tm_min = reading.tm.tm_sec = 0;
    if (!read_calendar(text, &reading))
        return fail(err, ERR_INVALID,
                    "'%s' is not a moment: write it like 16:00, now+1hour or 2030-01-20T12:34",
                    text);
    if (bias == MOMENT_FUTURE && !reading.has_date && local_moment(reading.tm) < now)
        reading.tm.tm_mday++;
    else if (bias == MOMENT_FUTURE && reading.year_implied && local_moment(reading.tm) + DAY <= now)
        reading.tm.tm_year++;
    else if (bias == MOMENT_PAST && reading.year_implied && local_moment(reading.tm) > now + DAY)
        reading.tm.tm_year--;
    *moment = local_moment(reading.tm);
    return 0;
}

void moment_format(struct buf *out, seconds moment)
{
    struct tm tm;
    if (!localtime_r(&(time_t){moment}, &tm)) {
        buf_puts(out, "Unknown");
        return;
    }
    put_field(out, tm.tm_year + 1900, 4, '-');
    put_field(out, tm.tm_mon + 1, 2, '-');
    put_field(out, tm.tm_mday, 2, 'T');
    put_field(out, tm.tm_hour, 2, ':');
    put_field(out, tm.tm_min, 2, ':');
    put_field(out, tm.tm_sec, 2, 0);
}
