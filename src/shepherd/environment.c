#include "shepherd/environment.h"

#include <ctype.h>
#include <unistd.h>

#include "base/sizes.h"
#include "base/text.h"
#include "base/times.h"
#include "model/task_set.h"
#include "shepherd/gpus.h"
#include "wire/endpoints.h"

static const char *const gpu_variables[] = {
    "CUDA_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
    "ZE_AFFINITY_MASK",
};

/* What follows SLURM_ in the names that are set for some jobs and not for others. A job that is
 * submitted from inside another must not inherit them. */
static const char *const stale_prefixes[] = {
    "ARRAY_",
    "CPUS_PER_",
    "DISTRIBUTION",
    "EXPORT_ENV",
    "GPUS",
    "GPU_BIND",
    "HET_",
    "JOB_",
    "LAUNCH_NODE_",
    "MEM_PER_",
    "NPROCS",
    "NTASKS",
    "OPEN_MODE",
    "OVERCOMMIT",
    "RESTART_COUNT",
    "STEP",
    "THREADS_PER_CORE",
    "UMASK",
};

static const char *const gpu_ask_variables[] = {
    [DEVICE_ASK__PER__NODE] = "SLURM_GPUS_PER_NODE",
    [DEVICE_ASK__PER__JOB] = "SLURM_GPUS",
    [DEVICE_ASK__PER__TASK] = "SLURM_GPUS_PER_TASK",
    [DEVICE_ASK__PER__SOCKET] = "SLURM_GPUS_PER_SOCKET",
};

static const char *const memory_variables[] = {
    [PART__MEMORY_PER__NODE] = "SLURM_MEM_PER_NODE",
    [PART__MEMORY_PER__CPU] = "SLURM_MEM_PER_CPU",
    [PART__MEMORY_PER__GPU] = "SLURM_MEM_PER_GPU",
};

struct builder {
    struct environment *environment;
    const struct step *step;
    const char *suffix; /* of each name */
    struct buf value;   /* under construction */
};

static void add(struct environment *environment, const char *variable)
{
    size_t length = strcspn(variable, "=");
    if (!length || !variable[length] || map_get(&environment->names, variable, length))
        return;
    map_put(&environment->names, variable, length, (char *)variable + length + 1);
    vec_push(&environment->variables, variable);
}

/* An empty value sets nothing. */
static void set(struct builder *builder, const char *name, const char *value)
{
    if (!*value)
        return;
    size_t size = strlen(name) + strlen(builder->suffix) + strlen(value) + sizeof "=";
    char *variable = arena_alloc(builder->environment->arena, size);
    stpcpy(stpcpy(stpcpy(stpcpy(variable, name), builder->suffix), "="), value);
    add(builder->environment, variable);
}

static void set_built(struct builder *builder, const char *name)
{
    set(builder, name, buf_text(&builder->value));
    buf_clear(&builder->value);
}

static void set_number(struct builder *builder, const char *name, uint64_t number)
{
    buf_put_number(&builder->value, number, 0);
    set_built(builder, name);
}

static void set_unless_zero(struct builder *builder, const char *name, uint64_t number)
{
    if (number)
        set_number(builder, name, number);
}

static void put_item(struct buf *list, uint64_t number)
{
    buf_separate(list, ",");
    buf_put_number(list, number, 0);
}

static void set_members(struct builder *builder, const char *name, const struct bitset *members)
{
    bitset_each (member, members)
        put_item(&builder->value, member);
    set_built(builder, name);
}

/* 2, 2, 2 and 1 are 2(x3),1. */
static void set_runs(struct builder *builder, const char *name, const uint32_t *counts,
                     size_t length)
{
    for (size_t i = 0, run; i < length; i += run) {
        for (run = 1; i + run < length && counts[i + run] == counts[i];)
            run++;
        put_item(&builder->value, counts[i]);
        if (run > 1)
            buf_printf(&builder->value, "(x%zu)", run);
    }
    set_built(builder, name);
}

