/* The keys of slurm.conf that are about the whole cluster. */
#pragma once

#include "config/keyword.h"

/* What the cluster's table of keys fills in. */
struct site {
    struct settings settings;
    struct partition partition; /* what each partition starts from */
    uint32_t include_depth;
    enum {
        TASKS_BY_DEFAULT,
        TASKS_FREE,
        TASKS_BOUND,
        TASKS_CONFINED
    } task_plugins;
    bool shuns_cgroups; /* by its ProctrackType */
    /* Kept for `scontrol show config`. */
    const char *scheduler_type, *scheduler_parameters, *licenses, *gres_types;
    const char *preempt_parameters;
};

/* These take the whole `struct site` as their field. */
value_parser conf_licenses, conf_scheduler_type, conf_select_type, conf_select_parameters,
    conf_scheduler_parameters, conf_dependency_parameters, conf_launch_parameters;

value_parser conf_scheduler_policy; /* const char * */
value_parser conf_submit_plugins;   /* const char *, the path of the script */
value_parser conf_mpi_default;      /* uint32_t, an Mpi */
value_parser conf_port;             /* uint16_t, the first of a range */
value_parser conf_timeout;          /* seconds; 0 is FOREVER */
value_parser conf_minutes;          /* seconds */
value_parser conf_enforcement;      /* enum enforcement */
value_parser conf_return_to_service, conf_include_depth, conf_first_job_id;   /* uint32_t */
value_parser conf_positive_limit, conf_expression_depth, conf_hostlist_names; /* uint64_t */

value_parser conf_accounting_enforce; /* struct settings */
const char *accounting_enforce_text(const struct settings *settings, struct arena *arena);
value_parser conf_purge_age; /* seconds */
const char *purge_age_text(seconds age, struct arena *arena);

value_parser conf_cluster_preempt_mode, conf_preempt_parameters; /* struct site */
value_parser conf_preempt_type;                                  /* enum preempt_type */
value_parser conf_preempt_exempt_time;                           /* seconds */
NEVER_NULL const char *preempt_type_name(enum preempt_type type);

value_parser conf_task_plugins, conf_proctrack_type; /* struct site */
value_parser conf_tmp_fs;                            /* const char * */
/* Reads cgroup.conf, and settles what it and those keys ask for. */
void containment_read(struct reader *reader, struct site *site);

value_parser conf_state_store, conf_controller_timeout; /* struct site */
bool names_controller(const struct pair *pair);
/* Reads the controllers' names from all the cluster-wide pairs, once the rest are applied. */
void standbys_read(struct reader *reader, struct settings *settings, const struct pair *pairs,
                   size_t count);

/* Fills the cluster's `settings_text`. */
void settings_describe(struct cluster *cluster, const struct site *site, const char *path);
/* Adds to it, once the cluster has a mirror. */
void settings_describe_kubernetes(struct cluster *cluster);
