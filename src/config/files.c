/* From files to rows: encodings, line ends, comments, continuations and Include. */
#include <ctype.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/users_text.h"
#include "config/keyword.h"

enum {
    MOST_FILE_BYTES = 256 << 20,
    MOST_FILES = 200000, /* one for each node is plausible; more is Include feeding on itself */
};

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The two keys that bear on Include take effect as soon as they are read. */
struct walk {
    struct reader *reader;
    row_vec *rows;
    const char *cluster_name;
    uint64_t most_depth;
    size_t files;
};

struct source {
    const char *path;
    const struct source *includer;
    uint64_t depth;
    struct stat status;
};

static int source_read(struct walk *walk, struct source *source, struct error *err);

/* ---- Bytes to text ---- */

static int text_load(const char *path, struct buf *text, struct error *err)
{
    if (users_text_read(path, MOST_FILE_BYTES, text, err) < 0)
        return -1;
    if (text->length && text->data[text->length - 1] == '\x1a') /* DOS's end of file */
        text->length--;
    return 0;
}

/* ---- Text to lines ---- */

/* Cuts off the next line, which ends in LF, CRLF or CR. */
static char *line_take(char **cursor)
{
    char *line = *cursor, *end = line + strcspn(line, "\r\n");
    char *after_returns = end + strspn(end, "\r");
    *cursor = *after_returns == '\n' ? after_returns + 1 : end + (*end != '\0');
    *end = '\0';
    while (text_starts_with(line, BYTE_ORDER_MARK))
        line += strlen(BYTE_ORDER_MARK);
    return line;
}

int text_read_lines(const char *path, struct buf *out, struct error *err)
{
    struct buf text = {0};
    int result = text_load(path, &text, err);
    for (char *cursor = buf_text(&text); result == 0 && *cursor;) {
        buf_puts(out, line_take(&cursor));
        buf_putc(out, '\n');
    }
    buf_free(&text);
    return result;
}

seconds file_changed_at(const char *path)
{
    struct stat status;
    return path && stat(path, &status) == 0 ? status.st_mtime : 0;
}

/* Appends the line without its comment and its last blanks. \# and "#" are not comments. */
static void line_append(struct buf *out, const char *line)
{
    size_t start = out->length;
    for (const char *at = line; *at && *at != '#'; at++) {
        const char *closing = *at == '"' ? strchr(at + 1, '"') : NULL;
        for (; closing && at < closing; at++)
            if (at[0] != '\\' || at[1] != '#')
                buf_putc(out, *at);
        if (at[0] == '\\' && at[1] == '#')
            at++;
        buf_putc(out, *at);
    }
    while (out->length > start && isspace((unsigned char)out->data[out->length - 1]))
        out->length--;
}

static bool ends_inside_brackets(const struct buf *text)
{
    size_t length = text->length;
    while (length && !strchr("[]=", text->data[length - 1]))
        length--;
    return length && text->data[length - 1] == '[';
}

/* Takes a line and those that backslashes join to it. `number` counts the lines taken. */
static void lines_join(char **cursor, unsigned *number, struct buf *text, line_start_vec *starts)
{
    buf_clear(text);
    starts->count = 0;
    for (bool goes_on = true; goes_on && **cursor;) {
        const char *line = line_take(cursor);
        if (isblank((unsigned char)*line) && ends_inside_brackets(text))
            line += strspn(line, " \t");
        size_t start = text->length;
        vec_push(starts, (struct line_start){start, ++*number});
        line_append(text, line);
        goes_on = text->length > start && text->data[text->length - 1] == '\\';
        text->length -= goes_on;
    }
}

/* ---- Include ---- */

/* What follows the word Include, or NULL if this is another kind of line. */
static char *include_argument(char *text)
{
    const char *at = text + strspn(text, " \t");
    if (!scan_word_nocase(&at, "include") || (*at && !strchr(" \t=", *at)))
        return NULL;
    char *name = text_trim(text + (at - text) + strspn(at, " \t="));
    size_t length = strlen(name);
    if (length >= 2 && strchr("\"'", name[0]) && name[length - 1] == name[0]) {
        name[length - 1] = '\0';
        name++;
    }
    return name;
}

