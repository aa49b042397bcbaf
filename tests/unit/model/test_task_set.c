#include "model/task_set.h"
#include "unit.h"

static struct error err;

static void assert_tasks(const struct task_set *set, const char *expected, uint32_t count)
{
    struct buf text = {0};
    task_set_format(set, &text);
    assert_string_equal(buf_text(&text), expected);
    assert_int_equal(task_set_count(set), count);
    buf_free(&text);
}

TEST(arrays_are_sorted_and_merged)
{
    const struct {
        const char *typed, *shown;
        uint32_t count, throttle;
    } cases[] = {
        {"0-15", "0-15", 16, 0},    {"[1-5]", "1-5", 5, 0},
        {"0-99%8", "0-99", 100, 8}, {"0-15:4", "0-12:4", 4, 0},
        {"7,1-3", "1-3,7", 4, 0},   {"1-5,3-9", "1-9", 9, 0},
        {"2,2,2", "2", 1, 0},       {"0-4000000", "0-4000000", 4000001, 0},
        {"0,1-4:2", "0-1,3", 3, 0}, {"1-3:2,4-6", "1,3-6", 5, 0},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct task_set set = {0};
        uint32_t throttle;
        assert_int_equal(task_set_parse(&set, cases[i].typed, 4000001, &throttle, &err), 0);
        assert_tasks(&set, cases[i].shown, cases[i].count);
        assert_int_equal(throttle, cases[i].throttle);
        task_set_free(&set);
    }
}

TEST(a_malformed_array_names_its_fault)
{
    const char *cases[][2] = {
        {"", "missing"},
        {"5-1", "backwards"},
        {"1-", "no end"},
        {"1-9:0", "step"},
        {"1-9%", "at once"},
        {"1;2", "ranges"},
        {"1001", "MaxArraySize=1001"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct task_set set = {0};
        assert_int_equal(task_set_parse(&set, cases[i][0], 1001, &(uint32_t){0}, &err), -1);
        assert_contains(err.message, cases[i][1]);
        task_set_free(&set);
    }
}

TEST(removing_a_task_splits_its_range)
{
    struct task_set set = {0};
    assert_int_equal(task_set_parse(&set, "0-40:5", 1001, NULL, &err), 0);
    task_set_remove(&set, 20);
    task_set_remove(&set, 21);
    assert_tasks(&set, "0-15:5,25-40:5", 8);
    assert_true(task_set_has(&set, 25));
    assert_false(task_set_has(&set, 20) || task_set_has(&set, 26));

    uint64_t sum = 0;
    task_each (task, &set)
        sum += task;
    assert_int_equal(sum, 160);
    for (uint32_t task = 0; task <= 40; task++)
        task_set_remove(&set, task);
    assert_tasks(&set, "", 0);
    task_set_free(&set);
}

TEST(ranges_that_overlap_cost_nothing_for_their_length)
{
    static const char *const cases[][2] = {
        {"1-2000000000,1,1", "1-2000000000"},
        {"0-2000000000:2,0,8-16:4", "0-2000000000:2"},
        {"0-1000000000,5-2000000000", "0-2000000000"},
        {"1-2000000001:2000000000,5", "1,5,2000000001"},
        {"0-1000000000,1000000002-1000000006:2,1000000003",
         "0-1000000000,1000000002-1000000004,1000000006"},
        {"0-2000000000:2,1", ""},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct task_set set = {0};
        struct buf text = {0};
        if (task_set_parse(&set, cases[i][0], INT32_MAX, NULL, &err) < 0)
            assert_contains(err.message, "interleave may name 100000");
        task_set_format(&set, &text);
        assert_string_equal(buf_text(&text), cases[i][1]);
        buf_free(&text);
        task_set_free(&set);
    }
}

TEST(only_a_single_range_has_a_step)
{
    const struct {
        const char *typed;
        uint32_t step;
    } cases[] = {{"0-12:4", 4}, {"1-3:2", 2}, {"0-12:4,20", 1}, {"7", 1}};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct task_set set = {0};
        assert_int_equal(task_set_parse(&set, cases[i].typed, 100, NULL, &(struct error){0}), 0);
        assert_int_equal(task_set_step(&set), cases[i].step);
        task_set_free(&set);
    }
}

TEST(any_three_ranges_make_their_union)
{
    for (uint32_t seed = 0; seed < 50000; seed++) {
        struct buf text = {0};
        uint64_t bits = seed * UINT64_C(0x9e3779b97f4a7c15) >> 32, expected = 0, found = 0;
        for (int i = 0; i < 3; i++, bits >>= 10) {
            unsigned first = bits & 15, last = first + (bits >> 4 & 15), step = 1 + (bits >> 8 & 3);
            buf_printf(&text, "%s%u-%u:%u", i ? "," : "", first, last, step);
            for (unsigned task = first; task <= last; task += step)
                expected |= UINT64_C(1) << task;
        }
        struct task_set set = {0};
        assert_int_equal(task_set_parse(&set, buf_text(&text), 64, NULL, &err), 0);
        task_each (task, &set) {
            assert_int_equal(found >> task, 0);
            found |= UINT64_C(1) << task;
        }
        assert_int_equal(found, expected);
        buf_free(&text);
        task_set_free(&set);
    }
}
