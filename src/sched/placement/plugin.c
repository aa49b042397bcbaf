/* A site's own function: see model/placement_plugin.h. */
#include "sched/placement.h"

static struct berth_resource resource_in(const struct trial *trial, uint32_t lane)
{
    static const char *const kinds[LANE_DEVICES] = {"cpu", "memory", "tmp"};
    const struct host *host = trial->host;
    amount total = lane == LANE_MEMORY ? host->memory_mib : host->capacity[lane];
    return (struct berth_resource){
        .kind = lane < LANE_DEVICES ? kinds[lane] : host_device(host, lane)->kind,
        .type = lane < LANE_DEVICES ? "" : host_device(host, lane)->type,
        .total = total,
        .free = MAX(total - (host->capacity[lane] - trial->before[lane]), 0),
        .wanted = trial->before[lane] - trial->after[lane],
    };
}

static double cost(const struct trial *trial)
{
    const struct node *node = trial->host->node;
    uint32_t count = trial->host->device_end;
    struct berth_resource *resources = NEW_ARRAY(struct berth_resource, count);
    const struct berth_resource **list = NEW_ARRAY(const struct berth_resource *, count);
    for (uint32_t lane = 0; lane < count; lane++) {
        resources[lane] = resource_in(trial, lane);
        list[lane] = &resources[lane];
    }
    double answer = trial->shape->partition->placement_plugin(&(struct berth_candidate){
        .node = node->name,
        .features = node->features.at,
        .feature_count = (uint32_t)node->features.count,
        .resources = list,
        .resource_count = count,
        .tasks = trial->tasks,
    });
    free(resources);
    free(list);
    return answer;
}

const struct placement_policy placement_plugin = {.name = "plugin", .cost = cost};
