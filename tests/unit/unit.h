/* cmocka, with the headers that it needs before it, and a shorter way to write a test.
 *
 *     TEST(a_held_job_waits) { ... }
 *
 * Each test registers itself, and unit.c has the main() that runs them in order. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* base/error.h has a macro of this name. */
#undef fail
#undef fail_msg
#define fail_msg(...) (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__))

void unit_register(const char *name, CMUnitTestFunction function);

#define TEST(name)                                                                                 \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        unit_register(#name, name);                                                                \
    }                                                                                              \
    static void name(__attribute__((unused)) void **state)

#define assert_contains(text, part) unit_assert_contains(text, part, __FILE__, __LINE__)
void unit_assert_contains(const char *text, const char *part, const char *file, int line);

/* From the environment. */
unsigned unit_number(const char *variable, unsigned otherwise);

#ifdef __SANITIZE_ADDRESS__
#define IS_SANITIZED 1
#else
#define IS_SANITIZED 0
#endif

/* For a long random test, and what it counts. A sanitized build is many times slower, and runs the
 * first fifth. */
#define SOME_SEEDS(count) ((count) / (IS_SANITIZED ? 5 : 1))
