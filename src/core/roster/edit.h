/* Carrying out sacctmgr's edits on a draft. After a failure the draft must be undone. */
#pragma once

#include "core/roster/draft.h"
#include "options/roster_keys.h"

/* add.c: ADD and ENSURE. */
int roster_add(struct roster_draft *draft, const RosterEdit *edit, struct error *err);
/* What a line of a dump says that may refer to later lines. The first goes before all edits, and
 * the second after. */
int roster_add_early(struct roster_draft *draft, const RosterEdit *edit, struct error *err);
int roster_add_late(struct roster_draft *draft, const RosterEdit *edit, struct error *err);
/* Makes the user a coordinator of the account, or with `is` false no longer one. */
int roster_set_coordinator(struct roster_draft *draft, const struct association *account,
                           const char *user, bool is, struct error *err);

/* alter.c. */
int roster_modify(struct roster_draft *draft, const RosterEdit *edit, struct error *err);
int roster_delete(struct roster_draft *draft, const RosterEdit *edit, struct error *err);
/* Leaves the accounts and users of a new cluster. */
int roster_clean(struct roster_draft *draft, struct error *err);

/* write.c: each applies the edit's `set` clauses to the row's record of that kind, checks
 * the result, and puts it. */
int roster_write_association(struct roster_draft *draft, const RosterEdit *edit,
                             const AssociationRecord *record, struct error *err);
int roster_write_user(struct roster_draft *draft, const RosterEdit *edit, const UserRecord *record,
                      struct error *err);
int roster_write_qos(struct roster_draft *draft, const RosterEdit *edit, const QosRecord *record,
                     struct error *err);
/* The value that the edit sets the key of that full name to, in lower case; or NULL. */
const char *roster_edit_value(struct roster_draft *draft, const RosterEdit *edit, const char *key);

/* check.c: what can only be judged once every edit is made. */
int roster_check(struct roster_draft *draft, struct error *err);
