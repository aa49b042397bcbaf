#include "model/task_set.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    MOST_INTERLEAVED = 100000
};

static int scan_range(const char **at, uint64_t limit, struct task_range *range, struct error *err)
{
    uint64_t first, last, step = 1;
    if (!scan_number(at, &first))
        return fail(err, ERR_INVALID, "a task id is missing");
    last = first;
    if (scan_char(at, '-')) {
        if (!scan_number(at, &last))
            return fail(err, ERR_INVALID, "a range has no end");
        if (scan_char(at, ':') && (!scan_number(at, &step) || !step))
            return fail(err, ERR_INVALID, "a step must be 1 or more");
    }
    if (last < first)
        return fail(err, ERR_INVALID, "%" PRIu64 "-%" PRIu64 " runs backwards", first, last);
    if (last >= limit)
        return fail(err, ERR_LIMIT,
                    "task id %" PRIu64 " is past the limit of %" PRIu64 " (MaxArraySize=%" PRIu64
                    ")",
                    last, limit - 1, limit);

    last -= (last - first) % step;
    *range = (struct task_range){first, last, first == last ? 1 : step};
    return 0;
}

/* Adds a range above all the others, joining it to the last if they make one run. */
static void append(struct task_set *set, struct task_range range)
{
    struct task_range *last = set->ranges.count ? &vec_last(&set->ranges) : NULL;
    if (last && last->step == 1 && range.step == 1 && last->last + 1 == range.first)
        last->last = range.last;
    else
        vec_push(&set->ranges, range);
}

/* Two tasks with a gap between them, which are written as two numbers. */
static bool is_pair(const struct task_range *range)
{
    return range->step > 1 && range->last == range->first + range->step;
}

/* Either task of a pair may join a neighbour, as it would when the text is read back. */
static void split_pairs(struct task_set *set)
{
    struct task_set split = {0};
    vec_each (range, &set->ranges) {
        if (is_pair(range)) {
            append(&split, (struct task_range){range->first, range->first, 1});
            append(&split, (struct task_range){range->last, range->last, 1});
        } else {
            append(&split, *range);
        }
    }
    task_set_free(set);
    *set = split;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct task_range *a = left, *b = right;
    if (a->first != b->first)
        return COMPARE(a->first, b->first);
    return a->last != b->last ? COMPARE(b->last, a->last) : COMPARE(a->step, b->step);
}

/* Whether `range`, which starts no earlier, is or has been made a part of `into`. */
static bool absorb(struct task_range *into, const struct task_range *range)
{
    bool is_single = range->first == range->last;
    if (range->first > into->last || (range->first - into->first) % into->step)
        return false;
    if (range->step == into->step)
        into->last = MAX(into->last, range->last);
    return range->last <= into->last && (is_single || range->step % into->step == 0);
}

