/* The lines of `scontrol show config`: what is in force, in Slurm's spellings. */
#include "base/text.h"
#include "base/version.h"
#include "config/hooks.h"
#include "config/priority.h"
#include "config/settings.h"
#include "model/mirror.h"
#include "model/mpi.h"

static PRINTF(3, 4) void add(struct cluster *cluster, const char *key, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *value = arena_vprintf(&cluster->arena, format, args);
    va_end(args);
    vec_push(&cluster->settings_text, (struct setting_text){key, value});
}

static void add_text(struct cluster *cluster, const char *key, const char *value)
{
    add(cluster, key, "%s", value && *value ? value : "(null)");
}

static void add_number(struct cluster *cluster, const char *key, uint64_t number)
{
    add(cluster, key, "%ju", (uintmax_t)number);
}

static void add_seconds(struct cluster *cluster, const char *key, seconds time)
{
    add(cluster, key, "%jd sec", (intmax_t)(time == FOREVER ? 0 : time));
}

static void add_list(struct cluster *cluster, const char *key, const string_vec *list)
{
    struct buf text = {0};
    text_join(&text, list->at, list->count, ",");
    add_text(cluster, key, buf_text(&text));
    buf_free(&text);
}

static void add_memory_rule(struct cluster *cluster, const char *per_cpu, const char *per_node,
                            struct memory_rule rule)
{
    if (rule.mib)
        add_number(cluster, rule.per == PART__MEMORY_PER__CPU ? per_cpu : per_node, rule.mib);
    else
        add_text(cluster, per_node, "UNLIMITED");
}

static void add_controller(struct cluster *cluster, size_t index, struct controller_host host)
{
    add(cluster, arena_printf(&cluster->arena, "SlurmctldHost[%zu]", index),
        *host.address ? "%s(%s)" : "%s", host.name, host.address);
}

static void describe_daemons(struct cluster *cluster, const struct settings *settings)
{
    const struct standby_settings *standby = &settings->standby;
    add_text(cluster, "ClusterName", settings->cluster_name);
    add_controller(
        cluster, 0,
        (struct controller_host){settings->controller_host, settings->controller_address});
    for (size_t i = 1; i < standby->hosts.count; i++)
        add_controller(cluster, i, standby->hosts.at[i]);
    if (standby->store) {
        add_text(cluster, "StateStore", standby->store);
        add_seconds(cluster, "SlurmctldTimeout", standby->timeout);
    }
    add_number(cluster, "SlurmctldPort", settings->controller_port);
    add_text(cluster, "SlurmUser", settings->controller_user);
    add_text(cluster, "StateSaveLocation", settings->state_dir);
    add_list(cluster, "Administrators", &settings->administrators);
    add_list(cluster, "Operators", &settings->operators);
    add_list(cluster, "AdminHosts", &settings->admin_hosts);
    add_number(cluster, "ReturnToService", settings->return_to_service);
    add_seconds(cluster, "SlurmdTimeout", settings->node_timeout);
    add_text(cluster, "SLURM_VERSION", SLURM_COMPATIBLE_VERSION);
    add_text(cluster, "BERTH_VERSION", BERTH_VERSION);
}

static void describe_scheduling(struct cluster *cluster, const struct site *site)
{
    static const char *const enforcements[] = {"NO", "ANY", "ALL"};
    const struct settings *settings = &site->settings;
    const struct partition *defaults = &site->partition;
    add(cluster, "SchedulerType", "sched/%s",
        site->scheduler_type ? site->scheduler_type : "backfill");
    add_text(cluster, "SchedulerPolicy", settings->scheduler_policy);
    add_text(cluster, "SchedulerParameters", site->scheduler_parameters);
    if (settings->plan_depth)
        add_number(cluster, "PlanDepth", settings->plan_depth);
    add_text(cluster, "PlacementPolicy", defaults->placement_policy);
    add_text(cluster, "SelectType", settings->whole_nodes ? "select/linear" : "select/cons_tres");
    add(cluster, "SelectTypeParameters", "CR_%s%s%s%s", settings->whole_cores ? "CORE" : "CPU",
        settings->schedule_memory ? "_MEMORY" : "",
        settings->one_task_per_core ? ",CR_ONE_TASK_PER_CORE" : "",
        defaults->least_loaded_first ? ",CR_LLN" : "");
    add_text(cluster, "EnforcePartLimits", enforcements[settings->enforce_partition_limits]);
    add_text(cluster, "GresTypes", site->gres_types);
    add_text(cluster, "Licenses", site->licenses);
    struct buf exempt_time = {0};
    duration_format(&exempt_time, settings->preempt.exempt_time);
    add_text(cluster, "PreemptExemptTime", buf_text(&exempt_time));
    buf_free(&exempt_time);
    add_text(cluster, "PreemptMode", settings->preempt.mode);
    add_text(cluster, "PreemptParameters", site->preempt_parameters);
    add(cluster, "PreemptType", "preempt/%s", preempt_type_name(settings->preempt.type));
    priority_describe(cluster, settings);
    add_text(cluster, "AccountingStorageEnforce",
             accounting_enforce_text(settings, &cluster->arena));
}

