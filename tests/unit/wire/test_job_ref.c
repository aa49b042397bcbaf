#include "unit.h"
#include "wire/job_ref.h"

static struct error err;

static const char *reformat(struct arena *arena, const char *typed)
{
    JobFilter filter = JOB_FILTER__INIT;
    if (job_refs_parse(&filter, typed, arena, &err) < 0)
        return "ERROR";
    struct buf text = {0};
    for (size_t i = 0; i < filter.n_refs; i++) {
        buf_separate(&text, " ");
        job_ref_format(filter.refs[i], &text);
    }
    const char *result = arena_strdup(arena, buf_text(&text));
    buf_free(&text);
    return result;
}

TEST(jobs_tasks_parts_and_steps)
{
    const char *cases[][2] = {
        {"7,8 9", "7 8 9"},
        {"7_3.batch,7+1.0", "7_3.batch 7+1.0"},
        {"7_[0-3,5%2],8", "7_[0-3,5] 8"},
        {"7_*", "7"},
        {"", "ERROR"},
        {"0", "ERROR"},
        {"7_", "ERROR"},
        {"7_[1-", "ERROR"},
        {"7.x", "ERROR"},
        {"4294967303", "ERROR"},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        assert_string_equal(reformat(&arena, cases[i][0]), cases[i][1]);
    arena_free(&arena);
}