static uint64_t task_total(const Layout *layout)
{
    uint64_t total = 0;
    for (size_t i = 0; i < layout->n_tasks; i++)
        total += layout->tasks[i];
    return total;
}

static void describe_memory(struct builder *builder, Part__MemoryPer per, uint64_t mib)
{
    if (per == PART__MEMORY_PER__UNSET || (size_t)per >= ARRAY_LEN(memory_variables))
        return;
    /* They exclude each other, and a step's comes first. */
    for (size_t i = PART__MEMORY_PER__NODE; !*builder->suffix && i < ARRAY_LEN(memory_variables);
         i++)
        if (environment_get(builder->environment, memory_variables[i]))
            return;
    set_number(builder, memory_variables[per], mib);
}

static void describe_gpu_asks(struct builder *builder, const Part *part)
{
    for (size_t per = 0; per < ARRAY_LEN(gpu_ask_variables); per++) {
        for (size_t i = 0; i < part->n_devices; i++) {
            const DeviceAsk *ask = part->devices[i];
            if (ask->per != per || !text_equal(ask->kind, "gpu"))
                continue;
            buf_separate(&builder->value, ",");
            if (*ask->type)
                buf_printf(&builder->value, "%s:", ask->type);
            count_format_milli(&builder->value, ask->milli);
        }
        set_built(builder, gpu_ask_variables[per]);
    }
}

/* Only what was asked for: programs take the presence of these as a sign. */
static void describe_request(struct builder *builder, const Part *part)
{
    set_unless_zero(builder, "SLURM_NTASKS_PER_NODE", part->tasks_per_node);
    set_unless_zero(builder, "SLURM_NTASKS_PER_SOCKET", part->tasks_per_socket);
    set_unless_zero(builder, "SLURM_NTASKS_PER_CORE", part->tasks_per_core);
    set_unless_zero(builder, "SLURM_NTASKS_PER_GPU", part->tasks_per_gpu);
    set_unless_zero(builder, "SLURM_CPUS_PER_TASK", DIV_CEIL(part->cpu_milli_per_task, MILLI));
    set_unless_zero(builder, "SLURM_CPUS_PER_GPU", part->cpus_per_gpu);
    set_unless_zero(builder, "SLURM_THREADS_PER_CORE", part->threads_per_core);
    set_unless_zero(builder, "SLURM_OVERCOMMIT", part->overcommit);
    set(builder, "SLURM_DISTRIBUTION", part->distribution);
    set(builder, "SLURM_JOB_RESERVATION", part->reservation);
    set(builder, "SLURM_JOB_CONSTRAINTS", part->constraint);
    set(builder, "SLURM_JOB_LICENSES", part->licenses);
    describe_memory(builder, part->memory_per, part->memory_mib);
    describe_gpu_asks(builder, part);
}

static void describe_tasks(struct builder *builder, const Layout *layout, bool with_total)
{
    set_number(builder, "SLURM_NNODES", layout->n_tasks);
    set_runs(builder, "SLURM_TASKS_PER_NODE", layout->tasks, layout->n_tasks);
    set_unless_zero(builder, "SLURM_NTASKS", with_total ? task_total(layout) : 0);
    set_unless_zero(builder, "SLURM_NPROCS", with_total ? task_total(layout) : 0);
}

/* A job that gave no count of tasks has room for one on each CPU, or on each --cpus-per-task of
 * them. From this, mpirun learns how many ranks to start. */
