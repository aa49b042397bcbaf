/* The tables of `sacctmgr show`. */
#include "base/text.h"
#include "base/words.h"
#include "cli/sacctmgr/sacctmgr.h"
#include "cli/view/output.h"
#include "options/roster_values.h"
#include "view/column.h"

enum {
    MOST_WIDTH = 10000
};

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
        uint64_t number = 0;
        if (width && !text_to_number(width + (*width == '-'), MOST_WIDTH, &number))
            return fail(err, ERR_INVALID, "'%s' is no width for the field %s", width, name);
        column.width = !number ? column.key->width : *width == '-' ? -(int)number : (int)number;
        vec_push(&listing->columns, column);
    }
    return 0;
}

static bool is_parsable(const struct listing *listing)
{
    return listing->session->parsable || listing->session->parsable2;
}

static void put_cell(struct listing *listing, const struct listing_column *column, const char *text,
                     char cut_mark)
{
    cell_put(&listing->out, text, strlen(text), is_parsable(listing) ? 0 : column->width, cut_mark);
    bool is_last = column == &vec_last(&listing->columns);
    if (!is_last || !listing->session->parsable2)
        buf_putc(&listing->out, is_parsable(listing) ? '|' : ' ');
    if (is_last)
        buf_putc(&listing->out, '\n');
}

void listing_put_heading(struct listing *listing)
{
    if (listing->session->no_header)
        return;
    vec_each (column, &listing->columns)
        put_cell(listing, column, column->key->heading, 0);
    if (is_parsable(listing))
        return;
    vec_each (column, &listing->columns) {
        buf_clear(&listing->cell);
        buf_fill(&listing->cell, '-', (size_t)abs(column->width));
        put_cell(listing, column, buf_text(&listing->cell), 0);
    }
}

void listing_put_row(struct listing *listing, const struct roster_row *row)
{
    vec_each (column, &listing->columns) {
        buf_clear(&listing->scratch);
        buf_clear(&listing->cell);
        if (row->association.id || column->key->type != &value_shares)
            roster_key_put(column->key, row, &listing->scratch);
        text_put_printable(&listing->cell, buf_text(&listing->scratch));
        if (is_parsable(listing))
            cell_escape_bars(&listing->cell);
        put_cell(listing, column, buf_text(&listing->cell), '+');
    }
    output_when_full(&listing->out);
}

void listing_close(struct listing *listing)
{
    output_close(&listing->out);
    buf_free(&listing->cell);
    buf_free(&listing->scratch);
    vec_free(&listing->columns);
}
