/* How much of each node, volume, uplink and licence running jobs hold. */
#include "sched/scheduler.h"

struct node_use sched_node_use(struct sched *sched, uint32_t node)
{
    const struct host *host = &sched->fleet.hosts[node];
    const amount *room = sched->fleet.calendar.nodes[node].rooms.at;
    const amount *idle = fleet_serviceable(&sched->fleet, node, sched->fleet.scratch[1]);
    uint64_t *used = (uint64_t *)sched->fleet.scratch[0];
    for (uint32_t lane = 0; lane < host->width; lane++)
        used[lane] = (uint64_t)(idle[lane] - room[lane]);
    return (struct node_use){sched->fleet.states[node].jobs,
                             used[LANE_CPU],
                             used[LANE_MEMORY],
                             used + LANE_DEVICES,
                             host->network_lane ? used[host->network_lane] : 0,
                             host->memory_bandwidth_lane ? used[host->memory_bandwidth_lane] : 0};
}

static uint64_t channel_used(const struct channel *channel)
{
    return (uint64_t)(channel->capacity - channel->line.rooms.at[0]);
}

uint64_t sched_volume_used(const struct sched *sched, const struct volume *volume)
{
    return channel_used(&sched->fleet.calendar.channels.all.at[volume->index]);
}

uint64_t sched_uplink_used(const struct sched *sched, const struct domain *domain)
{
    return channel_used(channels_uplink(&sched->fleet.calendar.channels, domain));
}

uint32_t sched_licenses_used(const struct sched *sched, uint32_t license)
{
    const amount *room = sched->fleet.calendar.licenses.rooms.at;
    return (uint32_t)(sched->cluster->licenses.at[license].count - room[license]);
}
