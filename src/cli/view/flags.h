/* base/flags.h for the commands of the `berth` program, which go by cli_name. */
#pragma once

#include "base/flags.h"
#include "client/client.h"

enum flags_outcome flags_read(const struct command_line *line, int argc, char **argv, void *values,
                              struct arena *arena, string_vec *operands);
void flags_print_help(const struct command_line *line);

/* Returns 0, or -1 with `err` filled. */
typedef int command_body(void *values, struct client *client, struct arena *arena,
                         struct error *err);

/* The whole life of a command that has no operands. `*cluster` is where its -M lands in `values`.
 * Returns the exit status. */
int flags_run(const struct command_line *line, int argc, char **argv, void *values,
              const char *const *cluster, command_body *body);

/* The rows that every query command has. */
#define FLAG_NO_FEDERATION(name)                                                                   \
    {                                                                                              \
        name, 0, FLAG_IMPLIED, .help = "Changes nothing: a cluster stands alone"                   \
    }
#define FLAG_NO_YAML                                                                               \
    {                                                                                              \
        "yaml", 0, FLAG_REFUSED, .help = "use --json, which YAML parsers read"                     \
    }
