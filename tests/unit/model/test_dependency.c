#include "model/dependency.h"
#include "unit.h"

static struct error err;

static void assert_reads_as(const char *typed, const char *expected)
{
    struct dependency dependency = {0};
    struct buf text = {0};
    assert_int_equal(dependency_parse(&dependency, typed, &err), 0);
    dependency_format(&dependency, &text);
    assert_string_equal(buf_text(&text), expected);
    dependency_free(&dependency);
    buf_free(&text);
}

TEST(every_kind_reads_and_reads_back)
{
    const char *cases[][2] = {
        {"afterok:7:8", "afterok:7(unfulfilled),afterok:8(unfulfilled)"},
        {"after:7+5?afterany:9_2", "after:7+5(unfulfilled)?afterany:9_2(unfulfilled)"},
        {"aftercorr:3,singleton", "aftercorr:3(unfulfilled),singleton(unfulfilled)"},
        {"AfterNotOk:4_*", "afternotok:4(unfulfilled)"},
        {"12", "afterany:12(unfulfilled)"},
        {"afterok:7(failed)", "afterok:7(failed)"},
        {"0", ""},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        assert_reads_as(cases[i][0], cases[i][1]);
        assert_reads_as(cases[i][1], cases[i][1]);
    }
}

TEST(a_malformed_dependency_names_its_fault)
{
    const char *cases[][2] = {
        {"afterok:", "needs a job id"},     {"before:7", "'before' is not one of"},
        {"afterok:7+5", "only with after"}, {"afterok:7,afterok:8?afterok:9", "not both"},
        {"afterok:7 8", "' 8' follows"},    {"afterok:99999999999", "needs a job id"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct dependency dependency = {0};
        assert_int_equal(dependency_parse(&dependency, cases[i][0], &err), -1);
        assert_contains(err.message, cases[i][1]);
    }
}
