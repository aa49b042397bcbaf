/* Who may change what in the roster. Each check is made before the change, and fails as ERR_DENIED.
 *
 * An operator may change anything but who is an administrator. A coordinator may change what is
 * beneath their account, within what that account has itself. Anyone may choose their own default
 * account. */
#pragma once

#include "core/state.h"

/* `deed` follows "only an operator may". */
int rights_need_operator(const struct call *call, const char *deed, struct error *err);
/* To grant the level, or take it away. */
int rights_check_level(const struct call *call, UserRecord__Level level, struct error *err);
/* To add or remove what is directly beneath the account. */
int rights_check_beneath(const struct call *call, const struct association *account,
                         struct error *err);

/* To put these records. */
int rights_check_association(struct core *core, const struct call *call,
                             const AssociationRecord *record, struct error *err);
int rights_check_user(const struct core *core, const struct call *call, const UserRecord *record,
                      struct error *err);

/* Whether the caller, as a coordinator of the job's account, may do this Act to it. */
bool rights_cover_job(struct core *core, const struct call *call, const struct entry *entry);