static void describe_room(struct builder *builder, const Layout *layout, const Part *part)
{
    uint64_t threads = MAX(builder->step->charge->node->threads_per_core, 1U);
    uint64_t used =
        part->threads_per_core ? MIN((uint64_t)part->threads_per_core, threads) : threads;
    uint64_t each = MAX(DIV_CEIL(part->cpu_milli_per_task, MILLI), (uint64_t)1);
    uint32_t *room = ARENA_ARRAY(builder->environment->arena, uint32_t, layout->n_cpus);
    for (size_t i = 0; i < layout->n_cpus; i++) {
        uint64_t tasks = layout->cpus[i] * used / threads / each;
        if (part->tasks_per_core)
            tasks = MIN(tasks, layout->cpus[i] / threads * part->tasks_per_core);
        room[i] = (uint32_t)MAX(tasks, (uint64_t)1);
    }
    set_runs(builder, "SLURM_TASKS_PER_NODE", room, layout->n_cpus);
}

static void describe_part(struct builder *builder, size_t index)
{
    const struct step *step = builder->step;
    const Layout *layout = step->launch->job_layouts[index];
    const Part *part = step->spec->parts[index];
    set_number(builder, "SLURM_JOB_ID", step->job->id + index);
    set_number(builder, "SLURM_JOBID", step->job->id + index);
    set(builder, "SLURM_JOB_NODELIST", layout->nodelist);
    set(builder, "SLURM_NODELIST", layout->nodelist);
    set_number(builder, "SLURM_JOB_NUM_NODES", layout->n_tasks);
    set_runs(builder, "SLURM_JOB_CPUS_PER_NODE", layout->cpus, layout->n_cpus);
    bool counts_tasks = part->tasks || part->tasks_per_node || part->tasks_per_gpu;
    if (!counts_tasks && !part->tasks_per_socket)
        describe_room(builder, layout, part);
    describe_tasks(builder, layout, counts_tasks);
    describe_request(builder, part);
    if (index < step->job->n_parts) {
        const PartTotals *totals = step->job->parts[index];
        set(builder, "SLURM_JOB_PARTITION", totals->partitions);
        describe_memory(builder, totals->memory_per, totals->memory_each_mib);
    }
}

static void describe_all_parts(struct builder *builder)
{
    size_t count = MIN(builder->step->spec->n_parts, builder->step->launch->n_job_layouts);
    if (count < 2)
        return;
    set_number(builder, "SLURM_HET_SIZE", count);
    for (size_t i = 0; i < count; i++) {
        builder->suffix = arena_printf(builder->environment->arena, "_HET_GROUP_%zu", i);
        describe_part(builder, i);
    }
    builder->suffix = "";
}

static void describe_array(struct builder *builder)
{
    const JobRecord *job = builder->step->job;
    set_number(builder, "SLURM_ARRAY_JOB_ID", job->array_id);
    set_number(builder, "SLURM_ARRAY_TASK_ID", job->array_task);

    struct task_set tasks = {0};
    struct error ignored;
    uint32_t throttle;
    if (task_set_parse(&tasks, builder->step->spec->array, UINT32_MAX, &throttle, &ignored) == 0) {
        set_number(builder, "SLURM_ARRAY_TASK_MIN", tasks.ranges.at[0].first);
        set_number(builder, "SLURM_ARRAY_TASK_MAX", vec_last(&tasks.ranges).last);
        set_number(builder, "SLURM_ARRAY_TASK_STEP",
                   tasks.ranges.count > 1 ? 1 : tasks.ranges.at[0].step);
        set_number(builder, "SLURM_ARRAY_TASK_COUNT", task_set_count(&tasks));
    }
    task_set_free(&tasks);
}

