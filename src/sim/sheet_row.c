/* Reading the values of a sheet's row. */
#include <math.h>

#include "base/text.h"
#include "base/times.h"
#include "sim/sheet.h"
#include "sim/units.h"

/* Past the year 5000 in seconds, and far past any real amount. Sums of such values stay exact. */
#define MOST_VALUE 1e11

struct sheet_row sheet_row(struct sheet *sheet, size_t index)
{
    return (struct sheet_row){.sheet = sheet, .index = index, .line = sheet->lines.at[index]};
}

static const char *cell_at(const struct sheet_row *row, size_t column)
{
    return row->sheet->cells.at[row->index * row->sheet->column_count + column];
}

const char *sheet_text(const struct sheet_row *row, size_t column)
{
    static const char *const absences[] = {
        "-",    "\\N",  "N/A",     "#N/A",           "NA", "NaN", "NaT",
        "None", "null", "Unknown", "Partition_Limit"};
    const char *text = cell_at(row, column);
    for (size_t i = 0; *text && i < ARRAY_LEN(absences); i++)
        if (text_equal_nocase(text, absences[i]))
            return "";
    return text;
}

const char *sheet_label(const struct sheet_row *row, size_t column, struct arena *arena)
{
    const char *label = cell_at(row, column);
    return *label ? arena_strdup(arena, label) : arena_printf(arena, "%zu", row->index + 1);
}

/* A number, in the unit that follows it or else in `unit`. */
static enum reading read_amount(const struct sheet *sheet, const char *text, enum cell_kind kind,
                                double unit, double *value)
{
    const char *rest;
    text += *text == '\''; /* a spreadsheet's way to keep it as typed */
    enum reading reading = notation_number(&sheet->notation, text, value, &rest);
    if (reading != READING_GARBLED && *rest && !(unit = unit_worth(rest, kind)))
        return READING_GARBLED;
    if (reading != READING_OK)
        return reading;
    *value *= unit ? unit : 1;
    /* Unix time in milliseconds, microseconds or nanoseconds. */
    for (int i = 0; kind == CELL_MOMENT && !unit && i < 3 && *value > MOST_VALUE; i++)
        *value /= 1000;
    return fabs(*value) <= MOST_VALUE ? READING_OK : READING_GARBLED;
}

static enum reading read_value(struct sheet *sheet, const char *text, enum cell_kind kind,
                               double unit, double *value)
{
    enum reading reading = read_amount(sheet, text, kind, unit, value);
    if (reading != READING_GARBLED)
        return reading;
    if (kind == CELL_DURATION) {
        reading = notation_clock(text, value);
        return reading == READING_OK && *value > MOST_VALUE && *value != (double)FOREVER
                   ? READING_GARBLED
                   : reading;
    }
    if (kind == CELL_MOMENT) {
        reading = notation_date(&sheet->notation, text, value);
        sheet->has_dates |= reading == READING_OK;
    }
    return reading;
}

static double read_or_note(struct sheet_row *row, size_t column, const char *text,
                           enum cell_kind kind, double unit, double otherwise)
{
    double value = otherwise;
    enum reading reading = *text ? read_value(row->sheet, text, kind, unit, &value) : READING_OK;
    if (reading > row->trouble) {
        row->trouble = reading;
        row->troubled_column = column;
    }
    return reading == READING_OK ? value : otherwise;
}

double sheet_value(struct sheet_row *row, size_t column, double otherwise)
{
    const struct sheet *sheet = row->sheet;
    return read_or_note(row, column, sheet_text(row, column), sheet->columns[column].kind,
                        sheet->headings[column].unit, otherwise);
}

double sheet_value_in(struct sheet_row *row, size_t column, const char *text, enum cell_kind kind)
{
    return read_or_note(row, column, text, kind, row->sheet->headings[column].unit, 0);
}

int sheet_row_check(const struct sheet_row *row, struct drops *drops, struct error *err)
{
    if (row->trouble == READING_OK)
        return 1;
    const struct column *column = &row->sheet->columns[row->troubled_column];
    const char *text = sheet_text(row, row->troubled_column);
    double ignored;
    if (row->trouble == READING_GARBLED) {
        char *cause = xasprintf("unreadable %s", column->meaning);
        drops_add(drops, cause, "line %u: '%.80s'", row->line, text);
        free(cause);
        return 0;
    }
    if (notation_date(&row->sheet->notation, text, &ignored) == READING_AMBIGUOUS)
        return fail(err, ERR_INVALID,
                    "line %u: in the %s '%.80s', either the day or the month could be first: "
                    "give --dates dmy or --dates mdy",
                    row->line, column->meaning, text);
    return fail(err, ERR_INVALID,
                "line %u: in the %s '%.80s', the mark could set off thousands or decimals: "
                "give --decimal point or --decimal comma",
                row->line, column->meaning, text);
}
