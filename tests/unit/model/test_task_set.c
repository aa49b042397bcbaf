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
