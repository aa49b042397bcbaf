/* The words of SchedulerParameters. Most tune loops that Berth does not have. */
#include "config/settings.h"

#define IN(member) FIELD(struct site, settings.member)

#define NO_CYCLE "Berth schedules as soon as anything changes, with no cycle to tune"
#define PLAN "the whole queue is considered, and PlanDepth says how many jobs hold reservations"

static const struct keyword words[] = {
    {"max_script_size", conf_positive_limit, IN(limits.script_bytes)},
    {"kill_invalid_depend", conf_flag, IN(kill_invalid_dependency)},
    {"enable_user_top", conf_flag, IN(users_may_top)},
    {"nohold_on_prolog_fail", conf_flag, IN(hooks.no_hold_on_failure)},
    {.name = "bf_continue"},
    {.name = "bf_licenses"},
    {.name = "no_env_cache"},
    {.name = "no_backup_scheduling"},

    {"batch_sched_delay", .met = "0", .instead = NO_CYCLE},
    {"sched_min_interval", .met = "0", .instead = NO_CYCLE},
    {"bf_interval", .instead = NO_CYCLE},
    {"bf_max_time", .instead = NO_CYCLE},
    {"bf_yield_interval", .instead = NO_CYCLE},
    {"bf_yield_rpc_cnt", .instead = NO_CYCLE},
    {"bf_yield_sleep", .instead = NO_CYCLE},
    {"build_queue_timeout", .instead = NO_CYCLE},
    {"defer", .instead = NO_CYCLE},
    {"defer_batch", .instead = NO_CYCLE},
    {"max_rpc_cnt", .instead = NO_CYCLE},
    {"max_sched_time", .instead = NO_CYCLE},
    {"reduce_completing_frag", .instead = NO_CYCLE},
    {"sched_interval", .instead = NO_CYCLE},
    {"sched_max_job_start", .met = "0", .instead = NO_CYCLE},
    {"step_retry_count", .instead = NO_CYCLE},
    {"step_retry_time", .instead = NO_CYCLE},

    {"bf_busy_nodes", .instead = PLAN},
    {"bf_hetjob_immediate", .instead = PLAN},
    {"bf_hetjob_prio", .instead = PLAN},
    {"bf_job_part_count_reserve", .instead = PLAN},
    {"bf_max_job_array_resv", .instead = PLAN},
    {"bf_max_job_assoc", .met = "0", .instead = PLAN},
    {"bf_max_job_part", .met = "0", .instead = PLAN},
    {"bf_max_job_start", .met = "0", .instead = PLAN},
    {"bf_max_job_test", .instead = PLAN},
    {"bf_max_job_user", .met = "0", .instead = PLAN},
    {"bf_max_job_user_part", .met = "0", .instead = PLAN},
    {"bf_min_age_reserve", .met = "0", .instead = PLAN},
    {"bf_min_prio_reserve", .met = "0", .instead = PLAN},
    {"bf_node_space_size", .instead = PLAN},
    {"bf_one_resv_per_job", .instead = PLAN},
    {"bf_resolution", .instead = PLAN},
    {"bf_running_job_reserve", .instead = PLAN},
    {"bf_window", .instead = PLAN},
    {"bf_window_linear", .instead = PLAN},
    {"correspond_after_task_cnt", .instead = PLAN},
    {"default_queue_depth", .instead = PLAN},
    {"partition_job_depth", .met = "0", .instead = PLAN},

    {.name = "preempt_reorder_count"},
    {"preempt_strict_order", .instead = FEWEST_VICTIMS},
    {"preempt_youngest_first", conf_flag, IN(preempt.youngest_first)},
    {"max_switch_wait", conf_seconds, IN(max_switch_wait)},
    {"Ignore_NUMA", .instead = NO_TOPOLOGY},
    {"spec_cores_first", .instead = NO_CORE_SPEC},
    {"delay_boot", .instead = NO_POWER},
    {"salloc_wait_nodes", .instead = NO_POWER},
    {"sbatch_wait_nodes", .instead = NO_POWER},
    {"max_array_tasks", .instead = "MaxArraySize is the only limit on an array"},
    {"max_depend_depth", .instead = "a loop of dependencies is refused at any depth"},
    {"pack_serial_at_end", .instead = "PlacementPolicy chooses the nodes"},
    {"allow_zero_lic", .instead = NOT_BUILT},
    {"assoc_limit_stop", .instead = NOT_BUILT},
    {"bb_array_stage_cnt", .instead = NOT_BUILT},
    {"disable_hetjob_steps", .instead = NOT_BUILT},
    {"disable_job_shrink", .instead = NOT_BUILT},
    {"enable_hetjob_steps", .instead = NOT_BUILT},
    {"ignore_prefer_validation", .instead = NOT_BUILT},
    {"requeue_setup_env_fail", .instead = NOT_BUILT},
    {"whole_hetjob", .instead = NOT_BUILT},
};

int conf_scheduler_parameters(struct reader *reader, const char *value, void *field,
                              UNUSED struct error *err)
{
    static const struct keyword_table table = KEYWORD_TABLE("SchedulerParameters word", words);
    ((struct site *)field)->scheduler_parameters = value;
    parameters_apply(reader, &table, value, field);
    return 0;
}