static void describe_job(struct builder *builder)
{
    const struct step *step = builder->step;
    const JobRecord *job = step->job;
    set(builder, "SLURM_CLUSTER_NAME", step->charge->cluster);
    set(builder, "SLURM_JOB_NAME", job->name);
    set(builder, "SLURM_JOB_ACCOUNT", job->account);
    set(builder, "SLURM_JOB_QOS", *step->spec->qos ? step->spec->qos : "normal");
    set(builder, "SLURM_JOB_DEPENDENCY", step->spec->dependency);
    set(builder, "SLURM_JOB_USER", job->user);
    set_number(builder, "SLURM_JOB_UID", job->uid);
    set_number(builder, "SLURM_JOB_GID", job->gid);
    set_number(builder, "SLURM_JOB_START_TIME", (uint64_t)job->start_time);
    if (job->time_limit > 0 && job->time_limit < FOREVER)
        set_number(builder, "SLURM_JOB_END_TIME", (uint64_t)(job->start_time + job->time_limit));
    set(builder, "SLURM_SUBMIT_DIR", step->spec->submit_dir);
    set(builder, "SLURM_SUBMIT_HOST", step->spec->submit_host);
    set_unless_zero(builder, "SLURM_RESTART_COUNT", job->attempt);
    set(builder, "BERTH_SPAN", job->span);
    add(builder->environment,
        arena_printf(builder->environment->arena, "BERTH_RELAXED=%s", job->relaxed));
    describe_part(builder, step->launch->job_grant->part);
    describe_all_parts(builder);
    if (step->spec->replicas) {
        set_number(builder, "BERTH_REPLICA", job->array_task);
        set_number(builder, "BERTH_REPLICAS", step->spec->replicas);
    }
    if (job->array_id)
        describe_array(builder);
}

/* These carry a job's options to the steps inside it. */
static void describe_process(struct builder *builder, const Process *process)
{
    set(builder, "SLURM_EXPORT_ENV", process->export);
    set(builder, "SLURM_GPU_BIND", process->gpu_bind);
    if (process->open_mode != PROCESS__OPEN_MODE__DEFAULT)
        set(builder, "SLURM_OPEN_MODE",
            process->open_mode == PROCESS__OPEN_MODE__APPEND ? "a" : "t");
}

static void describe_step(struct builder *builder)
{
    const struct step *step = builder->step;
    const Layout *layout = step->launch->step_layout;
    set_number(builder, "SLURM_STEP_ID", step->launch->key->step);
    set_number(builder, "SLURM_STEPID", step->launch->key->step);
    set(builder, "SLURM_STEP_NODELIST", layout->nodelist);
    set_number(builder, "SLURM_STEP_NUM_NODES", layout->n_tasks);
    set_number(builder, "SLURM_STEP_NUM_TASKS", task_total(layout));
    set_runs(builder, "SLURM_STEP_TASKS_PER_NODE", layout->tasks, layout->n_tasks);
    set(builder, "SLURM_LAUNCH_NODE_IPADDR", step->request->launch_address);
    buf_printf(&builder->value, "%04o", step->process->umask);
    set_built(builder, "SLURM_UMASK");
    describe_tasks(builder, layout, true);
    if (step->request->part)
        describe_request(builder, step->request->part);
}

static void describe_place(struct builder *builder, uint32_t task)
{
    const struct step *step = builder->step;
    const char *node = step->charge->node->record->name;
    set(builder, "SLURMD_NODENAME", node);
    set(builder, "SLURM_TOPOLOGY_ADDR", node);
    set(builder, "SLURM_TOPOLOGY_ADDR_PATTERN", "node");
    set(builder, "HOSTNAME", node);
    set(builder, "ENVIRONMENT", step->request ? "" : "BATCH");
    set_number(builder, "SLURM_CPUS_ON_NODE", DIV_CEIL(step->grant->cpu_milli, MILLI));
    set_number(builder, "SLURM_NODEID", step->request ? step->launch->node_index : 0);
    set_number(builder, "SLURM_PROCID", step->ranks[task]);
    set_number(builder, "SLURM_LOCALID", task);
    set_number(builder, "SLURM_TASK_PID", (uint64_t)getpid());
    set_number(builder, "SLURM_PRIO_PROCESS", 0);
    for (uint32_t i = 0; i < step->task_count; i++)
        put_item(&builder->value, step->ranks[i]);
    set_built(builder, "SLURM_GTIDS");
    set(builder, RUN_DIR_VARIABLE, step->charge->run_dir);
    add(builder->environment, step->mark);
}

