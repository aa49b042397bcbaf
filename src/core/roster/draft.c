#include "core/roster/draft.h"

#include "core/move.h"
#include "core/outbox.h"
#include "core/roster/rights.h"
#include "core/usage.h"

struct roster_draft roster_draft_begin(struct core *core, struct call *call)
{
    return (struct roster_draft){
        .core = core,
        .call = call,
        .roster = core->roster,
        .arena = &core->scratch,
        .last_association_id = core->roster->last_association_id,
        .last_qos_id = core->roster->last_qos_id,
    };
}

struct touch *roster_draft_find(const struct roster_draft *draft, const void *subject)
{
    return map_get(&draft->touches, &subject, sizeof subject);
}

static struct touch *note(struct roster_draft *draft, touch_vec *touches, void *subject,
                          const void *record)
{
    struct touch *touch = roster_draft_find(draft, subject);
    if (touch)
        return touch;
    touch = ARENA_NEW(draft->arena, struct touch);
    touch->subject = subject;
    touch->before = record ? message_copy(draft->arena, record) : NULL;
    map_put(&draft->touches, &touch->subject, sizeof subject, touch);
    vec_push(touches, touch);
    return touch;
}

/* Associations, users and QOS all have these two members. */
#define LISTED_RECORD(subject) ((subject)->is_listed ? (subject)->record : NULL)
#define NOTE(draft, kind, subject) note(draft, &(draft)->kind, subject, LISTED_RECORD(subject))

struct touch *draft_put_association(struct roster_draft *draft, const AssociationRecord *record,
                                    struct error *err)
{
    if (rights_check_association(draft->core, draft->call, record, err) < 0)
        return NULL;
    struct association *association =
        roster_association(draft->roster, record->account, record->user, record->partition);
    struct touch *touch = NOTE(draft, associations, association);
    const AssociationRecord *before = touch->before;
    AssociationRecord numbered = *record;
    if (!numbered.id)
        numbered.id = before ? before->id : draft->roster->last_association_id + 1;
    roster_put_association(draft->roster, &numbered);
    return touch;
}

struct touch *draft_put_user(struct roster_draft *draft, const UserRecord *record,
                             struct error *err)
{
    if (rights_check_user(draft->core, draft->call, record, err) < 0)
        return NULL;
    struct user *user = roster_user(draft->roster, record->name);
    struct touch *touch = NOTE(draft, users, user);
    roster_put_user(draft->roster, record);
    return touch;
}

struct touch *draft_put_qos(struct roster_draft *draft, const QosRecord *record, struct error *err)
{
    if (rights_need_operator(draft->call, "change a QOS", err) < 0)
        return NULL;
    struct qos *qos = roster_qos(draft->roster, record->name);
    struct touch *touch = NOTE(draft, qos, qos);
    QosRecord numbered = *record;
    if (!numbered.id)
        numbered.id = draft->roster->last_qos_id + 1;
    roster_put_qos(draft->roster, &numbered);
    return touch;
}

int draft_remove_association(struct roster_draft *draft, struct association *association,
                             struct error *err)
{
    if (rights_check_beneath(draft->call, association->parent, err) < 0)
        return -1;
    NOTE(draft, associations, association);
    roster_remove_association(draft->roster, association);
    return 0;
}

int draft_remove_user(struct roster_draft *draft, struct user *user, struct error *err)
{
    if (rights_check_level(draft->call, user->record->level, err) < 0)
        return -1;
    NOTE(draft, users, user);
    roster_remove_user(user);
    return 0;
}

int draft_remove_qos(struct roster_draft *draft, struct qos *qos, struct error *err)
{
    if (rights_need_operator(draft->call, "delete a QOS", err) < 0)
        return -1;
    NOTE(draft, qos, qos);
    roster_remove_qos(draft->roster, qos);
    return 0;
}

/* ---- Ending ---- */

static bool differs(const struct touch *touch, const void *after)
{
    return touch->before && after ? !message_equal(touch->before, after) : touch->before != after;
}

static RosterRecords *place_of(RosterChanges *changes, const struct touch *touch, const void *after)
{
    if (!differs(touch, after) && !(after && touch->is_named))
        return NULL;
    return !after ? changes->deleted : touch->before ? changes->modified : changes->added;
}

#define DESCRIBE(draft, changes, kind, type)                                                       \
    vec_each (touch, &(draft)->kind) {                                                             \
        const void *after = LISTED_RECORD((const type *)(*touch)->subject);                        \
        RosterRecords *place = place_of(changes, *touch, after);                                   \
        if (place)                                                                                 \
            MESSAGE_APPEND((draft)->arena, place, kind,                                            \
                           message_copy((draft)->arena, after ? after : (*touch)->before));        \
    }

