/* The part of a cluster that is Kubernetes': what slurm.conf says of it, and its nodes.
 *
 * Those follow the configured nodes, and are all in one partition that has no others. Like the rest
 * of a cluster, they change only between two schedulers. */
#pragma once

#include "model/cluster.h"
#include "model/pods.h"

/* The pool from which each pod takes one, on a node. */
#define POD_DEVICE "pod"

/* A NamespaceName row, for one of its names. */
struct namespace_row {
    const char *name, *account, *qos;
};

/* A level of Berth's, and the label that gives it. */
struct mirror_level {
    const char *name, *key;
};

struct mirror {
    struct partition *partition;
    struct map rows; /* by namespace */
    VEC(struct mirror_level) levels;

    size_t node_count;
    struct map namespaces; /* name to PodLabels */
    struct map read_keys;  /* the keys of pods' labels that any pod's selector reads */
    struct arena arena;    /* for those and the nodes */
};

/* These take a cluster that has a mirror. Nothing is borrowed. After changing the nodes, survey the
 * topology again. */
void mirror_clear(struct cluster *cluster);
/* The name must be new. */
NEVER_NULL struct node *mirror_add_node(struct cluster *cluster, const KubeNode *from);
void mirror_add_namespace(struct cluster *cluster, const char *name, const PodLabels *labels);
void mirror_add_read_key(struct cluster *cluster, const char *key);
void mirror_free(struct mirror *mirror);

/* The label's key for a level's name. Any other name is taken to be a key. */
NEVER_NULL const char *mirror_key_of(const struct mirror *mirror, const char *level);

/* Those of a pod's labels that any selector reads, in the arena. The rest often tell every pod from
 * the next, and without them a million pods are of a few hundred kinds. `mirror` may be NULL. */
PodLabels mirror_read_labels(const struct mirror *mirror, struct pod_labels labels,
                             struct arena *arena);

/* What a pod takes is rounded up, and what a node has is rounded down. */
static inline uint64_t mib_rounded_up(uint64_t bytes)
{
    return (bytes >> 20) + (bytes % (1 << 20) != 0);
}
