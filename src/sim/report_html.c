/* Reports with charts. */
#include <math.h>

#include "sim/chart.h"
#include "sim/page.h"
#include "sim/report.h"
#include "sim/words.h"

enum {
    PERIODS = 100
};

/* A report being written. The summary has a row for each result, in the same order. */
struct writing {
    const struct study *study;
    struct summary summary;
    const char *resource;
    struct arena arena;
    struct buf *out;
};

static struct series series_for(const struct summary *summary, size_t row, const double *values)
{
    return (struct series){summary->rows.at[row].label, page_style(summary, row), values, NULL};
}

/* ---- Side by side ---- */

static void put_panel(struct writing *writing, size_t column, const char *title)
{
    const struct summary *summary = &writing->summary;
    struct bar *bars = ARENA_ARRAY(&writing->arena, struct bar, summary->rows.count);
    for (size_t i = 0; i < summary->rows.count; i++) {
        const struct summary_row *row = &summary->rows.at[i];
        bars[i] = (struct bar){row->label, page_style(summary, i), row->cells[column].text,
                               row->cells[column].value};
    }
    buf_puts(writing->out, "<div>");
    page_put_element("h3", title, writing->out);
    bar_chart_put(title, bars, summary->rows.count, writing->out);
    buf_puts(writing->out, "</div>");
}

static void put_comparison(struct writing *writing)
{
    const struct study *study = writing->study;
    const char *caption = arena_printf(
        &writing->arena,
        "Slowdown is a job's wait and run together, over its run, averaged over the jobs.%s%s",
        study->runs > 1 ? " The best policy in each column is in bold." : "",
        study->results.count > study->runs ? " \u201cRecorded\u201d is what really happened." : "");
    page_open_section(study->results.count > 1 ? "Policies side by side" : "Results", caption,
                      writing->out);
    page_put_table(&writing->summary, writing->out);
    if (study->results.count > 1) {
        buf_puts(writing->out, "<div class=\"panels\">");
        put_panel(writing, SUMMARY_MEAN_WAIT, "Mean wait");
        put_panel(writing, SUMMARY_SLOWDOWN, "Mean bounded slowdown");
        put_panel(writing, SUMMARY_LONGEST_WAIT, "Longest wait");
        buf_puts(writing->out, "</div>\n");
    }
    page_close_section(writing->out);
}

/* ---- Over time ---- */

static struct line_chart time_chart(struct writing *writing, const char *title, seconds from,
                                    seconds to)
{
    seconds epoch = writing->study->workload.epoch;
    double start = epoch == NO_TIME ? 0 : (double)(epoch + from), length = (double)(to - from);
    double *places = ARENA_ARRAY(&writing->arena, double, PERIODS);
    for (size_t i = 0; i < PERIODS; i++)
        places[i] = start + length * ((double)i + 0.5) / PERIODS;
    return (struct line_chart){
        .title = title,
        .x = axis_of_time(start, start + length, epoch != NO_TIME, &writing->arena),
        .places = places,
        .count = PERIODS,
    };
}

static void put_chart(struct line_chart *chart, const char *caption, struct buf *out)
{
    page_open_section(chart->title, caption, out);
    line_chart_put(chart, out);
    page_close_section(out);
}

static void put_time_charts(struct writing *writing)
{
    const struct study *study = writing->study;
    struct arena *arena = &writing->arena;
    seconds from = study->workload.jobs.at[0].submit, to = from + 1;
    vec_each (result, &study->results)
        to = MAX(to, result->figures.last_end);

    struct line_chart use = time_chart(writing, "Use over time", from, to);
    struct line_chart queue = time_chart(writing, "The queue over time", from, to);
    double most_used = 100, most_waiting = 0;
    for (size_t row = 0; row < study->results.count; row++) {
        const struct schedule *schedule = &study->results.at[row].schedule;
        struct usage_series series =
            usage_series_of(&study->workload, schedule, study->in_gpus, from, to, PERIODS, arena);
        for (size_t i = 0; i < PERIODS; i++) {
            most_used = fmax(most_used, floor(series.percent_used[i]));
            most_waiting = fmax(most_waiting, series.waiting[i]);
        }
        vec_push(&use.series, series_for(&writing->summary, row, series.percent_used));
        vec_push(&queue.series, series_for(&writing->summary, row, series.waiting));
    }
    use.y = axis_of_numbers(most_used, "%", arena);
    queue.y = axis_of_numbers(most_waiting, "", arena);

    const char *each = arena_printf(arena, "Each point is the mean over %s.",
                                    words_duration(arena, fmax((double)(to - from) / PERIODS, 1)));
    put_chart(&use,
              arena_printf(arena, "The share of %s that jobs hold. %s", writing->resource, each),
              writing->out);
    put_chart(&queue, arena_printf(arena, "How many jobs wait. %s", each), writing->out);
}

/* ---- By size, and by account ---- */

