/* The syntax of the options for topology, bandwidth and replicas. */
#include <ctype.h>

#include "base/text.h"
#include "options/values.h"

/* Cuts the value at `separator`. Returns what is before it, with `*after` NULL if there is none. */
static const char *cut(struct draft *draft, const char *value, const char *separator, char **after)
{
    *after = arena_strdup(draft->arena, value);
    return strsep(after, separator);
}

int parse_switches(struct draft *draft, void *field, const char *value, struct error *err)
{
    char *wait;
    if (value_to_count(cut(draft, value, "@", &wait), 1, field, err) < 0)
        return -1;
    draft->own.part.switches_wait = 0;
    return wait ? duration_parse(wait, &draft->own.part.switches_wait, err) : 0;
}

int check_name(UNUSED struct draft *draft, UNUSED void *field, const char *value, struct error *err)
{
    const char *at = value;
    while (isalnum((unsigned char)*at) || (*at && strchr("-_./", *at)))
        at++;
    if (*at || at == value)
        return fail(err, ERR_INVALID, "'%s' is not a name of letters, digits and -_./", value);
    return 0;
}

int check_positive(UNUSED struct draft *draft, UNUSED void *field, const char *value,
                   struct error *err)
{
    return value_to_count(value, 1, &(uint32_t){0}, err);
}

int check_bandwidth(UNUSED struct draft *draft, UNUSED void *field, const char *value,
                    struct error *err)
{
    const char *at = value;
    uint64_t number;
    bool valid = scan_number(&at, &number) && (!scan_char(&at, '.') || scan_number(&at, &number));
    if (*at && strchr("KMGT", toupper((unsigned char)*at)))
        at++;
    if (!valid || *at)
        return fail(err, ERR_INVALID, "'%s' is not a rate: write bits a second, like 25G", value);
    return 0;
}

static int check_duration(UNUSED struct draft *draft, UNUSED void *field, const char *value,
                          struct error *err)
{
    return duration_parse(value, &(seconds){0}, err);
}

/* A name, and perhaps a separator with something after it. */
static int check_name_with(struct draft *draft, const char *value, const char *separator,
                           value_parser *check_rest, struct error *err)
{
    char *rest;
    if (check_name(draft, NULL, cut(draft, value, separator, &rest), err) < 0)
        return -1;
    return rest ? check_rest(draft, NULL, rest, err) : 0;
}

int check_level_wait(struct draft *draft, UNUSED void *field, const char *value, struct error *err)
{
    return check_name_with(draft, value, "@", check_duration, err);
}

int check_level_skew(struct draft *draft, UNUSED void *field, const char *value, struct error *err)
{
    return check_name_with(draft, value, ":", check_positive, err);
}

int check_tag_level(struct draft *draft, UNUSED void *field, const char *value, struct error *err)
{
    if (!strchr(value, '@'))
        return fail(err, ERR_INVALID, "'%s' has no level: write it like %s@rack", value, value);
    return check_name_with(draft, value, "@", check_name, err);
}

int check_volume(struct draft *draft, UNUSED void *field, const char *value, struct error *err)
{
    return check_name_with(draft, value, ":", check_bandwidth, err);
}

int check_on_failure(UNUSED struct draft *draft, UNUSED void *field, const char *value,
                     struct error *err)
{
    return value_choose(value, (const char *[]){"wait", "relax"}, 2, err) < 0 ? -1 : 0;
}
