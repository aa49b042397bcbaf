#include "model/roster.h"

#include <assert.h>

#include "base/text.h"
#include "model/message.h"

static const char *or_root(const char *account)
{
    return *account ? account : ACCOUNT_ROOT;
}

static struct association *look_up(struct roster *roster, const char *account, const char *user,
                                   const char *partition)
{
    const char *names[] = {or_root(account), user, partition};
    buf_clear(&roster->key);
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        buf_add(&roster->key, names[i], strlen(names[i]) + 1);
    return map_get(&roster->associations_by_key, roster->key.data, roster->key.length);
}

/* The record may be the one that the arena holds. */
static const void *replace_record(struct arena *arena, const void *record)
{
    struct arena old = *arena;
    *arena = (struct arena){0};
    const void *copy = message_copy(arena, record);
    arena_free(&old);
    return copy;
}

static void set_blank_record(struct association *association, const char *account, const char *user,
                             const char *partition)
{
    AssociationRecord blank = ASSOCIATION_RECORD__INIT;
    blank.account = account;
    blank.user = user;
    blank.partition = partition;
    blank.shares = 1;
    association->record = replace_record(&association->arena, &blank);
}

static void set_parent(struct association *association, struct association *parent)
{
    assert(!association_is_within(parent, association));
    for (size_t i = association->parent ? association->parent->children.count : 0; i--;)
        if (association->parent->children.at[i] == association)
            vec_remove(&association->parent->children, i);
    association->parent = parent;
    vec_push(&parent->children, association);
}

struct association *roster_association(struct roster *roster, const char *account, const char *user,
                                       const char *partition)
{
    struct association *association = look_up(roster, account, user, partition);
    if (association)
        return association;

    association = NEW(struct association);
    association->index = (uint32_t)roster->associations.count;
    vec_push(&roster->associations, association);
    buf_add(&association->key, roster->key.data, roster->key.length);
    map_put(&roster->associations_by_key, association->key.data, association->key.length,
            association);
    set_blank_record(association, or_root(account), user, partition);

    if (roster->root)
        set_parent(association, roster_association(roster, *user ? account : "", "", ""));
    if (*user) {
        struct user *member = roster_user(roster, user);
        vec_push(&member->associations, association);
    }
    if (*partition) {
        struct association *general = roster_association(roster, account, user, "");
        vec_push(&general->variants, association);
    }
    return association;
}

struct association *roster_find_association(struct roster *roster, const char *account,
                                            const char *user, const char *partition)
{
    struct association *association = look_up(roster, account, user, partition);
    return association && association->is_listed ? association : NULL;
}

struct association *roster_put_association(struct roster *roster, const AssociationRecord *record)
{
    struct association *association =
        roster_association(roster, record->account, record->user, record->partition);
    if (!*record->user && association != roster->root) {
        struct association *parent = roster_association(roster, record->parent, "", "");
        if (parent != association->parent) {
            set_parent(association, parent);
            roster->layout++;
        }
    }
    roster->layout += *record->partition && !association->is_listed;
    roster->edition++;
    roster->last_association_id = MAX(roster->last_association_id, record->id);
    association->is_listed = true;
    association->record = replace_record(&association->arena, record);
    return association;
}

void roster_remove_association(struct roster *roster, struct association *association)
{
    const AssociationRecord *record = association->record;
    roster->layout += *record->partition != '\0';
    roster->edition++;
    association->is_listed = false;
    set_blank_record(association, record->account, record->user, record->partition);
}

struct association *association_in(struct association *association, const char *partition)
{
    vec_each (variant, &association->variants)
        if ((*variant)->is_listed && text_equal_nocase((*variant)->record->partition, partition))
            return *variant;
    return association;
}

bool association_is_within(const struct association *association,
                           const struct association *ancestor)
{
    while (association && association != ancestor)
        association = association->parent;
    return association;
}

/* ---- Users ---- */

void roster_remove_user(struct user *user)
{
    UserRecord blank = USER_RECORD__INIT;
    blank.name = user->name;
    user->is_listed = false;
    user->record = replace_record(&user->arena, &blank);
}

