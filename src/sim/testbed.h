/* What a workload runs on: a site's configuration, or a flat pool with no node boundaries. */
#pragma once

#include "model/cluster.h"
#include "sim/accounts.h"

struct testbed {
    const char *conf;      /* NULL for a pool */
    const char *partition; /* for jobs that name none that the site has; NULL for its default */
    struct amounts pool;   /* what it has none of is not counted */
    struct accounts accounts;
    seconds checkpoint; /* how often jobs save their work; 0 for never */

    /* From testbed_prepare(). */
    struct amounts capacity; /* of the nodes that are up and in some partition */
    const char *summary;
};

/* Checks the configuration, and prints its errors. A pool of no size gets the one that the workload
 * suggests. Adds to the workload's notes. */
int testbed_prepare(struct testbed *testbed, struct workload *workload, struct error *err);
/* A cluster for one run, on which every user of the workload may do what they did. */
struct cluster *testbed_build(const struct testbed *testbed, const struct workload *workload,
                              struct error *err);

/* What the job asks of that cluster, without its times, dependency and array. NULL if it asks for
 * nothing that is counted there. */
JobSpec *testbed_spec(const struct testbed *testbed, const struct cluster *cluster,
                      const struct trace_job *job, struct arena *arena);
