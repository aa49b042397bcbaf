#include "base/times.h"
#include "sim/chart.h"
#include "unit.h"

/* Takes the axis. */
static void assert_ticks(struct axis axis, const char *expected)
{
    struct buf labels = {0};
    vec_each (tick, &axis.ticks) {
        assert_true(tick->value >= axis.least && tick->value <= axis.most);
        buf_separate(&labels, "|");
        buf_puts(&labels, tick->label);
    }
    assert_string_equal(buf_text(&labels), expected);
    buf_free(&labels);
    vec_free(&axis.ticks);
}

TEST(ticks_fall_on_round_values)
{
    struct arena arena = {0};
    assert_ticks(axis_of_numbers(100, "%", &arena), "0%|20%|40%|60%|80%|100%");
    assert_ticks(axis_of_numbers(1710, "", &arena), "0|500|1,000|1,500|2,000");
    assert_ticks(axis_of_numbers(0, "", &arena), "0|0.2|0.4|0.6|0.8|1");
    assert_ticks(axis_of_durations(700, 2 * HOUR), "10 min|1 h|6 h");
    assert_ticks(axis_of_durations(0, 0), "\u2264 1 s|10 s");
    assert_ticks(axis_of_time(0, 5 * DAY, false, &arena), "day 0|day 1|day 2|day 3|day 4|day 5");
    assert_ticks(axis_of_time(10 * DAY, 130 * DAY, true, &arena),
                 "Feb 1970|Mar 1970|Apr 1970|May 1970");
    arena_free(&arena);
}

TEST(text_stays_text)
{
    struct buf out = {0};
    html_put(&out, "<a href='x'>&\"\033\xff");
    assert_string_equal(buf_text(&out), "&#60;a href=&#39;x&#39;&#62;&#38;&#34;\\x1b\\xff");
    buf_free(&out);
}
