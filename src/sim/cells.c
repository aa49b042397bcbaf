#include "sim/cells.h"

#define NO_BREAK_SPACE "\u00a0"

static bool is_separator(char c, char separator)
{
    return c == separator || (separator == ' ' && c == '\t');
}

static bool ends_cell(char c, char separator)
{
    return !c || c == '\n' || is_separator(c, separator);
}

static char *skip_blanks(char *at, char separator)
{
    for (;; at++) {
        if (*at == NO_BREAK_SPACE[0] && at[1] == NO_BREAK_SPACE[1])
            at++;
        else if (*at != ' ' && (*at != '\t' || separator == '\t'))
            return at;
    }
}

static char *trim_end(const char *start, char *end)
{
    for (;; end--) {
        if (end - start >= 2 && memcmp(end - 2, NO_BREAK_SPACE, 2) == 0)
            end--;
        else if (end == start || (end[-1] != ' ' && end[-1] != '\t'))
            return end;
    }
}

/* The quote that closes the cell, or NULL if the opening one is just a character. sacct quotes
 * nothing, so between its bars a stray quote must not swallow the rows that follow. */
static char *find_closing_quote(char *opening, char separator)
{
    char *at = opening + 1;
    while (*(at += strcspn(at, "\"")) && at[1] == '"')
        at += 2;
    size_t length = (size_t)(at - opening);
    if (!*at || (separator == '|' && memchr(opening, '\n', length) && memchr(opening, '|', length)))
        return NULL;
    return ends_cell(at[1], separator) || ends_cell(*skip_blanks(at + 1, separator), separator)
               ? at
               : NULL;
}

/* Moves the text between the quotes to `opening`, and returns its end. */
static char *unquote(char *opening, const char *closing, uint32_t *lines)
{
    char *to = opening;
    for (const char *at = opening + 1; at < closing; at += *at == '"' ? 2 : 1) {
        *lines += *at == '\n';
        *to++ = *at;
    }
    return to;
}

uint32_t cells_split(char **cursor, char separator, string_vec *cells)
{
    uint32_t lines = 1;
    char *at = *cursor, ending;
    cells->count = 0;
    do {
        char *start = at = skip_blanks(at, separator), *end = NULL;
        char *closing = *at == '"' ? find_closing_quote(at, separator) : NULL;
        if (closing) {
            end = unquote(start, closing, &lines);
            at = closing;
        }
        while (!ends_cell(*at, separator))
            at++;
        ending = *at;
        *trim_end(start, end ? end : at) = '\0';
        if (*start || closing || separator != ' ')
            vec_push(cells, skip_blanks(start, ' '));
        at += ending != '\0';
    } while (ending && ending != '\n');
    *cursor = at;
    return lines;
}
