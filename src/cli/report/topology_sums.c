#include "cli/report/topology_sums.h"

#include "base/sizes.h"
#include "base/text.h"
#include "model/topology.h"
#include "view/job_fields.h"
#include "view/job_walk.h"
#include "view/site.h"

/* ---- Sorting runs ---- */

static bool has_preference(const JobSpec *spec)
{
    for (size_t part = 0; part < spec->n_parts; part++) {
        if (spec->parts[part]->switches)
            return true;
        for (size_t i = 0; i < spec->parts[part]->n_rules; i++)
            if (spec->parts[part]->rules[i]->soft)
                return true;
    }
    return false;
}

/* Switches and blocks that the site has not put among its levels count as the narrowest. */
static size_t width_of(const struct topology_sums *sums, const char *level)
{
    if (text_equal(level, SPAN_CLUSTER))
        return SIZE_MAX;
    if (text_equal(level, LEVEL_HOST))
        return 0;
    for (size_t i = 0; i < sums->levels.count; i++)
        if (text_equal(sums->levels.at[i], level))
            return 2 + sums->levels.count - i;
    return text_equal(level, LEVEL_SWITCH) ? 1 : 2;
}

static struct cohort *cohort_of(struct topology_sums *sums, struct kind *kind, const JobRecord *job)
{
    size_t length = strcspn(job->span, ":");
    vec_each (cohort, &kind->cohorts)
        if (cohort->shared_uplink == (job->shared_uplink != 0) && strlen(cohort->span) == length &&
            strncmp(cohort->span, job->span, length) == 0)
            return cohort;
    const char *span = arena_printf(&sums->inquiry->arena, "%.*s", (int)length, job->span);
    vec_push(&kind->cohorts, (struct cohort){.span = span,
                                             .width = width_of(sums, span),
                                             .shared_uplink = job->shared_uplink});
    return &vec_last(&kind->cohorts);
}

static void put_gpus(struct buf *out, const PartTotals *totals)
{
    for (size_t i = 0; i < totals->n_devices; i++) {
        const DeviceCount *count = totals->devices[i];
        if (!text_equal(count->kind, "gpu"))
            continue;
        buf_separate(out, ",");
        buf_printf(out, "%s%s%g", count->type, *count->type ? ":" : "",
                   (double)count->milli / MILLI);
    }
}

static struct kind *kind_of(struct topology_sums *sums, const JobRecord *job)
{
    struct arena *arena = &sums->inquiry->arena;
    struct kind sought = {0};
    struct buf gpus = {0}, key = {0};
    for (size_t i = 0; i < job->n_parts; i++) {
        sought.nodes += job->parts[i]->nodes;
        sought.tasks += job->parts[i]->tasks;
        put_gpus(&gpus, job->parts[i]);
    }
    buf_printf(&key, "%u %u %u %s %s", job->uid, sought.nodes, sought.tasks, buf_text(&gpus),
               job->name);
    struct kind *kind = map_get_text(&sums->kinds_by_key, buf_text(&key));
    if (!kind) {
        sought.user = arena_strdup(arena, job->user);
        sought.name = arena_strdup(arena, job->name);
        sought.gpus = arena_strdup(arena, buf_text(&gpus));
        kind = arena_memdup(arena, &sought, sizeof sought);
        map_put_text(&sums->kinds_by_key, arena_strdup(arena, buf_text(&key)), kind);
        vec_push(&sums->kinds, kind);
    }
    buf_free(&gpus);
    buf_free(&key);
    return kind;
}

static struct series *series_find(const struct cohort *cohort, const char *name)
{
    vec_each (series, &cohort->metrics)
        if (text_equal(series->name, name))
            return series;
    return NULL;
}

static void add_run(struct cohort *cohort, const JobRecord *job)
{
    cohort->runs++;
    cohort->relaxed += *job->relaxed != '\0';
    cohort->total_wait += MAX(job->start_time - MAX(job->eligible_time, job->submit_time), 0);
    cohort->total_topology_wait += job->topology_wait;
}

