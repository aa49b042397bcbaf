/* One part of a job in one partition, with all of Slurm's ways of asking reduced to one.
 *
 * A shape is a number of nodes, and two things to deal out among them: its workers, and the devices
 * that it asked for as a job (--gpus). A worker is a task, or with --ntasks-per-gpu the tasks of
 * one GPU. Everything else that a node gives follows from its portion of those two. */
#pragma once

#include "sched/census.h"
#include "sched/constraint.h"
#include "sched/topology/rules.h"

/* How Slurm begins the refusal of what no nodes could give. */
#define NOT_AVAILABLE "Requested node configuration is not available: "

enum {
    WORKERS,
    LOOSE_DEVICES,
    DEALT_KINDS,
};

/* One node's workers and loose devices. */
struct portion {
    uint32_t of[DEALT_KINDS];
};

/* Devices of one kind. A node gives the largest of the three counts. */
struct ask {
    const char *kind, *type; /* interned; the type is NULL if any will do */
    amount piece;            /* thousandths of a device; or shards, if `in_shards` */
    amount per_node, per_worker;
    amount per_socket; /* counted in `per_node`, and spread over the sockets */
    bool loose;        /* the node's portion of LOOSE_DEVICES */
    bool in_shards;
    bool is_gpu;
};

struct shape {
    const struct partition *partition;
    uint32_t part; /* its place in the job */

    uint32_t min_nodes, max_nodes;
    bool wide; /* as many nodes as are free, rather than as few as will do */
    bool even; /* equal portions, rather than one full node after another */
    bool contiguous;
    struct portion total;       /* zero: each node gets `least` */
    struct portion least, most; /* on a node */

    uint32_t tasks_per_worker, tasks_per_socket, tasks_per_core, threads_per_core;
    uint32_t min_sockets, min_cores_per_socket;
    amount cpu_milli_per_task, min_cpu_milli, cpus_per_gpu, tmp_mib;
    amount bandwidth, memory_bandwidth; /* on each node */
    struct memory_rule memory;
    bool memory_is_default;
    bool exclusive, overcommit;
    bool is_of_pods; /* memory and disk are for each task, and it is given no CPU ids */
    bool within_numa, within_island; /* see cell.h */
    VEC(struct ask) asks;            /* those with a type come first */

    struct constraint constraint;
    struct set_rules rules;
    struct bitset required, preferred;
    bool has_preference;
    struct bitset allowed;  /* by the partition, the constraint and --exclude */
    struct bitset eligible; /* of those, the nodes whose hardware can hold `least` */
    uint32_t required_count;
    uint64_t models; /* a bit for that of each eligible node */
    gist need;       /* covered by any room that can hold `least` */

    const uint32_t *weight_ranks; /* by node, lowest first: see weights.h */
    const struct placement_policy *policy;
    struct census census;
};

/* Reads the request's numbers into a zeroed shape. Each of these fails if it contradicts itself or
 * names what does not exist, and the shape must be freed even so. */
int shape_read(struct shape *shape, const Part *part, const struct partition *partition,
               const struct cluster *cluster, struct error *err);
/* The devices, for shape_read(). Returns in `in_job` how many pieces the loose ask is for. */
int shape_read_asks(struct shape *shape, const Part *part, const struct cluster *cluster,
                    uint32_t *in_job, struct error *err);
/* Finds the eligible nodes, and narrows the counts to what their hardware allows. Fails, saying
 * what was asked and what exists, if that is too little. */
int shape_survey(struct shape *shape, const Part *part, const struct fleet *fleet,
                 struct error *err);
/* Lowers `max_nodes`, and raises `least` to suit. */
void shape_limit_nodes(struct shape *shape, const struct fleet *fleet, uint32_t max_nodes);
void shape_free(struct shape *shape);

/* Whether every node gets the same portion. */
static inline bool shape_is_rigid(const struct shape *shape)
{
    return !memcmp(&shape->least, &shape->most, sizeof shape->least);
}

/* How many pieces of a device a node gives. */
static inline amount ask_pieces(const struct ask *ask, struct portion portion)
{
    amount pieces = MAX(ask->per_node, amount_times(ask->per_worker, portion.of[WORKERS]));
    return ask->loose ? MAX(pieces, portion.of[LOOSE_DEVICES]) : pieces;
}
