/* What past runs say of future ones. Zeroed, each of these knows nothing. */
#pragma once

#include "base/times.h"

/* A mean in which older values fade. */
struct fading_mean {
    double sum, weight;
};

/* One user's: the geometric mean of their runs, in which each counts half as much as the next. */
void usual_run_add(struct fading_mean *mean, seconds run_time);
double usual_run(const struct fading_mean *mean);

/* The cluster's: how long the job that holds a given CPU or GPU runs, over the last thousand. */
void typical_run_add(struct fading_mean *mean, seconds run_time, double size);
double typical_run(const struct fading_mean *mean);
