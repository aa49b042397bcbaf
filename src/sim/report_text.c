/* Reports for a terminal. */
#include "base/text.h"
#include "sim/report.h"
#include "sim/summary.h"

static int column_width(const struct summary *summary, size_t column)
{
    size_t width = strlen(summary->headings.at[column]);
    vec_each (row, &summary->rows)
        width = MAX(width, strlen(row->cells[column].text));
    return (int)width;
}

static void put_table(const struct summary *summary, struct buf *out)
{
    size_t width = strlen(summary->label_heading);
    vec_each (row, &summary->rows)
        width = MAX(width, strlen(row->label));

    buf_printf(out, "%-*s", (int)width, summary->label_heading);
    for (size_t i = 0; i < summary->headings.count; i++)
        buf_printf(out, "  %*s", column_width(summary, i), summary->headings.at[i]);
    vec_each (row, &summary->rows) {
        buf_printf(out, "\n%-*s", (int)width, row->label);
        for (size_t i = 0; i < summary->headings.count; i++)
            buf_printf(out, "  %*s", column_width(summary, i), row->cells[i].text);
    }
    buf_putc(out, '\n');
}

/* Takes the summary. */
static void put_summary(struct summary summary, struct buf *out)
{
    text_put_printable(out, summary.headline);
    buf_puts(out, "\n\n");
    put_table(&summary, out);
    if (summary.dropped.count)
        buf_puts(out, "\nDropped\n");
    vec_each (line, &summary.dropped) {
        buf_puts(out, "  ");
        text_put_printable(out, *line);
        buf_putc(out, '\n');
    }
    summary_free(&summary);
}

void report_text(const struct study *study, struct buf *out)
{
    put_summary(summary_of(study), out);
}

void report_fill_text(const struct fill_study *study, struct buf *out)
{
    put_summary(summary_of_fill(study), out);
}
