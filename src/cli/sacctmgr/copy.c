/* A copy of the controller's roster, and the rows that are read from it. */
#include "base/text.h"
#include "cli/sacctmgr/sacctmgr.h"
#include "model/inherit.h"
#include "options/roster_values.h"

static void note_coordinators(struct copy *copy, const AssociationRecord *record)
{
    for (size_t i = 0; i < record->n_coordinators; i++) {
        string_vec *realms = map_get_text(&copy->realms, record->coordinators[i]);
        if (!realms) {
            realms = ARENA_NEW(copy->arena, string_vec);
            map_put_text(&copy->realms, record->coordinators[i], realms);
        }
        vec_push(realms, record->account);
    }
}

int copy_fetch(struct copy *copy, struct session *session, struct error *err)
{
    Empty empty = EMPTY__INIT;
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_LIST_ROSTER;
    request.list_roster = &empty;
    const Reply *reply = client_call(&session->client, &request, &session->arena, err);
    if (!reply)
        return -1;

    const RosterRecords *records = reply->roster;
    *copy = (struct copy){
        .records = records,
        .roster = roster_create(),
        .cluster = text_lower(&session->arena, reply->cluster),
        .arena = &session->arena,
    };
    for (size_t i = 0; i < records->n_associations; i++) {
        roster_put_association(copy->roster, records->associations[i]);
        note_coordinators(copy, records->associations[i]);
    }
    for (size_t i = 0; i < records->n_users; i++)
        roster_put_user(copy->roster, records->users[i]);
    for (size_t i = 0; i < records->n_qos; i++)
        roster_put_qos(copy->roster, records->qos[i]);
    return 0;
}

void copy_free(struct copy *copy)
{
    map_each (entry, &copy->realms)
        vec_free((string_vec *)entry->value);
    map_free(&copy->realms);
    roster_destroy(copy->roster);
}

static int compare_siblings(const void *a, const void *b)
{
    const AssociationRecord *left = (*(const struct association *const *)a)->record,
                            *right = (*(const struct association *const *)b)->record;
    int order = COMPARE(!*left->user, !*right->user);
    order = order ? order : strcmp(left->account, right->account);
    order = order ? order : strcmp(left->user, right->user);
    return order ? order : strcmp(left->partition, right->partition);
}

association_vec copy_children(const struct association *association)
{
    association_vec children = {0};
    vec_each (child, &association->children)
        if ((*child)->is_listed)
            vec_push(&children, *child);
    vec_sort(&children, compare_siblings);
    return children;
}

/* ---- Rows ---- */

/* Moves a vector's items to the arena, as a repeated field of the record. */
#define TAKE(arena, record, field, vec)                                                            \
    do {                                                                                           \
        vec_reserve(vec, 1);                                                                       \
        (record)->field = arena_memdup(arena, (vec)->at, (vec)->count * sizeof(void *));           \
        (record)->n_##field = (vec)->count;                                                        \
        vec_free(vec);                                                                             \
    } while (0)

static void inherit(AssociationRecord *record, const struct association *association,
                    struct arena *arena)
{
    limit_vec limits = {0};
    association_limits(association, &limits);
    vec_sort(&limits, limit_compare);
    TAKE(arena, record, limits, &limits);

    string_vec names = {0};
    association_qos(association, &names);
    TAKE(arena, record, qos, &names);

    record->default_qos = association_default_qos(association);
    record->sets_priority = association_priority_source(association) != NULL;
    record->priority = association_priority(association);
}

static void add_accounts(string_vec *names, const struct association *association)
{
    if (*association->record->user)
        return;
    vec_push(names, association->record->account);
    vec_each (child, &association->children)
        add_accounts(names, *child);
}

/* Sorted, and each once. Frees the names. */
static const char *take_names(string_vec *names, struct arena *arena)
{
    struct buf text = {0};
    vec_sort(names, text_compare);
    for (size_t i = 0; i < names->count; i++) {
        if (i && text_equal(names->at[i], names->at[i - 1]))
            continue;
        buf_separate(&text, ",");
        buf_puts(&text, names->at[i]);
    }
    vec_free(names);
    return arena_take(arena, &text);
}

static const char *realms_of(const struct copy *copy, const char *user, enum view view)
{
    const string_vec *realms = map_get_text(&copy->realms, user);
    if (!realms)
        return "";
    string_vec names = {0};
    vec_each (realm, realms) {
        if (view == AS_SET)
            vec_push(&names, *realm);
        else
            add_accounts(&names, roster_association(copy->roster, *realm, "", ""));
    }
    return take_names(&names, copy->arena);
}

const char *copy_coordinators(const struct copy *copy, const struct association *association)
{
    string_vec names = {0};
    for (; association; association = association->parent)
        for (size_t i = 0; i < association->record->n_coordinators; i++)
            vec_push(&names, association->record->coordinators[i]);
    return take_names(&names, copy->arena);
}

struct roster_row copy_row(const struct copy *copy, const struct association *association,
                           enum view view)
{
    struct roster_row row = roster_row_blank(copy->arena);
    row.cluster = copy->cluster;
    row.association = *association->record;
    if (view == AS_IN_FORCE)
        inherit(&row.association, association, copy->arena);
    const struct user *user = roster_find_user(copy->roster, row.association.user);
    if (user) {
        row.user = *user->record;
        row.coordinates = realms_of(copy, user->name, view);
        row.association.description = association->parent->record->description;
        row.association.organization = association->parent->record->organization;
    }
    return row;
}

struct roster_row copy_qos_row(const struct copy *copy, const struct qos *qos)
{
    struct roster_row row = roster_row_blank(copy->arena);
    row.is_qos = true;
    row.qos = *qos->record;
    return row;
}
