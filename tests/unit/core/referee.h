/* A judge of starts on a yard, which knows the hard rules and shares no code with the scheduler.
 *
 * Its nodes are n0, n1 and so on. Each has two NUMA domains of four CPUs and two GPUs. The islands
 * of an even node are its domains, and those of an odd node cross them. */
#pragma once

#include "yard.h"

enum {
    NODES = 12,
    NO_DOMAIN = -1,
    NODE_GBITS = 100,
    UPLINK_GBITS = 100, /* of each rack */
    VOLUME_GBITS = 50,  /* of `data`, which the first VOLUME_NODES reach */
    VOLUME_NODES = 8,
};

struct referee {
    struct yard *yard;
    int racks[NODES]; /* the labels as they are now */
};

/* Zones have four nodes, and switches three. */
int referee_domain(const struct referee *referee, const char *level, int node);
/* What the job that has just started breaks, or NULL. */
const char *referee_judge(const struct referee *referee, const JobRecord *job);
