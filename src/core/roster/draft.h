/* Changes to the roster that are not final yet.
 *
 * Each is made in the roster itself, so that the next sees it, and the first change to a record
 * notes what it was. A draft ends in roster_draft_commit() or roster_draft_undo(), and the
 * scheduler must not be called in between. The functions that can fail check the caller's rights.
 */
#pragma once

#include "core/state.h"
#include "model/roster_edit.pb-c.h"

#define ASSOCIATION_FAMILY "association"
#define USER_FAMILY "user"
#define QOS_FAMILY "qos"

/* An association, a user or a QOS that the draft has changed. */
struct touch {
    void *subject;
    const void *before; /* its record, or NULL if it was not listed */
    bool is_named;      /* a command asked to modify it, though it may be as it was */
    bool resets_usage;
};

typedef VEC(struct touch *) touch_vec;

struct roster_draft {
    struct core *core;
    struct call *call;
    struct roster *roster;
    struct arena *arena;
    bool is_dump; /* what Slurm let into one is mended with a warning, rather than refused */
    uint32_t last_association_id, last_qos_id;
    touch_vec associations, users, qos;
    struct map touches; /* by subject */
};

struct roster_draft roster_draft_begin(struct core *core, struct call *call);
/* NULL if the draft has not changed it. */
struct touch *roster_draft_find(const struct roster_draft *draft, const void *subject);

/* These give a new record its id. The account, or an account's parent, must be listed. */
struct touch *draft_put_association(struct roster_draft *draft, const AssociationRecord *record,
                                    struct error *err);
struct touch *draft_put_user(struct roster_draft *draft, const UserRecord *record,
                             struct error *err);
struct touch *draft_put_qos(struct roster_draft *draft, const QosRecord *record, struct error *err);

int draft_remove_association(struct roster_draft *draft, struct association *association,
                             struct error *err);
int draft_remove_user(struct roster_draft *draft, struct user *user, struct error *err);
int draft_remove_qos(struct roster_draft *draft, struct qos *qos, struct error *err);

/* What differs, in the draft's arena. */
NEVER_NULL RosterChanges *roster_draft_describe(const struct roster_draft *draft);
void roster_draft_commit(struct roster_draft *draft);
void roster_draft_undo(struct roster_draft *draft);
