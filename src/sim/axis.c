/* The axes of chart.h: their ranges, and where their ticks go. */
#include <math.h>
#include <time.h>

#include "base/times.h"
#include "sim/chart.h"
#include "sim/words.h"

enum {
    MOST_STEPS = 5,
    MOST_TIME_STEPS = 8,
    WEEK = 7 * DAY,
    MONTH = 30 * DAY,
    YEAR = 365 * DAY,
};

struct axis axis_of_numbers(double most, const char *suffix, struct arena *arena)
{
    most = fmax(most, 1);
    double step = pow(10, floor(log10(most / MOST_STEPS)));
    for (int i = 0; most / step > MOST_STEPS; i++)
        step *= i == 1 ? 2.5 : 2;
    struct axis axis = {.most = ceil(most / step) * step};
    for (int i = 0; i * step < axis.most + step / 2; i++) {
        const char *number = step < 1 ? arena_printf(arena, "%g", i * step)
                                      : words_number(arena, (uint64_t)(i * step));
        vec_push(&axis.ticks,
                 (struct tick){i * step, .label = arena_printf(arena, "%s%s", number, suffix)});
    }
    return axis;
}

struct axis axis_of_durations(double least, double most)
{
    static const struct {
        double value;
        const char *label;
    } marks[] = {
        {1, "\u2264 1 s"},  {10, "10 s"},      {MINUTE, "1 min"}, {10 * MINUTE, "10 min"},
        {HOUR, "1 h"},      {6 * HOUR, "6 h"}, {DAY, "1 day"},    {WEEK, "1 week"},
        {MONTH, "30 days"}, {YEAR, "1 year"},
    };
    size_t first = 0, last = ARRAY_LEN(marks) - 1;
    while (first + 1 < last && marks[first + 1].value <= least)
        first++;
    while (last > first + 1 && marks[last - 1].value >= most)
        last--;
    struct axis axis = {
        .least = marks[first].value, .most = fmax(marks[last].value, most), .is_logarithmic = true};
    for (size_t i = first; i <= last; i++)
        vec_push(&axis.ticks, (struct tick){marks[i].value, .label = marks[i].label});
    return axis;
}

static const char *date_label(time_t moment, const char *format, struct arena *arena)
{
    char text[64] = "";
    struct tm fields;
    if (gmtime_r(&moment, &fields))
        strftime(text, sizeof text, format, &fields);
    return arena_strdup(arena, text);
}

/* Months are not of one length, so these ticks follow the calendar. */
static void tick_months(struct axis *axis, int months, struct arena *arena)
{
    struct tm start = {0};
    gmtime_r(&(time_t){(time_t)axis->least}, &start);
    for (int month = 0;; month += months) {
        time_t moment =
            timegm(&(struct tm){.tm_year = start.tm_year, .tm_mon = month, .tm_mday = 1});
        if ((double)moment > axis->most)
            return;
        if ((double)moment >= axis->least)
            vec_push(&axis->ticks,
                     (struct tick){(double)moment, .label = date_label(moment, "%b %Y", arena)});
    }
}

static const char *time_label(seconds time, seconds step, bool is_dated, struct arena *arena)
{
    if (is_dated)
        return date_label(time,
                          step >= DAY      ? "%-d %b"
                          : step >= MINUTE ? "%-d %b %H:%M"
                                           : "%T",
                          arena);
    return step >= DAY ? arena_printf(arena, "day %s", words_number(arena, (uint64_t)time / DAY))
                       : words_duration(arena, (double)time);
}

struct axis axis_of_time(double from, double to, bool is_dated, struct arena *arena)
{
    static const seconds steps[] = {
        1,           2,           5,     15,        30,        MINUTE,    2 * MINUTE, 5 * MINUTE,
        15 * MINUTE, 30 * MINUTE, HOUR,  3 * HOUR,  6 * HOUR,  12 * HOUR, DAY,        2 * DAY,
        WEEK,        2 * WEEK,    MONTH, 2 * MONTH, 3 * MONTH, 6 * MONTH};
    seconds step = 1;
    for (size_t i = 1; (to - from) / (double)step > MOST_TIME_STEPS; i++)
        step = i < ARRAY_LEN(steps) ? steps[i] : 2 * step;

    struct axis axis = {is_dated ? "Date (UTC)" : "Time since the first submission", .least = from,
                        .most = to};
    if (is_dated && step >= MONTH) {
        tick_months(&axis, (int)(step / MONTH), arena);
        return axis;
    }
    for (seconds time = DIV_CEIL((seconds)from, step) * step; (double)time <= to; time += step)
        vec_push(&axis.ticks,
                 (struct tick){(double)time, .label = time_label(time, step, is_dated, arena)});
    return axis;
}
