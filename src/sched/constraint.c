#include "sched/constraint.h"

#include <inttypes.h>

#include "base/text.h"

struct parser {
    const struct cluster *cluster;
    const char *cursor;
    struct constraint *constraint;
    struct bitset all;
    struct quota bare; /* the counts outside brackets, which the same nodes must all meet */
    bool had_brackets;
    uint64_t depth;
    struct error *err;
};

static int parse_expression(struct parser *parser, struct bitset *nodes);

static bool accept(struct parser *parser, char wanted)
{
    parser->cursor += strspn(parser->cursor, " \t");
    return scan_char(&parser->cursor, wanted);
}

static bool accept_and(struct parser *parser)
{
    return accept(parser, '&') || accept(parser, ',');
}

static int expected(struct parser *parser, const char *what)
{
    if (!*parser->cursor)
        return fail(parser->err, ERR_INVALID, "expected %s at the end", what);
    return fail(parser->err, ERR_INVALID, "expected %s at '%.40s'", what, parser->cursor);
}

static bool node_has(const struct node *node, const char *name)
{
    const struct label *label = node_match_label(node, name);
    return (label && !label->overridden) ||
           text_is_among(name, node->features.at, node->features.count);
}

/* Says what there is of the key, if the label is not merely overridden. */
static int refuse_label(const struct cluster *cluster, const char *name, struct error *err)
{
    enum {
        MOST_LISTED = 8
    };
    vec_each (node, &cluster->nodes) {
        const struct label *label = node_match_label(*node, name);
        const struct label *rival = label ? node_find_label(*node, label->key) : NULL;
        if (rival)
            return fail(err, ERR_IMPOSSIBLE,
                        "no node has the label %s: %s has it from %s, but %s:%s (%s) overrides it",
                        name, (*node)->name, label_source_name(label->source), rival->key,
                        rival->value, label_source_name(rival->source));
    }

    char *key = xstrndup(name, strcspn(name, ":"));
    const struct level *level = topology_find_level(&cluster->topology, key);
    bool is_label = level && !text_equal(key, LEVEL_HOST);
    struct suggestion near = {.typed = key};
    struct buf hint = {0};
    vec_each (known, &cluster->topology.levels)
        suggestion_offer(&near, (*known)->name);
    for (size_t i = 0; is_label && i < MIN(level->domains.count, (size_t)MOST_LISTED); i++)
        buf_printf(&hint, "%s%s", i ? ", " : ", only ", level->domains.at[i]->name);
    if (is_label && level->domains.count > MOST_LISTED)
        buf_printf(&hint, " and %zu more", level->domains.count - MOST_LISTED);
    else if (!level && near.best)
        buf_printf(&hint, ", nor any %s (did you mean %s?)", key, near.best);
    else if (level && !is_label)
        buf_puts(&hint, ", and hosts are named by --nodelist");
    error_set(err, ERR_IMPOSSIBLE, "no node has the label %s%s; `berth labels` lists them", name,
              buf_text(&hint));
    buf_free(&hint);
    free(key);
    return -1;
}

static int refuse_name(const struct cluster *cluster, const char *name, struct error *err)
{
    if (strchr(name, ':'))
        return refuse_label(cluster, name, err);
    struct suggestion near = {.typed = name};
    vec_each (node, &cluster->nodes)
        vec_each (feature, &(*node)->features)
            suggestion_offer(&near, *feature);
    if (near.best)
        return fail(err, ERR_IMPOSSIBLE, "no node has the feature %s; did you mean %s?", name,
                    near.best);
    return fail(err, ERR_IMPOSSIBLE, "no node has the feature %s; `sinfo -o %%f` lists them", name);
}

static int parse_name(struct parser *parser, struct bitset *nodes)
{
    size_t length = strcspn(parser->cursor, "&|,!()[]* \t");
    if (!length)
        return expected(parser, "a feature");
    char *name = xstrndup(parser->cursor, length);
    parser->cursor += length;
    vec_each (node, &parser->cluster->nodes)
        if (node_has(*node, name))
            bitset_add(nodes, (*node)->index);
    int result = bitset_count(nodes) ? 0 : refuse_name(parser->cluster, name, parser->err);
    free(name);
    return result;
}

/* A name, a negation, or an expression in parentheses. Here and below, `nodes` starts empty. */
static int parse_term(struct parser *parser, struct bitset *nodes)
{
    bool negated = accept(parser, '!');
    if (!negated && !accept(parser, '('))
        return parse_name(parser, nodes);

    uint64_t most = parser->cluster->settings.limits.expression_depth;
    if (++parser->depth > most)
        return fail(parser->err, ERR_LIMIT,
                    "it is nested more than %" PRIu64 " deep (MaxExpressionDepth)", most);
    struct bitset inner = {0};
    int result = negated ? parse_term(parser, &inner) : parse_expression(parser, nodes);
    if (negated) {
        bitset_copy(nodes, &parser->all);
        bitset_subtract(nodes, &inner);
    } else if (result == 0 && !accept(parser, ')')) {
        result = expected(parser, "')'");
    }
    bitset_free(&inner);
    parser->depth--;
    return result;
}

