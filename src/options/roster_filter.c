/* Choosing rows by the clauses of a `where`. */
#include "base/text.h"
#include "options/roster_values.h"

/* Sets the value on a blank row and reads it back, so that MaxWall=60 finds 01:00:00. */
static int add_value(struct roster_condition *condition, const char *value, bool is_qos,
                     struct arena *arena, struct error *err)
{
    const struct roster_key *key = condition->key;
    struct roster_row row = roster_row_blank(arena);
    row.is_qos = is_qos;
    Clause clause = CLAUSE__INIT;
    clause.value = value;
    if (key->type->set(key, &row, &clause, err) < 0)
        return fail_within(err, "Invalid value for %s (%.200s)", key->name, value);
    struct buf text = {0};
    roster_key_put(key, &row, &text);
    vec_push(&condition->values, arena_take(arena, &text));
    return 0;
}

int roster_filter_init(struct roster_filter *filter, const RosterEdit *edit, unsigned scope,
                       struct arena *arena, struct error *err)
{
    *filter =
        (struct roster_filter){ARENA_ARRAY(arena, struct roster_condition, edit->n_where), 0, {0}};
    for (size_t i = 0; i < edit->n_where; i++) {
        const Clause *clause = edit->where[i];
        struct roster_condition *condition = &filter->conditions[filter->count++];
        condition->key = roster_key_find(clause->key, scope, err);
        if (!condition->key)
            return fail_within(err, "Unknown condition: %s", clause->key);
        /* To pass over it would select more than was meant. */
        if (condition->key->instead || condition->key->type == &value_usage ||
            clause->op != CLAUSE__OPERATOR__SET)
            return fail(err, ERR_INVALID, "%s selects nothing: is 'set' missing?", clause->key);
        const char *separators = condition->key->type == &value_tres_limit ? "" : ",";
        char *values = arena_strdup(arena, clause->value);
        for (char *value; (value = strsep(&values, separators));)
            if ((*value || !*clause->value || condition->key->type == &value_text) &&
                add_value(condition, text_trim(value), scope == OF_QOS, arena, err) < 0)
                return -1;
    }
    return 0;
}

static bool is_met(const struct roster_condition *condition, const char *text)
{
    vec_each (value, &condition->values)
        if (text_equal(text, *value) ||
            (condition->key->type->is_list && **value && text_list_has(text, *value)))
            return true;
    return false;
}

bool roster_filter_matches(struct roster_filter *filter, const struct roster_row *row)
{
    for (size_t i = 0; i < filter->count; i++) {
        buf_clear(&filter->scratch);
        roster_key_put(filter->conditions[i].key, row, &filter->scratch);
        if (!is_met(&filter->conditions[i], buf_text(&filter->scratch)))
            return false;
    }
    return true;
}

const string_vec *roster_filter_values(const struct roster_filter *filter, const char *name)
{
    for (size_t i = 0; i < filter->count; i++)
        if (text_equal(filter->conditions[i].key->name, name))
            return &filter->conditions[i].values;
    return NULL;
}

void roster_filter_free(struct roster_filter *filter)
{
    for (size_t i = 0; i < filter->count; i++)
        vec_free(&filter->conditions[i].values);
    buf_free(&filter->scratch);
}
