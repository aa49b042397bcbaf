/* Where an agent keeps its jobs outside its spool: its roots among the cgroups, and its directory
 * under TmpFS. The spool records them before they are made, so whoever comes next can clear them.
 */
#pragma once

#include "agent/janitor.h"
#include "agent/spool.h"
#include "wire/agent.pb-c.h"

struct agent;

struct premises {
    const char *delegated;  /* --jobs-cgroup, or NULL */
    const Premises *record; /* never NULL once they are recovered */
    const char *unenforced; /* see cgroup_tree_gaps(); NULL until they are arranged */
    uint64_t tmp_disk_mib;  /* the size of TmpFS then, or 0 */
    struct arena arena;     /* for every record that there has been: the janitor may have any */
    struct janitor janitor;
};

/* Takes over an earlier agent's, and tells the ledger of the jobs that are in them. */
int premises_recover(struct agent *agent, struct error *err);
/* Makes those that the Welcome calls for. The others last while they have jobs. */
int premises_arrange(struct agent *agent, const Welcome *welcome, struct error *err);
void premises_vacate(struct agent *agent, struct step_id id);
void premises_describe(const struct premises *premises, NodeStatus *status);
/* For an agent that stops with no step running. Removes what has no job in it. */
void premises_leave(struct premises *premises);

/* Without an agent. A spool that records none has empty ones. */
const Premises *premises_read(const struct spool *spool, struct arena *arena, struct error *err);
/* Removes them whole, with every job's share, and waits for that. */
int premises_clear(const Premises *premises, struct error *err);
