/* What must hold of the roster when a draft ends, though it may not between the draft's edits. */
#include "base/text.h"
#include "core/jobs.h"
#include "core/roster/edit.h"
#include "model/inherit.h"

enum {
    MOST_JOBS_NAMED = 20
};

/* ---- Users ---- */

/* One of the user's listed associations in the account, or with NULL in any. */
static const struct association *membership(const struct user *user, const char *account)
{
    vec_each (association, &user->associations)
        if ((*association)->is_listed &&
            (!account || text_equal((*association)->record->account, account)))
            return *association;
    return NULL;
}

static int settle_user(struct roster_draft *draft, struct user *user, struct error *err)
{
    const char *wanted = user->record->default_account;
    if (!user->is_listed || membership(user, wanted))
        return 0;
    const struct association *other = membership(user, NULL);
    if (!other)
        return draft_remove_user(draft, user, err);

    const struct touch *touch = roster_draft_find(draft, user);
    bool is_new_choice =
        touch && (!touch->before ||
                  !text_equal(((const UserRecord *)touch->before)->default_account, wanted));
    if (!draft->is_dump && is_new_choice)
        return fail(err, ERR_INVALID,
                    "%s is not a user of the account %s, so it cannot be their default", user->name,
                    wanted);
    if (!draft->is_dump && roster_find_association(draft->roster, wanted, "", ""))
        return fail(err, ERR_STATE,
                    "You can not remove the default account of a user: first give %s another "
                    "DefaultAccount than %s",
                    user->name, wanted);
    warnings_add(&draft->call->warnings, "the default account of %s is now %s, in place of %s",
                 user->name, other->record->account, wanted);
    UserRecord record = *user->record;
    record.default_account = other->record->account;
    return draft_put_user(draft, &record, err) ? 0 : -1;
}

static int dismiss_the_deleted(struct roster_draft *draft, struct error *err)
{
    vec_each (account, &draft->roster->associations) {
        for (size_t i = (*account)->record->n_coordinators; i--;) {
            const char *name = (*account)->record->coordinators[i];
            if (!roster_find_user(draft->roster, name) &&
                roster_set_coordinator(draft, *account, name, false, err) < 0)
                return -1;
        }
    }
    return 0;
}

/* A user with no association left is deleted. */
static int settle_users(struct roster_draft *draft, struct error *err)
{
    for (size_t i = 0; i < draft->associations.count; i++) {
        const struct association *association = draft->associations.at[i]->subject;
        struct user *user = roster_find_user(draft->roster, association->record->user);
        if (user && settle_user(draft, user, err) < 0)
            return -1;
    }
    bool any_deleted = false;
    for (size_t i = 0; i < draft->users.count; i++) {
        struct user *user = draft->users.at[i]->subject;
        if (settle_user(draft, user, err) < 0)
            return -1;
        any_deleted |= !user->is_listed;
    }
    return any_deleted ? dismiss_the_deleted(draft, err) : 0;
}

/* ---- QOS ---- */

/* Of the association, and of those beneath it that the draft has not changed. */
static int check_default_qos(struct roster_draft *draft, const struct association *association,
                             struct error *err)
{
    const AssociationRecord *record = association->record;
    const char *name = association_default_qos(association);
    if (!association->is_listed)
        return 0;
    if (*name && !association_has_qos(association, name)) {
        error_set(err, ERR_INVALID,
                  "%s%s%s would not have access to its default qos %s: add QOS+=%s, or change "
                  "DefaultQOS",
                  record->user, *record->user ? " in " : "", record->account, name, name);
        if (!draft->is_dump)
            return -1;
        warnings_add(&draft->call->warnings, "%s", err->message);
    }
    vec_each (child, &association->children)
        if (!roster_draft_find(draft, *child) && check_default_qos(draft, *child, err) < 0)
            return -1;
    return 0;
}

/* If `from` may preempt `goal` by some chain, appends that chain backwards. */
static bool find_chain(const struct roster *roster, const struct qos *from, const struct qos *goal,
                       struct bitset *seen, struct buf *chain)
{
    if (bitset_has(seen, from->index))
        return false;
    bitset_add(seen, from->index);
    for (size_t i = 0; i < from->record->n_preempts; i++) {
        const struct qos *next = roster_find_qos(roster, from->record->preempts[i]);
        if (next == goal || (next && find_chain(roster, next, goal, seen, chain))) {
            buf_printf(chain, " < %s", from->name);
            return true;
        }
    }
    return false;
}

static int check_preemption(const struct roster *roster, const struct qos *qos, struct error *err)
{
    struct bitset seen = {0};
    struct buf chain = {0};
    int result = 0;
    if (find_chain(roster, qos, qos, &seen, &chain))
        result = fail(err, ERR_INVALID, "QOS Preemption loop detected: %s%s", qos->name,
                      buf_text(&chain));
    bitset_free(&seen);
    buf_free(&chain);
    return result;
}

/* ---- Jobs ---- */

static bool is_deleted(const struct roster_draft *draft, const void *subject, bool is_listed)
{
    const struct touch *touch = is_listed ? NULL : roster_draft_find(draft, subject);
    return touch && touch->before;
}

static bool loses_association(struct roster_draft *draft, const struct owner *owner)
{
    const struct association *general =
        roster_association(draft->roster, owner->account, owner->user, "");
    if (general->is_listed)
        return false;
    bool loses = is_deleted(draft, general, false) ||
                 is_deleted(draft, general->parent, general->parent->is_listed);
    vec_each (variant, &general->variants)
        loses |= is_deleted(draft, *variant, (*variant)->is_listed);
    return loses;
}

static bool loses_qos(struct roster_draft *draft, const struct entry *entry)
{
    struct arena arena = {0};
    const char *name = spec_unpack(entry->spec, &arena)->qos;
    const struct qos *qos = roster_qos(draft->roster, *name ? name : QOS_DEFAULT);
    arena_free(&arena);
    return is_deleted(draft, qos, qos->is_listed);
}

static int check_jobs(struct roster_draft *draft, struct error *err)
{
    bool of_associations = false, of_qos = false;
    vec_each (touch, &draft->associations)
        of_associations |= !((const struct association *)(*touch)->subject)->is_listed;
    vec_each (touch, &draft->qos)
        of_qos |= !((const struct qos *)(*touch)->subject)->is_listed;
    if (!of_associations && !of_qos)
        return 0;

    struct buf ids = {0};
    size_t count = 0;
    vec_each (slot, &draft->core->slots) {
        const struct entry *entry = slot->entry;
        if (!entry || entry->ending ||
            !((of_associations && loses_association(draft, entry->job.owner)) ||
              (of_qos && loses_qos(draft, entry))))
            continue;
        if (count++ < MOST_JOBS_NAMED) {
            buf_separate(&ids, ",");
            buf_put_number(&ids, slot->id, 0);
        }
    }
    if (count > MOST_JOBS_NAMED)
        buf_printf(&ids, " and %zu more", count - MOST_JOBS_NAMED);
    if (count)
        error_set(err, ERR_STATE, "Job(s) active, cancel job(s) before remove: %s", buf_text(&ids));
    buf_free(&ids);
    return count ? -1 : 0;
}

int roster_check(struct roster_draft *draft, struct error *err)
{
    if (settle_users(draft, err) < 0)
        return -1;
    vec_each (touch, &draft->associations)
        if (check_default_qos(draft, (*touch)->subject, err) < 0)
            return -1;
    vec_each (touch, &draft->qos)
        if (check_preemption(draft->roster, (*touch)->subject, err) < 0)
            return -1;
    return check_jobs(draft, err);
}
