#include "sim/figures.h"

#include <math.h>

#include "base/sizes.h"

/* In a slowdown, a shorter run counts as this long, so that very short jobs do not decide it. */
enum {
    SHORTEST_RUN = 10
};

struct sample {
    const struct trace_job *job;
    const struct outcome *outcome;
    size_t size_class;
};

typedef VEC(struct sample) sample_vec;

bool figures_count_gpus(const struct workload *workload, const struct testbed *testbed)
{
    vec_each (job, &workload->jobs)
        if (job->size.total.gpu_milli)
            return testbed->capacity.gpu_milli != 0;
    return false;
}

static uint64_t milli_of(struct amounts amounts, bool in_gpus)
{
    return in_gpus ? amounts.gpu_milli : amounts.cpu_milli;
}

static size_t size_class_of(const struct trace_job *job, bool in_gpus)
{
    uint64_t size = DIV_CEIL(milli_of(job->size.total, in_gpus), MILLI);
    if (!in_gpus)
        size = MAX(size, MAX(job->size.nodes, 1));
    size_t size_class = 0;
    while (size > (UINT64_C(1) << size_class) / 2 && size_class + 1 < SIZE_CLASSES)
        size_class++;
    return size_class;
}

const char *size_class_name(size_t size_class, struct arena *arena)
{
    unsigned most = (1U << size_class) / 2, least = most / 2 + 1;
    if (size_class + 1 == SIZE_CLASSES)
        return arena_printf(arena, "%u+", least);
    return most <= 2 ? arena_printf(arena, "%u", most) : arena_printf(arena, "%u-%u", least, most);
}

/* ---- Waits ---- */

typedef int comparison(const void *left, const void *right);

static int compare_waits(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    return a->outcome->wait != b->outcome->wait ? COMPARE(a->outcome->wait, b->outcome->wait)
                                                : COMPARE(a->job, b->job);
}

static int compare_sizes(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    return COMPARE(a->size_class, b->size_class);
}

static int compare_accounts(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    return strcmp(a->job->submitter.account, b->job->submitter.account);
}

static int compare_business(const void *left, const void *right)
{
    const struct account_waits *a = left, *b = right;
    int order = COMPARE(b->waits.gpu_hours, a->waits.gpu_hours);
    order = order ? order : COMPARE(b->waits.cpu_hours, a->waits.cpu_hours);
    return order ? order : strcmp(a->account, b->account);
}

/* Sorts the samples, of which there must be some. */
static struct waits summarise(struct sample *samples, size_t count)
{
    qsort(samples, count, sizeof *samples, compare_waits);
    struct waits waits = {
        .jobs = count,
        .median = samples[(count - 1) / 2].outcome->wait,
        .p95 = samples[DIV_CEIL(count * 95, 100) - 1].outcome->wait,
        .longest = samples[count - 1].outcome->wait,
    };
    for (size_t i = 0; i < count; i++) {
        const struct outcome *outcome = samples[i].outcome;
        double wait = (double)outcome->wait, lost = (double)outcome->lost_time;
        double run = (double)(outcome->earlier_time + outcome->run_time);
        double useful = fmax(run - lost, (double)outcome->run_time);
        waits.mean += wait;
        waits.bounded_slowdown += fmax(1, (wait + run) / fmax(useful, SHORTEST_RUN));
        waits.cpu_hours += run * (double)outcome->held.cpu_milli;
        waits.gpu_hours += run * (double)outcome->held.gpu_milli;
        waits.preemptions += outcome->preemptions;
        waits.lost_cpu_hours += lost * (double)outcome->held.cpu_milli / HOUR / MILLI;
        waits.lost_gpu_hours += lost * (double)outcome->held.gpu_milli / HOUR / MILLI;
    }
    waits.mean /= (double)count;
    waits.bounded_slowdown /= (double)count;
    waits.cpu_hours /= (double)HOUR * MILLI;
    waits.gpu_hours /= (double)HOUR * MILLI;
    return waits;
}

