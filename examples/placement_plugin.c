/* A placement plugin that leaves the most memory free: it picks the node that has the most of it.
 *
 *     cc -shared -fPIC -I src -o /etc/berth/roomy.so examples/placement_plugin.c
 *
 * and then, in slurm.conf: PlacementPolicy=plugin:roomy.so */
#include <string.h>

#include "model/placement_plugin.h"

double berth_placement_cost(const struct berth_candidate *candidate)
{
    for (uint32_t i = 0; i < candidate->resource_count; i++) {
        const struct berth_resource *resource = candidate->resources[i];
        if (strcmp(resource->kind, "memory") == 0)
            return (double)(resource->wanted - resource->free);
    }
    return 0;
}