static void describe_jobs(struct cluster *cluster, const struct site *site)
{
    const struct settings *settings = &site->settings;
    const struct partition *defaults = &site->partition;
    add_memory_rule(cluster, "DefMemPerCPU", "DefMemPerNode", defaults->default_memory);
    add_memory_rule(cluster, "MaxMemPerCPU", "MaxMemPerNode", defaults->max_memory);
    if (defaults->default_cpus_per_gpu)
        add_number(cluster, "DefCpuPerGPU", defaults->default_cpus_per_gpu);
    if (defaults->default_memory_per_gpu_mib)
        add_number(cluster, "DefMemPerGPU", defaults->default_memory_per_gpu_mib);
    add_text(cluster, "DisableRootJobs", defaults->disable_root_jobs ? "Yes" : "No");
    add_text(cluster, "DependencyParameters",
             settings->kill_invalid_dependency ? "kill_invalid_depend" : NULL);
    add_number(cluster, "FirstJobId", settings->first_job_id);
    add_number(cluster, "JobAcctGatherFrequency", (uint64_t)settings->sample_interval);
    add_text(cluster, "InteractiveStepOptions", settings->interactive_step_options);
    add_number(cluster, "JobRequeue", settings->requeue_by_default);
    add_number(cluster, "MaxBatchRequeue", settings->most_requeues);
    add_text(cluster, "JobSubmitPlugins", *settings->filter_script ? "lua" : NULL);
    if (*settings->filter_script)
        add_seconds(cluster, "JobSubmitTimeout", settings->filter_timeout);
    add_number(cluster, "KillOnBadExit", settings->kill_on_bad_exit);
    add_seconds(cluster, "KillWait", settings->kill_wait);
    add_text(cluster, "LaunchParameters",
             settings->use_interactive_step ? "use_interactive_step" : NULL);
    add_seconds(cluster, "UnkillableStepTimeout", settings->unkillable_timeout);
    add_seconds(cluster, "MinJobAge", settings->min_job_age);
    add_text(cluster, "PurgeJobAfter", purge_age_text(settings->purge_jobs_after, &cluster->arena));
    add_text(cluster, "PurgeStepAfter",
             purge_age_text(settings->purge_steps_after, &cluster->arena));
    add_text(cluster, "MpiDefault", mpi_name(settings->mpi_default));
    if (settings->over_time_limit == FOREVER)
        add_text(cluster, "OverTimeLimit", "UNLIMITED");
    else
        add(cluster, "OverTimeLimit", "%jd min", (intmax_t)(settings->over_time_limit / MINUTE));
}

static void describe_containment(struct cluster *cluster, const struct site *site)
{
    static const char *const plugins[] = {[TASKS_FREE] = "task/none",
                                          [TASKS_BOUND] = "task/affinity",
                                          [TASKS_CONFINED] = "task/cgroup,task/affinity"};
    const Containment *wishes = &site->settings.containment;
    add(cluster, "ProctrackType", "proctrack/%s", wishes->cgroups ? "cgroup" : "linuxproc");
    add_text(cluster, "TaskPlugin",
             plugins[site->task_plugins ? site->task_plugins
                     : wishes->cgroups  ? TASKS_CONFINED
                                        : TASKS_BOUND]);
    add_text(cluster, "TmpFS", wishes->tmp_fs);
    add_text(cluster, "ConstrainCores", wishes->cores ? "yes" : "no");
    add_text(cluster, "ConstrainDevices", wishes->devices ? "yes" : "no");
    add_text(cluster, "ConstrainRAMSpace", wishes->memory ? "yes" : "no");
    add_text(cluster, "ConstrainSwapSpace", wishes->swap ? "yes" : "no");
    add(cluster, "AllowedRAMSpace", "%g%%", wishes->ram_percent);
    add(cluster, "AllowedSwapSpace", "%g%%", wishes->swap_percent);
}

static void describe_limits(struct cluster *cluster, const struct site *site)
{
    const struct limits *limits = &site->settings.limits;
    add_number(cluster, "MaxArraySize", limits->array_size);
    add_number(cluster, "MaxEnvironmentSize", limits->environment_bytes);
    add_number(cluster, "MaxExpressionDepth", limits->expression_depth);
    add_number(cluster, "MaxHostListNames", limits->hostlist_names);
    add_number(cluster, "MaxIncludeDepth", site->include_depth);
    add_number(cluster, "MaxJobCount", limits->queued_jobs);
    add_number(cluster, "MaxNodeCount", limits->nodes);
}

static int compare_keys(const void *a, const void *b)
{
    return strcasecmp(((const struct setting_text *)a)->key, ((const struct setting_text *)b)->key);
}

void settings_describe(struct cluster *cluster, const struct site *site, const char *path)
{
    add_text(cluster, "SLURM_CONF", path);
    describe_daemons(cluster, &site->settings);
    describe_scheduling(cluster, site);
    describe_jobs(cluster, site);
    describe_containment(cluster, site);
    describe_limits(cluster, site);
    hooks_describe(cluster, &site->settings.hooks);
    vec_sort(&cluster->settings_text, compare_keys);
}

void settings_describe_kubernetes(struct cluster *cluster)
{
    const struct kubernetes_settings *settings = &cluster->settings.kubernetes;
    add_text(cluster, "KubernetesUser", settings->user);
    add_text(cluster, "KubernetesPartition", settings->partition);
    add_text(cluster, "KubernetesLevels", settings->levels);
    map_each (entry, &cluster->mirror->rows) {
        const struct namespace_row *row = entry->value;
        add(cluster, arena_printf(&cluster->arena, "NamespaceName[%s]", row->name),
            "Account=%s%s%s", row->account, *row->qos ? " QOS=" : "", row->qos);
    }
    vec_sort(&cluster->settings_text, compare_keys);
}
