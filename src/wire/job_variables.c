#include "wire/job_variables.h"

#include "base/sizes.h"
#include "base/text.h"
#include "base/times.h"
#include "model/roster.h"
#include "model/task_set.h"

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

uint64_t layout_task_total(const Layout *layout)
{
    uint64_t total = 0;
    for (size_t i = 0; i < layout->n_tasks; i++)
        total += layout->tasks[i];
    return total;
}

static void describe_memory(struct environment *env, Part__MemoryPer per, uint64_t mib)
{
    if (per == PART__MEMORY_PER__UNSET || (size_t)per >= ARRAY_LEN(memory_variables))
        return;
    /* They exclude each other, and a step's comes first. */
    for (size_t i = PART__MEMORY_PER__NODE; !env->suffix && i < ARRAY_LEN(memory_variables); i++)
        if (environment_find(env, memory_variables[i]))
            return;
    environment_set_number(env, memory_variables[per], mib);
}

static void describe_gpu_asks(struct environment *env, const Part *part)
{
    for (size_t per = 0; per < ARRAY_LEN(gpu_ask_variables); per++) {
        for (size_t i = 0; i < part->n_devices; i++) {
            const DeviceAsk *ask = part->devices[i];
            if (ask->per != per || !text_equal(ask->kind, "gpu"))
                continue;
            buf_separate(&env->value, ",");
            if (*ask->type)
                buf_printf(&env->value, "%s:", ask->type);
            count_format_milli(&env->value, ask->milli);
        }
        environment_set_built(env, gpu_ask_variables[per]);
    }
}

void job_variables_request(struct environment *env, const Part *part)
{
    environment_set_unless_zero(env, "SLURM_NTASKS_PER_NODE", part->tasks_per_node);
    environment_set_unless_zero(env, "SLURM_NTASKS_PER_SOCKET", part->tasks_per_socket);
    environment_set_unless_zero(env, "SLURM_NTASKS_PER_CORE", part->tasks_per_core);
    environment_set_unless_zero(env, "SLURM_NTASKS_PER_GPU", part->tasks_per_gpu);
    environment_set_unless_zero(env, "SLURM_CPUS_PER_TASK",
                                DIV_CEIL(part->cpu_milli_per_task, MILLI));
    environment_set_unless_zero(env, "SLURM_CPUS_PER_GPU", part->cpus_per_gpu);
    environment_set_unless_zero(env, "SLURM_THREADS_PER_CORE", part->threads_per_core);
    environment_set_unless_zero(env, "SLURM_OVERCOMMIT", part->overcommit);
    environment_set(env, "SLURM_DISTRIBUTION", part->distribution);
    environment_set(env, "SLURM_JOB_RESERVATION", part->reservation);
    environment_set(env, "SLURM_JOB_CONSTRAINTS", part->constraint);
    environment_set(env, "SLURM_JOB_LICENSES", part->licenses);
    describe_memory(env, part->memory_per, part->memory_mib);
    describe_gpu_asks(env, part);
}

void job_variables_tasks(struct environment *env, const Layout *layout, bool with_total)
{
    environment_set_number(env, "SLURM_NNODES", layout->n_tasks);
    environment_set_runs(env, "SLURM_TASKS_PER_NODE", layout->tasks, layout->n_tasks);
    environment_set_unless_zero(env, "SLURM_NTASKS", with_total ? layout_task_total(layout) : 0);
    environment_set_unless_zero(env, "SLURM_NPROCS", with_total ? layout_task_total(layout) : 0);
}

/* A job that gave no count of tasks has room for one on each CPU, or on each --cpus-per-task of
 * them. From this, mpirun learns how many ranks to start. */
static void describe_room(struct environment *env, const struct job_view *view,
                          const Layout *layout, const Part *part)
{
    uint64_t threads = MAX(view->threads_per_core, 1U);
    uint64_t used =
        part->threads_per_core ? MIN((uint64_t)part->threads_per_core, threads) : threads;
    uint64_t each = MAX(DIV_CEIL(part->cpu_milli_per_task, MILLI), (uint64_t)1);
    uint32_t *room = ARENA_ARRAY(env->arena, uint32_t, layout->n_cpus);
    for (size_t i = 0; i < layout->n_cpus; i++) {
        uint64_t tasks = layout->cpus[i] * used / threads / each;
        if (part->tasks_per_core)
            tasks = MIN(tasks, layout->cpus[i] / threads * part->tasks_per_core);
        room[i] = (uint32_t)MAX(tasks, (uint64_t)1);
    }
    environment_set_runs(env, "SLURM_TASKS_PER_NODE", room, layout->n_cpus);
}