RosterChanges *roster_draft_describe(const struct roster_draft *draft)
{
    RosterChanges *changes = MESSAGE_NEW(draft->arena, roster_changes);
    changes->added = MESSAGE_NEW(draft->arena, roster_records);
    changes->modified = MESSAGE_NEW(draft->arena, roster_records);
    changes->deleted = MESSAGE_NEW(draft->arena, roster_records);
    DESCRIBE(draft, changes, associations, struct association)
    DESCRIBE(draft, changes, users, struct user)
    DESCRIBE(draft, changes, qos, struct qos)
    return changes;
}

static void follow(struct roster_draft *draft)
{
    if (draft->associations.count || draft->qos.count)
        sched_follow_roster(draft->core->sched);
}

static void finish(struct roster_draft *draft)
{
    vec_free(&draft->associations);
    vec_free(&draft->users);
    vec_free(&draft->qos);
    map_free(&draft->touches);
}

static void store(struct roster_draft *draft, const struct touch *touch, const char *family,
                  const char *name, const void *after)
{
    if (differs(touch, after))
        outbox_put_entry(draft->core, family, name, after);
}

static void reset_usage(struct roster_draft *draft)
{
    bool any = false;
    vec_each (touch, &draft->associations) {
        if ((*touch)->resets_usage)
            usage_reset_association(draft->core, (*touch)->subject);
        any |= (*touch)->resets_usage;
    }
    vec_each (touch, &draft->qos) {
        if ((*touch)->resets_usage)
            usage_reset_qos(draft->core, (*touch)->subject);
        any |= (*touch)->resets_usage;
    }
    if (any)
        follow(draft);
}

static bool changes_node_counts(const struct roster_draft *draft)
{
    static const QosRecord none = QOS_RECORD__INIT;
    vec_each (touch, &draft->qos) {
        const QosRecord *before = (*touch)->before ? (*touch)->before : &none;
        const QosRecord *after = ((const struct qos *)(*touch)->subject)->record;
        if (before->partition_max_nodes != after->partition_max_nodes ||
            before->partition_min_nodes != after->partition_min_nodes)
            return true;
    }
    return false;
}

void roster_draft_commit(struct roster_draft *draft)
{
    follow(draft);
    reset_usage(draft);
    /* A scheduler works out once how many nodes a request may have. */
    if (changes_node_counts(draft))
        move_finish(draft->core, move_begin(draft->core), draft->core->cluster);
    vec_each (touch, &draft->associations) {
        struct association *association = (*touch)->subject;
        const AssociationRecord *record = association->record;
        store(draft, *touch, ASSOCIATION_FAMILY,
              arena_printf(draft->arena, "%s|%s|%s", record->account, record->user,
                           record->partition),
              LISTED_RECORD(association));
    }
    vec_each (touch, &draft->users) {
        const struct user *user = (*touch)->subject;
        store(draft, *touch, USER_FAMILY, user->name, LISTED_RECORD(user));
    }
    vec_each (touch, &draft->qos) {
        struct qos *qos = (*touch)->subject;
        store(draft, *touch, QOS_FAMILY, qos->name, LISTED_RECORD(qos));
    }
    finish(draft);
}

static void undo_associations(struct roster_draft *draft)
{
    /* By way of the root, or one might go back beneath another that is still beneath it. */
    vec_each (touch, &draft->associations) {
        const struct association *association = (*touch)->subject;
        AssociationRecord record = *association->record;
        record.parent = "";
        if (!*record.user)
            roster_put_association(draft->roster, &record);
    }
    vec_each (touch, &draft->associations) {
        if ((*touch)->before)
            roster_put_association(draft->roster, (*touch)->before);
        else
            roster_remove_association(draft->roster, (*touch)->subject);
    }
}

void roster_draft_undo(struct roster_draft *draft)
{
    undo_associations(draft);
    vec_each (touch, &draft->users) {
        if ((*touch)->before)
            roster_put_user(draft->roster, (*touch)->before);
        else
            roster_remove_user((*touch)->subject);
    }
    vec_each (touch, &draft->qos) {
        if ((*touch)->before)
            roster_put_qos(draft->roster, (*touch)->before);
        else
            roster_remove_qos(draft->roster, (*touch)->subject);
    }
    draft->roster->last_association_id = draft->last_association_id;
    draft->roster->last_qos_id = draft->last_qos_id;
    follow(draft);
    finish(draft);
}
