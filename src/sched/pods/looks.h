/* What pods can notice of each other, and the labels of nodes as levels. Both are interned. */
#pragma once

#include "base/list.h"
#include "model/mirror.h"

/* The domains into which one label divides the nodes. */
struct pod_level {
    char *key;
    uint32_t *of_node; /* from 1; 0 for a node without the label */
    uint32_t count;    /* one more than the last */
};

/* What the scheduler keeps for pods, from the first that it hears of. */
struct podland {
    const struct cluster *cluster;
    size_t node_count;
    struct map levels, looks;
    size_t listeners; /* gangs whose chances depend on where other pods are */
    int64_t lowest_priority, highest_priority;
    struct list strangers;
    struct strange_gpus *gpus; /* by node */
};

struct look {
    size_t references;
    const PodLook *pod;
    struct pod_labels namespace_labels;
    const struct pod_level **levels; /* for each term */
    bool shuns;                      /* it has a required anti-affinity */
    struct podland *land;
    struct buf key;
    struct arena arena;
};

struct fleet;
NEVER_NULL struct podland *podland_of(struct fleet *fleet);
/* Takes NULL. Every calendar and gang must have gone. */
void podland_destroy(struct podland *land);

/* With the key `host`, each node is a domain. */
NEVER_NULL const struct pod_level *pod_level_of(struct podland *land, const char *key);

/* Returns it with one more reference. Nothing is borrowed. */
NEVER_NULL struct look *look_intern(struct podland *land, const PodLook *pod);
void look_release(struct look *look);

/* Whether the term, which is one of the owner's, is about the other pod. */
bool look_selects(const struct look *owner, const PodTerm *term, const struct look *other);
bool look_counts(const struct look *owner, const PodSpread *spread, const struct look *other);