static struct series size_series(struct writing *writing, size_t row, const struct axis *sizes)
{
    struct arena *arena = &writing->arena;
    double *means = ARENA_ARRAY(arena, double, SIZE_CLASSES);
    const char **tips = ARENA_ARRAY(arena, const char *, SIZE_CLASSES);
    struct series series = series_for(&writing->summary, row, means);
    for (size_t i = 0; i < sizes->ticks.count; i++) {
        const struct tick *tick = &sizes->ticks.at[i];
        const struct waits *waits =
            &writing->study->results.at[row].figures.by_size[(size_t)tick->value];
        means[i] = waits->jobs ? waits->mean : NAN;
        tips[i] = arena_printf(arena, "%s, size %s: %s waited %s on average, and %s at most",
                               series.label, tick->label, words_counted(arena, waits->jobs, "job"),
                               words_duration(arena, waits->mean),
                               words_duration(arena, (double)waits->longest));
    }
    series.tips = tips;
    return series;
}

static void put_size_chart(struct writing *writing)
{
    const struct study *study = writing->study;
    double places[SIZE_CLASSES], least = INFINITY, most = 0;
    struct line_chart chart = {.title = "Waits by job size", .places = places};
    for (size_t size = 0; size < SIZE_CLASSES; size++) {
        size_t jobs = 0;
        vec_each (result, &study->results) {
            const struct waits *waits = &result->figures.by_size[size];
            jobs = MAX(jobs, waits->jobs);
            least = waits->jobs ? fmin(least, waits->mean) : least;
            most = fmax(most, waits->mean);
        }
        if (!jobs)
            continue;
        chart.x.least = chart.count ? chart.x.least : (double)size - 0.5;
        chart.x.most = (double)size + 0.5;
        places[chart.count++] = (double)size;
        vec_push(&chart.x.ticks, (struct tick){(double)size, size_class_name(size, &writing->arena),
                                               words_counted(&writing->arena, jobs, "job")});
    }
    chart.y = axis_of_durations(least, most);
    for (size_t row = 0; row < study->results.count; row++)
        vec_push(&chart.series, size_series(writing, row, &chart.x));
    put_chart(
        &chart,
        arena_printf(&writing->arena,
                     "The mean wait against the number of %s asked for, on a logarithmic scale.",
                     writing->resource),
        writing->out);
}

static void put_accounts(struct writing *writing)
{
    struct summary accounts = summary_of_accounts(writing->study);
    if (accounts.rows.count > 1) {
        page_open_section("Waits by account", accounts.headline, writing->out);
        page_put_table(&accounts, writing->out);
        page_close_section(writing->out);
    }
    summary_free(&accounts);
}

void report_html(const struct study *study, struct buf *out)
{
    struct writing writing = {study, summary_of(study), study->in_gpus ? "GPUs" : "CPUs",
                              .out = out};
    page_open("Scheduling simulation", &writing.summary, out);
    page_put_list("Read this first", "These bear on every figure below.",
                  &study->workload.notes.lines, out);
    put_comparison(&writing);
    put_time_charts(&writing);
    put_size_chart(&writing);
    put_accounts(&writing);
    page_put_list("Dropped", "These jobs are in none of the figures.", &writing.summary.dropped,
                  out);
    page_close(out);
    summary_free(&writing.summary);
    arena_free(&writing.arena);
}

/* ---- Packing ---- */

/* The allocation itself would be a diagonal for every policy, until the very end. */
static void put_stranding_chart(const struct fill_study *study, const struct summary *summary,
                                struct buf *out)
{
    struct arena arena = {0};
    size_t count = study->packings.at[0].curve.count;
    double *places = ARENA_ARRAY(&arena, double, count), most = 0;
    struct line_chart chart = {"GPUs left idle", axis_of_numbers((double)count - 1, "%", &arena),
                               .places = places, .count = count};
    for (size_t row = 0; row < study->packings.count; row++) {
        double *idle = ARENA_ARRAY(&arena, double, count);
        for (size_t i = 0; i < count; i++) {
            places[i] = (double)i;
            idle[i] = fmin(places[i], 100) - study->packings.at[row].curve.at[i];
            most = fmax(most, idle[i]);
        }
        vec_push(&chart.series, series_for(summary, row, idle));
    }
    chart.x.title = "Demand that has arrived, as a share of the GPUs";
    chart.y = axis_of_numbers(most, "%", &arena);
    put_chart(
        &chart,
        "The share of GPUs that stand idle although pods have asked for them. Lower is better.",
        out);
    arena_free(&arena);
}

void report_fill_html(const struct fill_study *study, struct buf *out)
{
    struct summary summary = summary_of_fill(study);
    page_open("GPU packing simulation", &summary, out);
    page_open_section(study->packings.count > 1 ? "Placements side by side" : "Results",
                      "Each pod is offered once, and none ends. Allocation is the share of GPUs "
                      "that the placed pods hold.",
                      out);
    page_put_table(&summary, out);
    page_close_section(out);
    put_stranding_chart(study, &summary, out);
    page_put_list("Dropped", "These rows were not offered.", &summary.dropped, out);
    page_close(out);
    summary_free(&summary);
}
