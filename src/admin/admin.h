/* What the commands of berth-admin share. Each is a short run, so they allocate from one arena,
 * `memory`, and leave it to the exit. */
#pragma once

#include "config/config.h"

extern struct arena memory;

/* Each takes its name and arguments. It returns an exit status, or -1 with `err` filled. */
typedef int command_main(int argc, char **argv, struct error *err);
command_main up_main, env_main, down_main, check_main, key_main;

/* A table of these ends with a zeroed one. */
struct command_option {
    const char *name;
    const char *argument; /* NULL for a flag, whose value becomes "" */
    const char **value;
    const char *help;
};

/* Exits after --help or a mistake. Other words go to `operands`, or are a mistake if it is NULL. */
void options_parse(int argc, char **argv, const char *usage, const struct command_option *options,
                   string_vec *operands);

/* One line on standard error, with control characters escaped. */
PRINTF(2, 3) void say(const char *level, const char *format, ...);
void say_findings(const struct findings *findings);
/* Adds an error if the site has a filter that does not load. */
void filter_try(const struct settings *settings, struct findings *findings);

NEVER_NULL const char *path_join(const char *directory, const char *name);
/* The path need not exist. */
NEVER_NULL const char *path_absolute(const char *path);
/* Where this program is, and the daemons with it. */
NEVER_NULL const char *program_directory(void);
NEVER_NULL const char *shell_quote(const char *text);
/* "1 node", "2 nodes". */
NEVER_NULL const char *counted(size_t count, const char *noun);
