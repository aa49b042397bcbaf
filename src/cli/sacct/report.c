#include "cli/sacct/report.h"

#include <stdio.h>

#include "base/text.h"
#include "cli/sacct/columns.h"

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
    const char *name = strsep(&word, "%");
    int width = 0;
    if (word && !grid_read_width(word, &width))
        return fail(err, ERR_INVALID, "%s%%%s needs a width, as in %s%%20 or %s%%-20", name, word,
                    name, name);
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

static bool is_last(const struct report *report, const struct field *field)
{
    return field == &vec_last(&report->fields);
}

void report_put_heading(struct report *report)
{
    vec_each (field, &report->fields) {
        buf_puts(&report->grid.cell, field->column->name);
        grid_put(&report->grid, field->width, 0, is_last(report, field));
    }
    vec_each (field, &report->fields)
        grid_underline(&report->grid, field->width, is_last(report, field));
}

/* In Constraints a bar is syntax, and stays as Slurm has it. */
static bool escapes_bars(const struct grid *grid, const struct column *column)
{
    return grid->delimiter && text_equal(grid->delimiter, "|") &&
           !text_equal(column->name, "Constraints");
}

/* Text that is too long ends in '+', and a moment loses its end. A number would become another
 * number, so it overflows. */
void report_put_row(struct report *report, const struct row *row)
{
    struct grid *grid = &report->grid;
    vec_each (field, &report->fields) {
        const struct column *column = field->column;
        bool has_value = sacct_column_applies(column, row) &&
                         column_put(&grid->cell, column, row, &report->scratch);
        bool is_moment = column->style == AS_MOMENT;
        bool overflows = has_value && column_is_numeric(column) && !is_moment &&
                         grid->cell.length > (size_t)abs(field->width);
        if (escapes_bars(grid, column))
            cell_escape_bars(&grid->cell);
        grid_put(grid, overflows ? 0 : field->width, is_moment ? 0 : '+', is_last(report, field));
    }
}

void report_close(struct report *report)
{
    grid_close(&report->grid);
    buf_free(&report->scratch);
    vec_free(&report->fields);
}

void report_list_columns(const struct columns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        printf("%-19s%c", columns->at[i].name, i % 4 == 3 || i + 1 == columns->count ? '\n' : ' ');
}
