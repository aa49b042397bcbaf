/* sacctmgr modify and delete: choosing records by a `where`, and changing them. */
#include "base/text.h"
#include "core/roster/edit.h"
#include "core/roster/rights.h"

struct choice {
    struct roster_draft *draft;
    const RosterEdit *edit;
    struct roster_filter filter;
    VEC(struct association *) associations;
    VEC(struct qos *) qos;
};

static void consider(struct choice *choice, struct association *association)
{
    if (!association || !association->is_listed ||
        (choice->edit->entity == ROSTER_EDIT__ENTITY__USER) != (*association->record->user != 0))
        return;
    struct roster_draft *draft = choice->draft;
    struct roster_row row = roster_row_blank(draft->arena);
    row.cluster = text_lower(draft->arena, settings_of(draft->core)->cluster_name);
    row.association = *association->record;
    if (*row.association.user)
        row.user = *roster_user(draft->roster, row.association.user)->record;
    if (roster_filter_matches(&choice->filter, &row))
        vec_push(&choice->associations, association);
}

/* Those that are named are looked up, so that a long file of edits does not search for each. */
static void choose_associations(struct choice *choice)
{
    struct roster *roster = choice->draft->roster;
    bool of_users = choice->edit->entity == ROSTER_EDIT__ENTITY__USER;
    const string_vec *names = roster_filter_values(&choice->filter, of_users ? "User" : "Account");
    if (choice->edit->entity == ROSTER_EDIT__ENTITY__CLUSTER) {
        consider(choice, roster->root);
        return;
    }
    if (!names) {
        vec_each (association, &roster->associations)
            consider(choice, *association);
        return;
    }
    for (size_t i = 0; i < names->count; i++) {
        const struct user *user = of_users ? roster_find_user(roster, names->at[i]) : NULL;
        if (text_is_among(names->at[i], names->at, i))
            continue;
        if (!of_users)
            consider(choice, roster_find_association(roster, names->at[i], "", ""));
        for (size_t k = 0; user && k < user->associations.count; k++)
            consider(choice, user->associations.at[k]);
    }
}

static void choose_qos(struct choice *choice)
{
    struct roster_row row = roster_row_blank(choice->draft->arena);
    row.is_qos = true;
    vec_each (qos, &choice->draft->roster->qos) {
        row.qos = *(*qos)->record;
        if ((*qos)->is_listed && roster_filter_matches(&choice->filter, &row))
            vec_push(&choice->qos, *qos);
    }
}

static int with_choice(struct roster_draft *draft, const RosterEdit *edit,
                       int (*act)(struct choice *choice, struct error *err), struct error *err)
{
    struct choice choice = {.draft = draft, .edit = edit};
    int result =
        roster_filter_init(&choice.filter, edit, roster_scope_of(edit->entity), draft->arena, err);
    if (result == 0 && edit->entity == ROSTER_EDIT__ENTITY__QOS)
        choose_qos(&choice);
    else if (result == 0 && edit->entity != ROSTER_EDIT__ENTITY__COORDINATOR)
        choose_associations(&choice);
    if (result == 0 && edit->line && !choice.associations.count && !choice.qos.count &&
        edit->entity != ROSTER_EDIT__ENTITY__COORDINATOR)
        warnings_add(&draft->call->warnings, "line %u selects nothing", edit->line);
    if (result == 0)
        result = act(&choice, err);
    roster_filter_free(&choice.filter);
    vec_free(&choice.associations);
    vec_free(&choice.qos);
    return result;
}

/* ---- Modifying ---- */

static int modify_chosen(struct choice *choice, struct error *err)
{
    struct roster_draft *draft = choice->draft;
    vec_each (qos, &choice->qos)
        if (roster_write_qos(draft, choice->edit, (*qos)->record, err) < 0)
            return -1;
    vec_each (association, &choice->associations) {
        if (roster_write_association(draft, choice->edit, (*association)->record, err) < 0)
            return -1;
        const struct user *user = roster_find_user(draft->roster, (*association)->record->user);
        if (user && roster_write_user(draft, choice->edit, user->record, err) < 0)
            return -1;
    }
    return 0;
}

int roster_modify(struct roster_draft *draft, const RosterEdit *edit, struct error *err)
{
    if (edit->entity == ROSTER_EDIT__ENTITY__COORDINATOR)
        return fail(err, ERR_INVALID, "a coordinator can be added or deleted, and not modified");
    if (!edit->n_set)
        return fail(err, ERR_INVALID, "You didn't give me anything to set: add 'set Key=value'");
    return with_choice(draft, edit, modify_chosen, err);
}

/* ---- Deleting ---- */

/* The root account, and the user root's place in it. */
static bool is_permanent(const struct association *association)
{
    const AssociationRecord *record = association->record;
    return text_equal(record->account, ACCOUNT_ROOT) && !*record->partition &&
           (!*record->user || text_equal(record->user, "root"));
}

static int remove_tree(struct roster_draft *draft, struct association *association,
                       struct error *err)
{
    if (!association->is_listed)
        return 0;
    vec_each (child, &association->children)
        if (remove_tree(draft, *child, err) < 0)
            return -1;
    return is_permanent(association) ? 0 : draft_remove_association(draft, association, err);
}

