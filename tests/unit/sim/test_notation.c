#include "base/text.h"
#include "base/times.h"
#include "sim/notation.h"
#include "sim/words.h"
#include "unit.h"

static const struct notation unknown;

TEST(numbers_that_speak_for_themselves)
{
    static const struct {
        const char *text;
        double value;
    } cases[] = {
        {"12", 12},
        {"-1", -1},
        {"+3", 3},
        {"2.5", 2.5},
        {"2,5", 2.5},
        {"0.250", 0.25},
        {"1e3", 1000},
        {"2,5E+02", 250},
        {"1,234.5", 1234.5},
        {"1.234,5", 1234.5},
        {"1,234,567", 1234567},
        {"1234.500", 1234.5},
        {"1 234", 1234},
        {"1\u202f234,5", 1234.5},
        {"1'234", 1234},
        {"\uff14\uff0e\uff15", 4.5},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        double value = 0;
        const char *rest = "?";
        if (notation_number(&unknown, cases[i].text, &value, &rest) != READING_OK || *rest ||
            value != cases[i].value)
            fail_msg("%s was read as %g", cases[i].text, value);
    }
}

TEST(what_is_no_number_is_garbled)
{
    static const char *const cases[] = {"", "-", ".", "inf", "about 3", "1.2.3", "12,34,5", "1 2"};
    double value;
    const char *rest;
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        assert_int_equal(notation_number(&unknown, cases[i], &value, &rest), READING_GARBLED);
}

TEST(another_number_settles_what_a_mark_means)
{
    struct notation notation = {0};
    double value;
    const char *rest;
    notation_learn_number(&notation, "1.234");
    assert_int_equal(notation_number(&notation, "1.500", &value, &rest), READING_AMBIGUOUS);

    notation_learn_number(&notation, "66,5");
    assert_int_equal(notation_number(&notation, "1.500", &value, &rest), READING_OK);
    assert_true(value == 1500);

    notation_learn_number(&notation, "66.5");
    assert_int_equal(notation_number(&notation, "1.500", &value, &rest), READING_AMBIGUOUS);
}

TEST(durations_on_a_clock)
{
    static const struct {
        const char *text;
        seconds value;
    } cases[] = {
        {"01:00:05", 3605},
        {"10:30", 630},
        {"2-01:00:00", 49 * HOUR},
        {"00:00:07.250", 7},
        {"2 days 03:00:00", 51 * HOUR},
        {"1 day, 0:00:01", DAY + 1},
        {"UNLIMITED", FOREVER},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        double value = 0;
        assert_int_equal(notation_clock(cases[i].text, &value), READING_OK);
        assert_int_equal((seconds)value, cases[i].value);
    }
    assert_int_equal(notation_clock("soon", &(double){0}), READING_GARBLED);
}

TEST(one_moment_in_many_spellings)
{
    static const char *const cases[] = {
        "2024-03-14T15:09:00",
        "2024-03-14 15:09",
        "2024/3/14 15:09:00.123",
        "2024-03-14T15:09:00Z",
        "2024-03-14T17:09+02:00",
        "2024-03-14 10:09:00 -0500",
        "14.03.2024 15:09",
        "3/14/24 3:09 PM",
        "14-Mar-2024 15:09:00",
        "Thu, 14 Mar 2024 15:09 GMT",
        "March 14, 2024 3:09\u202fpm",
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        double value = 0;
        if (notation_date(&unknown, cases[i], &value) != READING_OK || value != 1710428940)
            fail_msg("%s was read as %.0f", cases[i], value);
    }
}

TEST(dates_that_do_not_exist_are_garbled)
{
    static const char *const cases[] = {"2023-02-29", "2024-13-01",       "31/31/2024",
                                        "2024-03-00", "2024-03-14 25:00", "2024-03-14 15:09 CET"};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        assert_int_equal(notation_date(&unknown, cases[i], &(double){0}), READING_GARBLED);
}

TEST(another_date_settles_whether_the_day_is_first)
{
    struct notation european = {0}, american = {0};
    double value;
    assert_int_equal(notation_date(&unknown, "01/02/1970", &value), READING_AMBIGUOUS);
    assert_int_equal(notation_date(&unknown, "02/02/1970", &value), READING_OK);

    notation_learn_date(&european, "13/02/1970");
    assert_int_equal(notation_date(&european, "01/02/1970", &value), READING_OK);
    assert_true(value == 31 * DAY);
    notation_learn_date(&american, "02/13/1970");
    assert_int_equal(notation_date(&american, "01/02/1970", &value), READING_OK);
    assert_true(value == DAY);
}

TEST(figures_for_people)
{
    struct arena arena = {0};
    assert_string_equal(words_number(&arena, 1002003), "1,002,003");
    assert_string_equal(words_counted(&arena, 1, "job"), "1 job");
    assert_string_equal(words_duration(&arena, 45.2), "45s");
    assert_string_equal(words_duration(&arena, 59.7), "1m 00s");
    assert_string_equal(words_duration(&arena, 6834.6), "1h 54m");
    assert_string_equal(words_duration(&arena, 2 * DAY - 1), "2d 00h");
    arena_free(&arena);
}
