/* What the terminal and the HTML report both say: a headline, the runs side by side, and what was
 * dropped. The text is not escaped. */
#pragma once

#include "sim/study.h"

struct summary_cell {
    const char *text;
    double value;
    bool is_best;
};

struct summary_row {
    const char *label;
    bool is_recorded;
    struct summary_cell *cells;
};

struct summary {
    const char *headline, *label_heading;
    string_vec headings;
    VEC(struct summary_row) rows;
    bool rows_are_runs;
    string_vec dropped;
    struct arena arena;
};

/* The columns of summary_of(). */
enum {
    SUMMARY_JOBS,
    SUMMARY_MEAN_WAIT,
    SUMMARY_MEDIAN_WAIT,
    SUMMARY_P95_WAIT,
    SUMMARY_LONGEST_WAIT,
    SUMMARY_SLOWDOWN,
    SUMMARY_USE,
    SUMMARY_PREEMPTIONS, /* these two only if some run has any */
    SUMMARY_LOST_HOURS,
};

struct summary summary_of(const struct study *study);
/* A row for each of the busiest accounts, with its mean wait in each run. */
struct summary summary_of_accounts(const struct study *study);
struct summary summary_of_fill(const struct fill_study *study);
void summary_free(struct summary *summary);
