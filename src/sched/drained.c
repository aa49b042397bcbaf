/* Devices that are out of service. Each is taken from every room of its node, for all time, and is
 * still the node's: a job that needs it waits, and is not refused. */
#include "sched/scheduler.h"

void sched_set_drained(struct sched *sched, uint32_t node, const struct bitset *devices)
{
    struct fleet *fleet = &sched->fleet;
    const struct host *host = &fleet->hosts[node];
    struct bitset *drained = &fleet->states[node].drained;
    if (bitset_covers(drained, devices) && bitset_covers(devices, drained))
        return;
    for (uint32_t lane = LANE_DEVICES; lane < host->device_end; lane++) {
        int sign =
            bitset_has(drained, lane - LANE_DEVICES) - bitset_has(devices, lane - LANE_DEVICES);
        timeline_resize(&fleet->calendar.nodes[node], lane, sign * host->capacity[lane]);
    }
    bitset_copy(drained, devices);
    (bitset_count(devices) ? bitset_add : bitset_remove)(&fleet->impaired, node);

    fleet_set_usable(fleet, node, bitset_has(&fleet->usable, node));
    fleet->upheavals++;
    sched->availability++;
    sched_stir(sched);
}

const amount *fleet_serviceable(const struct fleet *fleet, uint32_t node, amount *scratch)
{
    const struct host *host = &fleet->hosts[node];
    if (!bitset_has(&fleet->impaired, node))
        return host->capacity;
    memcpy(scratch, host->capacity, host->width * sizeof *scratch);
    bitset_each (device, &fleet->states[node].drained)
        scratch[LANE_DEVICES + device] = 0;
    return scratch;
}

bool fleet_can_serve(const struct fleet *fleet, const struct grant *grant)
{
    vec_each (share, &grant->devices)
        if (bitset_has(&fleet->states[grant->node].drained, share->device))
            return false;
    return bitset_has(&fleet->usable, grant->node);
}
