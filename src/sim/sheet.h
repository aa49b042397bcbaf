/* A table with a header row: CSV with any usual separator, or the output of `sacct -P`.
 *
 * The caller describes the columns that it knows. The header is the early line that names most of
 * them, so titles above it do no harm. Other columns are passed over. */
#pragma once

#include "sim/drops.h"
#include "sim/notation.h"

enum cell_kind {
    CELL_TEXT,
    CELL_FREE_TEXT, /* sacct prints it as it is, even if it holds the separator */
    CELL_COUNT,
    CELL_MEMORY,   /* in MiB */
    CELL_DURATION, /* in seconds */
    CELL_MOMENT,   /* in seconds, or a date */
};

struct column {
    const char *meaning;
    enum cell_kind kind;
    /* The headings that stand for it, best first. Only letters and digits count, in any case, and a
     * unit may follow: "run_time" also matches "Run time (min)". "name/unit" implies the unit. */
    const char *names;
};

struct heading {
    const char *text; /* NULL if the file has no such column */
    size_t position, rank;
    double unit; /* 0 if it names none */
};

struct sheet {
    const struct column *columns;
    size_t column_count;

    struct heading *headings; /* for each column */
    uint32_t header_line;
    size_t width;
    char separator;
    struct notation notation;
    bool has_dates;
    string_vec cells; /* for each row, one for each column */
    VEC(uint32_t) lines;
};

/* Finds the header, if some line names two columns or more. Changes no text. */
bool sheet_find_header(struct sheet *sheet, const char *text);
/* Cuts the same text into rows, which then borrow it. What `given` sets is not guessed. */
int sheet_read_rows(struct sheet *sheet, char *text, struct notation given, struct error *err);
void sheet_free(struct sheet *sheet);

static inline bool sheet_has(const struct sheet *sheet, size_t column)
{
    return sheet->headings[column].text != NULL;
}

/* Fails, with the names that would do, if the column is absent. */
int sheet_require(const struct sheet *sheet, size_t column, struct error *err);

/* One row, being read. It keeps the worst trouble met, so that reads need not each be checked. */
struct sheet_row {
    struct sheet *sheet;
    size_t index;
    uint32_t line;
    enum reading trouble;
    size_t troubled_column;
};

struct sheet_row sheet_row(struct sheet *sheet, size_t index);
/* "" if the column is absent, or the cell is blank or says "None", "N/A" or the like. */
const char *sheet_text(const struct sheet_row *row, size_t column);
/* A copy of the text, or else the row's number from 1. */
NEVER_NULL const char *sheet_label(const struct sheet_row *row, size_t column, struct arena *arena);
/* `otherwise` if there is no text, or it cannot be read. */
double sheet_value(struct sheet_row *row, size_t column, double otherwise);
/* The same for a part of the cell, such as the 4G of "cpu=2,mem=4G". */
double sheet_value_in(struct sheet_row *row, size_t column, const char *text, enum cell_kind kind);

/* Call after the reads. Returns 1 for a sound row, 0 for one that it dropped as unreadable, and -1
 * if a value has two meanings. */
int sheet_row_check(const struct sheet_row *row, struct drops *drops, struct error *err);
