/* Prologs, epilogs, health checks, mail and triggers, as the rest of the core sees them.
 *
 * Each run of such a program is an errand: it is stored with the change that calls for it, sent to
 * an agent as a step of no job, and deleted with the result. So it follows its commit, outlives
 * restarts of either side, and starts once. With none configured, these calls do next to nothing.
 */
#pragma once

#include "core/state.h"

void hooks_create(struct core *core);
void hooks_destroy(struct core *core);
/* Returns false if the entry is of another family. */
bool hooks_restore(struct core *core, const Entry *entry);
/* After the state is restored, and whenever the cluster is replaced. */
void hooks_follow_cluster(struct core *core);
/* Before it is replaced, while node indices are still the old ones. */
void hooks_leave_cluster(struct core *core);
/* The site's files were read again. */
void hooks_reconfigured(struct core *core);
/* One of strigger's events has befallen this controller. */
void hooks_controller_event(struct core *core, Trigger__Event event, const char *name);
/* Adds what has changed to the batch that is being completed. */
void hooks_store(struct core *core);

/* The site's programs; or none, if this core is to run none. */
const struct hook_settings *hooks_of(const struct core *core);

/* ---- Jobs ---- */

/* The job has its allocation. True if prologs come first, and run_release() is left to them. */
bool hooks_delay_start(struct core *core, struct entry *entry);
/* Whether the job is still waiting for them. */
bool hooks_are_preparing(const struct core *core, const struct entry *entry);
/* The job's processes are gone. True if epilogs come first, and finish_if_quiet() is left to them.
 */
bool hooks_delay_end(struct core *core, struct entry *entry);
/* The job waits for nothing more on this node, which still gets its epilog. */
void hooks_node_lost(struct core *core, struct entry *entry, struct host *host);

/* Adds TaskProlog and TaskEpilog. */
void hooks_describe_tasks(const struct core *core, Launch *launch);
/* SrunProlog and SrunEpilog, in the scratch arena; NULL if the site has neither. */
SrunHooks *hooks_for_srun(struct core *core);

/* A running job has a time limit, or another one, or other mail types. */
void hooks_job_timed(struct core *core, const struct entry *entry);
/* The attempt is over, and the entry has moved on. `ran` if it had an allocation. */
void hooks_job_ended(struct core *core, const struct entry *entry, const JobRecord *record,
                     bool ran);
void hooks_dependency_failed(struct core *core, struct entry *entry);

/* ---- Nodes and agents ---- */

/* Its record, or what runs there, may have changed. */
void hooks_host_changed(struct core *core, struct host *host);
/* Of any agent, a login host's too. */
void hooks_greet(struct core *core, peer_id link, const char *name, const Hello *hello);
/* With 0, whichever link it had. */
void hooks_link_lost(struct core *core, peer_id link, const char *name);
/* Of a STEP_HOOK. */
void hooks_take_result(struct core *core, const char *name, const StepResult *result);
