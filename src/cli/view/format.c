#include "cli/view/format.h"

#include <stdio.h>

#include "base/text.h"
#include "cli/cli.h"

enum {
    NAMED_WIDTH = 20,
    MOST_WIDTH = 65535,
};

static void complain(const struct catalogue *catalogue, const char *typed)
{
    struct suggestion suggestion = {.typed = typed};
    for (size_t i = 0; strlen(typed) > 1 && i < catalogue->columns.count; i++)
        suggestion_offer(&suggestion, catalogue->columns.at[i].name);
    if (suggestion.best)
        cli_error("Invalid %s format specification: %s (did you mean %s?)", catalogue->subject,
                  typed, suggestion.best);
    else
        cli_error("Invalid %s format specification: %s", catalogue->subject, typed);
}

static int scan_width(const char **at)
{
    bool right = scan_char(at, '.');
    uint64_t width = 0;
    scan_number(at, &width);
    return (right ? 1 : -1) * (int)MIN(width, (uint64_t)MOST_WIDTH);
}

/* `text` runs from a '%' to the next one. */
static struct field read_lettered(const struct catalogue *catalogue, const char *text, bool ours)
{
    const char *at = text + 1;
    struct field field = {.widens = ours && scan_char(&at, '#')};
    field.width = scan_width(&at);
    field.column = columns_find_letter(&catalogue->columns, *at);
    if (!field.column) {
        complain(catalogue, (char[]){*at, '\0'});
        return (struct field){.suffix = text};
    }
    field.suffix = at + 1;
    return field;
}

void format_read_letters(struct format *format, const struct catalogue *catalogue, const char *text,
                         bool ours, struct arena *arena)
{
    if (text_equal_nocase(text, "%all"))
        text = catalogue->all;
    while (*text) {
        size_t length = 1 + strcspn(text + 1, "%");
        const char *piece = arena_strndup(arena, text, length);
        if (*piece != '%')
            vec_push(&format->fields, (struct field){.suffix = piece});
        else if (length > 1)
            vec_push(&format->fields, read_lettered(catalogue, piece, ours));
        text += length;
    }
}

static void read_named(struct format *format, const struct catalogue *catalogue, const char *word,
                       struct arena *arena)
{
    const char *at = strchrnul(word, ':');
    const char *name = arena_strndup(arena, word, (size_t)(at - word));
    struct field field = {.column = columns_find(&catalogue->columns, name)};
    field.width = scan_char(&at, ':') ? scan_width(&at) : -NAMED_WIDTH;
    field.suffix = at;
    if (text_equal_nocase(name, "all")) {
        format_read_letters(format, catalogue, "%all", false, arena);
        return;
    }
    if (!field.column)
        complain(catalogue, name);
    vec_push(&format->fields, field);
}

void format_read_names(struct format *format, const struct catalogue *catalogue, const char *text,
                       struct arena *arena)
{
    string_vec words = {0};
    text_split(arena, text, ",", &words);
    vec_each (word, &words)
        read_named(format, catalogue, *word, arena);
    vec_free(&words);
}

/* A key is a letter or a name. Letters need no commas between them. */
static const struct column *scan_key(const char **at, const struct columns *columns)
{
    char *name = xstrndup(*at, strcspn(*at, ","));
    const struct column *column = columns_find(columns, name);
    *at += column ? strlen(name) : 1;
    if (!column)
        column = columns_find_letter(columns, *name);
    free(name);
    return column;
}

int format_read_sort(struct format *format, const struct catalogue *catalogue, const char *text,
                     const struct column *configured, struct error *err)
{
    for (const char *at = text; *(at += strspn(at, ", +"));) {
        struct sort_key key = {.descending = scan_char(&at, '-')};
        if (configured && text_starts_with(at, "#P")) {
            key.column = configured;
            at += 2;
        } else if (!*at || !(key.column = scan_key(&at, &catalogue->columns))) {
            return fail(err, ERR_INVALID, "Invalid sort specification: %s", text);
        }
        vec_push(&format->keys, key);
    }
    return 0;
}

bool format_all_have(const struct format *format, unsigned trait)
{
    vec_each (field, &format->fields)
        if (field->column && !(field->column->traits & trait))
            return false;
    vec_each (key, &format->keys)
        if (!(key->column->traits & trait))
            return false;
    return true;
}

void format_free(struct format *format)
{
    vec_free(&format->fields);
    vec_free(&format->keys);
}

void catalogue_print(const struct catalogue *catalogue)
{
    printf("\nFields of a %s:\n", catalogue->subject);
    for (size_t i = 0; i < catalogue->columns.count; i++) {
        const struct column *column = &catalogue->columns.at[i];
        bool ends_line = i % 4 == 3 || i + 1 == catalogue->columns.count;
        printf(column->letter ? "  %%%c " : "     ", column->letter);
        printf(ends_line ? "%s\n" : "%-19s", column->name);
    }
}
