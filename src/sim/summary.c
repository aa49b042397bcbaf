#include "sim/summary.h"

#include <math.h>

#include "base/sizes.h"
#include "base/text.h"
#include "sim/words.h"

enum {
    MOST_ACCOUNTS = 15
};

enum style {
    AS_COUNT,
    AS_DURATION,
    AS_RATIO,
    AS_PERCENT,
};

struct measure {
    const char *heading;
    enum style style;
    int better; /* 1 if more is better, -1 if less is, and 0 if neither */
    double value;
};

static const char *measure_text(const struct measure *measure, struct arena *arena)
{
    if (isnan(measure->value))
        return "-";
    if (measure->style == AS_COUNT)
        return words_number(arena, (uint64_t)measure->value);
    if (measure->style == AS_DURATION)
        return words_duration(arena, measure->value);
    return arena_printf(arena, "%.2f%s", measure->value, measure->style == AS_PERCENT ? "%" : "");
}

/* A value is best if it shows as better than some other, and as worse than none. */
static void mark_best(struct summary *summary, size_t column, int better)
{
    vec_each (row, &summary->rows) {
        struct summary_cell *cell = &row->cells[column];
        bool wins = false, loses = row->is_recorded;
        vec_each (other, &summary->rows) {
            const struct summary_cell *rival = &other->cells[column];
            if (other->is_recorded || text_equal(cell->text, rival->text))
                continue;
            wins |= better * (cell->value - rival->value) > 0;
            loses |= better * (cell->value - rival->value) < 0;
        }
        cell->is_best = wins && !loses;
    }
}

static void add_row(struct summary *summary, struct summary_row row, const struct measure *measures,
                    size_t count)
{
    row.cells = ARENA_ARRAY(&summary->arena, struct summary_cell, count);
    vec_push(&summary->rows, row);
    summary->headings.count = 0;
    for (size_t i = 0; i < count; i++) {
        vec_push(&summary->headings, measures[i].heading);
        row.cells[i].text = measure_text(&measures[i], &summary->arena);
        row.cells[i].value = measures[i].value;
        mark_best(summary, i, measures[i].better);
    }
}

/* Runs mostly drop the same jobs, which are then listed once. */
static void add_drops(struct summary *summary, const struct drops *drops)
{
    vec_each (drop, &drops->causes) {
        const char *line = arena_printf(&summary->arena, "%s: %s (%s%s)",
                                        words_number(&summary->arena, drop->count), drop->cause,
                                        drop->count > 1 ? "first, " : "", drop->first);
        if (!text_is_among(line, summary->dropped.at, summary->dropped.count))
            vec_push(&summary->dropped, line);
    }
}

static bool has_preemptions(const struct study *study)
{
    vec_each (result, &study->results)
        if (result->figures.all.preemptions)
            return true;
    return false;
}

static void add_result(struct summary *summary, const struct study *study,
                       const struct result *result)
{
    const struct waits *waits = &result->figures.all;
    const struct measure measures[] = {
        [SUMMARY_JOBS] = {"Jobs", AS_COUNT, 0, (double)waits->jobs},
        [SUMMARY_MEAN_WAIT] = {"Mean wait", AS_DURATION, -1, waits->mean},
        [SUMMARY_MEDIAN_WAIT] = {"Median", AS_DURATION, -1, (double)waits->median},
        [SUMMARY_P95_WAIT] = {"95th pct", AS_DURATION, -1, (double)waits->p95},
        [SUMMARY_LONGEST_WAIT] = {"Longest", AS_DURATION, -1, (double)waits->longest},
        [SUMMARY_SLOWDOWN] = {"Slowdown", AS_RATIO, -1, waits->bounded_slowdown},
        [SUMMARY_USE] = {study->in_gpus ? "GPU use" : "CPU use", AS_PERCENT, 1,
                         100 * study_utilization(study, result)},
        [SUMMARY_PREEMPTIONS] = {"Preempted", AS_COUNT, 0, (double)waits->preemptions},
        [SUMMARY_LOST_HOURS] = {"Hours lost", AS_COUNT, 0,
                                round(study->in_gpus ? waits->lost_gpu_hours
                                                     : waits->lost_cpu_hours)},
    };
    struct summary_row row = {result->schedule.label,
                              .is_recorded = !result->schedule.variant.policy};
    add_row(summary, row, measures,
            has_preemptions(study) ? ARRAY_LEN(measures) : SUMMARY_PREEMPTIONS);
    if (!row.is_recorded)
        add_drops(summary, &result->schedule.drops);
}

