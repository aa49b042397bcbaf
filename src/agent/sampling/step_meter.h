/* What one step has used of this node. A task is its process and that one's descendants, and
 * whatever has daemonised counts for the first task. */
#pragma once

#include "agent/gpus.h"
#include "agent/sampling/procfs.h"
#include "cgroup/totals.h"
#include "ledger/step_id.h"
#include "model/usage.h"
#include "wire/shepherd.pb-c.h"

struct gauge {
    uint64_t present, highest;
    bool was_read;
};

struct task_meter {
    pid_t pid;
    uint32_t rank;
    struct gauge of[MEASURE_KINDS];
};

struct gpu_meter {
    uint32_t number;
    struct gpu_reading first, last;
};

/* Set `id`, and zero the rest. */
struct step_meter {
    struct step_id id;
    pid_t shepherd; /* 0 until its tasks are known */
    VEC(struct task_meter) tasks;
    VEC(struct gpu_meter) gpus;
    struct gauge sum[MEASURE_KINDS];
    uint64_t user_us, system_us;
};

void step_meter_free(struct step_meter *meter);

/* Its use counts from now. Does nothing for a GPU that the meter has. */
void step_meter_add_gpu(struct step_meter *meter, const struct agent *agent, uint32_t number);
void step_meter_set_tasks(struct step_meter *meter, pid_t shepherd, const Crew *crew);

/* Appends the step's processes to `pids`. Returns false if its shepherd has gone. */
bool step_meter_read_tasks(struct step_meter *meter, const process_table *table,
                           const struct cgroup_totals *cgroup, pid_vec *pids);
void step_meter_read_gpus(struct step_meter *meter, const struct agent *agent);

NEVER_NULL Usage *step_meter_usage(const struct step_meter *meter, const char *node,
                                   struct arena *arena);
