/* The policies that one run tries. */
#pragma once

#include "model/cluster.h"

/* NULL leaves the cluster's own. */
struct variant {
    const char *policy, *placement;
};

/* These fail, listing the choices, on a name that is not one. */
int variant_check_policy(const char *name, struct error *err);
int variant_check_placement(const char *name, struct error *err);

/* Puts the policies in force, and returns those that then are, with names in the arena. */
struct variant variant_apply(struct variant variant, struct cluster *cluster, struct arena *arena);