static size_t without(struct arena *arena, const char ***names, size_t count, const char *name)
{
    const char **kept = ARENA_ARRAY(arena, const char *, count);
    size_t kept_count = 0;
    for (size_t i = 0; i < count; i++) {
        const char *item = (*names)[i];
        if (!text_equal(item + (*item == '+' || *item == '-'), name))
            kept[kept_count++] = item;
    }
    *names = kept;
    return kept_count;
}

static int strike_from_association(struct roster_draft *draft,
                                   const struct association *association, const char *name,
                                   struct error *err)
{
    AssociationRecord record = *association->record;
    const char *holder = *record.user ? record.user : record.account;
    if (text_equal(record.default_qos, name))
        return fail(err, ERR_STATE, "%s is the DefaultQOS of %s: change that first", name, holder);
    if (record.n_qos == 1 && text_equal(record.qos[0], name))
        warnings_add(&draft->call->warnings,
                     "%s was the only QOS of some associations, which now have their parents'",
                     name);
    record.n_qos = without(draft->arena, &record.qos, record.n_qos, name);
    if (record.n_qos == association->record->n_qos)
        return 0;
    return draft_put_association(draft, &record, err) ? 0 : -1;
}

static int remove_qos(struct roster_draft *draft, struct qos *qos, struct error *err)
{
    if (text_equal(qos->name, QOS_DEFAULT))
        return fail(err, ERR_INVALID,
                    "the QOS " QOS_DEFAULT " cannot be deleted: take it off the accounts' lists");
    if (draft_remove_qos(draft, qos, err) < 0)
        return -1;
    vec_each (association, &draft->roster->associations)
        if (strike_from_association(draft, *association, qos->name, err) < 0)
            return -1;
    vec_each (other, &draft->roster->qos) {
        QosRecord record = *(*other)->record;
        record.n_preempts = without(draft->arena, &record.preempts, record.n_preempts, qos->name);
        if (record.n_preempts != (*other)->record->n_preempts &&
            !draft_put_qos(draft, &record, err))
            return -1;
    }
    vec_each (partition, &draft->core->cluster->partitions)
        if (text_equal_nocase((*partition)->qos, qos->name))
            warnings_add(&draft->call->warnings,
                         "partition %s names the QOS %s, so its jobs will wait until there is one",
                         (*partition)->name, qos->name);
    return 0;
}

static int delete_chosen(struct choice *choice, struct error *err)
{
    vec_each (qos, &choice->qos)
        if (remove_qos(choice->draft, *qos, err) < 0)
            return -1;
    vec_each (association, &choice->associations) {
        if (is_permanent(*association))
            return fail(err, ERR_INVALID, "You are not allowed to remove root");
        if (remove_tree(choice->draft, *association, err) < 0)
            return -1;
    }
    return 0;
}

/* With no accounts it is from all of the users', and with no users, all of the accounts'. */
static int dismiss(struct choice *choice, struct error *err)
{
    struct roster_draft *draft = choice->draft;
    struct roster_row row = roster_row_blank(draft->arena);
    row.cluster = text_lower(draft->arena, settings_of(draft->core)->cluster_name);
    vec_each (account, &draft->roster->associations) {
        for (size_t i = (*account)->record->n_coordinators; i--;) {
            row.association = *(*account)->record;
            row.association.user = row.association.coordinators[i];
            if (roster_filter_matches(&choice->filter, &row) &&
                roster_set_coordinator(draft, *account, row.association.user, false, err) < 0)
                return -1;
        }
    }
    return 0;
}

int roster_delete(struct roster_draft *draft, const RosterEdit *edit, struct error *err)
{
    if (edit->entity == ROSTER_EDIT__ENTITY__CLUSTER)
        return fail(err, ERR_UNSUPPORTED,
                    "the one cluster cannot be deleted: 'sacctmgr load FILE clean' replaces its "
                    "accounts");
    if (!edit->n_where || edit->n_set)
        return fail(err, ERR_INVALID, "No conditions given to remove, or 'set' among them");
    bool dismisses = edit->entity == ROSTER_EDIT__ENTITY__COORDINATOR;
    return with_choice(draft, edit, dismisses ? dismiss : delete_chosen, err);
}

int roster_clean(struct roster_draft *draft, struct error *err)
{
    struct roster *roster = draft->roster;
    if (rights_check_level(draft->call, USER_RECORD__LEVEL__ADMINISTRATOR, err) < 0)
        return fail(err, ERR_DENIED,
                    "Access/permission denied: only an administrator may load with 'clean'");
    if (remove_tree(draft, roster->root, err) < 0)
        return -1;
    vec_each (user, &roster->users)
        if ((*user)->is_listed && !text_equal((*user)->name, "root") &&
            draft_remove_user(draft, *user, err) < 0)
            return -1;

    struct roster *fresh = roster_create();
    roster_list_root_user(fresh);
    bool is_done = draft_put_user(draft, roster_user(fresh, "root")->record, err);
    vec_each (association, &fresh->associations)
        is_done = is_done && draft_put_association(draft, (*association)->record, err);
    roster_destroy(fresh);
    return is_done ? 0 : -1;
}
