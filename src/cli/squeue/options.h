/* The command line of squeue, as typed. */
#pragma once

#include "cli/view/flags.h"

struct squeue_options {
    const char *accounts, *clusters, *jobs, *licenses, *names, *nodes, *partitions, *qos;
    const char *reservation, *states, *steps, *users;
    const char *letters, *named_fields, *sort, *iterate;
    bool all, array, by_partition, json, is_long, me, no_convert, no_heading, only_state, start;
    bool verbose;
};

extern const struct command_line squeue_command_line;
