/* The command line of sacct, as typed. */
#pragma once

#include "cli/view/flags.h"

struct sacct_options {
    const char *accounts, *clusters, *constraints, *cpus, *groups, *jobs, *names, *node_counts;
    const char *nodes, *partitions, *qos, *reasons, *states, *users, *wckeys;
    const char *start, *end, *least_limit, *most_limit;
    const char *fields, *delimiter, *units;
    bool all_users, duplicates, only_jobs, truncate;
    bool brief, is_long, json, list_fields, no_convert, no_heading, parsable, parsable_open;
    bool script, environment, verbose;
};

extern const struct command_line sacct_command_line;
