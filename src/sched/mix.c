#include "sched/mix.h"

#include <math.h>

#include "sched/fit.h"

enum {
    /* A digest follows jobs 1, 2, 4 and so on, and then each run of this many. */
    DIGEST_INTERVAL = 2048
};

/* What the tallies keep from one such run to the next. */
static const double kept = 0.9;
/* The chance, at each arrival, that no more jobs will come for a GPU. */
static const double last_call = 0.01;
/* Prospects are replaced only if they are this far off, since that makes every cached rank useless.
 */
static const double tolerance = 0.05;

/* A GPU with `free` thousandths takes a piece whenever that lowers its waste, so the waste W solves
 * last_call (free - W) = the sum over pieces of chance x max(0, W - waste[free - piece]). */
static void expect_share_waste(const struct tallies *tallies, float *waste)
{
    VEC(int) sizes = {0};
    double count = 0;
    for (int size = 1; size <= MILLI; size++) {
        count += tallies->pieces[size];
        if (tallies->pieces[size] > 0)
            vec_push(&sizes, size);
    }
    for (int free = 0; free <= MILLI; free++) {
        double guess = free;
        for (double last = INFINITY; guess < last;) {
            double sum = last_call * free, weight = last_call;
            for (size_t i = 0; i < sizes.count && sizes.at[i] <= free; i++) {
                double chance = tallies->pieces[sizes.at[i]] / count;
                if (waste[free - sizes.at[i]] < guess) {
                    sum += chance * waste[free - sizes.at[i]];
                    weight += chance;
                }
            }
            last = guess;
            guess = sum / weight;
        }
        waste[free] = (float)guess;
    }
    vec_free(&sizes);
}

static void prospects_from(const struct tallies *tallies, struct prospects *prospects)
{
    prospects->gpu_per_cpu = tallies->demand / tallies->cpu_milli;
    prospects->gpu_per_mib = tallies->memory_mib > 0 ? tallies->demand / tallies->memory_mib : 0;
    expect_share_waste(tallies, prospects->share_waste);
    double larger = 0;
    for (int count = MOST_WHOLE_GPUS; count >= 0; count--) {
        prospects->too_large[count] = (float)(larger / tallies->demand);
        larger += tallies->demand_by_count[count];
    }
    for (int model = 0; model < MOST_MODELS; model++)
        prospects->scarcity[model] = (float)MIN(tallies->pressure[model] / tallies->demand, 1);
}

static bool all_within(const float *a, const float *b, size_t count, double most)
{
    for (size_t i = 0; i < count; i++)
        if (fabsf(a[i] - b[i]) > most)
            return false;
    return true;
}

static bool is_close(const struct prospects *a, const struct prospects *b)
{
    return fabs(a->gpu_per_cpu - b->gpu_per_cpu) <= tolerance * a->gpu_per_cpu &&
           fabs(a->gpu_per_mib - b->gpu_per_mib) <= tolerance * a->gpu_per_mib &&
           all_within(a->share_waste, b->share_waste, MILLI + 1, tolerance * MILLI) &&
           all_within(a->too_large, b->too_large, MOST_WHOLE_GPUS + 1, tolerance) &&
           all_within(a->scarcity, b->scarcity, MOST_MODELS, tolerance);
}

static void fade(double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = values[i] > 1e-9 ? values[i] * kept : 0;
}

static void digest(struct mix *mix)
{
    struct tallies *tallies = &mix->tallies;
    struct prospects prospects;
    prospects_from(tallies, &prospects);
    if (mix->jobs <= DIGEST_INTERVAL || !is_close(&prospects, &mix->prospects)) {
        mix->prospects = prospects;
        mix->edition++;
    }
    mix->next_digest = mix->jobs + MIN(mix->jobs, DIGEST_INTERVAL);
    if (mix->jobs < DIGEST_INTERVAL)
        return;
    fade(&tallies->demand, 1);
    fade(&tallies->cpu_milli, 1);
    fade(&tallies->memory_mib, 1);
    fade(tallies->pieces, ARRAY_LEN(tallies->pieces));
    fade(tallies->demand_by_count, ARRAY_LEN(tallies->demand_by_count));
    fade(tallies->pressure, ARRAY_LEN(tallies->pressure));
}

/* Demand that only some models can meet presses on them the harder, the fewer GPUs they have. */
static void add_pressure(struct tallies *tallies, const struct fleet *fleet, uint64_t models,
                         double demand)
{
    double theirs = 0, all = 0;
    for (uint32_t model = 0; model < fleet->model_count; model++) {
        all += fleet->model_gpus[model];
        theirs += models >> model & 1 ? fleet->model_gpus[model] : 0;
    }
    for (uint32_t model = 0; theirs > 0 && theirs < all && model < fleet->model_count; model++)
        tallies->pressure[model] += models >> model & 1 ? demand * all / theirs : 0;
}

void mix_learn(struct mix *mix, const struct shape *shape, const struct fleet *fleet)
{
    const struct ask *ask = NULL;
    vec_each (other, &shape->asks)
        ask = other->is_gpu ? other : ask;
    if (!ask || shape->exclusive)
        return;

    const struct host *host = &fleet->hosts[bitset_next(&shape->eligible, 0)];
    amount piece = 0;
    for (uint32_t lane = host->gpu_lane; !piece && lane < host->gpu_end; lane++)
        piece = ask_piece_of(ask, host_device(host, lane));
    amount pieces = shape_least_pieces(shape, ask);
    double demand = (double)pieces * (double)piece;
    PartTotals least = shape_least_totals(shape, NULL);

    struct tallies *tallies = &mix->tallies;
    tallies->demand += demand;
    tallies->cpu_milli += (double)least.cpu_milli;
    tallies->memory_mib += (double)least.memory_mib;
    tallies->pieces[piece] += shape->min_nodes;
    if (piece == MILLI)
        tallies->demand_by_count[MIN(DIV_CEIL(pieces, least.nodes), MOST_WHOLE_GPUS)] += demand;
    add_pressure(tallies, fleet, shape->models, demand);
    if (++mix->jobs >= mix->next_digest)
        digest(mix);
}
