/* `berth report topology`: runs, sorted into kinds of like jobs, and each kind by what it got. */
#pragma once

#include "base/map.h"
#include "cli/report/report.h"

/* What the runs of a cohort recorded under one name. */
struct series {
    const char *name;
    VEC(double) values; /* ascending, once they are gathered */
};

/* The runs of one kind that had the same level as their span, and shared an uplink or did not. */
struct cohort {
    const char *span; /* rack, host or cluster */
    size_t width;     /* of that level: 0 for the narrowest */
    bool shared_uplink;
    uint64_t runs, relaxed;
    seconds total_wait, total_topology_wait;
    VEC(struct series) metrics;
};

/* Jobs of one user, name and size, whose figures can be compared. */
struct kind {
    const char *user, *name, *gpus; /* a100:8, or "" */
    uint32_t nodes, tasks;
    VEC(struct cohort) cohorts; /* the narrowest first, and undisturbed before shared */
};

struct topology_sums {
    struct inquiry *inquiry;
    string_vec levels; /* the site's TopologyLevels */
    struct kind all;   /* without metrics */
    struct map kinds_by_key;
    VEC(struct kind *) kinds; /* in the order of their first jobs */
};

/* Takes the attempts that began in the period, and had a preference or recorded a metric. */
int topology_sums_gather(struct topology_sums *sums, struct error *err);
void topology_sums_free(struct topology_sums *sums);

double series_median(const struct series *series);
double series_mean(const struct series *series);
/* The same metric in the narrowest cohort that has it, and is alike in sharing an uplink; NULL if
 * that is this one. */
const struct series *series_baseline(const struct kind *kind, const struct cohort *cohort,
                                     const struct series *series);