static void describe_part(struct environment *env, const struct job_view *view, size_t index)
{
    const Layout *layout = view->launch->job_layouts[index];
    const Part *part = view->spec->parts[index];
    environment_set_number(env, "SLURM_JOB_ID", view->launch->job->id + index);
    environment_set_number(env, "SLURM_JOBID", view->launch->job->id + index);
    environment_set(env, "SLURM_JOB_NODELIST", layout->nodelist);
    environment_set(env, "SLURM_NODELIST", layout->nodelist);
    environment_set_number(env, "SLURM_JOB_NUM_NODES", layout->n_tasks);
    environment_set_runs(env, "SLURM_JOB_CPUS_PER_NODE", layout->cpus, layout->n_cpus);
    bool counts_tasks = part->tasks || part->tasks_per_node || part->tasks_per_gpu;
    if (!counts_tasks && !part->tasks_per_socket)
        describe_room(env, view, layout, part);
    job_variables_tasks(env, layout, counts_tasks);
    job_variables_request(env, part);
    if (index < view->launch->job->n_parts) {
        const PartTotals *totals = view->launch->job->parts[index];
        environment_set(env, "SLURM_JOB_PARTITION", totals->partitions);
        describe_memory(env, totals->memory_per, totals->memory_each_mib);
    }
}

static void describe_all_parts(struct environment *env, const struct job_view *view)
{
    size_t count = MIN(view->spec->n_parts, view->launch->n_job_layouts);
    if (count < 2)
        return;
    environment_set_number(env, "SLURM_HET_SIZE", count);
    for (size_t i = 0; i < count; i++) {
        env->suffix = arena_printf(env->arena, "_HET_GROUP_%zu", i);
        describe_part(env, view, i);
    }
    env->suffix = NULL;
}

static void describe_array(struct environment *env, const struct job_view *view)
{
    const JobRecord *job = view->launch->job;
    environment_set_number(env, "SLURM_ARRAY_JOB_ID", job->array_id);
    environment_set_number(env, "SLURM_ARRAY_TASK_ID", job->array_task);

    struct task_set tasks = {0};
    struct error ignored;
    uint32_t throttle;
    if (task_set_parse(&tasks, view->spec->array, UINT32_MAX, &throttle, &ignored) == 0) {
        environment_set_number(env, "SLURM_ARRAY_TASK_MIN", tasks.ranges.at[0].first);
        environment_set_number(env, "SLURM_ARRAY_TASK_MAX", vec_last(&tasks.ranges).last);
        environment_set_number(env, "SLURM_ARRAY_TASK_STEP", task_set_step(&tasks));
        environment_set_number(env, "SLURM_ARRAY_TASK_COUNT", task_set_count(&tasks));
    }
    task_set_free(&tasks);
}

void job_variables_describe(struct environment *env, const struct job_view *view)
{
    const JobRecord *job = view->launch->job;
    environment_set(env, "SLURM_CLUSTER_NAME", view->cluster);
    environment_set(env, "SLURM_JOB_NAME", job->name);
    environment_set(env, "SLURM_JOB_ACCOUNT", job->account);
    environment_set(env, "SLURM_JOB_QOS", *view->spec->qos ? view->spec->qos : QOS_DEFAULT);
    environment_set(env, "SLURM_JOB_DEPENDENCY", view->spec->dependency);
    environment_set(env, "SLURM_JOB_USER", job->user);
    environment_set_number(env, "SLURM_JOB_UID", job->uid);
    environment_set_number(env, "SLURM_JOB_GID", job->gid);
    environment_set_number(env, "SLURM_JOB_START_TIME", (uint64_t)job->start_time);
    if (job->time_limit > 0 && job->time_limit < FOREVER)
        environment_set_number(env, "SLURM_JOB_END_TIME",
                               (uint64_t)(job->start_time + job->suspended_for + job->time_limit));
    environment_set(env, "SLURM_SUBMIT_DIR", view->spec->submit_dir);
    environment_set(env, "SLURM_SUBMIT_HOST", view->spec->submit_host);
    environment_set_unless_zero(env, "SLURM_RESTART_COUNT", job->attempt);
    environment_set(env, "BERTH_SPAN", job->span);
    environment_add(env, arena_printf(env->arena, "BERTH_RELAXED=%s", job->relaxed));
    describe_part(env, view, view->part);
    describe_all_parts(env, view);
    if (view->spec->replicas) {
        environment_set_number(env, "BERTH_REPLICA", job->array_task);
        environment_set_number(env, "BERTH_REPLICAS", view->spec->replicas);
    }
    if (job->array_id)
        describe_array(env, view);
}
