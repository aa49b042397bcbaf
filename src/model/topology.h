/* Levels, and the domains into which each divides the nodes.
 *
 * Every label key is a level, and so are `switch` and `block` where topology.conf has them, and
 * `host`. Levels usually nest, and need not. The levels within a node are not here. */
#pragma once

#include "base/bitset.h"
#include "base/error.h"
#include "base/map.h"

#define LEVEL_HOST "host"
#define LEVEL_SWITCH "switch"
#define LEVEL_BLOCK "block"
#define LEVEL_NUMA "numa"
#define LEVEL_ISLAND "island"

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
    VEC(struct domain *) domains;
    const struct domain **of_node; /* NULL for a node that lacks the level's label */
};

struct topology {
    /* The ladder comes first, widest first and down to `host`: the steps by which a soft rule
     * widens. It has the site's TopologyLevels, `block` and `switch`. Other label keys follow. */
    VEC(struct level *) levels;
    size_t ladder;
    struct map domains_by_name;
    struct arena arena;
};

/* Makes `cluster->topology` afresh from the nodes' labels and the switches and blocks. Call it
 * once those are complete, and before a scheduler is made. */
void topology_survey(struct cluster *cluster);
void topology_free(struct topology *topology);

const struct level *topology_find_level(const struct topology *topology, const char *name);
/* By its whole name, rack:r1. */
const struct domain *topology_find_domain(const struct topology *topology, const char *name);
/* Fails, naming the levels that there are. */
int topology_refuse_level(const struct topology *topology, const char *name, struct error *err);

bool level_is_within_node(const char *name);
