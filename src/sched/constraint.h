/* The language of --constraint and --prefer: a100&!old, (a|b)&ib, [rack1|rack2], [a*2&b*4].
 *
 * A name is a feature, or a label as KEY:VALUE. As in Slurm, & and | bind alike, from the left. */
#pragma once

#include "model/cluster.h"

/* At least `count` of the job's nodes are among these. No node counts for two quotas. */
struct quota {
    struct bitset nodes;
    uint32_t count;
};

struct constraint {
    struct bitset nodes;        /* each of the job's nodes is one of these */
    VEC(struct bitset) choices; /* and, if there are any, all are in the same one of these */
    VEC(struct quota) quotas;
};

/* Fills a zeroed constraint, which must be freed even after a failure. "" allows every node. */
int constraint_resolve(struct constraint *constraint, const struct cluster *cluster,
                       const char *text, struct error *err);
void constraint_free(struct constraint *constraint);
