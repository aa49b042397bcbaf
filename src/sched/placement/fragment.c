/* The node on which the GPUs that are likely to go unused grow least, judging by past submissions.
 * Costs are in thousandths of a GPU. */
#include <math.h>

#include "sched/mix.h"
#include "sched/placement.h"

static const double starved_weight = 2, too_small_weight = 0.01, scarcity_weight = 0.3;
/* Where nothing else tells nodes apart, these pack them, and keep CPU jobs off nodes with GPUs. */
static const double gpu_packing_weight = 0.03, cpu_packing_weight = 0.01, trespass = 0.1;

struct gpus {
    double free, waste;
};

static struct gpus gpus_in(const struct prospects *prospects, const struct host *host,
                           const amount *room)
{
    amount free = 0;
    uint32_t whole = 0;
    float leftovers = 0;
    for (uint32_t lane = host->gpu_lane; lane < host->gpu_end; lane++) {
        amount left = MAX(room[lane], 0);
        free += left;
        whole += left >= MILLI;
        leftovers += prospects->share_waste[MIN(left, MILLI)];
    }
    struct gpus gpus = {(double)free, leftovers};
    if (!free)
        return gpus;

    /* GPUs starve when the free CPUs or memory cannot feed them. */
    double fed = gpus.free;
    if (prospects->gpu_per_cpu > 0)
        fed = MIN(fed, (double)room[LANE_CPU] * prospects->gpu_per_cpu);
    if (prospects->gpu_per_mib > 0)
        fed = MIN(fed, (double)room[LANE_MEMORY] * prospects->gpu_per_mib);
    gpus.waste += starved_weight * (gpus.free - fed) * (gpus.free - fed) / gpus.free;
    gpus.waste += too_small_weight * gpus.free * prospects->too_large[MIN(whole, MOST_WHOLE_GPUS)];
    gpus.waste += gpu_packing_weight * sqrt(gpus.free);
    return gpus;
}

static double cost(const struct trial *trial)
{
    const struct prospects *prospects = &trial->mix->prospects;
    const struct host *host = trial->host;
    struct gpus before = gpus_in(prospects, host, trial->before);
    struct gpus after = gpus_in(prospects, host, trial->after);
    double taken = before.free - after.free;
    return after.waste - before.waste + scarcity_weight * taken * prospects->scarcity[host->model] +
           cpu_packing_weight * (double)trial->after[LANE_CPU] / (double)host->capacity[LANE_CPU] +
           (taken == 0 && after.free > 0 ? trespass : 0);
}

const struct placement_policy placement_fragment = {
    .name = "fragment",
    .cost = cost,
    .learns = true,
};
