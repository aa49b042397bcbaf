/* A column says where a value comes from and how it reads. The tables of squeue, sinfo and sacct,
 * the Key=value records of scontrol, the members of JSON objects and sort keys are all columns. */
#pragma once

#include "base/buf.h"
#include "view/row.h"

enum source_kind {
    SOURCE_FIXED,
    SOURCE_TEXT_FUNCTION,
    SOURCE_NUMBER_FUNCTION,
    SOURCE_STRING,
    SOURCE_INT32,
    SOURCE_UINT32,
    SOURCE_INT64,
};

struct source {
    enum source_kind kind;
    bool is_fixed_number;
    union {
        const char *fixed;
        void (*text)(struct buf *out, const struct row *row); /* `out` is empty */
        int64_t (*number)(const struct row *row);
        struct {
            uint16_t holder, offset; /* of a pointer in the row, and of a member behind it */
        };
    };
};

/* The sources, for use in tables. AT(job, priority) reads row->job->priority. */
#define AT(owner, member)                                                                          \
    .source = {SOURCE_KIND(((struct row *)0)->owner->member),                                      \
               .holder = offsetof(struct row, owner),                                              \
               .offset = offsetof(__typeof__(*((struct row *)0)->owner), member)}
#define TEXT(function) .source = {SOURCE_TEXT_FUNCTION, .text = (function)}
#define NUMBER(function) .source = {SOURCE_NUMBER_FUNCTION, .number = (function)}
/* For what Slurm shows and Berth does not have: the value that Slurm gives when it is unused. */
#define FIXED(value) .source = {SOURCE_FIXED, .fixed = (value)}
#define ZERO .source = {SOURCE_FIXED, true, .fixed = ""}

#define SOURCE_KIND(value)                                                                         \
    _Generic(value, const char *: SOURCE_STRING, int32_t: SOURCE_INT32,         \
             uint32_t: SOURCE_UINT32, int64_t: SOURCE_INT64, uint64_t: SOURCE_INT64)

/* What a number function returns for a value that does not exist. Its 0 is a value like any other,
 * except as a moment. */
#define NO_NUMBER INT64_MIN

/* How Slurm shows most text that was not given. */
#define UNSET "(null)"

enum style {
    AS_IS,
    AS_HOSTS,          /* sorts as a host list */
    AS_MOMENT,         /* 2026-01-02T10:00:00 */
    AS_DURATION,       /* 00:05:00 */
    AS_SHORT_DURATION, /* 5:00 */
    AS_MEMORY,         /* from MiB: 1.50G */
    AS_RATE,           /* from bits a second: 25G */
    AS_YES_NO,
};

enum trait {
    /* Tables. */
    SUMMARY = 1 << 0,    /* a listing without details has what it needs */
    KEEPS_STAR = 1 << 1, /* a final '*' outlives cutting */
    /* Key=value records. */
    NEW_LINE = 1 << 2,
    IF_SET = 1 << 3,     /* left out when it has no value */
    IF_DETAILS = 1 << 4, /* shown only with -d */
    PADDED = 1 << 5,     /* a blank follows the value */
    /* JSON. */
    OR_NULL = 1 << 6, /* null in place of 0 or "" */
    OR_ZERO = 1 << 7, /* 0 in place of NO_NUMBER */
    /* The first bit that a command may give its own meaning. */
    OWN_TRAIT = 1 << 8,
};

struct column {
    const char *name;    /* for -O, or the key */
    char letter;         /* for -o and --sort */
    const char *heading; /* where it is not the name */
    struct source source;
    const char *absent; /* shown in place of "", NO_NUMBER, or a member that is 0 */
    enum style style;
    unsigned traits;
    int width;                              /* sacct's default; negative aligns left */
    int64_t (*rank)(const struct row *row); /* sorts by this, rather than by the value */
};

struct columns {
    const struct column *at;
    size_t count;
};

#define COLUMNS(array)                                                                             \
    {                                                                                              \
        array, ARRAY_LEN(array)                                                                    \
    }

/* By the whole name in any case, or by letter. NULL if there is none. */
const struct column *columns_find(const struct columns *columns, const char *name);
const struct column *columns_find_letter(const struct columns *columns, char letter);

bool column_is_numeric(const struct column *column);
/* Of a numeric column. May be NO_NUMBER. */
int64_t column_number(const struct column *column, const struct row *row);
/* Of any other, as it is stored. The result may be in `scratch`, whose contents are lost. */
const char *column_text(const struct column *column, const struct row *row, struct buf *scratch);

/* Appends the value as a person reads it, with control characters escaped. Returns whether there
 * was one: if not, `absent` took its place. */
bool column_put(struct buf *out, const struct column *column, const struct row *row,
                struct buf *scratch);

/* Appends one cell, padded or cut to `width` characters, and aligned left if that is negative. A
 * width of 0 fits anything. A cell that was cut ends in `cut_mark`, unless that is 0. */
void cell_put(struct buf *out, const char *text, size_t length, int width, char cut_mark);
size_t cell_width(const char *text, size_t length);

/* Writes each | as \x7c, so that a text cannot add a field to a parsable line. */
void cell_escape_bars(struct buf *cell);
