/* Charts as inline SVG. They take their colours from the page's style, by class. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"

/* Appends text that stays text, in an element or in a quoted attribute. */
void html_put(struct buf *out, const char *text);

struct tick {
    double value;
    const char *label;
    const char *remark; /* under the label, on an x axis that has no title; or NULL */
};

struct axis {
    const char *title; /* of an x axis, or NULL */
    double least, most;
    bool is_logarithmic;
    VEC(struct tick) ticks;
};

/* From 0 to a round number, with `suffix` after each label. */
struct axis axis_of_numbers(double most, const char *suffix, struct arena *arena);
/* Logarithmic. Shorter durations lie on its floor. */
struct axis axis_of_durations(double least, double most);
/* Seconds from `from` to `to`, labelled with dates in UTC unless `is_dated` is false. */
struct axis axis_of_time(double from, double to, bool is_dated, struct arena *arena);

struct series {
    const char *label;
    const char *style;       /* its class */
    const double *values;    /* at each place; NAN for none */
    const char *const *tips; /* if not NULL, each point gets a mark, and this to show on it */
};

struct line_chart {
    const char *title;
    struct axis x, y;
    const double *places; /* on the x axis */
    size_t count;
    VEC(struct series) series;
};

/* Frees the chart's vectors. */
void line_chart_put(struct line_chart *chart, struct buf *out);

struct bar {
    const char *label, *style, *text;
    double value;
};

void bar_chart_put(const char *title, const struct bar *bars, size_t count, struct buf *out);
