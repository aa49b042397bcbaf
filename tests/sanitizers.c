/* Linked into every program of a sanitized build. Daemons and jobs get clean environments, and no
 * test reads all their output, so the settings are built in and the reports go to files. */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the runtime names these */
const char *__asan_default_options(void);
const char *__ubsan_default_options(void);

/* A command leaves its memory to exit(). The unit tests turn the search for leaks back on. */
const char *__asan_default_options(void)
{
    return "detect_leaks=0:handle_abort=1:log_path=" SANITIZER_REPORTS "/report";
}

/* It can only write to standard error, so it aborts, and the other reports where. */
const char *__ubsan_default_options(void)
{
    return "abort_on_error=1";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
