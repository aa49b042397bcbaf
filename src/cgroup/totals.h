/* What a running step has used, by the account of its cgroups. Processes that have ended count. */
#pragma once

#include "base/processes.h"
#include "model/containment.pb-c.h"
#include "model/record.pb-c.h"

struct cgroup_totals {
    bool has_cpu, has_memory;
    uint64_t user_cpu_us, system_cpu_us;
    uint64_t resident_bytes; /* now: anonymous and mapped memory, each page once */
};

/* A few small reads, none of which waits. `tree` may be NULL, and then nothing is known. */
struct cgroup_totals cgroup_read_totals(const CgroupTree *tree, const StepKey *step);

/* Appends the step's processes, among which its shepherd is not. False if it has no cgroup. */
bool cgroup_list_processes(const CgroupTree *tree, const StepKey *step, pid_vec *pids);
