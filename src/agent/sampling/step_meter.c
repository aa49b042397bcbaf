#include "agent/sampling/step_meter.h"

enum {
    TASK_KINDS = MEASURE__KIND__GPU_BUSY /* those before this */
};

void step_meter_free(struct step_meter *meter)
{
    vec_free(&meter->tasks);
    vec_free(&meter->gpus);
}

static void gauge_set(struct gauge *gauge, uint64_t value)
{
    *gauge = (struct gauge){value, MAX(value, gauge->highest), true};
}

/* ---- Tasks ---- */

void step_meter_set_tasks(struct step_meter *meter, pid_t shepherd, const Crew *crew)
{
    for (size_t i = 0; i < MIN(crew->n_pids, crew->n_ranks); i++)
        vec_push(&meter->tasks,
                 (struct task_meter){.pid = (pid_t)crew->pids[i], .rank = crew->ranks[i]});
    meter->shepherd = meter->tasks.count ? shepherd : 0;
}

static struct task_meter *task_of(const struct step_meter *meter, pid_t pid)
{
    vec_each (task, &meter->tasks)
        if (task->pid == pid)
            return task;
    return meter->tasks.at;
}

static void charge(struct task_meter *task, const struct process_use *family)
{
    task->of[MEASURE__KIND__CPU].present += (family->user_us + family->system_us) / 1000;
    task->of[MEASURE__KIND__RESIDENT].present += family->resident_bytes;
    task->of[MEASURE__KIND__VIRTUAL].present += family->virtual_bytes;
    task->of[MEASURE__KIND__PAGES].present += family->major_faults;
    task->of[MEASURE__KIND__READ].present += family->read_bytes;
    task->of[MEASURE__KIND__WRITTEN].present += family->written_bytes;
}

/* What is counted up stands when its processes have gone, and memory does not. */
static void sum_up(struct step_meter *meter, int kind)
{
    bool is_memory = kind == MEASURE__KIND__RESIDENT || kind == MEASURE__KIND__VIRTUAL;
    uint64_t sum = 0;
    vec_each (task, &meter->tasks) {
        struct gauge *gauge = &task->of[kind];
        gauge_set(gauge, is_memory ? gauge->present : MAX(gauge->present, gauge->highest));
        sum += gauge->present;
    }
    gauge_set(&meter->sum[kind], sum);
}

/* /proc counts a shared page for each process that has it, and the cgroup once. */
static void discount_sharing(struct step_meter *meter, uint64_t resident_bytes)
{
    uint64_t sum = 0;
    vec_each (task, &meter->tasks)
        sum += task->of[MEASURE__KIND__RESIDENT].present;
    vec_each (task, &meter->tasks) {
        uint64_t *present = &task->of[MEASURE__KIND__RESIDENT].present;
        if (resident_bytes && resident_bytes < sum)
            *present = (uint64_t)((double)*present / (double)sum * (double)resident_bytes);
    }
}

bool step_meter_read_tasks(struct step_meter *meter, const process_table *table,
                           const struct cgroup_totals *cgroup, pid_vec *pids)
{
    struct process_use shepherd;
    if (!meter->shepherd || !procfs_read(meter->shepherd, &shepherd))
        return false;
    vec_each (task, &meter->tasks)
        for (int kind = 0; kind < TASK_KINDS; kind++)
            task->of[kind].present = 0;

    uint64_t user_us = shepherd.reaped_user_us, system_us = shepherd.reaped_system_us;
    size_t count;
    const struct process_use *children = procfs_children(table, meter->shepherd, &count);
    for (size_t i = 0; i < count; i++) {
        struct process_use family = procfs_family(table, children[i].pid, pids);
        charge(task_of(meter, family.pid), &family);
        user_us += family.user_us;
        system_us += family.system_us;
    }
    meter->user_us = MAX(meter->user_us, cgroup->has_cpu ? cgroup->user_cpu_us : user_us);
    meter->system_us = MAX(meter->system_us, cgroup->has_cpu ? cgroup->system_cpu_us : system_us);
    if (cgroup->has_memory)
        discount_sharing(meter, cgroup->resident_bytes);
    for (int kind = 0; kind < TASK_KINDS; kind++)
        sum_up(meter, kind);
    return true;
}

/* ---- GPUs ---- */

void step_meter_add_gpu(struct step_meter *meter, const struct agent *agent, uint32_t number)
{
    vec_each (gpu, &meter->gpus)
        if (gpu->number == number)
            return;
    struct gpu_reading reading = gpus_read(agent, number);
    vec_push(&meter->gpus, (struct gpu_meter){number, reading, reading});
}

static double percent_busy(struct gpu_reading from, struct gpu_reading to)
{
    uint64_t measured = to.measured_ms - from.measured_ms;
    return measured ? 100.0 * (double)(to.busy_ms - from.busy_ms) / (double)measured : 0;
}

static uint64_t rounded(double number)
{
    return (uint64_t)(number + 0.5);
}

void step_meter_read_gpus(struct step_meter *meter, const struct agent *agent)
{
    double percent = 0;
    uint64_t memory_mib = 0;
    bool has_percent = false, has_memory = false;
    vec_each (gpu, &meter->gpus) {
        struct gpu_reading reading = gpus_read(agent, gpu->number);
        percent += percent_busy(gpu->last, reading);
        has_percent |= reading.measured_ms > gpu->last.measured_ms;
        memory_mib += reading.has_memory ? reading.memory_mib : 0;
        has_memory |= reading.has_memory;
        gpu->last = reading;
    }
    if (has_percent)
        gauge_set(&meter->sum[MEASURE__KIND__GPU_BUSY], rounded(percent));
    if (has_memory)
        gauge_set(&meter->sum[MEASURE__KIND__GPU_MEMORY], memory_mib << 20);
}

static uint64_t mean_percent_busy(const struct step_meter *meter)
{
    double percent = 0;
    vec_each (gpu, &meter->gpus)
        percent += percent_busy(gpu->first, gpu->last);
    return rounded(percent);
}

/* ---- The account ---- */

static void put_measure(const struct step_meter *meter, Measure__Kind kind, const char *node,
                        Usage *usage, struct arena *arena)
{
    const struct gauge *sum = &meter->sum[kind];
    Measure *measure = NULL;
    if ((int)kind >= TASK_KINDS)
        measure = usage_count(usage, kind, sum->highest, node, 0, arena);
    else
        vec_each (task, &meter->tasks)
            measure = usage_count(usage, kind, task->of[kind].highest, node, task->rank, arena);
    if (measure) {
        measure->present = sum->present;
        measure->total = kind == MEASURE__KIND__GPU_BUSY ? mean_percent_busy(meter) : sum->highest;
    }
}

Usage *step_meter_usage(const struct step_meter *meter, const char *node, struct arena *arena)
{
    Usage *usage = MESSAGE_NEW(arena, usage);
    usage->user_cpu_us = meter->user_us;
    usage->system_cpu_us = meter->system_us;
    usage->read_bytes = meter->sum[MEASURE__KIND__READ].present;
    usage->written_bytes = meter->sum[MEASURE__KIND__WRITTEN].present;
    for (int kind = 0; kind < MEASURE_KINDS; kind++)
        if (meter->sum[kind].was_read)
            put_measure(meter, kind, node, usage, arena);
    return usage;
}
