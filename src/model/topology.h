/* Levels, and the domains into which each divides the nodes.
 *
 * Every label key is a level, and so are `switch` and `block` where topology.conf has them, and
 * `host`. The switches above the leaves give `switch1`, `switch2` and so on, and each of BlockSizes
 * after the first gives a level like `block32`. Levels usually nest, and need not. The levels
 * within a node are not here. */
#pragma once

#include "base/bitset.h"
#include "base/error.h"
#include "base/map.h"
#include "model/spec.pb-c.h"

#define LEVEL_HOST "host"
#define LEVEL_SWITCH "switch"
#define LEVEL_BLOCK "block"
#define LEVEL_NUMA "numa"
#define LEVEL_ISLAND "island"

/* The span of a job that no domain of the ladder holds. */
#define SPAN_CLUSTER "cluster"

struct allocation;
struct cluster;

struct domain {
    const struct level *level;
    uint32_t index;      /* in its level, by the order of their first nodes */
    const char *name;    /* rack:r1 */
    VEC(uint32_t) nodes; /* ascending */
};

struct level {
    const char *name;
    uint32_t index;
    bool is_wired;       /* topology.conf gives it */
    uint32_t block_size; /* of `block` and the levels above it: their entry of BlockSizes, or 0 */
    VEC(struct domain *) domains;
    const struct domain **of_node; /* NULL for a node that lacks the level's label */
};

struct topology {
    /* The ladder comes first, widest first and down to `host`: the steps by which a soft rule
     * widens. It has the site's TopologyLevels, and topology.conf's. Other label keys follow. */
    VEC(struct level *) levels;
    size_t ladder;
    /* The sets of nodes that a job may span: those below each topmost switch, and those below
     * none. Empty if there are no switches. */
    VEC(struct bitset) fabrics;
    struct map domains_by_name;
    struct arena arena;
};

/* Makes `cluster->topology` afresh from the nodes' labels and the switches and blocks. Call it
 * once those are complete, and before a scheduler is made. */
void topology_survey(struct cluster *cluster);
void topology_free(struct topology *topology);

const struct level *topology_find_level(const struct topology *topology, const char *name);
/* By its whole name, rack:r1. switch1:spine is also found as switch:spine. */
const struct domain *topology_find_domain(const struct topology *topology, const char *name);
/* Fails, naming the levels that there are. */
int topology_refuse_level(const struct topology *topology, const char *name, struct error *err);

/* Fails if the rule names a level that does not exist, or that it cannot apply to. */
int topology_check_rule(const struct topology *topology, const Rule *rule, struct error *err);

/* The ladder's last level above `host`, or NULL. */
const struct level *topology_narrowest(const struct topology *topology);
/* The level in whose domains --segment keeps that many nodes together, or NULL. */
const struct level *topology_segment_level(const struct topology *topology, uint32_t size);
/* The name of the narrowest domain of the ladder that holds all of it, or SPAN_CLUSTER. */
NEVER_NULL const char *topology_span(const struct topology *topology,
                                     const struct allocation *allocation);

bool level_is_within_node(const char *name);
