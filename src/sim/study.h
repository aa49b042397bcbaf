/* Everything that one `berth sim` finds out, ready to be reported. */
#pragma once

#include "sim/command.h"
#include "sim/figures.h"
#include "sim/fill.h"

struct result {
    struct schedule schedule;
    struct figures figures;
};

/* A workload, replayed once for each policy and placement. */
struct study {
    struct workload workload;
    struct testbed testbed;
    bool in_gpus;
    VEC(struct result) results; /* those runs, and then what really happened if that is known */
    size_t runs;
};

/* Pods, packed once for each placement. */
struct fill_study {
    const char *source;
    struct pod_lists lists;
    double demand; /* the percentage to which it was inflated, or 0 */
    VEC(struct packing) packings;
};

/* Each fills a zeroed study, which must be freed even if it fails. */
int study_run(struct study *study, const struct command *command, struct error *err);
int fill_study_run(struct fill_study *study, const struct command *command, struct error *err);
void study_free(struct study *study);
void fill_study_free(struct fill_study *study);

/* Of GPUs if the study counts in them, else of CPUs. */
double study_utilization(const struct study *study, const struct result *result);
