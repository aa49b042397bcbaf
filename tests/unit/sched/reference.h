/* Random clusters and jobs, and a slow, plain answer to whether a job fits, which tries every way.
 * It shares no code with the scheduler. */
#pragma once

#include "world.h"

struct plain_part {
    uint32_t min_nodes, max_nodes; /* 0: not given */
    uint32_t tasks;                /* 0: `tasks_per_node` on each */
    uint32_t tasks_per_node, cpus_per_task, memory_mib;
    uint32_t gpus_per_node, gpus_per_task, gpus_in_job, share_milli; /* one of these at most */
    const char *gpu_type, *feature;                                  /* or NULL */
    int required, excluded;                                          /* a node, or -1 */
    bool exclusive, contiguous;
};

struct plain_job {
    struct plain_part parts[3];
    size_t count;
};

/* Starts a world with these lines and that many random nodes. */
void given_random_cluster(const char *settings, uint32_t nodes);
struct plain_job random_job(size_t parts);
/* As sbatch takes it. */
const char *options_of(const struct plain_job *job);

/* Beside the jobs that are running, on the nodes that are not in `down`. */
bool plainly_fits(const struct plain_job *job, const struct bitset *down);
/* On the idle cluster. */
bool plainly_possible(const struct plain_job *job);
/* Fails unless a running job was given what it asked for. */
void check_given(const struct plain_job *plain, const struct test_job *job);
