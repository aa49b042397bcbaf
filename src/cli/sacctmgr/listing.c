/* The tables of `sacctmgr show`. */
#include "base/text.h"
#include "base/words.h"
#include "cli/sacctmgr/sacctmgr.h"
#include "options/roster_values.h"
#include "view/column.h"

static const struct roster_key *find_column(const char *name, const struct roster_key *own,
                                            unsigned scope, struct error *err)
{
    for (const struct roster_key *key = own; key->name; key++)
        if (text_equal_nocase(name, key->name))
            return key;
    const struct roster_key *found = scope ? roster_key_find(name, scope, err) : NULL;
    for (const struct roster_key *key = own; key->name; key++)
        if (found ? text_equal(found->name, key->name) : word_abbreviates(name, key->name, 1))
            return key;
    if (!found)
        error_set(err, ERR_INVALID, "Unknown field '%s'", name);
    return found;
}

int listing_read_format(struct listing *listing, const char *format, const struct roster_key *own,
                        unsigned scope, struct arena *arena, struct error *err)
{
    char *fields = arena_strdup(arena, format);
    for (char *width; (width = strsep(&fields, ","));) {
        const char *name = text_trim(strsep(&width, "%"));
        if (!*name)
            continue;
        struct listing_column column = {find_column(name, own, scope, err), 0};
        if (!column.key)
            return -1;
        if (width && !grid_read_width(width, &column.width))
            return fail(err, ERR_INVALID, "'%s' is no width for the field %s", width, name);
        if (!column.width)
            column.width = column.key->width;
        vec_push(&listing->columns, column);
    }
    return 0;
}

static bool is_last(const struct listing *listing, const struct listing_column *column)
{
    return column == &vec_last(&listing->columns);
}

void listing_put_heading(struct listing *listing)
{
    vec_each (column, &listing->columns) {
        buf_puts(&listing->grid.cell, column->key->heading);
        grid_put(&listing->grid, column->width, 0, is_last(listing, column));
    }
    vec_each (column, &listing->columns)
        grid_underline(&listing->grid, column->width, is_last(listing, column));
}

void listing_put_row(struct listing *listing, const struct roster_row *row)
{
    struct grid *grid = &listing->grid;
    vec_each (column, &listing->columns) {
        buf_clear(&listing->scratch);
        if (row->association.id || column->key->type != &value_shares)
            roster_key_put(column->key, row, &listing->scratch);
        text_put_printable(&grid->cell, buf_text(&listing->scratch));
        if (grid->delimiter)
            cell_escape_bars(&grid->cell);
        grid_put(grid, column->width, '+', is_last(listing, column));
    }
}

void listing_close(struct listing *listing)
{
    grid_close(&listing->grid);
    buf_free(&listing->scratch);
    vec_free(&listing->columns);
}
