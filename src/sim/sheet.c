/* Finding a sheet's header, and cutting its rows. */
#include "sim/sheet.h"

#include <ctype.h>
#include <math.h>

#include "base/text.h"
#include "sim/cells.h"
#include "sim/units.h"

enum {
    MOST_TITLE_LINES = 100,
    MOST_HEADER_BYTES = 64 << 10,
    DAY_NUMBER_OF_1990 = 32874,
    DAY_NUMBER_OF_2050 = 54789,
};

/* ---- The header ---- */

static const char *simplify(struct arena *arena, const char *text)
{
    char *simple = arena_strdup(arena, text), *to = simple;
    for (; *text; text++)
        if (isalnum((unsigned char)*text))
            *to++ = (char)tolower((unsigned char)*text);
    *to = '\0';
    return simple;
}

/* Whether the simplified heading is the column's name, perhaps with a unit. */
static bool is_name(const char *heading, const char *name, enum cell_kind kind, double *unit)
{
    for (; *name && *name != '/'; name++)
        if (*name != '_' && *name != *heading++)
            return false;
    *unit = unit_worth(*heading ? heading : name + (*name == '/'), kind);
    return !*heading || *unit != 0;
}

static struct heading find_heading(const struct column *column, const string_vec *cells,
                                   struct arena *arena)
{
    string_vec names = {0};
    text_split(arena, column->names, " ", &names);
    struct heading best = {.rank = names.count};
    for (size_t position = 0; position < cells->count; position++) {
        const char *simple = simplify(arena, cells->at[position]);
        double unit;
        for (size_t rank = 0; rank < best.rank; rank++)
            if (is_name(simple, names.at[rank], column->kind, &unit))
                best = (struct heading){cells->at[position], position, rank, unit};
    }
    vec_free(&names);
    return best;
}

/* Returns how many columns the cells name. */
static size_t match_headings(struct sheet *sheet, const string_vec *cells, struct arena *arena)
{
    size_t matches = 0;
    for (size_t i = 0; i < sheet->column_count; i++) {
        sheet->headings[i] = find_heading(&sheet->columns[i], cells, arena);
        matches += sheet_has(sheet, i);
    }
    return matches;
}

static size_t try_header(struct sheet *sheet, const char *line, size_t length, char separator)
{
    struct arena arena = {0};
    string_vec cells = {0};
    char *copy = arena_strndup(&arena, line, MIN(length, MOST_HEADER_BYTES));
    cells_split(&copy, separator, &cells);
    size_t matches = match_headings(sheet, &cells, &arena);
    vec_free(&cells);
    arena_free(&arena);
    return matches;
}

bool sheet_find_header(struct sheet *sheet, const char *text)
{
    sheet->headings = NEW_ARRAY(struct heading, sheet->column_count);
    size_t best = 0, tried = 0;
    for (uint32_t line = 1; *text && tried < MOST_TITLE_LINES; line++) {
        size_t length = strcspn(text, "\n");
        for (const char *separator = ",|;\t "; length && *separator; separator++) {
            /* Words in a title are weaker evidence than cells. */
            size_t matches = try_header(sheet, text, length, *separator);
            size_t score = matches < 2 ? 0 : *separator == ' ' ? matches : 2 * matches;
            if (score > best) {
                best = score;
                sheet->header_line = line;
                sheet->separator = *separator;
            }
        }
        tried += length > 0;
        text += length + (text[length] == '\n');
    }
    return best > 0;
}

int sheet_require(const struct sheet *sheet, size_t column, struct error *err)
{
    if (sheet_has(sheet, column))
        return 0;
    const char *names = sheet->columns[column].names;
    return fail(err, ERR_INVALID, "the header on line %u has no column for the %s: call one '%.*s'",
                sheet->header_line, sheet->columns[column].meaning, (int)strcspn(names, " "),
                names);
}

/* ---- The rows ---- */

/* Nothing but blanks, the rules that underline a header, or the fence of a pasted block. */
static bool is_decoration(const string_vec *cells)
{
    vec_each (cell, cells)
        if ((*cell)[strspn(*cell, "-=:+` ")])
            return false;
    return true;
}

static bool repeats_header(const struct sheet *sheet, const string_vec *cells)
{
    for (size_t i = 0; i < sheet->column_count; i++) {
        const struct heading *heading = &sheet->headings[i];
        if (heading->text && (heading->position >= cells->count ||
                              !text_equal(cells->at[heading->position], heading->text)))
            return false;
    }
    return true;
}

static bool is_comment(const struct sheet *sheet, const string_vec *cells)
{
    return *cells->at[0] == '#' && (cells->count < sheet->width || sheet->separator == ' ');
}

/* A spreadsheet's sums, as opposed to a job that happens to be named so. */
static bool is_total(const string_vec *cells, const char *rest)
{
    static const char *const labels[] = {"Total", "Totals", "Total:", "Grand total", "Sum"};
    bool is_labelled = false;
    for (size_t i = 0; i < ARRAY_LEN(labels); i++)
        is_labelled |= text_equal_nocase(cells->at[0], labels[i]);
    return is_labelled &&
           (text_is_among("", cells->at, cells->count) || !rest[strspn(rest, " \t\n")]);
}

