/* The accounts, users and QOS of a run: from a file, or else those of the history's own cluster. */
#pragma once

#include "sim/rig.h"

/* Zeroed is none. It borrows from the workload. */
struct accounts {
    const char *path;
    const ChangeRoster *edits;
    const RosterRecords *records;
};

static inline bool accounts_exist(const struct accounts *accounts)
{
    return accounts->edits || accounts->records;
}

/* `path` may be NULL. */
int accounts_load(struct accounts *accounts, const char *path, struct workload *workload,
                  struct error *err);
/* On a rig that was opened with `records`: makes the edits, and then adds each user of the workload
 * to the accounts that they used, where those exist. */
int accounts_install(const struct accounts *accounts, const struct workload *workload,
                     struct rig *rig, struct error *err);
