/* The roster's requests, and its stored records. */
#pragma once

#include "core/state.h"

int handle_change_roster(struct core *core, struct call *call, struct error *err);
int handle_list_roster(struct core *core, struct call *call, struct error *err);

/* Does nothing with an entry of another family. Call sched_follow_roster() after the last. */
void accounts_restore(struct core *core, const Entry *entry);

/* Lists whoever started an emulated cluster, if that is the caller and they are not listed: as an
 * administrator, in a new account of their own name. */
void accounts_enrol_starter(struct core *core, struct call *call);
