/* Times and sizes, against the tables that were observed on Slurm and beyond them. */
#include <time.h>

#include "base/file.h"
#include "base/sizes.h"
#include "base/text.h"
#include "base/times.h"
#include "unit.h"

static struct error err;
static struct buf shown;

typedef const char *reformatter(const char *text);

static const char *as_time_limit(const char *text)
{
    seconds limit;
    if (time_limit_parse(text, &limit, &err) < 0)
        return "ERROR";
    buf_clear(&shown);
    duration_format(&shown, limit);
    return buf_text(&shown);
}

static const char *as_size(const char *text)
{
    uint64_t mib;
    if (size_parse_mib(text, &mib, &err) < 0)
        return "ERROR";
    buf_clear(&shown);
    size_format_mib(&shown, mib);
    return buf_text(&shown);
}

static const char *as_count(const char *text)
{
    uint64_t milli;
    if (count_parse_milli(text, &milli, &err) < 0)
        return "ERROR";
    buf_clear(&shown);
    count_format_milli(&shown, milli);
    return buf_text(&shown);
}

static void check(reformatter *reformat, const char *text, const char *expected)
{
    const char *result = reformat(text);
    if (!text_equal(result, expected))
        fail_msg("'%s' gives %s, and not %s", text, result, expected);
}

/* Returns the number of rows. Those that Berth may accept have tests of their own. */
static size_t check_table(const char *path, reformatter *reformat)
{
    struct buf table = {0};
    assert_int_equal(file_read(path, 1 << 20, &table, &err), 0);
    char *rest = buf_text(&table);
    strsep(&rest, "\n");
    size_t rows = 0;
    for (char *row; (row = strsep(&rest, "\n")) && *row; rows++) {
        const char *text = strsep(&row, "\t"), *expected = strsep(&row, "\t");
        if (!strstr(row, "may accept"))
            check(reformat, text, strstr(row, "defect: refuse") ? "ERROR" : expected);
    }
    buf_free(&table);
    return rows;
}

TEST(time_limits_are_read_as_slurm_reads_them)
{
    assert_int_equal(check_table(SAMPLES_DIR "/time-formats.tsv", as_time_limit), 48);
}

TEST(a_time_may_have_a_unit)
{
    check(as_time_limit, "1h", "01:00:00");
    check(as_time_limit, "30m", "00:30:00");
    check(as_time_limit, "2d", "2-00:00:00");
    check(as_time_limit, "90seconds", "00:02:00");
    check(as_time_limit, "1h30m", "ERROR");
    check(as_time_limit, "18446744073709551615-0", "ERROR");
}

TEST(short_durations_drop_leading_fields)
{
    const struct {
        seconds duration;
        const char *text;
    } cases[] = {{0, "0:00"},
                 {59, "0:59"},
                 {3599, "59:59"},
                 {HOUR, "1:00:00"},
                 {DAY + 5, "1-00:00:05"},
                 {FOREVER, "UNLIMITED"}};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        buf_clear(&shown);
        duration_format_short(&shown, cases[i].duration);
        assert_string_equal(buf_text(&shown), cases[i].text);
    }
}

TEST(sizes_are_read_as_slurm_reads_them)
{
    assert_int_equal(check_table(SAMPLES_DIR "/memory-formats.tsv", as_size), 35);
}

TEST(a_size_may_have_a_fraction_or_an_iec_unit)
{
    check(as_size, "4GiB", "4G");
    check(as_size, "4Gi", "4G");
    check(as_size, "1.5G", "1536M");
    check(as_size, "0.1G", "103M");
    check(as_size, "1.G", "ERROR");
    check(as_size, "18446744073709551615T", "ERROR");
}

TEST(counts_are_exact_to_a_thousandth)
{
    const char *cases[][2] = {{"2", "2"},        {"4k", "4096"},     {"0.25", "0.25"},
                              {"1.050", "1.05"}, {"0.001", "0.001"}, {"0.0001", "ERROR"},
                              {"-1", "ERROR"},   {"", "ERROR"},      {"99999999999T", "ERROR"}};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        check(as_count, cases[i][0], cases[i][1]);
}

static enum moment_bias bias;

/* It is 13:30 on Saturday 28 March 2026, and the clocks go forward tonight. */
static const char *as_moment(const char *text)
{
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    seconds moment;
    if (moment_parse(text, 1774701000, bias, &moment, &err) < 0)
        return "ERROR";
    buf_clear(&shown);
    moment_format(&shown, moment);
    return buf_text(&shown);
}

TEST(a_moment_to_come)
{
    const char *cases[][2] = {
        {"now", "2026-03-28T13:30:00"},
        {"now+60", "2026-03-28T13:31:00"},
        {"now+1hour", "2026-03-28T14:30:00"},
        {"NOW+1days", "2026-03-29T14:30:00"},
        {"16:00", "2026-03-28T16:00:00"},
        {"09:15:30", "2026-03-29T09:15:30"},
        {"4:00 PM", "2026-03-28T16:00:00"},
        {"12am", "2026-03-29T00:00:00"},
        {"noon", "2026-03-29T12:00:00"},
        {"teatime", "2026-03-28T16:00:00"},
        {"tomorrow", "2026-03-29T00:00:00"},
        {"noon tomorrow", "2026-03-29T12:00:00"},
        {"2030-01-20", "2030-01-20T00:00:00"},
        {"2030-01-20T12", "2030-01-20T12:00:00"},
        {"2030-01-20 12:34:56", "2030-01-20T12:34:56"},
        {"04/01/27-08:00", "2027-04-01T08:00:00"},
        {"040127", "2027-04-01T00:00:00"},
        {"04.01", "2026-04-01T00:00:00"},
        {"0102", "2027-01-02T00:00:00"},
        {"2026-02-30", "ERROR"},
        {"13/01", "ERROR"},
        {"24:00", "ERROR"},
        {"now+1fortnight", "ERROR"},
        {"16", "ERROR"},
        {"", "ERROR"},
    };
    bias = MOMENT_FUTURE;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        check(as_moment, cases[i][0], cases[i][1]);
}

TEST(a_moment_gone_by)
{
    bias = MOMENT_PAST;
    check(as_moment, "now-2weeks", "2026-03-14T13:30:00");
    check(as_moment, "midnight", "2026-03-28T00:00:00");
    check(as_moment, "09:15", "2026-03-28T09:15:00");
    check(as_moment, "0102", "2026-01-02T00:00:00");
    check(as_moment, "12/24", "2025-12-24T00:00:00");
}
