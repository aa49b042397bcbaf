/* The layout of the accounting commands' tables: fixed widths, or delimited fields. */
#pragma once

#include "base/buf.h"

/* Zeroed has fixed widths. A cell is written into `cell`, and then put. */
struct grid {
    const char *delimiter; /* or NULL for fixed widths */
    bool delimiter_ends_line;
    struct buf cell, out;
};

/* The layout of -p and -P, of which the second wins. */
struct grid grid_for(bool parsable, bool parsable2);
/* Reads the "20" or "-20" that follows a field's name and a %. Negative is to the left. */
bool grid_read_width(const char *text, int *width);

/* Empties `cell` into the line, as cell_put() would. Lines go out as they come. */
void grid_put(struct grid *grid, int width, char cut_mark, bool ends_line);
/* The dashes under a heading, which delimited fields do not have. */
void grid_underline(struct grid *grid, int width, bool ends_line);
/* Writes what is left, and frees it. */
void grid_close(struct grid *grid);
