/* The mix of shapes that have been submitted, boiled down to what `fragment` needs to know. */
#pragma once

#include "base/sizes.h"
#include "sched/shape.h"

struct mix {
    uint64_t edition; /* changes whenever what follows does */

    /* What a thousandth of a GPU is given with, in the mean; 0 if there is no telling. */
    double cpu_milli_per_gpu, memory_per_gpu;
    /* Of a GPU with this much free, how much is likely never to be used. */
    float share_waste[MILLI + 1];

    /* The tallies behind those. */
    uint64_t jobs, next_digest;
    double gpu_milli, cpu_milli, memory_mib;
    double shares[MILLI + 1];
};

void mix_learn(struct mix *mix, const struct shape *shape, const struct fleet *fleet);