struct user *roster_user(struct roster *roster, const char *name)
{
    struct user *user = map_get_text(&roster->users_by_name, name);
    if (user)
        return user;
    user = ARENA_NEW(&roster->arena, struct user);
    user->name = arena_strdup(&roster->arena, name);
    roster_remove_user(user);
    vec_push(&roster->users, user);
    map_put_text(&roster->users_by_name, user->name, user);
    return user;
}

struct user *roster_find_user(const struct roster *roster, const char *name)
{
    struct user *user = map_get_text(&roster->users_by_name, name);
    return user && user->is_listed ? user : NULL;
}

struct user *roster_put_user(struct roster *roster, const UserRecord *record)
{
    struct user *user = roster_user(roster, record->name);
    user->is_listed = true;
    user->record = replace_record(&user->arena, record);
    return user;
}

/* ---- QOS ---- */

static void set_blank_qos(struct qos *qos)
{
    QosRecord blank = QOS_RECORD__INIT;
    blank.name = qos->name;
    blank.usage_factor = 1;
    qos->record = replace_record(&qos->arena, &blank);
}

struct qos *roster_qos(struct roster *roster, const char *name)
{
    struct qos *qos = map_get_text(&roster->qos_by_name, name);
    if (qos)
        return qos;
    qos = ARENA_NEW(&roster->arena, struct qos);
    qos->index = (uint32_t)roster->qos.count;
    qos->name = arena_strdup(&roster->arena, name);
    set_blank_qos(qos);
    vec_push(&roster->qos, qos);
    map_put_text(&roster->qos_by_name, qos->name, qos);
    return qos;
}

struct qos *roster_find_qos(const struct roster *roster, const char *name)
{
    struct qos *qos = map_get_text(&roster->qos_by_name, name);
    return qos && qos->is_listed ? qos : NULL;
}

struct qos *roster_put_qos(struct roster *roster, const QosRecord *record)
{
    struct qos *qos = roster_qos(roster, record->name);
    roster->edition++;
    roster->last_qos_id = MAX(roster->last_qos_id, record->id);
    qos->is_listed = true;
    qos->record = replace_record(&qos->arena, record);
    return qos;
}

void roster_remove_qos(struct roster *roster, struct qos *qos)
{
    roster->edition++;
    qos->is_listed = false;
    set_blank_qos(qos);
}

/* ---- The whole ---- */

struct roster *roster_create(void)
{
    struct roster *roster = NEW(struct roster);
    tres_names_init(&roster->tres);
    roster->root = roster_association(roster, "", "", "");

    AssociationRecord root = *roster->root->record;
    const char *allowed = QOS_DEFAULT;
    root.id = 1;
    root.description = "default root account";
    root.organization = ACCOUNT_ROOT;
    root.n_qos = 1;
    root.qos = &allowed;
    roster_put_association(roster, &root);

    QosRecord normal = *roster_qos(roster, QOS_DEFAULT)->record;
    normal.id = 1;
    normal.description = "Normal QOS default";
    roster_put_qos(roster, &normal);
    return roster;
}

void roster_list_root_user(struct roster *roster)
{
    AssociationRecord place = *roster_association(roster, "", "root", "")->record;
    place.id = 2;
    roster_put_association(roster, &place);

    UserRecord user = USER_RECORD__INIT;
    user.name = "root";
    user.default_account = ACCOUNT_ROOT;
    user.level = USER_RECORD__LEVEL__ADMINISTRATOR;
    roster_put_user(roster, &user);
}

void roster_destroy(struct roster *roster)
{
    if (!roster)
        return;
    vec_each (association, &roster->associations) {
        vec_free(&(*association)->children);
        vec_free(&(*association)->variants);
        buf_free(&(*association)->key);
        arena_free(&(*association)->arena);
        free(*association);
    }
    vec_each (qos, &roster->qos)
        arena_free(&(*qos)->arena);
    vec_each (user, &roster->users) {
        vec_free(&(*user)->associations);
        arena_free(&(*user)->arena);
    }
    vec_free(&roster->users);
    map_free(&roster->users_by_name);
    vec_free(&roster->associations);
    vec_free(&roster->qos);
    map_free(&roster->associations_by_key);
    map_free(&roster->qos_by_name);
    tres_names_free(&roster->tres);
    arena_free(&roster->arena);
    buf_free(&roster->key);
    free(roster);
}
