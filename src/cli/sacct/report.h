/* The tables of sacct, sstat and sshare, whose columns a user chooses by name. */
#pragma once

#include "base/error.h"
#include "cli/view/format.h"
#include "cli/view/grid.h"

/* Zeroed is a report of fixed widths, with no columns yet. */
struct report {
    VEC(struct field) fields;
    struct grid grid;
    struct buf scratch;
};

/* Appends the columns of "JobID,jobn%-30". A name may be cut short. */
int report_add_fields(struct report *report, const char *list, struct error *err);
/* The same, from another command's columns. */
int report_add_columns(struct report *report, const struct columns *columns, const char *list,
                       struct error *err);
void report_put_heading(struct report *report);
void report_put_row(struct report *report, const struct row *row);
/* Writes what is left, and frees the report. */
void report_close(struct report *report);

/* --helpformat */
void report_list_columns(const struct columns *columns);
