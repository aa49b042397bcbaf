/* What one attempt of a job holds, in terms of one `struct cluster`. Records use names instead of
 * indices, and so outlast a change of configuration. */
#pragma once

#include "model/cluster.h"
#include "model/record.pb-c.h"

struct device_share {
    uint32_t device; /* an index into the node's devices */
    uint64_t milli;
};

struct grant {
    uint32_t node, part, tasks;
    uint64_t cpu_milli, memory_mib, tmp_mib;
    uint64_t bandwidth, memory_bandwidth;
    /* Empty if the job holds a fraction of a CPU. Until it starts they only tell how many it has in
     * each NUMA domain, and are empty on a node that has but one. */
    struct bitset cpu_ids;
    VEC(struct device_share) devices; /* in ascending order */
};

struct allocation {
    VEC(struct grant) grants; /* by part, then node; a script runs on the first */
    /* For each part. NULL if the partition was removed while the job ran. */
    VEC(const struct partition *) partitions;
    const struct demand *placed_by; /* the scheduler's own, until the job starts */
};

void allocation_destroy(struct allocation *allocation);
bool allocation_has_node(const struct allocation *allocation, uint32_t node);

/* Strings in the result are the arena's or the cluster's. */
NEVER_NULL NodeGrant *grant_to_record(const struct grant *grant, const struct cluster *cluster,
                                      struct arena *arena);
/* Fills the partition, node list and sums of one part. */
void allocation_total(const struct allocation *allocation, uint32_t part,
                      const struct cluster *cluster, struct arena *arena, PartTotals *totals);
/* Adds to the entry of that kind and type, or makes one. */
void totals_add_device(PartTotals *totals, const char *kind, const char *type, uint64_t milli,
                       struct arena *arena);

/* From a record's `grants` and `parts`. Fails, naming it, if a node or a device no longer exists.
 */
struct allocation *allocation_from_record(const JobRecord *record, const struct cluster *cluster,
                                          struct error *err);
