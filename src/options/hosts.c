/* --nodelist and its files, and the arbitrary distribution, which puts a task on each name. */
#include "base/hostlist.h"
#include "base/map.h"
#include "base/sizes.h"
#include "base/text.h"
#include "base/users_text.h"
#include "options/parser.h"
#include "options/values.h"

enum {
    MOST_HOST_FILE_BYTES = 32 << 20
};

/* Of the item at the start of a list, which ends at a comma or a '*' outside brackets. */
static size_t item_length(const char *list)
{
    bool in_brackets = false;
    size_t length = 0;
    for (; list[length] && (in_brackets || !strchr(",*", list[length])); length++)
        in_brackets = list[length] == '[' || (in_brackets && list[length] != ']');
    return length;
}

/* Appends the names of a host list in which an item may have a count, as in n1*4. `plain` gets the
 * list without the counts. */
static int expand_counted(struct arena *arena, const char *list, string_vec *names,
                          struct buf *plain, struct error *err)
{
    for (const char *at = list; *at; scan_char(&at, ',')) {
        const char *item = arena_strndup(arena, at, item_length(at));
        at += strlen(item);
        uint64_t count = 1;
        if (scan_char(&at, '*') && (!scan_number(&at, &count) || !count || (*at && *at != ',')))
            return fail(err, ERR_INVALID, "'%s*' needs a count, as in %s*4", item, item);
        string_vec once = {0};
        int result = hostlist_expand(arena, item, HOSTLIST_MOST_NAMES, &once, err);
        if (result == 0 && once.count && count > (HOSTLIST_MOST_NAMES - names->count) / once.count)
            result = fail(err, ERR_LIMIT, "a host list has at most %d names", HOSTLIST_MOST_NAMES);
        for (size_t i = 0; result == 0 && i < once.count * count; i++)
            vec_push(names, once.at[i / count]);
        vec_free(&once);
        if (result < 0)
            return -1;
        if (*item)
            buf_separate(plain, ",");
        buf_puts(plain, item);
    }
    return 0;
}

static int store_hosts(struct draft *draft, void *field, const char *list, struct error *err)
{
    struct arena scratch = {0};
    struct buf plain = {0};
    string_vec names = {0};
    int result = expand_counted(&scratch, list, &names, &plain, err);
    *(const char **)field = arena_take(draft->arena, &plain);
    if (field == &draft->own.part.nodelist)
        draft->own.counted_hosts = list;
    vec_free(&names);
    arena_free(&scratch);
    return result;
}

/* Names or host lists, split by blanks or lines, with comments. */
static void join_host_file(char *text, struct buf *list)
{
    for (char *line; (line = strsep(&text, "\r\n"));) {
        line[strcspn(line, "#")] = '\0';
        for (char *word; (word = strsep(&line, " \t"));) {
            if (*word)
                buf_separate(list, ",");
            buf_puts(list, word);
        }
    }
}

int parse_host_file(struct draft *draft, void *field, const char *value, struct error *err)
{
    if (!draft->command || draft->is_remote)
        return fail(err, ERR_INVALID, "'%s' is not a list of nodes", value);
    struct buf text = {0}, list = {0};
    int result = users_text_read(value, MOST_HOST_FILE_BYTES, &text, err);
    join_host_file(buf_text(&text), &list);
    const char *lookalike = text_find_lookalike(buf_text(&list));
    if (result == 0 && (!list.length || lookalike))
        result = fail(err, ERR_INVALID, "%s %s%s", value, lookalike ? "has " : "names no nodes",
                      lookalike ? lookalike : "");
    if (result == 0)
        result = store_hosts(draft, field, arena_strdup(draft->arena, buf_text(&list)), err);
    buf_free(&text);
    buf_free(&list);
    return result;
}

int parse_hosts(struct draft *draft, void *field, const char *value, struct error *err)
{
    return (strchr(value, '/') ? parse_host_file : store_hosts)(draft, field, value, err);
}

int hosts_parse(struct arena *arena, const char *text, const char **list, struct error *err)
{
    return parse_hosts(&(struct draft){.command = FOR_ALL, .arena = arena}, list, text, err);
}

