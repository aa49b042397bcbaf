#include "options/roster_command.h"

#include <pwd.h>

#include "base/text.h"
#include "base/words.h"
#include "model/message.h"
#include "options/roster_keys.h"

RosterEdit__Verb roster_verb_named(const char *word)
{
    if (word_abbreviates(word, "add", 3) || word_abbreviates(word, "create", 3))
        return ROSTER_EDIT__VERB__ADD;
    if (word_abbreviates(word, "modify", 1) || word_abbreviates(word, "update", 1))
        return ROSTER_EDIT__VERB__MODIFY;
    if (word_abbreviates(word, "delete", 3) || word_abbreviates(word, "remove", 3))
        return ROSTER_EDIT__VERB__DELETE;
    return ROSTER_EDIT__VERB__NO_VERB;
}

RosterEdit__Entity roster_entity_named(const char *word)
{
    if (word_abbreviates(word, "accounts", 1) || word_abbreviates(word, "accts", 4))
        return ROSTER_EDIT__ENTITY__ACCOUNT;
    if (word_abbreviates(word, "users", 1))
        return ROSTER_EDIT__ENTITY__USER;
    if (word_abbreviates(word, "qos", 1))
        return ROSTER_EDIT__ENTITY__QOS;
    if (word_abbreviates(word, "clusters", 2))
        return ROSTER_EDIT__ENTITY__CLUSTER;
    if (word_abbreviates(word, "coordinators", 3))
        return ROSTER_EDIT__ENTITY__COORDINATOR;
    return ROSTER_EDIT__ENTITY__NO_ENTITY;
}

/* The key that bare words and Name= stand for. */
static const char *name_key(RosterEdit__Entity entity)
{
    static const char *const keys[] = {
        [ROSTER_EDIT__ENTITY__NO_ENTITY] = "ID",    [ROSTER_EDIT__ENTITY__ACCOUNT] = "Account",
        [ROSTER_EDIT__ENTITY__USER] = "User",       [ROSTER_EDIT__ENTITY__QOS] = "Name",
        [ROSTER_EDIT__ENTITY__CLUSTER] = "Cluster", [ROSTER_EDIT__ENTITY__COORDINATOR] = "User",
    };
    return keys[entity];
}

static char *unquote(struct arena *arena, const char *text)
{
    size_t length = strlen(text);
    if (length > 1 && strchr("'\"", *text) && text[length - 1] == *text)
        return arena_strndup(arena, text + 1, length - 2);
    return arena_strdup(arena, text);
}

/* Like other names they fold to lower case, unless somebody logs in under just that spelling. */
static const char *fold_logins(struct arena *arena, char *logins)
{
    struct buf folded = {0};
    for (char *login; (login = strsep(&logins, ","));) {
        const char *typed = text_trim(login), *lower = text_lower(arena, typed);
        buf_separate(&folded, ",");
        buf_puts(&folded, !text_equal(typed, lower) && getpwnam(typed) ? typed : lower);
    }
    return arena_take(arena, &folded);
}

/* A key that comes again gives more values to choose from. */
static void add_condition(RosterEdit *edit, Clause *clause, struct arena *arena)
{
    for (size_t i = 0; i < edit->n_where; i++) {
        Clause *known = edit->where[i];
        if (text_equal(known->key, clause->key) && known->op == clause->op) {
            known->value = arena_printf(arena, "%s,%s", known->value, clause->value);
            return;
        }
    }
    MESSAGE_APPEND(arena, edit, where, clause);
}

static unsigned scope_of(const RosterEdit *edit, bool after_set)
{
    bool is_listing = edit->verb == ROSTER_EDIT__VERB__NO_VERB && !after_set;
    if (is_listing && edit->entity != ROSTER_EDIT__ENTITY__QOS)
        return OF_ASSOCIATION | OF_ACCOUNT | OF_USER;
    return roster_scope_of(edit->entity);
}

int roster_read_word(RosterEdit *edit, const char *word, bool after_set, struct arena *arena,
                     struct error *err)
{
    Clause *clause = MESSAGE_NEW(arena, clause);
    const char *equals = strchr(word, '='), *name = "Name";
    if (!equals && after_set)
        return fail(err, ERR_INVALID, "Unknown option: %s: write Key=value after 'set'", word);
    if (equals) {
        if (equals > word && strchr("+-", equals[-1]))
            clause->op = equals[-1] == '+' ? CLAUSE__OPERATOR__ADD : CLAUSE__OPERATOR__REMOVE;
        name = text_trim(arena_strndup(arena, word, (size_t)(equals - word) - (clause->op != 0)));
    }
    const struct roster_key *key =
        roster_key_find(word_abbreviates(name, "names", 1) ? name_key(edit->entity) : name,
                        scope_of(edit, after_set), err);
    if (!key)
        return fail_within(err, "Unknown option: %.200s", word);
    char *value = unquote(arena, text_trim(arena_strdup(arena, equals ? equals + 1 : word)));
    clause->key = key->name;
    clause->value = text_equal(key->name, "User") ? fold_logins(arena, value) : value;

    bool creates = edit->verb == ROSTER_EDIT__VERB__ADD || edit->verb == ROSTER_EDIT__VERB__ENSURE;
    if (creates ? key->traits & KEY_SELECTS : !after_set) {
        add_condition(edit, clause, arena);
        return 0;
    }
    struct roster_row trial = roster_row_blank(arena);
    MESSAGE_APPEND(arena, edit, set, clause);
    return roster_key_set(key, &trial, clause, err);
}

int roster_read_command(ChangeRoster *change, const char *const *words, size_t count,
                        struct arena *arena, struct error *err)
{
    RosterEdit *edit = MESSAGE_NEW(arena, roster_edit);
    edit->verb = count ? roster_verb_named(words[0]) : ROSTER_EDIT__VERB__NO_VERB;
    if (!edit->verb)
        return fail(err, ERR_INVALID, "invalid keyword: %.200s: use add, modify or delete",
                    count ? words[0] : "");
    edit->entity = count > 1 ? roster_entity_named(words[1]) : ROSTER_EDIT__ENTITY__NO_ENTITY;
    if (!edit->entity)
        return fail(err, ERR_INVALID,
                    "No valid entity in %s command: give account, user, qos, coordinator or "
                    "cluster",
                    words[0]);

    bool after_set = false;
    for (size_t i = 2; i < count; i++) {
        if (text_equal_nocase(words[i], "set") || text_equal_nocase(words[i], "where"))
            after_set = text_equal_nocase(words[i], "set");
        else if (roster_read_word(edit, words[i], after_set, arena, err) < 0)
            return -1;
    }
    MESSAGE_APPEND(arena, change, edits, edit);
    return 0;
}
