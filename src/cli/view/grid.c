#include "cli/view/grid.h"

#include "base/text.h"
#include "cli/view/output.h"
#include "view/column.h"

enum {
    MOST_WIDTH = 65535
};

struct grid grid_for(bool parsable, bool parsable2)
{
    return (struct grid){parsable || parsable2 ? "|" : NULL, .delimiter_ends_line = !parsable2};
}

bool grid_read_width(const char *text, int *width)
{
    bool left = scan_char(&text, '-');
    uint64_t size;
    if (!text_to_number(text, MOST_WIDTH, &size))
        return false;
    *width = left ? -(int)size : (int)size;
    return true;
}

void grid_put(struct grid *grid, int width, char cut_mark, bool ends_line)
{
    cell_put(&grid->out, buf_text(&grid->cell), grid->cell.length, grid->delimiter ? 0 : width,
             cut_mark);
    buf_clear(&grid->cell);
    if (!grid->delimiter)
        buf_putc(&grid->out, ' ');
    else if (!ends_line || grid->delimiter_ends_line)
        buf_puts(&grid->out, grid->delimiter);
    if (ends_line) {
        buf_putc(&grid->out, '\n');
        output_when_full(&grid->out);
    }
}

void grid_underline(struct grid *grid, int width, bool ends_line)
{
    if (grid->delimiter)
        return;
    buf_fill(&grid->cell, '-', (size_t)abs(width));
    grid_put(grid, width, 0, ends_line);
}

void grid_close(struct grid *grid)
{
    output_close(&grid->out);
    buf_free(&grid->cell);
}
