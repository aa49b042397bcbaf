#include "core/roster/membership.h"

#include "base/text.h"
#include "model/inherit.h"

#define BAD_ACCOUNT "Invalid account or account/partition combination specified: "
#define BAD_QOS "Invalid qos specification: "

static const char *joined(struct core *core, const string_vec *names)
{
    struct buf text = {0};
    text_join(&text, names->at, names->count, ",");
    return arena_take(&core->scratch, &text);
}

/* The user's listed association that serves the partition, or with NULL any; else NULL. */
static const struct association *find_member(const struct core *core, const char *name,
                                             const char *account, const char *partition)
{
    const struct user *user = roster_find_user(core->roster, name);
    const struct association *found = NULL;
    for (size_t i = 0; user && i < user->associations.count; i++) {
        const struct association *association = user->associations.at[i];
        const AssociationRecord *record = association->record;
        if (!association->is_listed || !text_equal(record->account, account))
            continue;
        if (!partition || text_equal_nocase(record->partition, partition))
            return association;
        if (!*record->partition)
            found = association;
    }
    return found;
}

/* The same, or else the nearest whose settings a job would have. */
static const struct association *find_nearest(struct core *core, const char *user,
                                              const char *account, const char *partition)
{
    const struct association *found = find_member(core, user, account, partition);
    if (!found)
        found = roster_find_association(core->roster, account, "", "");
    return found ? found : core->roster->root;
}

/* ---- Defaults ---- */

static const char *default_account(const struct core *core, const char *name)
{
    const struct user *user = roster_find_user(core->roster, name);
    /* Root is always listed. Where nobody else is, its jobs have no account, like theirs. */
    bool is_unused = core->roster->last_association_id <= 2 && !core->options.emulated &&
                     !settings_of(core)->enforce_associations;
    return user && !is_unused ? user->record->default_account : "";
}

static int refuse_outsider(struct core *core, const char *name, const char *account,
                           struct error *err)
{
    const struct user *user = roster_find_user(core->roster, name);
    if (!user)
        return fail(err, ERR_DENIED,
                    BAD_ACCOUNT "%s has no account: ask an administrator for 'sacctmgr add user'",
                    name);
    string_vec own = {0};
    vec_each (association, &user->associations) {
        const char *other = (*association)->record->account;
        if ((*association)->is_listed && !text_is_among(other, own.at, own.count))
            vec_push(&own, other);
    }
    error_set(err, ERR_DENIED, BAD_ACCOUNT "%s is not a user of %s, only of %s", name, account,
              joined(core, &own));
    vec_free(&own);
    return -1;
}

/* As in Slurm, an association that may use one QOS alone has it as its default. */
static const char *default_qos(const struct association *association)
{
    const char *name = association_default_qos(association);
    if (!*name) {
        string_vec names = {0};
        association_qos(association, &names);
        name = names.count == 1 ? names.at[0] : "";
        vec_free(&names);
    }
    return text_equal(name, QOS_DEFAULT) ? "" : name;
}

static int settle_qos(struct core *core, const char *user, JobSpec *spec, struct error *err)
{
    struct arena *arena = &core->scratch;
    const char *names = spec->parts[0]->partitions;
    const struct partition *usual = core->cluster->default_partition;
    const char *first =
        !*names && usual ? usual->name : arena_strndup(arena, names, strcspn(names, ","));
    spec->qos =
        text_lower(arena, *spec->qos ? spec->qos
                                     : default_qos(find_nearest(core, user, spec->account, first)));
    if (*spec->qos && !roster_find_qos(core->roster, spec->qos))
        return fail(err, ERR_INVALID, BAD_QOS "there is no QOS %.300s: see 'sacctmgr show qos'",
                    spec->qos);
    return 0;
}

int membership_settle(struct core *core, const char *user, JobSpec *spec, struct error *err)
{
    spec->account =
        text_lower(&core->scratch, *spec->account ? spec->account : default_account(core, user));
    if (settings_of(core)->enforce_associations && !find_member(core, user, spec->account, NULL))
        return refuse_outsider(core, user, spec->account, err);
    return settle_qos(core, user, spec, err);
}

/* ---- Partitions ---- */

static bool has_name(const string_vec *names, const char *name)
{
    vec_each (each, names)
        if (text_equal_nocase(*each, name))
            return true;
    return false;
}

/* An account on a list stands for those beneath it too. */
static bool has_account(struct core *core, const string_vec *names, const char *name)
{
    const struct association *account =
        *name && names->count ? roster_find_association(core->roster, name, "", "") : NULL;
    for (; account; account = account->parent)
        if (has_name(names, account->record->account))
            return true;
    return has_name(names, name);
}

static int check_account(struct core *core, const struct partition *partition, const char *account,
                         struct error *err)
{
    const struct access_list *list = &partition->accounts;
    if (list->allowed.count && !has_account(core, &list->allowed, account))
        return fail(err, ERR_DENIED,
                    BAD_ACCOUNT
                    "partition %s is only for the account %s; choose one with --account",
                    partition->name, joined(core, &list->allowed));
    if (!list->allowed.count && has_account(core, &list->denied, account))
        return fail(err, ERR_DENIED,
                    BAD_ACCOUNT
                    "partition %s is closed to the account %s; choose one with --account",
                    partition->name, account);
    return 0;
}

static int check_qos(struct core *core, const struct partition *partition, const char *qos,
                     struct error *err)
{
    const struct access_list *list = &partition->qos_list;
    if (list->allowed.count && !has_name(&list->allowed, qos))
        return fail(err, ERR_DENIED, BAD_QOS "partition %s is only for the QOS %s", partition->name,
                    joined(core, &list->allowed));
    if (!list->allowed.count && has_name(&list->denied, qos))
        return fail(err, ERR_DENIED, BAD_QOS "partition %s is closed to the QOS %s",
                    partition->name, qos);
    return 0;
}

int membership_check(struct core *core, const char *user, const JobSpec *spec,
                     const struct partition *partition, struct error *err)
{
    const char *qos = *spec->qos ? spec->qos : QOS_DEFAULT;
    if (check_account(core, partition, spec->account, err) < 0 ||
        check_qos(core, partition, qos, err) < 0)
        return -1;
    if (!settings_of(core)->enforce_associations)
        return 0;
    const struct association *member = find_member(core, user, spec->account, partition->name);
    if (!member)
        return fail(err, ERR_DENIED, BAD_ACCOUNT "%s may use %s in other partitions, but not in %s",
                    user, spec->account, partition->name);
    if (!settings_of(core)->enforce_qos || association_has_qos(member, qos))
        return 0;

    string_vec names = {0};
    association_qos(member, &names);
    error_set(err, ERR_DENIED, BAD_QOS "in the account %s, %s may not use the QOS %s%s%s",
              spec->account, user, qos, names.count ? ": give --qos with one of " : "",
              joined(core, &names));
    vec_free(&names);
    return -1;
}

int membership_grant(struct core *core, const char *user, JobSpec *spec,
                     const struct partition *partition, struct error *err)
{
    spec->account = text_lower(&core->scratch, spec->account);
    const struct association *account =
        roster_find_association(core->roster, spec->account, "", "");
    if (settings_of(core)->enforce_associations && !(account && account->is_listed))
        return fail(err, ERR_DENIED, "there is no account %s: see 'sacctmgr add account'",
                    spec->account);
    if (settle_qos(core, user, spec, err) < 0 ||
        check_account(core, partition, spec->account, err) < 0)
        return -1;
    return check_qos(core, partition, *spec->qos ? spec->qos : QOS_DEFAULT, err);
}
