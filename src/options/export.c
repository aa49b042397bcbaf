/* --export and --export-file: the variables that a job is given. */
#include <limits.h>

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "options/parser.h"
#include "options/values.h"

/* A list for --export. Commas within quotes do not separate, and the quotes stay in the value. */
struct export_list {
    bool all, none, nil;
    string_vec entries;
};

static const char *entry_end(const char *at)
{
    for (; *at && *at != ','; at++) {
        const char *closing = *at == '"' || *at == '\'' ? strchr(at + 1, *at) : NULL;
        at = closing ? closing : at;
    }
    return at;
}

static void split_export(struct arena *arena, const char *text, struct export_list *list)
{
    for (const char *end; *text; text = end + (*end == ',')) {
        end = entry_end(text);
        const char *entry = arena_strndup(arena, text, (size_t)(end - text));
        entry += strspn(entry, " ");
        if (text_equal_nocase(entry, "ALL"))
            list->all = true;
        else if (text_equal_nocase(entry, "NONE"))
            list->none = true;
        else if (text_equal_nocase(entry, "NIL"))
            list->nil = true;
        else if (*entry)
            vec_push(&list->entries, entry);
    }
}

int parse_export(struct draft *draft, void *field, const char *value, struct error *err)
{
    struct export_list list = {0};
    split_export(draft->arena, value, &list);
    int result = 0;
    vec_each (entry, &list.entries)
        if (**entry == '=')
            result = fail(err, ERR_INVALID, "'%s' has no name before its '='", *entry);
    if (list.all && (list.none || list.nil))
        result = fail(err, ERR_INVALID, "'%s' asks for all variables and for none", value);
    *(const char **)field = list.all && !list.entries.count ? "" : value;
    draft->run.exports_little = *value && !list.all && !list.nil;
    vec_free(&list.entries);
    return result;
}

/* Variables in the order of their first setting, each with its last value. */
struct variables {
    string_vec entries;
    struct map positions; /* name to position, from 1 */
};

static void variables_set(struct variables *variables, const char *entry)
{
    size_t length = strcspn(entry, "=");
    if (!entry[length])
        return;
    uintptr_t position = (uintptr_t)map_get(&variables->positions, entry, length);
    if (position) {
        variables->entries.at[position - 1] = entry;
        return;
    }
    vec_push(&variables->entries, entry);
    map_put(&variables->positions, entry, length, (void *)variables->entries.count);
}

static int read_export_file(const struct options *options, struct variables *variables,
                            struct error *err)
{
    const char *name = options->flags.export_file;
    if (options->remote_dir)
        return fail(err, ERR_INVALID,
                    "--export-file: no file can be read here: give the variables");
    struct buf text = {0};
    uint64_t fd;
    int result = text_to_number(name, INT_MAX, &fd) && fd > 2
                     ? file_read_fd((int)fd, name, MOST_INPUT_BYTES, &text, err)
                     : file_read(name, MOST_INPUT_BYTES, &text, err);
    if (result < 0 && err->code == ERR_LIMIT)
        error_set(err, ERR_LIMIT,
                  "%s has more than %d MiB, and the limit is 2 MiB unless the site raises "
                  "MaxEnvironmentSize",
                  name, MOST_INPUT_BYTES >> 20);
    const char *entry = arena_memdup(options->arena, buf_text(&text), text.length + 1);
    for (const char *end = entry + text.length; result == 0 && entry < end;
         entry += strlen(entry) + 1) {
        if (*entry && (*entry == '=' || !strchr(entry, '=')))
            result = fail(err, ERR_INVALID, "%s has an entry that is not NAME=VALUE", name);
        variables_set(variables, entry);
    }
    buf_free(&text);
    return result < 0 ? fail_within(err, "--export-file") : 0;
}

static void add_listed(const struct options *options, const char *entry,
                       struct variables *variables)
{
    const char *value = strchr(entry, '=') ? NULL : environment_get(options->environment, entry);
    variables_set(variables, value ? value - strlen(entry) - 1 : entry);
}

static bool is_set(const struct options *options, const char *entry)
{
    return environment_get(options->environment,
                           arena_strndup(options->arena, entry, strcspn(entry, "=")));
}

int options_export(const struct options *options, const Process *process, struct buf *out,
                   struct error *err)
{
    struct export_list list = {0};
    struct variables variables = {0};
    split_export(options->arena, process->export, &list);
    bool all = list.all || (!*process->export && !options->flags.export_file);
    for (char *const *entry = options->environment; *entry; entry++)
        if (all || text_starts_with(*entry, "SLURM") || text_starts_with(*entry, "BERTH_"))
            variables_set(&variables, *entry);

    /* A job's own --export=ALL,A=1 reaches its steps, and must not undo what its script has set. */
    bool is_inherited = options->flags.export_is_inherited;
    int result = options->flags.export_file ? read_export_file(options, &variables, err) : 0;
    vec_each (entry, &list.entries)
        if (!is_inherited || !list.all || !is_set(options, *entry))
            add_listed(options, *entry, &variables);
    vec_each (entry, &variables.entries)
        buf_add(out, *entry, strlen(*entry) + 1);
    vec_free(&list.entries);
    vec_free(&variables.entries);
    map_free(&variables.positions);
    return result;
}
