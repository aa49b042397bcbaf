/* Which account and QOS a job runs under, and whether its user may use them. */
#pragma once

#include "core/state.h"

/* Folds the spec's account and QOS to lower case, fills in the user's defaults, and refuses what
 * does not exist. */
int membership_settle(struct core *core, const char *user, JobSpec *spec, struct error *err);
/* Whether a settled spec may use the partition: by its lists, and by the user's association. */
int membership_check(struct core *core, const char *user, const JobSpec *spec,
                     const struct partition *partition, struct error *err);
/* Both of those, for a user whom slurm.conf itself has given the spec's account and QOS. */
int membership_grant(struct core *core, const char *user, JobSpec *spec,
                     const struct partition *partition, struct error *err);
