#include "sim/chart.h"

#include <math.h>

#include "base/text.h"

/* In the units of each picture's viewBox, which are pixels on a wide page. */
enum {
    WIDTH = 960,
    HEIGHT = 286,
    LEFT = 60,
    RIGHT = WIDTH - 28,
    TOP = 10,
    BOTTOM = HEIGHT - 44,

    BARS_WIDTH = 300,
    BAR_PITCH = 38,
};

void html_put(struct buf *out, const char *text)
{
    struct buf printable = {0};
    text_put_printable(&printable, text);
    for (const char *at = buf_text(&printable); *at; at++) {
        if (strchr("<>&\"'", *at))
            buf_printf(out, "&#%d;", *at);
        else
            buf_putc(out, *at);
    }
    buf_free(&printable);
}

static void open_picture(const char *title, int width, int height, struct buf *out)
{
    buf_printf(out, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"", width, height);
    html_put(out, title);
    buf_puts(out, "\">\n");
}

static void put_label(double x, double y, const char *style, const char *text, struct buf *out)
{
    buf_printf(out, "<text x=\"%.1f\" y=\"%.1f\" class=\"%s\">", x, y, style);
    html_put(out, text);
    buf_puts(out, "</text>\n");
}

/* ---- Lines ---- */

static double fraction_along(const struct axis *axis, double value)
{
    value = fmin(fmax(value, axis->least), axis->most);
    if (axis->is_logarithmic)
        return log(value / axis->least) / log(axis->most / axis->least);
    return (value - axis->least) / (axis->most - axis->least);
}

static double x_of(const struct line_chart *chart, double value)
{
    return LEFT + (RIGHT - LEFT) * fraction_along(&chart->x, value);
}

static double y_of(const struct line_chart *chart, double value)
{
    return BOTTOM - (BOTTOM - TOP) * fraction_along(&chart->y, value);
}

static void put_axes(const struct line_chart *chart, struct buf *out)
{
    vec_each (tick, &chart->y.ticks) {
        double y = y_of(chart, tick->value);
        buf_printf(out, "<path class=\"%s\" d=\"M%d %.1fH%d\"/>",
                   tick == chart->y.ticks.at ? "axis" : "grid", LEFT, y, RIGHT);
        put_label(LEFT - 8, y + 4, "end", tick->label, out);
    }
    vec_each (tick, &chart->x.ticks) {
        double x = x_of(chart, tick->value);
        buf_printf(out, "<path class=\"axis\" d=\"M%.1f %dv5\"/>", x, BOTTOM);
        put_label(x, BOTTOM + 20, "middle", tick->label, out);
        if (tick->remark)
            put_label(x, HEIGHT - 7, "middle remark", tick->remark, out);
    }
    if (chart->x.title)
        put_label((LEFT + RIGHT) / 2.0, HEIGHT - 4, "middle", chart->x.title, out);
}

static void put_series(const struct line_chart *chart, const struct series *series, struct buf *out)
{
    buf_printf(out, "<g class=\"%s\"><polyline points=\"", series->style);
    for (size_t i = 0; i < chart->count; i++)
        if (!isnan(series->values[i]))
            buf_printf(out, "%.1f,%.1f ", x_of(chart, chart->places[i]),
                       y_of(chart, series->values[i]));
    buf_puts(out, "\"><title>");
    html_put(out, series->label);
    buf_puts(out, "</title></polyline>\n");
    for (size_t i = 0; series->tips && i < chart->count; i++) {
        if (isnan(series->values[i]))
            continue;
        buf_printf(out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"4.5\"><title>",
                   x_of(chart, chart->places[i]), y_of(chart, series->values[i]));
        html_put(out, series->tips[i]);
        buf_puts(out, "</title></circle>\n");
    }
    buf_puts(out, "</g>\n");
}

void line_chart_put(struct line_chart *chart, struct buf *out)
{
    buf_puts(out, "<ul class=\"legend\">");
    vec_each (series, &chart->series) {
        buf_printf(out, "<li><i class=\"%s\"></i>", series->style);
        html_put(out, series->label);
        buf_puts(out, "</li>");
    }
    buf_puts(out, "</ul>\n<div class=\"wide\">");
    open_picture(chart->title, WIDTH, HEIGHT, out);
    put_axes(chart, out);
    for (size_t i = chart->series.count; i--;) /* so that the first lies on top */
        put_series(chart, &chart->series.at[i], out);
    buf_puts(out, "</svg></div>\n");
    vec_free(&chart->x.ticks);
    vec_free(&chart->y.ticks);
    vec_free(&chart->series);
}

/* ---- Bars ---- */

void bar_chart_put(const char *title, const struct bar *bars, size_t count, struct buf *out)
{
    double most = 0;
    for (size_t i = 0; i < count; i++)
        most = fmax(most, bars[i].value);
    open_picture(title, BARS_WIDTH, BAR_PITCH * (int)count, out);
    for (size_t i = 0; i < count; i++) {
        double top = BAR_PITCH * (double)i;
        double length = most > 0 ? BARS_WIDTH * bars[i].value / most : 0;
        put_label(0, top + 14, "name", bars[i].label, out);
        put_label(BARS_WIDTH, top + 14, "end value", bars[i].text, out);
        buf_printf(out,
                   "<rect class=\"track\" y=\"%.0f\" width=\"%d\" height=\"9\" rx=\"2\"/>"
                   "<rect class=\"%s\" y=\"%.0f\" width=\"%.1f\" height=\"9\" rx=\"2\"/>\n",
                   top + 20, BARS_WIDTH, bars[i].style, top + 20, length);
    }
    buf_puts(out, "</svg>\n");
}