static void add_metric(struct cohort *cohort, const Metric *metric, struct arena *arena)
{
    struct series *series = series_find(cohort, metric->name);
    if (!series) {
        vec_push(&cohort->metrics, (struct series){.name = arena_strdup(arena, metric->name)});
        series = &vec_last(&cohort->metrics);
    }
    vec_push(&series->values, metric->value);
}

static void add_row(const struct row *row, void *context)
{
    struct topology_sums *sums = context;
    const JobRecord *job = row->job;
    if (row->part_number || !*job->span || !row_has_started(row) ||
        !inquiry_covers(sums->inquiry, job->start_time) ||
        (!job->n_metrics && !has_preference(row->spec)))
        return;
    add_run(cohort_of(sums, &sums->all, job), job);
    struct cohort *cohort = cohort_of(sums, kind_of(sums, job), job);
    add_run(cohort, job);
    for (size_t i = 0; i < job->n_metrics; i++)
        add_metric(cohort, job->metrics[i], &sums->inquiry->arena);
}

/* ---- The whole ---- */

static int compare_cohorts(const void *left, const void *right)
{
    const struct cohort *a = left, *b = right;
    int order = a->width != b->width ? COMPARE(a->width, b->width) : strcmp(a->span, b->span);
    return order ? order : COMPARE(a->shared_uplink, b->shared_uplink);
}

static int compare_series(const void *a, const void *b)
{
    return strcmp(((const struct series *)a)->name, ((const struct series *)b)->name);
}

static int compare_values(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static void kind_sort(struct kind *kind)
{
    vec_sort(&kind->cohorts, compare_cohorts);
    vec_each (cohort, &kind->cohorts) {
        vec_sort(&cohort->metrics, compare_series);
        vec_each (series, &cohort->metrics)
            vec_sort(&series->values, compare_values);
    }
}

int topology_sums_gather(struct topology_sums *sums, struct error *err)
{
    struct inquiry *inquiry = sums->inquiry;
    struct display display = inquiry->display;
    const Reply *reply =
        site_ask(&inquiry->client, REQUEST__BODY_LIST_SETTINGS, &display, &inquiry->arena, err);
    if (!reply)
        return -1;
    for (size_t i = 0; i < reply->n_settings; i++)
        if (text_equal_nocase(reply->settings[i]->key, "TopologyLevels"))
            text_split(&inquiry->arena, reply->settings[i]->value, ",", &sums->levels);

    if (inquiry_walk(inquiry, add_row, sums, err) < 0)
        return -1;
    kind_sort(&sums->all);
    vec_each (kind, &sums->kinds)
        kind_sort(*kind);
    return 0;
}

static void kind_free(struct kind *kind)
{
    vec_each (cohort, &kind->cohorts) {
        vec_each (series, &cohort->metrics)
            vec_free(&series->values);
        vec_free(&cohort->metrics);
    }
    vec_free(&kind->cohorts);
}

void topology_sums_free(struct topology_sums *sums)
{
    kind_free(&sums->all);
    vec_each (kind, &sums->kinds)
        kind_free(*kind);
    vec_free(&sums->kinds);
    vec_free(&sums->levels);
    map_free(&sums->kinds_by_key);
}

/* ---- Figures ---- */

double series_median(const struct series *series)
{
    size_t count = series->values.count;
    return series->values.at[(count - 1) / 2] / 2 + series->values.at[count / 2] / 2;
}

double series_mean(const struct series *series)
{
    double mean = 0;
    vec_each (value, &series->values)
        mean += *value / (double)series->values.count;
    return mean;
}

const struct series *series_baseline(const struct kind *kind, const struct cohort *cohort,
                                     const struct series *series)
{
    for (const struct cohort *other = kind->cohorts.at; other != cohort; other++)
        if (other->shared_uplink == cohort->shared_uplink && series_find(other, series->name))
            return series_find(other, series->name);
    return NULL;
}