/* What follows a '*'. */
static int parse_count(struct parser *parser, uint32_t *count)
{
    const char *start = parser->cursor;
    uint64_t number;
    if (!scan_number(&parser->cursor, &number) || !number || number > INT32_MAX) {
        parser->cursor = start;
        return expected(parser, "a number of nodes");
    }
    *count = (uint32_t)number;
    return 0;
}

static int parse_bracketed_term(struct parser *parser)
{
    struct quota term = {0};
    int result = parse_term(parser, &term.nodes);
    if (result == 0 && accept(parser, '*'))
        result = parse_count(parser, &term.count);
    if (term.count)
        vec_push(&parser->constraint->quotas, term);
    else
        vec_push(&parser->constraint->choices, term.nodes);
    return result;
}

static int parse_brackets(struct parser *parser, struct bitset *nodes)
{
    const struct constraint *constraint = parser->constraint;
    if (parser->had_brackets)
        return fail(parser->err, ERR_INVALID, "only one pair of brackets is allowed");
    parser->had_brackets = true;

    bool had_and = false, had_or = false;
    for (bool more = true; more;) {
        if (parse_bracketed_term(parser) < 0)
            return -1;
        bool is_and = accept_and(parser);
        bool is_or = !is_and && accept(parser, '|');
        had_and |= is_and;
        had_or |= is_or;
        more = is_and || is_or;
    }
    if (!accept(parser, ']'))
        return expected(parser, "']'");
    if ((had_and && constraint->choices.count) || (had_or && constraint->quotas.count))
        return fail(parser->err, ERR_INVALID, "brackets hold either [a|b] or [a*2&b*4]");

    vec_each (choice, &constraint->choices)
        bitset_unite(nodes, choice);
    if (!constraint->choices.count)
        bitset_copy(nodes, &parser->all);
    return 0;
}

/* A term, or outside parentheses also one with a count, or brackets. */
static int parse_operand(struct parser *parser, struct bitset *nodes)
{
    if (!parser->depth && accept(parser, '['))
        return parse_brackets(parser, nodes);
    if (parse_term(parser, nodes) < 0)
        return -1;
    if (parser->depth || !accept(parser, '*'))
        return 0;

    uint32_t count = 0;
    if (parse_count(parser, &count) < 0)
        return -1;
    (parser->bare.count ? bitset_intersect : bitset_copy)(&parser->bare.nodes, nodes);
    parser->bare.count = MAX(parser->bare.count, count);
    bitset_copy(nodes, &parser->all);
    return 0;
}

static int parse_expression(struct parser *parser, struct bitset *nodes)
{
    int result = parse_operand(parser, nodes);
    bool had_or = false;
    while (result == 0) {
        bool is_and = accept_and(parser);
        if (!is_and && !accept(parser, '|'))
            break;
        had_or |= !is_and;
        struct bitset operand = {0};
        result = parse_operand(parser, &operand);
        (is_and ? bitset_intersect : bitset_unite)(nodes, &operand);
        bitset_free(&operand);
    }
    if (result == 0 && had_or && !parser->depth && (parser->had_brackets || parser->bare.count))
        return fail(parser->err, ERR_INVALID,
                    "counts and brackets combine only with &; put the | in parentheses");
    return result;
}

int constraint_resolve(struct constraint *constraint, const struct cluster *cluster,
                       const char *text, struct error *err)
{
    struct parser parser = {
        .cluster = cluster, .cursor = text, .constraint = constraint, .err = err};
    for (size_t i = cluster->nodes.count; i--;)
        bitset_add(&parser.all, i);
    if (!*text) {
        constraint->nodes = parser.all;
        return 0;
    }

    int result = parse_expression(&parser, &constraint->nodes);
    if (result == 0 && *parser.cursor)
        result = expected(&parser, "& or |");
    if (parser.bare.count)
        vec_push(&constraint->quotas, parser.bare);
    bitset_free(&parser.all);
    return result < 0 ? fail_within(err, "Invalid feature specification") : 0;
}

void constraint_free(struct constraint *constraint)
{
    vec_each (choice, &constraint->choices)
        bitset_free(choice);
    vec_each (quota, &constraint->quotas)
        bitset_free(&quota->nodes);
    vec_free(&constraint->choices);
    vec_free(&constraint->quotas);
    bitset_free(&constraint->nodes);
}
