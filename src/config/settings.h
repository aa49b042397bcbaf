/* The keys of slurm.conf that are about the whole cluster. */
#pragma once

#include "config/keyword.h"

/* What the cluster's table of keys fills in. */
struct site {
    struct settings settings;
    struct partition partition; /* what each partition starts from */
    uint32_t include_depth;
    /* Kept for `scontrol show config`. */
    const char *scheduler_type, *scheduler_parameters, *licenses, *gres_types;
};

/* These take the whole `struct site` as their field. */
value_parser parse_controller_host, parse_licenses, parse_scheduler_type, parse_select_type,
    parse_select_parameters, parse_scheduler_parameters, parse_dependency_parameters;

value_parser parse_scheduler_policy; /* const char * */
value_parser parse_port;             /* uint16_t, the first of a range */
value_parser parse_timeout;          /* seconds; 0 is FOREVER */
value_parser parse_minutes;          /* seconds */
value_parser parse_enforcement;      /* enum enforcement */
value_parser parse_return_to_service, parse_include_depth, parse_first_job_id; /* uint32_t */
value_parser parse_positive_limit;                                             /* uint64_t */

/* Fills the cluster's `settings_text`. */
void settings_describe(struct cluster *cluster, const struct site *site, const char *path);
