/* sacctmgr add, and the lines of a dump. */
#include "base/text.h"
#include "core/roster/edit.h"
#include "options/roster_values.h"

/* Whom an edit names. */
struct names {
    string_vec accounts, users, partitions, qos, clusters;
};

static int read_names(struct roster_draft *draft, const RosterEdit *edit, struct names *names,
                      struct error *err)
{
    bool of_users = edit->entity == ROSTER_EDIT__ENTITY__USER,
         of_people = of_users || edit->entity == ROSTER_EDIT__ENTITY__COORDINATOR,
         of_qos = edit->entity == ROSTER_EDIT__ENTITY__QOS;
    const struct {
        const char *key;
        string_vec *list;
        bool fits;
    } keys[] = {
        {"Account", &names->accounts, of_people || edit->entity == ROSTER_EDIT__ENTITY__ACCOUNT},
        {"User", &names->users, of_people},
        {"Partition", &names->partitions, of_users},
        {"Name", &names->qos, of_qos},
        {"Cluster", &names->clusters, !of_qos},
    };
    for (size_t i = 0; i < edit->n_where; i++) {
        const Clause *clause = edit->where[i];
        string_vec *list = NULL;
        for (size_t k = 0; k < ARRAY_LEN(keys); k++)
            if (keys[k].fits && text_equal(keys[k].key, clause->key))
                list = keys[k].list;
        if (!list || clause->op != CLAUSE__OPERATOR__SET)
            return fail(err, ERR_INVALID, "Unknown option: %.200s does not fit here", clause->key);
        char *values = list == &names->users ? arena_strdup(draft->arena, clause->value)
                                             : text_lower(draft->arena, clause->value);
        for (char *name; (name = strsep(&values, ","));) {
            if (!*(name = text_trim(name)))
                continue;
            if (roster_check_name(name, err) < 0)
                return -1;
            vec_push(list, name);
        }
    }
    return 0;
}

static void names_free(struct names *names)
{
    vec_free(&names->accounts);
    vec_free(&names->users);
    vec_free(&names->partitions);
    vec_free(&names->qos);
    vec_free(&names->clusters);
}

static bool names_this_cluster(const struct roster_draft *draft, const struct names *names)
{
    vec_each (name, &names->clusters)
        if (text_equal_nocase(*name, settings_of(draft->core)->cluster_name))
            return true;
    return !names->clusters.count;
}

static struct association *need_account(struct roster_draft *draft, const char *name,
                                        struct error *err)
{
    struct association *account = roster_find_association(draft->roster, name, "", "");
    if (!account)
        error_set(err, ERR_NOT_FOUND, "This account '%s' doesn't exist: add it first", name);
    return account;
}

static int add_association(struct roster_draft *draft, const RosterEdit *edit, const char *account,
                           const char *user, const char *partition, struct error *err)
{
    const struct association *known =
        roster_find_association(draft->roster, account, user, partition);
    if (known && edit->verb == ROSTER_EDIT__VERB__ADD)
        return 0;
    AssociationRecord record = known ? *known->record : roster_row_blank(draft->arena).association;
    record.account = account;
    record.user = user;
    record.partition = partition;
    return roster_write_association(draft, edit, &record, err);
}

static int add_accounts(struct roster_draft *draft, const RosterEdit *edit, struct names *names,
                        struct error *err)
{
    if (!names->accounts.count)
        return fail(err, ERR_INVALID, "Need name of account to add");
    vec_each (name, &names->accounts)
        if (add_association(draft, edit, *name, "", "", err) < 0)
            return -1;
    return 0;
}

static int add_user(struct roster_draft *draft, const RosterEdit *edit, const struct names *names,
                    const char *name, struct error *err)
{
    vec_each (account, &names->accounts) {
        if (!need_account(draft, *account, err))
            return -1;
        vec_each (partition, &names->partitions)
            if (add_association(draft, edit, *account, name, *partition, err) < 0)
                return -1;
    }
    const struct user *known = roster_find_user(draft->roster, name);
    UserRecord record = USER_RECORD__INIT;
    record.name = name;
    record.default_account = names->accounts.at[0];
    return roster_write_user(draft, edit, known ? known->record : &record, err);
}

static int add_users(struct roster_draft *draft, const RosterEdit *edit, struct names *names,
                     struct error *err)
{
    const char *default_account = roster_edit_value(draft, edit, "DefaultAccount");
    if (!names->users.count)
        return fail(err, ERR_INVALID, "Need name of user to add");
    if (!names->accounts.count && default_account && *default_account)
        vec_push(&names->accounts, default_account);
    if (!names->accounts.count)
        return fail(err, ERR_INVALID, "Need name of account to add user to: give Account=");
    if (!names->partitions.count)
        vec_push(&names->partitions, "");
    vec_each (name, &names->users)
        if (add_user(draft, edit, names, *name, err) < 0)
            return -1;
    return 0;
}

static QosRecord new_qos(struct roster_draft *draft, const char *name)
{
    QosRecord record = roster_row_blank(draft->arena).qos;
    record.name = record.description = name;
    return record;
}

static int add_qos(struct roster_draft *draft, const RosterEdit *edit, struct names *names,
                   struct error *err)
{
    if (!names->qos.count)
        return fail(err, ERR_INVALID, "Need name of qos to add");
    vec_each (name, &names->qos) {
        const struct qos *known = roster_find_qos(draft->roster, *name);
        QosRecord record = new_qos(draft, *name);
        if (!(known && edit->verb == ROSTER_EDIT__VERB__ADD) &&
            roster_write_qos(draft, edit, known ? known->record : &record, err) < 0)
            return -1;
    }
    return 0;
}

