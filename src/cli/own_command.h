/* What Berth's own commands, such as `berth why`, have alike: operands, -M, --json and a client. */
#pragma once

#include "cli/view/flags.h"

/* Zeroed is ready. A command with further options makes it the first member of its own struct. */
struct own_command {
    const char *clusters;
    bool json;
    string_vec words;
    struct arena arena;
    struct client client;
};

#define FLAG_THIS_CLUSTER(offset)                                                                  \
    {                                                                                              \
        "clusters", 'M', FLAG_TEXT, offset, "NAME", "Must be this cluster", "SLURM_CLUSTERS"       \
    }
#define FLAG_JSON(offset)                                                                          \
    {                                                                                              \
        "json", 0, FLAG_ON, offset, .help = "Print JSON"                                           \
    }
#define OWN_COMMAND_FLAGS                                                                          \
    FLAG_THIS_CLUSTER(offsetof(struct own_command, clusters)),                                     \
        FLAG_JSON(offsetof(struct own_command, json))

/* Returns 0, or -1 with `err` filled. */
typedef int own_command_body(struct own_command *command, struct error *err);

/* The command's whole life. Returns the exit status. */
int own_command_run(const struct command_line *line, int argc, char **argv,
                    struct own_command *command, own_command_body *body);