static int compare_tasks(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* Ranges that interleave are taken task by task, out of what is left of `allowance`. */
static int append_interleaved(struct task_set *set, const struct task_set *knot,
                              uint64_t *allowance, struct error *err)
{
    uint64_t named = 0;
    vec_each (range, &knot->ranges)
        named += (range->last - range->first) / range->step + 1;
    if (named > *allowance)
        return fail(err, ERR_LIMIT, "ranges that interleave may name %d tasks at most",
                    MOST_INTERLEAVED);
    *allowance -= named;

    VEC(uint32_t) tasks = {0};
    task_each (task, knot)
        vec_push(&tasks, (uint32_t)task);
    vec_sort(&tasks, compare_tasks);
    vec_each (task, &tasks)
        if (task == tasks.at || task[0] != task[-1])
            append(set, (struct task_range){*task, *task, 1});
    vec_free(&tasks);
    return 0;
}

/* Ranges may be typed in any order, and may overlap. A knot is those that overlap each other. */
static int normalise(struct task_set *set, struct task_set *typed, struct error *err)
{
    vec_sort(&typed->ranges, compare_ranges);
    struct task_set knot = {0};
    uint64_t allowance = MOST_INTERLEAVED;
    int result = 0;
    for (size_t i = 0; result == 0 && i < typed->ranges.count; knot.ranges.count = 0) {
        const struct task_range *ranges = typed->ranges.at;
        for (uint32_t end = ranges[i].last; i < typed->ranges.count && ranges[i].first <= end;
             i++) {
            end = MAX(end, ranges[i].last);
            if (!knot.ranges.count || !absorb(&vec_last(&knot.ranges), &ranges[i]))
                vec_push(&knot.ranges, ranges[i]);
        }
        if (knot.ranges.count == 1)
            append(set, knot.ranges.at[0]);
        else
            result = append_interleaved(set, &knot, &allowance, err);
    }
    task_set_free(&knot);
    if (result < 0)
        task_set_free(set);
    else if (set->ranges.count > 1)
        split_pairs(set);
    return result;
}

static int scan_set(const char *at, uint64_t limit, struct task_set *typed, uint32_t *throttle,
                    struct error *err)
{
    bool bracket = scan_char(&at, '[');
    do {
        struct task_range range;
        if (scan_range(&at, limit, &range, err) < 0)
            return -1;
        vec_push(&typed->ranges, range);
    } while (scan_char(&at, ','));

    bracket = bracket && !scan_char(&at, ']');
    uint64_t most = 0;
    if (throttle && scan_char(&at, '%') && (!scan_number(&at, &most) || most > UINT32_MAX))
        return fail(err, ERR_INVALID, "'%%' needs the number of tasks that may run at once");
    if ((bracket && !scan_char(&at, ']')) || *at)
        return fail(err, ERR_INVALID, "write ranges such as 0-15,20-30:2%%4");
    if (throttle)
        *throttle = (uint32_t)most;
    return 0;
}

int task_set_parse(struct task_set *set, const char *text, uint64_t limit, uint32_t *throttle,
                   struct error *err)
{
    struct task_set typed = {0};
    limit = MIN(limit, (uint64_t)INT32_MAX);
    int result = scan_set(text, limit, &typed, throttle, err);
    if (result == 0)
        result = normalise(set, &typed, err);
    task_set_free(&typed);
    return result < 0 ? fail_within(err, "invalid job array specification '%s'", text) : 0;
}

void task_set_format(const struct task_set *set, struct buf *out)
{
    vec_each (range, &set->ranges) {
        if (range != set->ranges.at)
            buf_putc(out, ',');
        buf_put_number(out, range->first, 0);
        if (range->last == range->first)
            continue;
        buf_putc(out, is_pair(range) ? ',' : '-');
        buf_put_number(out, range->last, 0);
        if (range->step > 1 && !is_pair(range))
            buf_printf(out, ":%" PRIu32, range->step);
    }
}

void task_set_free(struct task_set *set)
{
    vec_free(&set->ranges);
}

uint32_t task_set_count(const struct task_set *set)
{
    uint32_t count = 0;
    vec_each (range, &set->ranges)
        count += (range->last - range->first) / range->step + 1;
    return count;
}

uint32_t task_set_step(const struct task_set *set)
{
    return set->ranges.count == 1 ? set->ranges.at[0].step : 1;
}

static struct task_range *range_of(const struct task_set *set, uint32_t task)
{
    size_t low = 0, high = set->ranges.count;
    while (low < high) {
        struct task_range *range = &set->ranges.at[(low + high) / 2];
        if (task < range->first)
            high = (low + high) / 2;
        else if (task > range->last)
            low = (low + high) / 2 + 1;
        else
            return (task - range->first) % range->step ? NULL : range;
    }
    return NULL;
}

bool task_set_has(const struct task_set *set, uint32_t task)
{
    return range_of(set, task) != NULL;
}

void task_set_remove(struct task_set *set, uint32_t task)
{
    struct task_range *range = range_of(set, task);
    if (!range)
        return;
    size_t index = (size_t)(range - set->ranges.at);
    if (range->first == range->last) {
        vec_remove(&set->ranges, index);
    } else if (task == range->first) {
        range->first += range->step;
    } else {
        struct task_range above = {task + range->step, range->last, range->step};
        range->last = task - range->step;
        if (above.first <= above.last)
            vec_insert(&set->ranges, index + 1, above);
    }
}

static void keep_if(struct task_set *set, const struct task_set *other, bool is_member)
{
    struct task_set kept = {0};
    task_each (task, set)
        if (task_set_has(other, task) == is_member)
            append(&kept, (struct task_range){task, task, 1});
    task_set_free(set);
    *set = kept;
}

void task_set_intersect(struct task_set *set, const struct task_set *other)
{
    keep_if(set, other, true);
}

void task_set_subtract(struct task_set *set, const struct task_set *other)
{
    keep_if(set, other, false);
}
