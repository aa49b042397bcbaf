#include "web/ranking.h"

enum {
    LEAST_SPARE = 256
};

static int compare(const struct ranking *ranking, const struct summary *a, const struct summary *b)
{
    int order = ranking->descends ? ranking->order(b, a) : ranking->order(a, b);
    return order ? order : COMPARE(a->id, b->id);
}

static int compare_kept(const void *a, const void *b, void *ranking)
{
    return compare(ranking, *(struct summary *const *)a, *(struct summary *const *)b);
}

static void cut(struct ranking *ranking)
{
    summary_vec *best = &ranking->best;
    if (best->count > 1)
        qsort_r(best->at, best->count, sizeof(struct summary *), compare_kept, ranking);
    best->count = MIN(best->count, ranking->wanted);
}

void ranking_offer(struct ranking *ranking, struct summary *job)
{
    ranking->offered++;
    if (!ranking->wanted || (ranking->last_kept && compare(ranking, job, ranking->last_kept) > 0))
        return;
    vec_push(&ranking->best, job);
    if (ranking->best.count > 2 * ranking->wanted + LEAST_SPARE) {
        cut(ranking);
        ranking->last_kept = vec_last(&ranking->best);
    }
}

json_t *ranking_finish(struct ranking *ranking, size_t skipped)
{
    json_t *jobs = json_array();
    cut(ranking);
    for (size_t i = skipped; i < ranking->best.count; i++)
        json_array_append_new(jobs, summary_to_json(ranking->best.at[i]));
    vec_free(&ranking->best);
    return jobs;
}
