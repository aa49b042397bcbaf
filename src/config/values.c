/* Parsers for the kinds of value that many keys have. */
#include <ctype.h>

#include "base/hostlist.h"
#include "base/sizes.h"
#include "base/text.h"
#include "config/keyword.h"

static bool is_unlimited(const char *value)
{
    return text_equal_nocase(value, "UNLIMITED") || text_equal_nocase(value, "INFINITE");
}

int value_number(const char *value, uint64_t least, uint64_t most, uint64_t *number,
                 struct error *err)
{
    if (!text_to_number(value, most, number) || *number < least)
        return fail(err, ERR_INVALID, "'%s' is not a whole number from %ju to %ju", value,
                    (uintmax_t)least, (uintmax_t)most);
    return 0;
}

int value_choice(const char *value, const char *const *words, struct error *err)
{
    const char *slash = strchr(value, '/');
    size_t count = 0;
    for (; words[count]; count++)
        if (text_equal_nocase(slash ? slash + 1 : value, words[count]))
            return (int)count;

    struct buf list = {0};
    text_join(&list, words, count, ", ");
    error_set(err, ERR_INVALID, "'%s' is not one of %s", value, buf_text(&list));
    buf_free(&list);
    return -1;
}

int value_check_name(const char *name, struct error *err)
{
    bool good = *name && *name != '-' && *name != '.';
    for (const char *at = name; good && *at; at++)
        good = isalnum((unsigned char)*at) || strchr("-_.", *at);
    if (!good)
        return fail(err, ERR_INVALID,
                    "'%s' cannot be a name: use letters and digits, with - _ or . between them",
                    name);
    return 0;
}

int conf_flag(UNUSED struct reader *reader, const char *value, void *field, struct error *err)
{
    static const char *const words[] = {"NO", "YES", "0", "1", "FALSE", "TRUE", "OFF", "ON", NULL};
    int index = value_choice(value, words, err);
    if (index < 0)
        return fail(err, ERR_INVALID, "'%s' is neither YES nor NO", value);
    *(bool *)field = index % 2;
    return 0;
}

int value_between(const char *value, uint32_t least, uint32_t most, uint32_t *count,
                  struct error *err)
{
    uint64_t number;
    if (value_number(value, least, most, &number, err) < 0)
        return -1;
    *count = (uint32_t)number;
    return 0;
}

int conf_count(UNUSED struct reader *reader, const char *value, void *field, struct error *err)
{
    return value_between(value, 0, UINT32_MAX, field, err);
}

int conf_positive(UNUSED struct reader *reader, const char *value, void *field, struct error *err)
{
    return value_between(value, 1, UINT32_MAX, field, err);
}

int conf_bound(struct reader *reader, const char *value, void *field, struct error *err)
{
    if (!is_unlimited(value) && !text_equal(value, "-1"))
        return conf_count(reader, value, field, err);
    *(uint32_t *)field = UINT32_MAX;
    return 0;
}

int conf_limit(UNUSED struct reader *reader, const char *value, void *field, struct error *err)
{
    uint64_t milli;
    if (count_parse_milli(value, &milli, err) < 0)
        return -1;
    if (milli % MILLI)
        return fail(err, ERR_INVALID, "'%s' is not a whole number", value);
    *(uint64_t *)field = milli / MILLI;
    return 0;
}

int conf_seconds(UNUSED struct reader *reader, const char *value, void *field, struct error *err)
{
    uint64_t number;
    if (!text_to_number(value, UINT32_MAX, &number))
        return fail(err, ERR_INVALID, "'%s' is not a number of seconds", value);
    *(seconds *)field = (seconds)number;
    return 0;
}

int conf_duration(UNUSED struct reader *reader, const char *value, void *field, struct error *err)
{
    return duration_parse(value, field, err);
}

int conf_memory(UNUSED struct reader *reader, const char *value, void *field, struct error *err)
{
    return size_parse_mib(is_unlimited(value) ? "0" : value, field, err);
}

int conf_text(struct reader *reader, const char *value, void *field, UNUSED struct error *err)
{
    *(const char **)field = arena_strdup(&reader->cluster->arena, value);
    return 0;
}

int conf_name(struct reader *reader, const char *value, void *field, struct error *err)
{
    return value_check_name(value, err) < 0 ? -1 : conf_text(reader, value, field, err);
}

int conf_list(struct reader *reader, const char *value, void *field, UNUSED struct error *err)
{
    string_vec *list = field;
    list->count = 0;
    text_split(&reader->cluster->arena, value, ", \t", list);
    return 0;
}

int conf_hosts(struct reader *reader, const char *value, void *field, struct error *err)
{
    string_vec *list = field;
    list->count = 0;
    return hostlist_expand(&reader->cluster->arena, value,
                           reader->cluster->settings.limits.hostlist_names, list, err);
}

int conf_nodes(struct reader *reader, const char *value, void *field, struct error *err)
{
    bitset_clear(field);
    if (cluster_select_nodes(reader->cluster, value, field, err) == 0)
        return 0;
    return reader->lost_nodes && err->code == ERR_NOT_FOUND ? 0 : -1;
}

int conf_pair(struct reader *reader, const char *value, void *field, UNUSED struct error *err)
{
    *(struct pair *)field = (struct pair){.value = *value ? value : NULL, .place = reader->place};
    return 0;
}

int conf_bandwidth(UNUSED struct reader *reader, const char *value, void *field, struct error *err)
{
    return rate_parse_bits(value, field, err);
}
