#include "core/roster/rights.h"

#include "base/text.h"
#include "model/inherit.h"

#define DENIED "Access/permission denied: "

int rights_need_operator(const struct call *call, const char *deed, struct error *err)
{
    if (call->role >= ROLE_OPERATOR)
        return 0;
    return fail(err, ERR_DENIED, DENIED "only an operator may %s%s", deed,
                call->origin->host ? ", on the controller's host or one in AdminHosts" : "");
}

int rights_check_level(const struct call *call, UserRecord__Level level, struct error *err)
{
    if (level == USER_RECORD__LEVEL__ADMINISTRATOR && call->role < ROLE_ADMIN)
        return fail(err, ERR_DENIED, DENIED "only an administrator may make or unmake another");
    return level ? rights_need_operator(call, "make or unmake another", err) : 0;
}

/* The highest account that the caller coordinates, of this one and those above it; or NULL. */
static const struct association *realm_of(const struct call *call,
                                          const struct association *account)
{
    const struct association *realm = NULL;
    for (; account && call->role >= ROLE_USER; account = account->parent)
        if (text_is_among(call->origin->caller->user, account->record->coordinators,
                          account->record->n_coordinators))
            realm = account;
    return realm;
}

int rights_check_beneath(const struct call *call, const struct association *account,
                         struct error *err)
{
    if (call->role >= ROLE_OPERATOR || realm_of(call, account))
        return 0;
    if (!account)
        return rights_need_operator(call, "change the root account", err);
    return fail(err, ERR_DENIED,
                DENIED "only an operator, or a coordinator of %s, may change what is beneath it",
                account->record->account);
}

/* ---- What a coordinator may grant ---- */

static int refuse_beyond(const struct association *realm, const char *what, struct error *err)
{
    return fail(err, ERR_DENIED, DENIED "a coordinator of %s cannot grant %s that it has not",
                realm->record->account, what);
}

static bool is_same_limit(const Limit *a, const Limit *b)
{
    return a && b ? a->value == b->value : a == b;
}

/* What is clear of the realm's own limit, or is as an operator left it, is allowed. */
static int check_limits(const struct association *realm, const struct association *old,
                        const struct association *new, struct error *err)
{
    limit_vec limits = {0};
    association_limits(new, &limits);
    int result = 0;
    vec_each (each, &limits) {
        const Limit *limit = *each;
        if (old && is_same_limit(limit, association_limit(old, limit->kind, limit->tres)))
            continue;
        const Limit *own = association_limit(realm, limit->kind, limit->tres);
        if (limit->kind == LIMIT__KIND__GUARANTEED_TRES)
            result = fail(err, ERR_DENIED, DENIED "only an operator may set GuaranteedTRES");
        else if (own &&
                 (limit->kind == LIMIT__KIND__MIN_PRIO_THRESHOLD ? limit->value < own->value
                                                                 : limit->value > own->value))
            result = refuse_beyond(realm, "room under a limit", err);
    }
    vec_free(&limits);
    return result;
}

static int check_qos(const struct association *realm, const struct association *old,
                     const struct association *new, struct error *err)
{
    string_vec names = {0};
    association_qos(new, &names);
    bool gains = false;
    vec_each (name, &names)
        gains |= !association_has_qos(realm, *name) && !(old && association_has_qos(old, *name));
    vec_free(&names);
    return gains ? refuse_beyond(realm, "a QOS", err) : 0;
}

static bool differ_in_coordinators_alone(const AssociationRecord *old, const AssociationRecord *new)
{
    AssociationRecord same = *new;
    same.coordinators = old->coordinators;
    same.n_coordinators = old->n_coordinators;
    return message_equal(old, &same);
}

int rights_check_association(struct core *core, const struct call *call,
                             const AssociationRecord *record, struct error *err)
{
    if (call->role >= ROLE_OPERATOR)
        return 0;
    const struct association *old =
        roster_find_association(core->roster, record->account, record->user, record->partition);
    if (old && realm_of(call, old) && differ_in_coordinators_alone(old->record, record))
        return 0;
    const struct association new = {
        .record = record,
        .parent = roster_find_association(core->roster,
                                          *record->user ? record->account : record->parent, "", ""),
    };
    if ((old && rights_check_beneath(call, old->parent, err) < 0) ||
        rights_check_beneath(call, new.parent, err) < 0)
        return -1;

    const struct association *realm = realm_of(call, new.parent);
    /* Its members would take with them what an operator gave them in the other realm. */
    if (old && realm_of(call, old->parent) != realm)
        return rights_need_operator(call, "move an account out from under its coordinators", err);
    if (association_priority(&new) >
        MAX(association_priority(realm), old ? association_priority(old) : 0))
        return refuse_beyond(realm, "a priority", err);
    return check_limits(realm, old, &new, err) < 0 ? -1 : check_qos(realm, old, &new, err);
}

int rights_check_user(const struct core *core, const struct call *call, const UserRecord *record,
                      struct error *err)
{
    const struct user *old = roster_find_user(core->roster, record->name);
    UserRecord__Level level = old ? old->record->level : USER_RECORD__LEVEL__NONE;
    if (level != record->level && rights_check_level(call, MAX(level, record->level), err) < 0)
        return -1;
    if (!old || text_equal(old->record->default_account, record->default_account) ||
        text_equal(record->name, call->origin->caller->user))
        return 0;
    /* It was in an account of theirs that a coordinator has just deleted. */
    const struct association *was =
        roster_association(core->roster, old->record->default_account, "", "");
    if (!was->is_listed && realm_of(call, was))
        return 0;
    return rights_need_operator(call, "choose another user's default account", err);
}

bool rights_cover_job(struct core *core, const struct call *call, const struct entry *entry)
{
    /* Not its files or its directory, which it would reach as its owner. */
    static const char keys[] = "account,qos,partition,timelimit,timemin,nice,starttime,"
                               "eligibletime,deadline,dependency,arraytaskthrottle,comment,requeue";
    const Act *act = call->request->act;
    if (!realm_of(call, roster_find_association(core->roster, entry->job.owner->account, "", "")))
        return false;
    for (size_t i = 0; i < act->n_assignments; i++)
        if (!text_list_has(keys, text_lower(&core->scratch, act->assignments[i]->key)))
            return false;
    return true;
}
