/* From the text of one row to its Key=value pairs. */
#include <ctype.h>

#include "base/text.h"
#include "config/reader.h"

#define BLANKS " \t\f\v"

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, BLANKS);
}

static size_t key_length(const char *at)
{
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || at[length] == '_')
        length++;
    return length;
}

static bool starts_pair(const char *at)
{
    return key_length(at) && *skip_blanks(at + key_length(at)) == '=';
}

/* Whether the word at `next`, after a blank, still belongs to a list: "a, b" or "a ,b". Items such
 * as bf_window=60 look like keys, and only some keys have them. */
static bool list_goes_on(const char *key, struct buf *value, const char *next)
{
    if (*next == ',')
        return true;
    if (!*next || !value->length || value->data[value->length - 1] != ',')
        return false;
    return !starts_pair(next) || strcasestr(key, "Param") || strchr(buf_text(value), '=');
}

static void scan_bare_value(const char **cursor, const char *key, struct buf *value)
{
    const char *at = *cursor;
    for (bool in_brackets = false; *at;) {
        const char *next = skip_blanks(at);
        if (next == at) {
            in_brackets = *at == '[' || (in_brackets && *at != ']');
            buf_putc(value, *at++);
        } else if (in_brackets && *next && !starts_pair(next)) {
            buf_putc(value, ' ');
            at = next;
        } else if (list_goes_on(key, value, next)) {
            at = next;
        } else {
            break;
        }
    }
    *cursor = at;
}

static int scan_quoted_value(const char **cursor, const char *key, struct buf *value,
                             struct error *err)
{
    const char *start = *cursor + 1, *end = strchr(start, **cursor);
    if (!end)
        return fail(err, ERR_INVALID, "the quote after %s= is never closed", key);
    buf_add(value, start, (size_t)(end - start));
    *cursor = end + 1;
    return 0;
}

static int refuse_stray_text(const char *at, const struct pair *before, struct error *err)
{
    const char *lookalike = text_find_lookalike(at);
    int length = (int)MIN(strcspn(at, BLANKS), (size_t)80);
    if (lookalike)
        return fail(err, ERR_INVALID, "this line has %s", lookalike);
    if (before)
        return fail(err, ERR_INVALID,
                    "'%.*s' after %s is not Key=value: separate a list with commas, and quote a "
                    "value that has blanks",
                    length, at, before->key);
    return fail(err, ERR_INVALID, "'%.*s' is not Key=value: a comment starts with #", length, at);
}

static int scan_pair(struct arena *arena, const char **cursor, const struct pair *before,
                     struct pair *pair, struct error *err)
{
    if (!starts_pair(*cursor))
        return refuse_stray_text(*cursor, before, err);
    pair->key = arena_strndup(arena, *cursor, key_length(*cursor));
    const char *equals = strchr(*cursor, '=');
    *cursor = skip_blanks(equals + 1);

    struct buf value = {0};
    int result = 0;
    /* "Features= Weight=2" leaves the first empty, but "Weights = CPU=2" is one pair. */
    bool is_empty = before && !isblank((unsigned char)equals[-1]) && *cursor > equals + 1 &&
                    starts_pair(*cursor);
    if (**cursor == '"' || **cursor == '\'')
        result = scan_quoted_value(cursor, pair->key, &value, err);
    else if (!is_empty)
        scan_bare_value(cursor, pair->key, &value);
    pair->value = arena_strdup(arena, text_trim(buf_text(&value)));
    buf_free(&value);

    bool is_prose = text_equal_nocase(pair->key, "Reason");
    const char *lookalike = is_prose ? NULL : text_find_lookalike(pair->value);
    if (lookalike)
        return fail(err, ERR_INVALID, "the value of %s has %s", pair->key, lookalike);
    return result;
}

struct row row_parse(struct reader *reader, const char *file, const char *text,
                     const line_start_vec *starts)
{
    VEC(struct pair) pairs = {0};
    size_t line = 0;
    for (const char *at = skip_blanks(text); *at; at = skip_blanks(at)) {
        while (line + 1 < starts->count && starts->at[line + 1].offset <= (size_t)(at - text))
            line++;
        struct pair pair = {.place = {file, starts->at[line].line}};
        struct error err;
        if (scan_pair(&reader->arena, &at, pairs.count ? &vec_last(&pairs) : NULL, &pair, &err)) {
            reader_error(reader, pair.place, "%s", err.message);
            reader->lost_nodes |= !pairs.count && strcasestr(text, "Node");
            break;
        }
        vec_push(&pairs, pair);
    }

    struct row row = {.count = pairs.count, .is_indented = isblank((unsigned char)*text)};
    if (pairs.count)
        row.pairs = arena_memdup(&reader->arena, pairs.at, pairs.count * sizeof *pairs.at);
    vec_free(&pairs);
    return row;
}
