/* `berth report topology`: what jobs waited for their preferences, beside what that bought them. */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "cli/report/style.h"
#include "cli/report/topology_sums.h"
#include "cli/view/output.h"

/* In percent, or NAN if there is nothing to compare with. */
static double change_of(const struct kind *kind, const struct cohort *cohort,
                        const struct series *series)
{
    const struct series *baseline = series_baseline(kind, cohort, series);
    double base = baseline ? series_median(baseline) : 0;
    return base != 0 ? 100 * (series_median(series) - base) / fabs(base) : NAN;
}

static seconds mean_of(seconds total, const struct cohort *cohort)
{
    return (total + (seconds)cohort->runs / 2) / (seconds)cohort->runs;
}

/* ---- For a person ---- */

static void put_metrics(struct buf *out, const struct kind *kind, const struct cohort *cohort)
{
    vec_each (series, &cohort->metrics) {
        double change = change_of(kind, cohort, series);
        buf_puts(out, "  ");
        text_put_printable(out, series->name);
        buf_printf(out, "=%.6g", series_median(series));
        if (isfinite(change))
            buf_printf(out, " (%+.1f%%)", change);
    }
}

static void put_table(struct buf *out, const struct kind *kind, struct arena *arena)
{
    buf_printf(out, "  %-10s %-7s %6s %8s %11s %14s%s\n", "Span", "Uplink", "Runs", "Relaxed",
               "Mean wait", "For topology", kind->name ? "  Median of each metric" : "");
    vec_each (cohort, &kind->cohorts) {
        buf_printf(out, "  %-10s %-7s %6" PRIu64 " %8" PRIu64 " %11s %14s", cohort->span,
                   cohort->shared_uplink ? "shared" : "-", cohort->runs, cohort->relaxed,
                   report_duration_text(mean_of(cohort->total_wait, cohort), arena),
                   report_duration_text(mean_of(cohort->total_topology_wait, cohort), arena));
        put_metrics(out, kind, cohort);
        buf_putc(out, '\n');
    }
}

static void put_heading(struct buf *out, const struct kind *kind)
{
    buf_putc(out, '\n');
    text_put_printable(out, kind->name);
    buf_puts(out, ", of ");
    text_put_printable(out, kind->user);
    buf_printf(out, ": %u task%s on %u node%s", kind->tasks, kind->tasks == 1 ? "" : "s",
               kind->nodes, kind->nodes == 1 ? "" : "s");
    if (*kind->gpus)
        buf_printf(out, ", gpu:%s", kind->gpus);
    buf_putc(out, '\n');
}

static void print_text(const struct topology_sums *sums)
{
    struct inquiry *inquiry = sums->inquiry;
    struct buf out = {0};
    buf_puts(&out, "Topology on ");
    report_put_period(&out, inquiry);
    if (sums->kinds.count) {
        buf_puts(&out, "\n\nAll runs with a preference or a metric\n");
        put_table(&out, &sums->all, &inquiry->arena);
    } else {
        buf_puts(&out,
                 "\nNo job had a preference such as --prefer-within, or ran `berth metric`.\n");
    }
    vec_each (kind, &sums->kinds) {
        put_heading(&out, *kind);
        put_table(&out, *kind, &inquiry->arena);
        output_when_full(&out);
    }
    output_close(&out);
}

/* ---- For a program ---- */

static json_t *series_to_json(const struct series *series, double change)
{
    return json_pack("{sI sf sf sf sf so}", "runs", (json_int_t)series->values.count, "median",
                     series_median(series), "mean", series_mean(series), "min",
                     series->values.at[0], "max", vec_last(&series->values), "change",
                     isfinite(change) ? json_real(change) : json_null());
}

static json_t *cohorts_to_json(const struct kind *kind)
{
    json_t *list = json_array();
    vec_each (cohort, &kind->cohorts) {
        json_t *metrics = json_object();
        vec_each (series, &cohort->metrics)
            json_object_set_new(metrics, series->name,
                                series_to_json(series, change_of(kind, cohort, series)));
        json_t *entry =
            json_pack("{so sb sI sI sI sI}", "span", json_text(cohort->span), "shared_uplink",
                      cohort->shared_uplink, "runs", (json_int_t)cohort->runs, "relaxed",
                      (json_int_t)cohort->relaxed, "mean_wait",
                      (json_int_t)mean_of(cohort->total_wait, cohort), "mean_topology_wait",
                      (json_int_t)mean_of(cohort->total_topology_wait, cohort));
        if (kind->name)
            json_object_set(entry, "metrics", metrics);
        json_decref(metrics);
        json_array_append_new(list, entry);
    }
    return list;
}

static void print_json(const struct topology_sums *sums)
{
    json_t *groups = json_array();
    vec_each (each, &sums->kinds) {
        const struct kind *kind = *each;
        json_array_append_new(
            groups, json_pack("{so so si si so so}", "name", json_text(kind->name), "user",
                              json_text(kind->user), "nodes", kind->nodes, "tasks", kind->tasks,
                              "gpus", json_text(kind->gpus), "spans", cohorts_to_json(kind)));
    }
    report_print_json(sums->inquiry,
                      JSON_MEMBERS({"spans", cohorts_to_json(&sums->all)}, {"groups", groups}));
}

int report_topology(struct inquiry *inquiry, struct error *err)
{
    if (inquiry->by)
        return fail(err, ERR_INVALID, "--by is for the reports on usage and idle GPUs");
    struct topology_sums sums = {.inquiry = inquiry};
    int result = topology_sums_gather(&sums, err);
    if (result == 0)
        (inquiry->json ? print_json : print_text)(&sums);
    topology_sums_free(&sums);
    return result;
}
