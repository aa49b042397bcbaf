/* Files of accounts. A dump has lines such as these, in which Parent says where the next ones go:
 *
 *     Parent - 'science'
 *     Account - 'physics':Description='Big machines':GrpTRES=cpu=64,gres/gpu:a100=8
 */
#include <ctype.h>

#include "base/text.h"
#include "base/words.h"
#include "model/message.h"
#include "model/roster.h"
#include "options/roster_command.h"

struct file_reader {
    ChangeRoster *change;
    struct arena *arena;
    const char *parent;
    bool has_cluster;
    string_vec words;
};

/* ---- The lines of a dump ---- */

static bool ends_field(const char *text)
{
    text += strspn(text, " \t");
    return !*text || *text == ':' || *text == '#';
}

/* Slurm does not quote gres/gpu:a100=8, whose colon ends nothing. Nor does one in a time. */
static bool is_inner_colon(const char *value, const char *colon)
{
    const char *item = colon;
    while (item > value && item[-1] != ',' && item[-1] != '=')
        item--;
    return strncasecmp(item, "gres/", strlen("gres/")) == 0 || isdigit((unsigned char)colon[1]);
}

/* Quotes are not escaped, so one closes the value only where the field can end. */
static const char *end_of_value(const char *value)
{
    const char *end = value;
    if (*value == '\'' || *value == '"') {
        do
            end = strchr(end + 1, *value);
        while (end && !(end[1] != '#' && ends_field(end + 1)));
        return end ? end + 1 : NULL;
    }
    while (*end && !(*end == ':' && !is_inner_colon(value, end)) &&
           !(*end == '#' && isspace((unsigned char)end[-1])))
        end++;
    return end;
}

static int split_fields(struct file_reader *reader, const char *at, struct error *err)
{
    while (*(at += strspn(at, ": \t")) && *at != '#') {
        const char *value = reader->words.count ? at + strcspn(at, "=:") : at;
        if (reader->words.count && *value++ != '=')
            return fail(err, ERR_INVALID, "'%.*s' is not Key=value", (int)(value - at - 1), at);
        const char *end = end_of_value(value + strspn(value, " \t"));
        if (!end)
            return fail(err, ERR_INVALID, "a quote has no partner");
        vec_push(&reader->words,
                 arena_printf(reader->arena, "%s%.*s",
                              reader->words.count ? "" : "Name=", (int)(end - at), at));
        at = end;
    }
    return reader->words.count ? 0 : fail(err, ERR_INVALID, "a name must follow the '-'");
}

static int read_fields(struct file_reader *reader, RosterEdit *edit, struct error *err)
{
    vec_each (word, &reader->words)
        if (roster_read_word(edit, *word, false, reader->arena, err) < 0)
            return -1;
    return 0;
}

static int read_dump_line(struct file_reader *reader, const char *kind, const char *fields,
                          struct error *err)
{
    bool is_parent = text_equal_nocase(kind, "Parent");
    RosterEdit *edit = MESSAGE_NEW(reader->arena, roster_edit);
    edit->verb = ROSTER_EDIT__VERB__ENSURE;
    edit->entity =
        roster_entity_named(is_parent || text_equal_nocase(kind, "Project") ? "account" : kind);
    if (!edit->entity || edit->entity == ROSTER_EDIT__ENTITY__COORDINATOR)
        return fail(err, ERR_INVALID, "'%s' is not Cluster, QOS, Parent, Account or User", kind);
    if (split_fields(reader, fields, err) < 0)
        return -1;

    if (edit->entity == ROSTER_EDIT__ENTITY__CLUSTER && reader->has_cluster)
        return fail(err, ERR_INVALID, "a dump is of one cluster, and this is a second");
    reader->has_cluster |= edit->entity == ROSTER_EDIT__ENTITY__CLUSTER;
    if (edit->entity == ROSTER_EDIT__ENTITY__USER)
        vec_push(&reader->words, arena_printf(reader->arena, "Account=%s", reader->parent));
    else if (edit->entity == ROSTER_EDIT__ENTITY__ACCOUNT && !is_parent)
        vec_insert(&reader->words, 1, arena_printf(reader->arena, "Parent=%s", reader->parent));
    if (read_fields(reader, edit, err) < 0)
        return -1;

    if (!is_parent)
        MESSAGE_APPEND(reader->arena, reader->change, edits, edit);
    else if (reader->words.count > 1)
        return fail(err, ERR_INVALID, "a Parent line has a name, and nothing else");
    else
        reader->parent = edit->where[0]->value;
    return 0;
}

/* ---- The whole ---- */

/* A line may be a whole command from a set-up script. */
static int read_command_line(struct file_reader *reader, const char *line, struct error *err)
{
    string_vec *words = &reader->words;
    if (words_split_line(line, reader->arena, words, err) < 0)
        return -1;
    for (size_t i = words->count; i--;)
        if (text_list_has("-i,--immediate,-Q,--quiet,-iQ,-Qi", words->at[i]) ||
            (i == 0 && text_equal(words->at[i], "sacctmgr")))
            vec_remove(words, i);
    return roster_read_command(reader->change, words->at, words->count, reader->arena, err);
}

static int read_line(struct file_reader *reader, char *line, struct error *err)
{
    reader->words.count = 0;
    size_t length = strcspn(line, " \t-");
    const char *dash = line + length + strspn(line + length, " \t");
    if (*dash != '-' || !length || text_starts_with(line, "sacctmgr"))
        return read_command_line(reader, line, err);
    return read_dump_line(reader, arena_strndup(reader->arena, line, length), dash + 1, err);
}

/* Ends at LF, CRLF or CR. A backslash before that joins the next line on. */
static char *next_line(const char **cursor, uint32_t *number, struct arena *arena)
{
    struct buf line = {0};
    for (bool goes_on = true; goes_on; ++*number) {
        scan_word_nocase(cursor, "\xef\xbb\xbf"); /* a byte order mark, also of a joined file */
        size_t length = strcspn(*cursor, "\r\n");
        goes_on =
            length && (*cursor)[length - 1] == '\\' && (*cursor)[strspn(*cursor, " \t")] != '#';
        buf_add(&line, *cursor, length - goes_on);
        *cursor += length;
        scan_char(cursor, '\r');
        scan_char(cursor, '\n');
    }
    return text_trim(arena_take(arena, &line));
}

int roster_read_file(ChangeRoster *change, const char *text, size_t length, const char *name,
                     struct arena *arena, struct error *err)
{
    if (length && memchr(text, 0, length))
        return fail(err, ERR_INVALID, "%s is not plain text: save it as UTF-8", name);
    struct file_reader reader = {change, arena, .parent = ACCOUNT_ROOT};
    const char *cursor = length ? arena_strndup(arena, text, length) : "";
    int result = 0;
    for (uint32_t next = 1; result == 0 && *cursor;) {
        uint32_t number = next;
        char *line = next_line(&cursor, &next, arena);
        if (!*line || *line == '#')
            continue;
        size_t known = change->n_edits;
        result = read_line(&reader, line, err);
        const char *lookalike = result < 0 ? text_find_lookalike(line) : NULL;
        if (lookalike)
            error_set(err, ERR_INVALID, "it has %s", lookalike);
        if (result < 0)
            error_prefix(err, "%s: line %u", name, number);
        else if (change->n_edits > known)
            change->edits[known]->line = number;
    }
    vec_free(&reader.words);
    return result;
}
