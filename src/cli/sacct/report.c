#include "cli/sacct/report.h"

#include <stdio.h>

#include "base/text.h"
#include "cli/sacct/columns.h"
#include "cli/view/output.h"

enum {
    MOST_WIDTH = 65535
};

/* The names of later Slurm releases. */
static const struct {
    const char *name, *ours;
} synonyms[] = {
    {"Planned", "Reserved"}, {"PlannedCPU", "ResvCPU"}, {"PlannedCPURAW", "ResvCPURAW"}};

static const struct column *find_column(const struct columns *columns, const char *name,
                                        struct error *err)
{
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < ARRAY_LEN(synonyms); i++)
        if (text_equal_nocase(name, synonyms[i].name))
            name = synonyms[i].ours;
    const struct column *added = NULL;
    for (size_t i = 0; *name && i < columns->count; i++) {
        const struct column *column = &columns->at[i];
        suggestion_offer(&suggestion, column->name);
        if (strncasecmp(column->name, name, strlen(name)) != 0)
            continue;
        if (!(column->traits & IS_ADDED))
            return column;
        added = added ? added : column;
    }
    if (added)
        return added;
    if (suggestion.best)
        error_set(err, ERR_INVALID, "Invalid field requested: \"%s\" (did you mean %s?)", name,
                  suggestion.best);
    else
        error_set(err, ERR_INVALID, "Invalid field requested: \"%s\"", name);
    return NULL;
}

static void add_field(struct report *report, const struct column *column, int width)
{
    vec_push(&report->fields, (struct field){column, .width = width ? width : column->width});
}

static int read_field(struct report *report, const struct columns *columns, char *word,
                      struct error *err)
{
    const char *name = strsep(&word, "%"), *at = word;
    bool left = at && scan_char(&at, '-');
    uint64_t size = 0;
    if (at && !text_to_number(at, MOST_WIDTH, &size))
        return fail(err, ERR_INVALID, "%s%%%s needs a width, as in %s%%20 or %s%%-20", name, word,
                    name, name);
    int width = left ? -(int)size : (int)size;
    if (text_equal_nocase(name, "all")) {
        for (size_t i = 0; i < columns->count; i++)
            add_field(report, &columns->at[i], width);
        return 0;
    }
    const struct column *column = find_column(columns, name, err);
    if (column)
        add_field(report, column, width);
    return column ? 0 : -1;
}

int report_add_columns(struct report *report, const struct columns *columns, const char *list,
                       struct error *err)
{
    char *copy = xstrdup(list), *rest = copy;
    int result = 0;
    for (char *word; result == 0 && (word = strsep(&rest, ", "));)
        if (*word)
            result = read_field(report, columns, word, err);
    free(copy);
    return result;
}

int report_add_fields(struct report *report, const char *list, struct error *err)
{
    return report_add_columns(report, &sacct_columns, list, err);
}

/* In Constraints a bar is syntax, and stays as Slurm has it. */
static void put_cell(struct report *report, const struct field *field, int width, char cut_mark)
{
    if (report->delimiter && strcmp(report->delimiter, "|") == 0 &&
        strcmp(field->column->name, "Constraints") != 0)
        cell_escape_bars(&report->cell);
    cell_put(&report->out, buf_text(&report->cell), report->cell.length,
             report->delimiter ? 0 : width, cut_mark);
    buf_clear(&report->cell);
    bool is_last = field == &vec_last(&report->fields);
    if (!report->delimiter)
        buf_putc(&report->out, ' ');
    else if (!is_last || report->delimiter_ends_line)
        buf_puts(&report->out, report->delimiter);
    if (is_last)
        buf_putc(&report->out, '\n');
}

void report_put_heading(struct report *report)
{
    vec_each (field, &report->fields) {
        buf_puts(&report->cell, field->column->name);
        put_cell(report, field, field->width, 0);
    }
    if (report->delimiter)
        return;
    vec_each (field, &report->fields) {
        buf_fill(&report->cell, '-', (size_t)abs(field->width));
        put_cell(report, field, field->width, 0);
    }
}

/* Text that is too long ends in '+', and a moment loses its end. A number would become another
 * number, so it overflows. */
void report_put_row(struct report *report, const struct row *row)
{
    vec_each (field, &report->fields) {
        const struct column *column = field->column;
        bool has_value = sacct_column_applies(column, row) &&
                         column_put(&report->cell, column, row, &report->scratch);
        bool is_moment = column->style == AS_MOMENT;
        bool overflows = has_value && column_is_numeric(column) && !is_moment &&
                         report->cell.length > (size_t)abs(field->width);
        put_cell(report, field, overflows ? 0 : field->width, is_moment ? 0 : '+');
    }
    output_when_full(&report->out);
}

void report_close(struct report *report)
{
    output_close(&report->out);
    buf_free(&report->cell);
    buf_free(&report->scratch);
    vec_free(&report->fields);
}

void report_list_columns(const struct columns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        printf("%-19s%c", columns->at[i].name, i % 4 == 3 || i + 1 == columns->count ? '\n' : ' ');
}