/* BERTH_DEVICES_FPGA=0,1, and so on for each kind. */
static void describe_devices(struct builder *builder)
{
    const NodeGrant *grant = builder->step->grant;
    for (size_t i = 0; i < grant->n_devices; i++) {
        char *name =
            arena_printf(builder->environment->arena, "BERTH_DEVICES_%s", grant->devices[i]->kind);
        for (char *at = name; *at; at++)
            *at = isalnum((unsigned char)*at) ? (char)toupper((unsigned char)*at) : '_';
        struct bitset numbers = {0};
        grant_devices(builder->step, grant, grant->devices[i]->kind, &numbers);
        set_members(builder, name, &numbers);
        bitset_free(&numbers);
    }
    grant_device_names(builder->step, grant, "nic", &builder->value);
    set_built(builder, "BERTH_NICS");
}

static int describe_gpus(struct builder *builder, uint32_t task, struct error *err)
{
    const struct step *step = builder->step;
    struct bitset of_job = {0}, of_step = {0}, of_task = {0};
    grant_devices(step, step->launch->job_grant, "gpu", &of_job);
    grant_devices(step, step->grant, "gpu", &of_step);
    int result = gpus_of_task(step, task, &of_task, err);

    set_members(builder, "SLURM_JOB_GPUS", &of_job);
    set_unless_zero(builder, "SLURM_GPUS_ON_NODE", bitset_count(&of_step));
    if (step->request)
        set_members(builder, "SLURM_STEP_GPUS", &of_task);
    for (size_t i = 0; i < ARRAY_LEN(gpu_variables); i++)
        set_members(builder, gpu_variables[i], &of_task);
    /* CUDA's own order is fastest first, in which these numbers would name other cards. */
    set(builder, "CUDA_DEVICE_ORDER", bitset_count(&of_task) ? "PCI_BUS_ID" : "");

    bitset_free(&of_job);
    bitset_free(&of_step);
    bitset_free(&of_task);
    return result;
}

int environment_describe_task(struct environment *environment, const struct step *step,
                              uint32_t task, struct error *err)
{
    struct builder builder = {.environment = environment, .step = step, .suffix = ""};
    if (step->request)
        describe_step(&builder);
    describe_job(&builder);
    describe_process(&builder, step->process);
    describe_place(&builder, task);
    describe_devices(&builder);
    int result = describe_gpus(&builder, task, err);
    buf_free(&builder.value);
    return result;
}

static bool is_stale(const char *variable)
{
    if (text_starts_with(variable, "SLURM_")) {
        for (size_t i = 0; i < ARRAY_LEN(stale_prefixes); i++)
            if (text_starts_with(variable + strlen("SLURM_"), stale_prefixes[i]))
                return true;
        return memmem(variable, strcspn(variable, "="), "_HET_GROUP_", strlen("_HET_GROUP_"));
    }
    for (size_t i = 0; i < ARRAY_LEN(gpu_variables); i++)
        if (text_starts_with(variable, gpu_variables[i]) &&
            variable[strlen(gpu_variables[i])] == '=')
            return true;
    return text_starts_with(variable, "BERTH_DEVICES_") ||
           text_starts_with(variable, "BERTH_REPLICA=") ||
           text_starts_with(variable, "BERTH_REPLICAS=");
}

void environment_inherit(struct environment *environment, const void *block, size_t length)
{
    if (!length)
        return;
    char *copy = arena_alloc(environment->arena, length + 1);
    memcpy(copy, block, length);
    copy[length] = '\0';
    for (const char *at = copy; at < copy + length; at += strlen(at) + 1)
        if (!is_stale(at))
            add(environment, at);
}

const char *environment_get(const struct environment *environment, const char *name)
{
    return map_get_text(&environment->names, name);
}

void environment_free(struct environment *environment)
{
    vec_free(&environment->variables);
    map_free(&environment->names);
}
