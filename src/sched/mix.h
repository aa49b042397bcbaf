/* The mix of GPU jobs that have been submitted, boiled down to what `fragment` needs to know. */
#pragma once

#include "base/sizes.h"
#include "sched/shape.h"

enum {
    MOST_WHOLE_GPUS = 16 /* that are told apart, on a node */
};

struct prospects {
    /* How many thousandths of a GPU a thousandth of a CPU, or a MiB, keeps busy; 0 if unknown. */
    double gpu_per_cpu, gpu_per_mib;
    /* Of a GPU with this much free, how much is likely never to be used. */
    float share_waste[MILLI + 1];
    /* The part of the demand that a node with this many whole GPUs free is too small for. */
    float too_large[MOST_WHOLE_GPUS + 1];
    /* From 0 to 1: how much each model is wanted by jobs that cannot take just any. */
    float scarcity[MOST_MODELS];
};

/* Older jobs fade from these. Demand is in thousandths of a GPU. */
struct tallies {
    double demand, cpu_milli, memory_mib;
    double pieces[MILLI + 1];
    double demand_by_count[MOST_WHOLE_GPUS + 1];
    double pressure[MOST_MODELS];
};

/* Zeroed is empty. */
struct mix {
    uint64_t edition; /* of the prospects */
    struct prospects prospects;
    struct tallies tallies;
    uint64_t jobs, next_digest;
};

void mix_learn(struct mix *mix, const struct shape *shape, const struct fleet *fleet);
