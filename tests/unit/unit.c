#include "unit.h"

#include "base/text.h"
#include "base/vec.h"

static VEC(struct CMUnitTest) tests;

void unit_register(const char *name, CMUnitTestFunction function)
{
    vec_push(&tests, (struct CMUnitTest){.name = name, .test_func = function});
}

void unit_assert_contains(const char *text, const char *part, const char *file, int line)
{
    if (!strstr(text, part)) {
        print_error("\"%s\" does not contain \"%s\"\n", text, part);
        _fail(file, line);
    }
}

unsigned unit_number(const char *variable, unsigned otherwise)
{
    uint64_t number = otherwise;
    const char *text = getenv(variable);
    assert_true(!text || text_to_number(text, INT32_MAX, &number));
    return (unsigned)number;
}

/* An argument is a pattern for the names of the tests to run. */
int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests(argv[0], tests.at, tests.count, NULL, NULL) != 0;
}
