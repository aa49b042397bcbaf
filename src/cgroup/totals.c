#include "cgroup/totals.h"

#include <unistd.h>

#include "base/text.h"
#include "cgroup/files.h"

typedef bool reader(int directory, struct buf *text, struct cgroup_totals *totals);

static uint64_t number_in(int directory, const char *name, struct buf *text)
{
    return control_read(directory, name, text) ? strtoull(buf_text(text), NULL, 10) : 0;
}

/* The total is exact, and its division is sampled at each tick. */
static bool read_cpu_v1(int directory, struct buf *text, struct cgroup_totals *totals)
{
    uint64_t whole_us = number_in(directory, "cpuacct.usage", text) / 1000;
    if (!control_read(directory, "cpuacct.stat", text))
        return false;
    double user = (double)control_value(buf_text(text), "user");
    double system = (double)control_value(buf_text(text), "system");
    totals->system_cpu_us = (uint64_t)((double)whole_us * (system / MAX(user + system, 1)));
    totals->user_cpu_us = whole_us - totals->system_cpu_us;
    return true;
}

static bool read_cpu_v2(int directory, struct buf *text, struct cgroup_totals *totals)
{
    if (!control_read(directory, "cpu.stat", text))
        return false;
    totals->user_cpu_us = control_value(buf_text(text), "user_usec");
    totals->system_cpu_us = control_value(buf_text(text), "system_usec");
    return true;
}

/* What is resident leaves out the cgroups beneath, since a script's has its job's steps there. */
static bool read_memory_v1(int directory, struct buf *text, struct cgroup_totals *totals)
{
    if (!control_read(directory, "memory.stat", text))
        return false;
    totals->resident_bytes =
        control_value(buf_text(text), "rss") + control_value(buf_text(text), "mapped_file");
    return true;
}

static bool read_memory_v2(int directory, struct buf *text, struct cgroup_totals *totals)
{
    if (!control_read(directory, "memory.stat", text))
        return false;
    totals->resident_bytes =
        control_value(buf_text(text), "anon") + control_value(buf_text(text), "file_mapped");
    return true;
}

struct cgroup_totals cgroup_read_totals(const CgroupTree *tree, const StepKey *step)
{
    struct cgroup_totals totals = {0};
    const struct {
        enum cgroup_power power;
        reader *v1, *v2;
        bool *is_known;
    } parts[] = {
        {CGROUP_CPU_TIME, read_cpu_v1, read_cpu_v2, &totals.has_cpu},
        {CGROUP_MEMORY, read_memory_v1, read_memory_v2, &totals.has_memory},
    };
    struct buf text = {0};
    for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
        bool is_unified;
        int directory = step_directory_open(tree, step, parts[i].power, &is_unified);
        if (directory < 0)
            continue;
        reader *read_part = is_unified ? parts[i].v2 : parts[i].v1;
        *parts[i].is_known = read_part(directory, &text, &totals);
        close(directory);
    }
    buf_free(&text);
    return totals;
}

bool cgroup_list_processes(const CgroupTree *tree, const StepKey *step, pid_vec *pids)
{
    bool is_unified;
    int directory = step_directory_open(tree, step, CGROUP_FREEZE, &is_unified);
    if (directory < 0)
        return false;
    directory_list_processes(directory, pids);
    close(directory);
    return true;
}
