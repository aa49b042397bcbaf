/* `berth report usage`: what jobs were given, and how long they waited for it. */
#include <inttypes.h>

#include "cli/report/style.h"
#include "cli/report/tables.h"

static seconds mean_wait_of(const struct group *group)
{
    return group->starts ? group->total_wait / (seconds)group->starts : 0;
}

static const char *wait_text(const struct group *group, seconds wait, struct arena *arena)
{
    return group->starts ? report_duration_text(wait, arena) : "-";
}

static void put_heading(struct buf *out)
{
    buf_printf(out, "%11s %6s %12s %12s %8s %11s %11s %9s", "GPU-hours", "Share", "CPU-hours",
               "Billing", "Jobs", "Mean wait", "Longest", "Preempted");
}

static void put_group(struct buf *out, const struct group *group, const struct usage_sums *sums)
{
    struct arena *arena = &sums->inquiry->arena;
    double all_gpu_hours = sums->root->gpu_hours;
    buf_printf(out, "%11.2f %5.1f%% %12.2f %12.2f %8" PRIu64 " %11s %11s %9" PRIu64,
               group->gpu_hours, all_gpu_hours > 0 ? 100 * group->gpu_hours / all_gpu_hours : 0,
               group->cpu_hours, group->billing_hours, group->jobs,
               wait_text(group, mean_wait_of(group), arena),
               wait_text(group, group->longest_wait, arena), group->preemptions);
}

static json_t *group_to_json(const struct group *group)
{
    return json_pack(
        "{so sf sf sf sI sI sI sI sI sf}", "name", json_text(group->name), "gpu_hours",
        group->gpu_hours, "cpu_hours", group->cpu_hours, "billing_hours", group->billing_hours,
        "jobs", (json_int_t)group->jobs, "starts", (json_int_t)group->starts, "mean_wait",
        (json_int_t)mean_wait_of(group), "max_wait", (json_int_t)group->longest_wait, "preemptions",
        (json_int_t)group->preemptions, "preempted_gpu_hours", group->preempted_gpu_hours);
}

int report_usage(struct inquiry *inquiry, struct error *err)
{
    static const struct table_style style = {"Use", put_heading, put_group, group_to_json, false};
    return tables_print(inquiry, &style, err);
}
