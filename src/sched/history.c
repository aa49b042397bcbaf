#include "sched/history.h"

#include <math.h>

enum {
    SHORTEST_RUN = 10 /* anything quicker is as good as instant */
};

static void add(struct fading_mean *mean, double kept, double value, double weight)
{
    mean->sum = mean->sum * kept + value * weight;
    mean->weight = mean->weight * kept + weight;
}

void usual_run_add(struct fading_mean *mean, seconds run_time)
{
    add(mean, 0.5, log((double)MAX(run_time, SHORTEST_RUN)), 1);
}

double usual_run(const struct fading_mean *mean)
{
    return mean->weight > 0 ? exp(mean->sum / mean->weight) : 0;
}

void typical_run_add(struct fading_mean *mean, seconds run_time, double size)
{
    add(mean, 0.999, (double)run_time, (double)run_time * size);
}

double typical_run(const struct fading_mean *mean)
{
    return mean->weight > 0 ? mean->sum / mean->weight : 0;
}
