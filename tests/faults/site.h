/* The cluster's files. Its nodes are n0 to n7, with two in each rack and four in each zone. The
 * first zone has a100s and the volume `data`, and the second h100s. */
#pragma once

#include "model/cluster.h"
#include "world.h"

enum {
    NODES = 8,
    NODE_CPUS = 8,
    NODE_GPUS = 4,
    NODE_MIB = 8192,
    NODE_GBITS = 100,
    RACK_NODES = 2,
    ZONE_NODES = 4,
    NODE_TIMEOUT = 2 * MINUTE,
    KILL_WAIT = 5,
    LONGEST_JOB_AGE = 5 * MINUTE,
    MOST_NODE_FAILURES = 3, /* MaxBatchRequeue */
};

/* A bit for each node. */
typedef uint32_t node_mask;

/* What changes from one edition of slurm.conf to the next. */
struct edition {
    const char *policy, *placement, *preempt_type, *preempt_mode;
    bool is_multifactor, lacks_last_node;
    uint32_t licenses, grace, job_age;
};

struct site {
    const char *folder;
    struct edition on_disk, in_force;
};

/* Writes the first edition in the folder, which is the run's own. */
void site_open(struct world *world, const char *folder);
void site_edit(struct world *world);
/* Reads the edition that is on disk. */
NEVER_NULL struct cluster *site_load(struct world *world);
/* For the folder's owner, when no run is left. */
void site_remove(const char *folder);

int node_named(const char *name);
node_mask partition_nodes(const char *name);