/* The one cluster always exists, so adding it only sets its limits. */
static int add_cluster(struct roster_draft *draft, const RosterEdit *edit, struct names *names,
                       struct error *err)
{
    if (!names_this_cluster(draft, names)) {
        bool loads = edit->verb == ROSTER_EDIT__VERB__ENSURE;
        warnings_add(&draft->call->warnings, "%s the cluster %s: this one is %s (ClusterName)",
                     loads ? "the file is of" : "nothing is done for", names->clusters.at[0],
                     settings_of(draft->core)->cluster_name);
        if (!loads)
            return 0;
    }
    return edit->n_set ? roster_write_association(draft, edit, draft->roster->root->record, err)
                       : 0;
}

int roster_set_coordinator(struct roster_draft *draft, const struct association *account,
                           const char *user, bool is, struct error *err)
{
    const AssociationRecord *old = account->record;
    if (text_is_among(user, old->coordinators, old->n_coordinators) == is)
        return 0;
    AssociationRecord record = *old;
    record.n_coordinators = 0;
    record.coordinators = NULL;
    for (size_t i = 0; i < old->n_coordinators; i++)
        if (!text_equal(old->coordinators[i], user))
            MESSAGE_APPEND(draft->arena, &record, coordinators, old->coordinators[i]);
    if (is) {
        MESSAGE_APPEND(draft->arena, &record, coordinators, user);
        qsort(record.coordinators, record.n_coordinators, sizeof user, text_compare);
    }
    return draft_put_association(draft, &record, err) ? 0 : -1;
}

static int appoint(struct roster_draft *draft, const struct names *names, struct error *err)
{
    vec_each (name, &names->accounts) {
        const struct association *account = need_account(draft, *name, err);
        if (!account)
            return -1;
        vec_each (user, &names->users) {
            if (!roster_find_user(draft->roster, *user))
                return fail(err, ERR_NOT_FOUND, "This user '%s' doesn't exist: add it first",
                            *user);
            if (roster_set_coordinator(draft, account, *user, true, err) < 0)
                return -1;
        }
    }
    return 0;
}

static int add_coordinators(struct roster_draft *draft, const RosterEdit *edit, struct names *names,
                            struct error *err)
{
    if (!names->users.count || !names->accounts.count || edit->n_set)
        return fail(err, ERR_INVALID, "give Account= and Names=, and nothing else");
    return appoint(draft, names, err);
}

/* ---- The three passes ---- */

typedef int adder(struct roster_draft *draft, const RosterEdit *edit, struct names *names,
                  struct error *err);

static int run(struct roster_draft *draft, const RosterEdit *edit, adder *add, struct error *err)
{
    struct names names = {0};
    int result = read_names(draft, edit, &names, err);
    if (result == 0 && add != add_cluster && !names_this_cluster(draft, &names))
        result = fail(err, ERR_NOT_FOUND, "This cluster '%s' doesn't exist: this one is %s",
                      names.clusters.at[0], settings_of(draft->core)->cluster_name);
    if (result == 0)
        result = add(draft, edit, &names, err);
    names_free(&names);
    return result;
}

int roster_add(struct roster_draft *draft, const RosterEdit *edit, struct error *err)
{
    static adder *const adders[] = {
        [ROSTER_EDIT__ENTITY__ACCOUNT] = add_accounts,
        [ROSTER_EDIT__ENTITY__USER] = add_users,
        [ROSTER_EDIT__ENTITY__QOS] = add_qos,
        [ROSTER_EDIT__ENTITY__CLUSTER] = add_cluster,
        [ROSTER_EDIT__ENTITY__COORDINATOR] = add_coordinators,
    };
    return run(draft, edit, adders[edit->entity], err);
}

static int declare_qos(struct roster_draft *draft, UNUSED const RosterEdit *edit,
                       struct names *names, struct error *err)
{
    vec_each (name, &names->qos) {
        const struct qos *known = roster_find_qos(draft->roster, *name);
        QosRecord record = new_qos(draft, *name);
        record.id = known ? known->record->id : 0;
        if ((!known || draft->call->request->change_roster->clean) &&
            !draft_put_qos(draft, &record, err))
            return -1;
    }
    return 0;
}

int roster_add_early(struct roster_draft *draft, const RosterEdit *edit, struct error *err)
{
    bool declares =
        edit->verb == ROSTER_EDIT__VERB__ENSURE && edit->entity == ROSTER_EDIT__ENTITY__QOS;
    return declares ? run(draft, edit, declare_qos, err) : 0;
}

static int appoint_users(struct roster_draft *draft, const RosterEdit *edit, struct names *names,
                         struct error *err)
{
    names->accounts.count = 0;
    text_split(draft->arena, roster_edit_value(draft, edit, "Coordinator"), ",", &names->accounts);
    /* A user's record serves all of Slurm's clusters, and so may name another's accounts. */
    for (size_t i = edit->verb == ROSTER_EDIT__VERB__ENSURE ? names->accounts.count : 0; i--;) {
        if (!need_account(draft, names->accounts.at[i], err)) {
            warnings_add(&draft->call->warnings, "there is no account %s to be a coordinator of",
                         names->accounts.at[i]);
            vec_remove(&names->accounts, i);
        }
    }
    return appoint(draft, names, err);
}

int roster_add_late(struct roster_draft *draft, const RosterEdit *edit, struct error *err)
{
    return roster_edit_value(draft, edit, "Coordinator") ? run(draft, edit, appoint_users, err) : 0;
}
