/* Parsers for the nodes, CPUs and memory of a part. */
#include "base/file.h"
#include "base/hostlist.h"
#include "base/sizes.h"
#include "base/text.h"
#include "options/values.h"

enum {
    MOST_HOST_FILE_BYTES = 32 << 20
};

int parse_nodes(struct draft *draft, UNUSED void *field, const char *value, struct error *err)
{
    const char *dash = *value ? strchr(value + 1, '-') : NULL;
    const char *first = dash ? arena_strndup(draft->arena, value, (size_t)(dash - value)) : value;
    uint32_t least, most;
    if (value_to_count(first, 1, &least, err) < 0 ||
        value_to_count(dash ? dash + 1 : first, 1, &most, err) < 0)
        return -1;
    if (most < least)
        return fail(err, ERR_INVALID, "'%s' runs backwards: write the smaller count first", value);
    draft->own.part.min_nodes = least;
    draft->own.part.max_nodes = most;
    return 0;
}

int parse_cpus_per_task(struct draft *draft, UNUSED void *field, const char *value,
                        struct error *err)
{
    uint32_t cpus;
    if (parse_positive(draft, &cpus, value, err) < 0)
        return -1;
    draft->own.part.cpu_milli_per_task = (uint64_t)cpus * MILLI;
    return 0;
}

/* SOCKETS[:CORES[:THREADS]], each a count, '*' or a range whose start is what matters. */
int parse_node_shape(struct draft *draft, UNUSED void *field, const char *value, struct error *err)
{
    Part *part = &draft->own.part;
    uint32_t *levels[] = {&part->sockets_per_node, &part->cores_per_socket,
                          &part->threads_per_core};
    const char *at = value;
    for (size_t i = 0; i < ARRAY_LEN(levels) && (i == 0 || scan_char(&at, ':')); i++) {
        uint64_t least = 0, most;
        if (!scan_char(&at, '*') && (!scan_number(&at, &least) || least > INT32_MAX ||
                                     (scan_char(&at, '-') && !scan_number(&at, &most))))
            break;
        *levels[i] = (uint32_t)least;
        if (!*at)
            return 0;
    }
    return fail(err, ERR_INVALID, "'%s' is not SOCKETS:CORES:THREADS, such as 2:*:1", value);
}

int parse_hint(UNUSED struct draft *draft, void *field, const char *value, struct error *err)
{
    static const char *const hints[] = {"multithread", "nomultithread", "compute_bound",
                                        "memory_bound"};
    int hint = value_choose(value, hints, ARRAY_LEN(hints), err);
    if (hint < 0)
        return -1;
    *(uint32_t *)field = hint > 0;
    return 0;
}

static int parse_memory(Part *part, Part__MemoryPer per, const char *value, struct error *err)
{
    if (size_parse_mib(value, &part->memory_mib, err) < 0)
        return -1;
    part->memory_per = part->memory_mib ? per : PART__MEMORY_PER__NODE;
    return 0;
}

int parse_memory_per_node(struct draft *draft, UNUSED void *field, const char *value,
                          struct error *err)
{
    return parse_memory(&draft->own.part, PART__MEMORY_PER__NODE, value, err);
}

int parse_memory_per_cpu(struct draft *draft, UNUSED void *field, const char *value,
                         struct error *err)
{
    return parse_memory(&draft->own.part, PART__MEMORY_PER__CPU, value, err);
}

int parse_memory_per_gpu(struct draft *draft, UNUSED void *field, const char *value,
                         struct error *err)
{
    return parse_memory(&draft->own.part, PART__MEMORY_PER__GPU, value, err);
}

int parse_exclusive(UNUSED struct draft *draft, void *field, const char *value, struct error *err)
{
    Part__Sharing *sharing = field;
    if (!value || text_equal_nocase(value, "exclusive"))
        *sharing = PART__SHARING__EXCLUSIVE;
    else if (text_equal_nocase(value, "user"))
        *sharing = PART__SHARING__EXCLUSIVE_USER;
    else if (text_equal_nocase(value, "oversubscribe"))
        *sharing = PART__SHARING__OVERSUBSCRIBE;
    else
        return fail(err, ERR_INVALID, "Berth has --exclusive and --exclusive=user, but not '%s'",
                    value);
    return 0;
}

int parse_oversubscribe(UNUSED struct draft *draft, void *field, UNUSED const char *value,
                        UNUSED struct error *err)
{
    *(Part__Sharing *)field = PART__SHARING__OVERSUBSCRIBE;
    return 0;
}

int parse_distribution(struct draft *draft, void *field, const char *value, struct error *err)
{
    static const char *const methods[] = {"block", "cyclic", "fcyclic", "arbitrary",
                                          "plane", "pack",   "nopack",  "*"};
    string_vec words = {0};
    text_split(draft->arena, value, ":,", &words);
    int result = 0;
    for (size_t i = 0; i < words.count && result >= 0; i++) {
        const char *word = words.at[i];
        result = scan_word_nocase(&word, "plane=")
                     ? value_to_count(word, 1, &(uint32_t){0}, err)
                     : value_choose(word, methods, ARRAY_LEN(methods), err);
    }
    vec_free(&words);
    return result < 0 ? -1 : parse_text(draft, field, value, err);
}

static int store_hosts(struct draft *draft, void *field, const char *list, struct error *err)
{
    struct arena scratch = {0};
    string_vec names = {0};
    int result = hostlist_expand(&scratch, list, HOSTLIST_MOST_NAMES, &names, err);
    vec_free(&names);
    arena_free(&scratch);
    return result < 0 ? -1 : parse_text(draft, field, list, err);
}

/* Names or host lists, split by blanks or lines, with comments. A repeat count (n1*4) is dropped.
 */
static void join_host_file(char *text, struct buf *list)
{
    if (text_starts_with(text, "\xef\xbb\xbf"))
        text += 3;
    for (char *line; (line = strsep(&text, "\r\n"));) {
        line[strcspn(line, "#")] = '\0';
        for (char *word; (word = strsep(&line, " \t"));) {
            if (*word)
                buf_separate(list, ",");
            for (; *word; word++) {
                if (*word == '*')
                    word += strspn(word + 1, "0123456789");
                else
                    buf_putc(list, *word);
            }
        }
    }
}

int parse_host_file(struct draft *draft, void *field, const char *value, struct error *err)
{
    if (!draft->command)
        return fail(err, ERR_INVALID, "'%s' is not a list of nodes", value);
    struct buf text = {0}, list = {0};
    int result = file_read(value, MOST_HOST_FILE_BYTES, &text, err);
    join_host_file(buf_text(&text), &list);
    if (result == 0 && !list.length)
        result = fail(err, ERR_INVALID, "%s names no nodes", value);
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
