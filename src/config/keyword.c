#include "config/keyword.h"

#include "base/text.h"

const struct keyword *keyword_find(const struct keyword_table *table, const char *name)
{
    for (size_t i = 0; i < table->count; i++)
        if (text_equal_nocase(table->keys[i].name, name))
            return &table->keys[i];
    return NULL;
}

void keyword_explain_unknown(const struct keyword_table *table, const char *name, struct error *err)
{
    struct suggestion near = {.typed = name};
    for (size_t i = 0; i < table->count; i++)
        suggestion_offer(&near, table->keys[i].name);
    if (near.best)
        error_set(err, ERR_INVALID, "unknown %s %s (did you mean %s?)", table->what, name,
                  near.best);
    else
        error_set(err, ERR_INVALID, "unknown %s %s", table->what, name);
}

/* Plugins are named with or without their prefix: "task/none" or "none". */
static bool word_is_met(const char *word, const string_vec *met)
{
    const char *slash = strchr(word, '/');
    vec_each (known, met)
        if (text_equal_nocase(word, *known) || (slash && text_equal_nocase(slash + 1, *known)))
            return true;
    return false;
}

static bool value_is_met(struct reader *reader, const struct keyword *key, const char *value)
{
    string_vec words = {0}, met = {0};
    text_split(&reader->arena, value, ", ", &words);
    text_split(&reader->arena, key->met, ",", &met);
    bool all = true;
    vec_each (word, &words)
        all = all && word_is_met(*word, &met);
    vec_free(&words);
    vec_free(&met);
    return all;
}

int keyword_apply(struct reader *reader, const struct keyword *key, const char *value, void *target,
                  struct error *err)
{
    max_align_t dropped;
    void *field = key->field ? (char *)target + key->field - 1 : (void *)&dropped;
    if (key->parse && key->parse(reader, value, field, err) < 0)
        return fail_within(err, "%s", key->name);

    /* A value is shown only where others would do, since some are passwords. */
    if (key->instead && !key->met)
        reader_warn(reader, reader->place, "%s has no effect: %s", key->name, key->instead);
    else if (key->instead && !value_is_met(reader, key, value))
        reader_warn(reader, reader->place, "%s=%s has no effect: %s", key->name, value,
                    key->instead);
    return 0;
}

static void warn_of_repeat(struct reader *reader, const struct keyword *key,
                           const struct pair *first, const struct pair *second)
{
    reader_warn(reader, second->place, "%s is given twice, on %s and line %u: the last one counts",
                key->name, reader_cite(reader, first->place, second->place), second->place.line);
}

bool pairs_apply(struct reader *reader, const struct keyword_table *table, const struct pair *pairs,
                 size_t count, void *target)
{
    struct error err;
    const struct pair **given = NEW_ARRAY(const struct pair *, table->count);
    for (size_t i = 0; i < count; i++) {
        const struct keyword *key = keyword_find(table, pairs[i].key);
        if (!key) {
            keyword_explain_unknown(table, pairs[i].key, &err);
            reader_warn(reader, pairs[i].place, "%s is ignored", err.message);
            continue;
        }
        const struct pair **slot = &given[key - table->keys];
        if (*slot)
            warn_of_repeat(reader, key, *slot, &pairs[i]);
        *slot = &pairs[i];
    }

    bool good = true;
    for (size_t i = 0; i < table->count; i++) {
        /* Empty is unset, except that a row may clear a list which DEFAULT gave it. */
        value_parser *parse = table->keys[i].parse;
        if (!given[i] || (!*given[i]->value && parse != conf_pair && parse != conf_nodes))
            continue;
        reader->place = given[i]->place;
        if (keyword_apply(reader, &table->keys[i], given[i]->value, target, &err) < 0) {
            reader_error(reader, given[i]->place, "%s", err.message);
            good = false;
        }
    }
    free(given);
    return good;
}

void parameters_apply(struct reader *reader, const struct keyword_table *table, const char *value,
                      void *target)
{
    string_vec words = {0};
    text_split(&reader->arena, value, ", ", &words);
    struct pair *pairs = ARENA_ARRAY(&reader->arena, struct pair, words.count);
    for (size_t i = 0; i < words.count; i++) {
        size_t length = strcspn(words.at[i], "=");
        pairs[i] = (struct pair){
            .key = arena_strndup(&reader->arena, words.at[i], length),
            .value = words.at[i][length] ? words.at[i] + length + 1 : "yes",
            .place = reader->place,
        };
    }
    pairs_apply(reader, table, pairs, words.count, target);
    vec_free(&words);
}