/* ---- The arbitrary distribution ---- */

static bool is_given(const setting_vec *chosen, const char *name)
{
    const struct setting *setting = setting_find(chosen, name);
    return setting && setting->origin.source != FROM_ENVIRONMENT;
}

static const char *compress(const string_vec *names, struct arena *arena)
{
    struct buf text = {0};
    hostlist_compress(&text, names->at, names->count);
    return arena_take(arena, &text);
}

/* Fills `distinct`, and returns how often the most frequent name comes. */
static uint32_t tally(const string_vec *names, string_vec *distinct, struct arena *arena)
{
    struct map counts = {0};
    uint32_t most = 0;
    vec_each (name, names) {
        uint32_t *count = map_get_text(&counts, *name);
        if (!count) {
            map_put_text(&counts, *name, count = ARENA_NEW(arena, uint32_t));
            vec_push(distinct, *name);
        }
        ++*count;
        most = MAX(most, *count);
    }
    map_free(&counts);
    return most;
}

/* A job cannot ask for different amounts on its nodes, so each gets what the fullest needs. */
static int arrange(struct draft *draft, const string_vec *names, const setting_vec *chosen,
                   struct error *err)
{
    Part *part = &draft->own.part;
    string_vec distinct = {0};
    uint32_t most = tally(names, &distinct, draft->arena), nodes = (uint32_t)distinct.count;
    part->nodelist = compress(&distinct, draft->arena);
    vec_free(&distinct);
    if (is_given(chosen, "nodes") && (nodes < part->min_nodes || nodes > part->max_nodes))
        return fail(
            err, ERR_INVALID,
            "the hosts of an arbitrary distribution are %u nodes, which --nodes contradicts",
            nodes);
    part->min_nodes = part->max_nodes = nodes;
    part->tasks = (uint32_t)names->count;
    part->tasks_per_node = 0;
    if (draft->command == FOR_SRUN) {
        draft->own.step_part = arena_memdup(draft->arena, part, sizeof *part);
        draft->own.step_part->nodelist = compress(names, draft->arena);
        part->tasks = 0;
        part->tasks_per_node = most;
    } else {
        uint64_t each = MAX(DIV_CEIL(part->cpu_milli_per_task, MILLI), (uint64_t)1);
        part->min_cpus_per_node = (uint32_t)MIN(most * each, (uint64_t)INT32_MAX);
    }
    return 0;
}

int draft_arrange_hosts(struct draft *draft, const char *host_file, const setting_vec *chosen,
                        struct error *err)
{
    Part *part = &draft->own.part;
    const char *rest = part->distribution;
    bool is_arbitrary = scan_word_nocase(&rest, "arbitrary");
    if (host_file && *host_file && !*part->nodelist &&
        (is_arbitrary || draft->command == FOR_SRUN)) {
        if (parse_host_file(draft, &part->nodelist, host_file, err) < 0)
            return fail_within(err, "SLURM_HOSTFILE");
        part->distribution = arena_printf(draft->arena, "arbitrary%s", rest + strcspn(rest, ":"));
    } else if (!is_arbitrary) {
        return 0;
    } else if (!is_given(chosen, "distribution") && draft->flags.job_id) {
        part->distribution = arena_printf(draft->arena, "block%s", rest); /* it was the job's */
        return 0;
    }

    struct buf plain = {0};
    string_vec names = {0};
    const char *list = draft->own.counted_hosts ? draft->own.counted_hosts : "";
    int result = expand_counted(draft->arena, list, &names, &plain, err);
    if (result == 0 && (!names.count || (is_given(chosen, "ntasks") && part->tasks > names.count)))
        result = fail(err, ERR_INVALID,
                      "You asked for %u tasks but hostlist specified %zu nodes: an arbitrary "
                      "distribution needs a name for each task, in --nodelist or SLURM_HOSTFILE",
                      MAX(part->tasks, 1U), names.count);
    if (is_given(chosen, "ntasks"))
        names.count = MIN(names.count, (size_t)part->tasks);
    if (result == 0)
        result = arrange(draft, &names, chosen, err);
    vec_free(&names);
    buf_free(&plain);
    return result;
}
