/* The command line of `berth sim`. */
#pragma once

#include "sim/trace.h"

enum form {
    FORM_TRACE = 1,
    FORM_HISTORY = 2,
    FORM_FILL = 4,
};

/* A file that was not given is NULL. */
struct command {
    enum form form;
    bool help, version, history, fill, json;
    const char *trace, *conf, *accounts, *nodes, *partition;
    const char *starts, *html, *placed;
    string_vec policies, placements;
    struct trace_options reading;
    struct amounts pool;
    seconds since, checkpoint;
    double inflate;
    uint64_t seed;
    struct arena arena;
};

/* Fills a zeroed command. */
int command_parse(struct command *command, int argc, char **argv, struct error *err);
void command_help(struct buf *out);
void command_free(struct command *command);
