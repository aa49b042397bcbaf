/* The first few of many jobs, in some order. */
#pragma once

#include "web/mirror.h"

typedef int job_order(const struct summary *a, const struct summary *b);

/* Keeps the first `wanted` of the jobs that it is offered, without sorting the rest. Ties go by
 * id. Set the first three, and zero the rest. */
struct ranking {
    job_order *order;
    bool descends;
    size_t wanted;
    size_t offered;
    summary_vec best;
    const struct summary *last_kept;
};

void ranking_offer(struct ranking *ranking, struct summary *job);
/* An array of all but the first `skipped`. Frees the ranking. */
json_t *ranking_finish(struct ranking *ranking, size_t skipped);
