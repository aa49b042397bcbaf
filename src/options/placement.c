/* The options for topology, bandwidth and replicas. Those that name things take lists. */
#include <ctype.h>

#include "base/sizes.h"
#include "base/text.h"
#include "model/message.h"
#include "model/rule.h"
#include "options/values.h"

/* Cuts the value at `separator`. Returns what is before it, with `*after` NULL if there is none. */
static const char *cut(struct draft *draft, const char *value, const char *separator, char **after)
{
    *after = arena_strdup(draft->arena, value);
    return strsep(after, separator);
}

static int check_name(const char *name, struct error *err)
{
    const char *at = name;
    while (isalnum((unsigned char)*at) || (*at && strchr("-_./", *at)))
        at++;
    if (*at || at == name)
        return fail(err, ERR_INVALID, "'%s' is not a name of letters, digits and -_./", name);
    return 0;
}

int parse_switches(struct draft *draft, void *field, const char *value, struct error *err)
{
    char *wait;
    if (value_to_count(cut(draft, value, "@", &wait), 0, field, err) < 0)
        return -1;
    Part *part = &draft->own.part;
    part->switches_wait = 0;
    if (wait && duration_parse(wait, &part->switches_wait, err) < 0)
        return -1;
    part->switches_at_once = wait && !part->switches_wait;
    return 0;
}

/* ---- Rules ---- */

static int read_rule(struct draft *draft, Rule *rule, const char *item, struct error *err)
{
    char *rest;
    if (rule->kind == RULE__KIND__NEAR || rule->kind == RULE__KIND__APART) {
        rule->tag = cut(draft, item, "@", &rest);
        if (!rest)
            return fail(err, ERR_INVALID, "'%s' has no level: write it like %s@rack", item, item);
        if (check_name(rule->tag, err) < 0)
            return -1;
        item = rest;
    }
    const char *separator = rule->soft ? "@" : rule->kind == RULE__KIND__ACROSS ? ":" : "";
    rule->level = cut(draft, item, separator, &rest);
    if (check_name(rule->level, err) < 0)
        return -1;
    if (!rest)
        return 0;
    return rule->soft ? duration_parse(rest, &rule->wait, err)
                      : value_to_count(rest, 1, &rule->skew, err);
}

/* Replaces the part's rules of that kind with those of the list, which may be empty. */
static int replace_rules(struct draft *draft, Rule__Kind kind, bool soft, const char *list,
                         struct error *err)
{
    Part *part = &draft->own.part, earlier = *part;
    part->n_rules = 0;
    for (size_t i = 0; i < earlier.n_rules; i++)
        if (earlier.rules[i]->kind != kind || earlier.rules[i]->soft != soft)
            MESSAGE_APPEND(draft->arena, part, rules, earlier.rules[i]);

    for (char *rest = *list ? arena_strdup(draft->arena, list) : NULL; rest;) {
        Rule *rule = MESSAGE_NEW(draft->arena, rule);
        rule->kind = kind;
        rule->soft = soft;
        if (read_rule(draft, rule, strsep(&rest, ","), err) < 0)
            return -1;
        MESSAGE_APPEND(draft->arena, part, rules, rule);
    }
    return 0;
}

#define RULE_PARSER(name, kind, soft)                                                              \
    int name(struct draft *draft, UNUSED void *field, const char *value, struct error *err)        \
    {                                                                                              \
        return replace_rules(draft, RULE__KIND__##kind, soft, value, err);                         \
    }

RULE_PARSER(parse_within, WITHIN, false)
RULE_PARSER(parse_across, ACROSS, false)
RULE_PARSER(parse_near, NEAR, false)
RULE_PARSER(parse_apart, APART, false)
RULE_PARSER(parse_prefer_within, WITHIN, true)
RULE_PARSER(parse_prefer_across, ACROSS, true)
RULE_PARSER(parse_prefer_near, NEAR, true)
RULE_PARSER(parse_prefer_apart, APART, true)

int parse_tags(struct draft *draft, void *field, const char *value, struct error *err)
{
    for (char *rest = *value ? arena_strdup(draft->arena, value) : NULL; rest;)
        if (check_name(strsep(&rest, ","), err) < 0)
            return -1;
    return parse_text(draft, field, value, err);
}

/* ---- Traffic ---- */

int parse_bandwidth(UNUSED struct draft *draft, void *field, const char *value, struct error *err)
{
    return rate_parse_bits(value, field, err);
}

int parse_volumes(struct draft *draft, UNUSED void *field, const char *value, struct error *err)
{
    Part *part = &draft->own.part;
    part->n_volumes = 0;
    for (char *rest = *value ? arena_strdup(draft->arena, value) : NULL; rest;) {
        char *rate;
        VolumeAsk *ask = MESSAGE_NEW(draft->arena, volume_ask);
        ask->name = cut(draft, strsep(&rest, ","), ":", &rate);
        if (check_name(ask->name, err) < 0 ||
            (rate && rate_parse_bits(rate, &ask->bandwidth, err) < 0))
            return -1;
        MESSAGE_APPEND(draft->arena, part, volumes, ask);
    }
    return 0;
}

int parse_on_failure(UNUSED struct draft *draft, void *field, const char *value, struct error *err)
{
    int choice = value_choose(value, (const char *[]){"wait", "relax"}, 2, err);
    *(protobuf_c_boolean *)field = choice == 1;
    return choice < 0 ? -1 : 0;
}