/* A relative name is looked for beside the file that has it, and then beside slurm.conf. */
static const char *include_path(struct walk *walk, const struct source *includer, const char *name,
                                struct error *err)
{
    struct arena *arena = &walk->reader->arena;
    const char *mark = strstr(name, "%c");
    if (!*name || (mark && !walk->cluster_name)) {
        error_set(err, ERR_INVALID, mark ? "%%c needs a ClusterName above it" : "it names no file");
        return NULL;
    }
    for (size_t done; mark; mark = strstr(name + done, "%c")) {
        done = (size_t)(mark - name) + strlen(walk->cluster_name);
        name =
            arena_printf(arena, "%.*s%s%s", (int)(mark - name), name, walk->cluster_name, mark + 2);
    }
    if (*name == '/')
        return name;

    const char *near =
        arena_printf(arena, "%s/%s", dirname(arena_strdup(arena, includer->path)), name);
    const char *far = access(near, F_OK) == 0 ? NULL : reader_find_beside(walk->reader, name);
    return far ? far : near;
}

static int include(struct walk *walk, const struct source *includer, const char *name,
                   struct error *err)
{
    struct source source = {.includer = includer, .depth = includer->depth + 1};
    source.path = include_path(walk, includer, name, err);
    if (!source.path)
        return -1;
    if (source.depth > walk->most_depth)
        return fail(err, ERR_LIMIT,
                    "files are nested deeper than the limit of %ju (MaxIncludeDepth)",
                    (uintmax_t)walk->most_depth);
    if (strpbrk(name, "*?[") && access(source.path, F_OK) < 0)
        return fail(err, ERR_INVALID, "%s is a pattern: give each file an Include of its own",
                    name);
    return source_read(walk, &source, err);
}

/* ---- Lines to rows ---- */

static void row_add(struct walk *walk, struct row row)
{
    if (!row.count)
        return;
    vec_push(walk->rows, row);
    for (const struct pair *pair = row.pairs; pair < row.pairs + row.count; pair++) {
        uint64_t depth;
        if (text_equal_nocase(pair->key, "ClusterName"))
            walk->cluster_name = pair->value;
        if (text_equal_nocase(pair->key, "MaxIncludeDepth") &&
            text_to_number(pair->value, MOST_INCLUDE_DEPTH, &depth))
            walk->most_depth = depth;
    }
}

static const char *find_template_mark(const char *text)
{
    static const char *const marks[] = {"{{", "{%", "<%"};
    for (size_t i = 0; i < ARRAY_LEN(marks); i++)
        if (strstr(text, marks[i]))
            return marks[i];
    return NULL;
}

static void source_parse(struct walk *walk, const struct source *source, char *cursor)
{
    struct reader *reader = walk->reader;
    struct buf text = {0};
    line_start_vec starts = {0};
    for (unsigned number = 0; *cursor && walk->files <= MOST_FILES;) {
        struct place place = {source->path, number + 1};
        lines_join(&cursor, &number, &text, &starts);

        const char *mark = find_template_mark(buf_text(&text));
        if (mark) {
            reader_error(reader, place, "this file is a template (it has %s): render it first",
                         mark);
            reader->lost_nodes = true;
            break;
        }
        struct error err;
        const char *included = include_argument(buf_text(&text));
        if (!included) {
            row_add(walk, row_parse(reader, source->path, buf_text(&text), &starts));
        } else if (include(walk, source, included, &err) < 0) {
            reader_error(reader, place, "Include: %s", err.message);
            reader->lost_nodes = true;
        }
    }
    vec_free(&starts);
    buf_free(&text);
}

static int source_read(struct walk *walk, struct source *source, struct error *err)
{
    if (++walk->files > MOST_FILES)
        return fail(err, ERR_LIMIT, "more than %d files are included", MOST_FILES);
    if (stat(source->path, &source->status) < 0)
        return fail_errno(err, "cannot open %s", source->path);
    for (const struct source *open = source->includer; open; open = open->includer)
        if (open->status.st_dev == source->status.st_dev &&
            open->status.st_ino == source->status.st_ino)
            return fail(err, ERR_INVALID, "%s includes itself", source->path);

    struct buf text = {0};
    int result = text_load(source->path, &text, err);
    if (result == 0)
        source_parse(walk, source, buf_text(&text));
    buf_free(&text);
    return result;
}

void rows_read(struct reader *reader, const char *path, row_vec *rows)
{
    struct walk walk = {.reader = reader, .rows = rows, .most_depth = DEFAULT_INCLUDE_DEPTH};
    struct error err;
    if (source_read(&walk, &(struct source){.path = path}, &err) < 0) {
        reader_error(reader, (struct place){path, 0}, "%s", err.message);
        reader->lost_nodes = true;
    }
}