struct summary summary_of(const struct study *study)
{
    struct summary summary = {.label_heading = "Policy", .rows_are_runs = true};
    struct arena *arena = &summary.arena;
    const struct workload *workload = &study->workload;
    seconds span = vec_last(&workload->jobs).submit - workload->jobs.at[0].submit;
    summary.headline =
        arena_printf(arena, "%s from %s, submitted over %s, on %s",
                     words_counted(arena, workload->jobs.count, "job"), workload->source,
                     words_duration(arena, (double)span), study->testbed.summary);
    vec_each (result, &study->results)
        add_result(&summary, study, result);
    return summary;
}

static double mean_wait_of(const struct result *result, const char *account)
{
    vec_each (group, &result->figures.by_account)
        if (text_equal(group->account, account))
            return group->waits.mean;
    return NAN;
}

static void add_account(struct summary *summary, const struct study *study,
                        const struct account_waits *group)
{
    VEC(struct measure) measures = {0};
    double hours = study->in_gpus ? group->waits.gpu_hours : group->waits.cpu_hours;
    vec_push(&measures, (struct measure){"Jobs", AS_COUNT, 0, (double)group->waits.jobs});
    vec_push(&measures, (struct measure){study->in_gpus ? "GPU hours" : "CPU hours", AS_COUNT, 0,
                                         round(hours)});
    vec_each (result, &study->results)
        vec_push(&measures, (struct measure){result->schedule.label, AS_DURATION, 0,
                                             mean_wait_of(result, group->account)});
    add_row(summary, (struct summary_row){.label = group->account}, measures.at, measures.count);
    vec_free(&measures);
}

struct summary summary_of_accounts(const struct study *study)
{
    struct summary summary = {.label_heading = "Account"};
    const struct figures *first = &study->results.at[0].figures;
    for (size_t i = 0; i < MIN(first->by_account.count, MOST_ACCOUNTS); i++)
        add_account(&summary, study, &first->by_account.at[i]);
    summary.headline =
        first->by_account.count <= MOST_ACCOUNTS
            ? "The mean wait under each policy."
            : arena_printf(
                  &summary.arena, "The mean wait under each policy, for the busiest %d of %s.",
                  MOST_ACCOUNTS, words_counted(&summary.arena, first->by_account.count, "account"));
    return summary;
}

struct summary summary_of_fill(const struct fill_study *study)
{
    struct summary summary = {.label_heading = "Placement", .rows_are_runs = true};
    struct arena *arena = &summary.arena;
    const struct pod_lists *lists = &study->lists;
    summary.headline = arena_printf(arena, "%s from %s ask for %.1f%% of %s on %s",
                                    words_counted(arena, lists->pods.count, "pod"), study->source,
                                    study->packings.at[0].arrived,
                                    words_counted(arena, lists->gpu_milli / MILLI, "GPU"),
                                    words_counted(arena, lists->nodes.count, "node"));
    vec_each (packing, &study->packings) {
        const struct measure measures[] = {
            {"Allocation", AS_PERCENT, 1, packing_allocation(packing, study->demand)},
            {"Placed", AS_COUNT, 0, (double)packing->placed.count},
            {"No room", AS_COUNT, 0, (double)(lists->pods.count - packing->placed.count)},
        };
        add_row(&summary, (struct summary_row){.label = packing->placement}, measures,
                ARRAY_LEN(measures));
    }
    add_drops(&summary, &lists->drops);
    return summary;
}

void summary_free(struct summary *summary)
{
    vec_free(&summary->headings);
    vec_free(&summary->rows);
    vec_free(&summary->dropped);
    arena_free(&summary->arena);
}
