/* The environment of a hook. docs/reference/hooks.md lists it. */
#include "core/hooks/state.h"

#include "base/text.h"
#include "core/jobs.h"
#include "model/gpu_name.h"

enum {
    MOST_VALUE_BYTES = 1 << 16 /* the kernel refuses twice this, which would drain a node */
};

Hook *hook_new(struct core *core, const char *title, const char *program, seconds limit)
{
    Hook *hook = MESSAGE_NEW(&core->scratch, hook);
    hook->title = title;
    hook->program = program;
    hook->time_limit = limit;
    hook_set(core, hook, "SLURM_CLUSTER_NAME", "%s", settings_of(core)->cluster_name);
    if (core->options.conf)
        hook_set(core, hook, "SLURM_CONF", "%s", core->options.conf);
    return hook;
}

void hook_give_to_controller(struct core *core, Hook *hook)
{
    const char *name = settings_of(core)->controller_user;
    hook->user = *name && !core->options.trust_every_host
                     ? name
                     : arena_printf(&core->scratch, "%u", core->options.controller_uid);
}

/* Root's scripts read these, so what a user wrote is kept to one line. */
void hook_set(struct core *core, Hook *hook, const char *name, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *value = arena_vprintf(&core->scratch, format, args);
    va_end(args);
    if (!*value)
        return;
    struct buf variable = {0};
    buf_printf(&variable, "%s=", name);
    text_put_printable(&variable, value);
    variable.length = MIN(variable.length, (size_t)MOST_VALUE_BYTES);
    MESSAGE_APPEND(&core->scratch, hook, environment, arena_take(&core->scratch, &variable));
}

static void describe_array(struct core *core, Hook *hook, const JobRecord *record,
                           const JobSpec *spec)
{
    hook_set(core, hook, "SLURM_ARRAY_JOB_ID", "%u", record->array_id);
    if (!*record->array_tasks)
        hook_set(core, hook, "SLURM_ARRAY_TASK_ID", "%u", record->array_task);
    struct task_set tasks = {0};
    uint32_t throttle;
    if (task_set_parse(&tasks, spec->array, JOB_ID_MOST, &throttle, &(struct error){0}) == 0 &&
        tasks.ranges.count) {
        hook_set(core, hook, "SLURM_ARRAY_TASK_COUNT", "%u", task_set_count(&tasks));
        hook_set(core, hook, "SLURM_ARRAY_TASK_MIN", "%u", tasks.ranges.at[0].first);
        hook_set(core, hook, "SLURM_ARRAY_TASK_MAX", "%u", vec_last(&tasks.ranges).last);
        hook_set(core, hook, "SLURM_ARRAY_TASK_STEP", "%u", task_set_step(&tasks));
    }
    task_set_free(&tasks);
}

static void describe_place(struct core *core, Hook *hook, const JobRecord *record)
{
    struct buf nodes = {0};
    uint32_t count = 0;
    for (size_t i = 0; i < record->n_parts && record->state != JOB_STATE__PENDING; i++) {
        if (!*record->parts[i]->nodelist)
            continue;
        buf_separate(&nodes, ",");
        buf_puts(&nodes, record->parts[i]->nodelist);
        count += record->parts[i]->nodes;
    }
    hook_set(core, hook, "SLURM_JOB_NODELIST", "%s", buf_text(&nodes));
    if (count)
        hook_set(core, hook, "SLURM_JOB_NUM_NODES", "%u", count);
    if (record->n_parts)
        hook_set(core, hook, "SLURM_JOB_PARTITION", "%s", record->parts[0]->partitions);
    buf_free(&nodes);
}

static uint32_t wait_status(uint32_t code, uint32_t signal)
{
    return signal ? signal : code << 8;
}

static void describe_end(struct core *core, Hook *hook, const JobRecord *record)
{
    hook_set(core, hook, "SLURM_JOB_EXIT_CODE", "%u",
             wait_status(record->exit_code, record->exit_signal));
    hook_set(core, hook, "SLURM_JOB_EXIT_CODE2", "%u:%u", record->exit_code, record->exit_signal);
    hook_set(core, hook, "SLURM_JOB_DERIVED_EC", "%u",
             wait_status(record->derived_exit_code, record->derived_exit_signal));
}

void hook_describe_job(struct core *core, Hook *hook, const struct entry *entry,
                       const JobRecord *record)
{
    const JobSpec *spec = spec_unpack(entry->spec, &core->scratch);
    hook_set(core, hook, "SLURM_JOB_ID", "%u", record->id);
    hook_set(core, hook, "SLURM_JOBID", "%u", record->id);
    hook_set(core, hook, "SLURM_JOB_NAME", "%s", record->name);
    hook_set(core, hook, "SLURM_JOB_USER", "%s", record->user);
    hook_set(core, hook, "SLURM_JOB_UID", "%u", record->uid);
    hook_set(core, hook, "SLURM_JOB_GID", "%u", record->gid);
    hook_set(core, hook, "SLURM_JOB_ACCOUNT", "%s", record->account);
    hook_set(core, hook, "SLURM_JOB_QOS", "%s", *spec->qos ? spec->qos : QOS_DEFAULT);
    hook_set(core, hook, "SLURM_JOB_COMMENT", "%s", spec->comment);
    hook_set(core, hook, "SLURM_JOB_CONSTRAINTS", "%s", spec->parts[0]->constraint);
    hook_set(core, hook, "SLURM_JOB_RESTART_COUNT", "%u", record->attempt);
    if (spec->process)
        hook_set(core, hook, "SLURM_JOB_WORK_DIR", "%s", spec->process->work_dir);
    describe_place(core, hook, record);
    if (*spec->array)
        describe_array(core, hook, record, spec);
    if (job_state_is_final(record->state))
        describe_end(core, hook, record);
}

void hook_describe_node(struct core *core, Hook *hook, const struct host *host,
                        const JobRecord *record)
{
    struct buf gpus = {0}, names = {0};
    for (size_t i = 0; record && i < record->n_grants; i++) {
        const NodeGrant *grant = record->grants[i];
        if (!text_equal(grant->node, host->node->name))
            continue;
        for (size_t j = 0; j < grant->n_devices; j++) {
            if (!text_equal(grant->devices[j]->kind, "gpu"))
                continue;
            uint32_t number = grant->devices[j]->number;
            buf_separate(&gpus, ",");
            buf_put_number(&gpus, number, 0);
            buf_separate(&names, ",");
            if (!gpu_name_put(host->record, number, NULL, &names))
                buf_put_number(&names, number, 0);
        }
    }
    hook_set(core, hook, "SLURMD_NODENAME", "%s", host->node->name);
    hook_set(core, hook, "SLURM_JOB_GPUS", "%s", buf_text(&gpus));
    hook_set(core, hook, "CUDA_VISIBLE_DEVICES", "%s", buf_text(&names));
    hook_set(core, hook, "CUDA_DEVICE_ORDER", "%s", gpus.length ? "PCI_BUS_ID" : "");
    buf_free(&gpus);
    buf_free(&names);
}
