/* Recording what is wrong or doubtful in a site's files. */
#include <unistd.h>

#include "base/hostlist.h"
#include "base/text.h"
#include "config/reader.h"

static PRINTF(3, 0) struct finding
    finding_make(struct findings *findings, struct place place, const char *format, va_list args)
{
    /* A message quotes the file, which may hold anything. */
    struct buf raw = {0}, printable = {0};
    buf_vprintf(&raw, format, args);
    text_put_printable(&printable, buf_text(&raw));
    struct finding finding = {
        .file = arena_strdup(&findings->arena, place.file),
        .line = place.line,
        .message = arena_strdup(&findings->arena, buf_text(&printable)),
    };
    buf_free(&raw);
    buf_free(&printable);
    return finding;
}

void reader_warn(struct reader *reader, struct place place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vec_push(&reader->findings->warnings, finding_make(reader->findings, place, format, args));
    va_end(args);
}

void reader_error(struct reader *reader, struct place place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vec_push(&reader->findings->errors, finding_make(reader->findings, place, format, args));
    va_end(args);
}

const char *reader_cite(struct reader *reader, struct place place, struct place from)
{
    if (text_equal(place.file, from.file))
        return arena_printf(&reader->arena, "line %u", place.line);
    return arena_printf(&reader->arena, "line %u of %s", place.line, place.file);
}

const char *reader_name_nodes(struct reader *reader, const struct bitset *nodes)
{
    struct buf list = {0};
    cluster_format_nodes(reader->cluster, nodes, &list);
    const char *text = arena_strdup(&reader->arena, buf_text(&list));
    buf_free(&list);
    return text;
}

void reader_warn_unknown_nodes(struct reader *reader, struct place place, const string_vec *names)
{
    if (!names->count || reader->lost_nodes)
        return;
    struct buf list = {0};
    hostlist_compress(&list, names->at, names->count);
    reader_warn(reader, place, "these nodes are not in slurm.conf, and are left out: %s",
                buf_text(&list));
    buf_free(&list);
}

const char *reader_find_beside(struct reader *reader, const char *name)
{
    const char *path = arena_printf(&reader->arena, "%s/%s", reader->directory, name);
    return access(path, F_OK) == 0 ? path : NULL;
}

void finding_format(const struct finding *finding, struct buf *out)
{
    text_put_printable(out, finding->file);
    if (finding->line)
        buf_printf(out, ":%u", finding->line);
    buf_printf(out, ": %s", finding->message);
}

void findings_free(struct findings *findings)
{
    vec_free(&findings->warnings);
    vec_free(&findings->errors);
    arena_free(&findings->arena);
}
