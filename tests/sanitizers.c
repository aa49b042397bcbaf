/* Linked into every program of a sanitized build. Daemons and jobs get clean environments, and no
 * test reads all their output, so the settings are built in and the reports go to files. */

#define REPORTS "log_path=" SANITIZER_REPORTS "/report"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the runtime names these */
const char *__asan_default_options(void);
const char *__ubsan_default_options(void);

/* A command leaves its memory to exit(). The unit tests turn the search for leaks back on. */
const char *__asan_default_options(void)
{
    return "detect_leaks=0:handle_abort=1:" REPORTS;
}

const char *__ubsan_default_options(void)
{
    return "print_stacktrace=1:" REPORTS;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