/* Takes a row under the header that has units, and no figures. */
static bool take_units(struct sheet *sheet, const string_vec *cells)
{
    vec_each (cell, cells)
        if (strpbrk(*cell, "0123456789"))
            return false;
    struct arena arena = {0};
    for (size_t i = 0; i < sheet->column_count; i++) {
        struct heading *heading = &sheet->headings[i];
        if (heading->text && !heading->unit && heading->position < cells->count)
            heading->unit =
                unit_worth(simplify(&arena, cells->at[heading->position]), sheet->columns[i].kind);
    }
    arena_free(&arena);
    return true;
}

/* Takes out the cells that a separator within free text has added. */
static int fit_to_header(const struct sheet *sheet, string_vec *cells, bool header_ends_blank,
                         uint32_t line, struct error *err)
{
    size_t used = cells->count;
    while (used && !*cells->at[used - 1])
        used--;
    for (size_t i = 0; sheet->separator == '|' && i < sheet->column_count; i++) {
        if (sheet->columns[i].kind != CELL_FREE_TEXT || !sheet_has(sheet, i))
            continue;
        while (cells->count > sheet->width + header_ends_blank)
            vec_remove(cells, sheet->headings[i].position + 1);
        return 0;
    }
    if (used <= sheet->width + header_ends_blank)
        return 0;
    if (sheet->separator == ' ')
        return fail(err, ERR_INVALID,
                    "line %u has %zu words, and the header has %zu: separate the columns with "
                    "commas, or give sacct -P",
                    line, used, sheet->width);
    return fail(err, ERR_INVALID,
                "line %u has %zu cells, and the header has %zu, so '%.80s' is in no column: put "
                "quotes around values that hold '%c'",
                line, used, sheet->width, cells->at[used - 1], sheet->separator);
}

static void add_row(struct sheet *sheet, const string_vec *cells, uint32_t line)
{
    vec_push(&sheet->lines, line);
    for (size_t i = 0; i < sheet->column_count; i++) {
        size_t position = sheet->headings[i].position;
        const char *cell =
            sheet_has(sheet, i) && position < cells->count ? cells->at[position] : "";
        vec_push(&sheet->cells, cell);
        if (*cell && sheet->columns[i].kind >= CELL_COUNT)
            notation_learn_number(&sheet->notation, cell);
        if (*cell && sheet->columns[i].kind == CELL_MOMENT)
            notation_learn_date(&sheet->notation, cell);
    }
}

/* Where a comma is the decimal mark, neither programs nor spreadsheets separate with ',' or '|'. */
static void settle_notation(struct sheet *sheet, struct notation given)
{
    struct notation *notation = &sheet->notation;
    if (!notation->decimal && strchr(",|", sheet->separator))
        notation->decimal = DECIMAL_POINT;
    if (given.decimal)
        notation->decimal = given.decimal;
    if (given.date_order)
        notation->date_order = given.date_order;
}

/* A spreadsheet shows a date that has lost its format as days since 1900. Such a column has
 * fractions, and all of it lies in a range where a count of seconds would hardly stay. */
static int check_day_numbers(struct sheet *sheet, size_t column, struct error *err)
{
    const struct heading *heading = &sheet->headings[column];
    if (sheet->columns[column].kind != CELL_MOMENT || heading->unit)
        return 0;
    struct sheet_row suspect = {0};
    for (size_t i = 0; i < sheet->lines.count; i++) {
        struct sheet_row row = sheet_row(sheet, i);
        double value = sheet_value(&row, column, DAY_NUMBER_OF_1990);
        if (value < DAY_NUMBER_OF_1990 || value > DAY_NUMBER_OF_2050)
            return 0;
        if (!suspect.sheet && value != floor(value))
            suspect = row;
    }
    if (!suspect.sheet)
        return 0;
    return fail(err, ERR_INVALID,
                "line %u: the %s '%.80s' could be seconds, or a spreadsheet's count of days: "
                "change the heading to '%s (s)' or '%s (days)'",
                suspect.line, sheet->columns[column].meaning, sheet_text(&suspect, column),
                heading->text, heading->text);
}

int sheet_read_rows(struct sheet *sheet, char *text, struct notation given, struct error *err)
{
    uint32_t line = 1;
    for (; line < sheet->header_line; line++)
        text += strcspn(text, "\n") + 1;

    struct arena arena = {0};
    string_vec cells = {0};
    line += cells_split(&text, sheet->separator, &cells);
    match_headings(sheet, &cells, &arena);
    arena_free(&arena);
    bool header_ends_blank = cells.count && !*vec_last(&cells); /* sacct -p */
    sheet->width = cells.count - header_ends_blank;

    int result = 0;
    for (uint32_t lines; *text && result == 0; line += lines) {
        lines = cells_split(&text, sheet->separator, &cells);
        if (is_decoration(&cells) || is_comment(sheet, &cells) || repeats_header(sheet, &cells) ||
            is_total(&cells, text) || (!sheet->lines.count && take_units(sheet, &cells)))
            continue;
        result = fit_to_header(sheet, &cells, header_ends_blank, line, err);
        add_row(sheet, &cells, line);
    }
    vec_free(&cells);
    settle_notation(sheet, given);
    for (size_t i = 0; result == 0 && i < sheet->column_count; i++)
        result = check_day_numbers(sheet, i, err);
    return result;
}

void sheet_free(struct sheet *sheet)
{
    free(sheet->headings);
    vec_free(&sheet->cells);
    vec_free(&sheet->lines);
}
