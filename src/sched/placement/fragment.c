/* The node on which the GPUs that are likely to go unused grow least. */
#include "sched/mix.h"
#include "sched/placement.h"

static double waste(const struct mix *mix, const struct host *host, const amount *room)
{
    double free = 0;
    for (uint32_t lane = host->gpu_lane; lane < host->gpu_end; lane++)
        free += (double)MAX(room[lane], 0);
    double fed = free;
    if (mix->cpu_milli_per_gpu > 0)
        fed = MIN(fed, (double)room[LANE_CPU] / mix->cpu_milli_per_gpu);
    if (mix->memory_per_gpu > 0)
        fed = MIN(fed, (double)room[LANE_MEMORY] / mix->memory_per_gpu);
    return free > 0 ? 2 * (free - fed) * (free - fed) / free : 0;
}

static double cost(const struct trial *trial)
{
    return waste(trial->mix, trial->host, trial->after) -
           waste(trial->mix, trial->host, trial->before) -
           fullness_of(trial->host, trial->after).mean;
}

const struct placement_policy placement_fragment = {
    .name = "fragment", .cost = cost, .learns = true};