/* How many of the sorted samples, from `first` on, are equal to it. */
static size_t group_length(const sample_vec *samples, size_t first, comparison *compare)
{
    size_t end = first + 1;
    while (end < samples->count && compare(&samples->at[first], &samples->at[end]) == 0)
        end++;
    return end - first;
}

static void summarise_groups(sample_vec *samples, struct figures *figures)
{
    vec_sort(samples, compare_sizes);
    for (size_t i = 0, length; i < samples->count; i += length) {
        size_t size_class = samples->at[i].size_class;
        length = group_length(samples, i, compare_sizes);
        figures->by_size[size_class] = summarise(&samples->at[i], length);
    }
    vec_sort(samples, compare_accounts);
    for (size_t i = 0, length; i < samples->count; i += length) {
        const char *account = samples->at[i].job->submitter.account;
        length = group_length(samples, i, compare_accounts);
        if (*account)
            vec_push(&figures->by_account,
                     (struct account_waits){account, summarise(&samples->at[i], length)});
    }
    vec_sort(&figures->by_account, compare_business);
}

static double utilization(double hours, uint64_t capacity_milli, const struct figures *figures)
{
    double offered = (double)capacity_milli * (double)(figures->last_end - figures->first_submit);
    return offered > 0 ? hours * HOUR * MILLI / offered : 0;
}

struct figures figures_of(const struct workload *workload, const struct schedule *schedule,
                          bool in_gpus)
{
    struct figures figures = {.first_submit = FOREVER};
    sample_vec samples = {0};
    vec_each (job, &workload->jobs) {
        const struct outcome *outcome = &schedule->outcomes[job - workload->jobs.at];
        if (outcome->start == NO_TIME)
            continue;
        vec_push(&samples, (struct sample){job, outcome, size_class_of(job, in_gpus)});
        figures.first_submit = MIN(figures.first_submit, job->submit);
        figures.last_end = MAX(figures.last_end, outcome->start + outcome->run_time);
    }
    if (samples.count)
        figures.all = summarise(samples.at, samples.count);
    summarise_groups(&samples, &figures);
    vec_free(&samples);
    const struct amounts *capacity = &schedule->capacity;
    figures.cpu_utilization = utilization(figures.all.cpu_hours, capacity->cpu_milli, &figures);
    figures.gpu_utilization = utilization(figures.all.gpu_hours, capacity->gpu_milli, &figures);
    return figures;
}

void figures_free(struct figures *figures)
{
    vec_free(&figures->by_account);
}

/* ---- Over time ---- */

/* Adds `amount` to the means of the periods between two places, which are counted in periods. */
static void spread(double *means, size_t count, double from, double to, double amount)
{
    for (size_t i = (size_t)fmax(from, 0); i < count && (double)i < to; i++)
        means[i] += amount * (fmin(to, (double)i + 1) - fmax(from, (double)i));
}

struct usage_series usage_series_of(const struct workload *workload,
                                    const struct schedule *schedule, bool in_gpus, seconds from,
                                    seconds to, size_t count, struct arena *arena)
{
    struct usage_series series = {ARENA_ARRAY(arena, double, count),
                                  ARENA_ARRAY(arena, double, count)};
    double capacity = (double)MAX(milli_of(schedule->capacity, in_gpus), 1);
    double period = (double)(to - from) / (double)count;
    size_t jobs = workload->jobs.count;
    for (size_t i = 0; i < jobs + schedule->requeued.count; i++) {
        const struct outcome *outcome =
            i < jobs ? &schedule->outcomes[i] : &schedule->requeued.at[i - jobs];
        if (outcome->start == NO_TIME)
            continue;
        double start = (double)(outcome->start - from) / period;
        spread(series.waiting, count, start - (double)outcome->last_wait / period, start, 1);
        spread(series.percent_used, count, start, start + (double)outcome->run_time / period,
               100 * (double)milli_of(outcome->held, in_gpus) / capacity);
    }
    return series;
}
