/* Whether each node is up. */
#pragma once

#include "core/state.h"

/* Its silence counts from now. */
NEVER_NULL struct host *host_create(struct core *core, const struct node *node);
void host_destroy(struct core *core, struct host *host);
struct host *host_find(const struct core *core, const char *name);
/* NULL too if the node is one of Kubernetes'. */
struct host *host_of_agent(const struct core *core, const char *name);

/* As a host list, in the scratch arena. */
NEVER_NULL const char *nodes_text(struct core *core, const struct bitset *nodes);
/* Adds those of a stored host list that are still configured. */
void nodes_find_known(const struct core *core, const char *list, struct bitset *nodes);

/* Signed by the controller, and dated now. */
void node_give_reason(const struct core *core, NodeRecord *draft, const char *reason);
void node_clear_reason(NodeRecord *draft);
/* Replace the host's record or status with a copy. A draft is a shallow copy of the present one. */
void host_set_record(struct core *core, struct host *host, const NodeRecord *draft);
/* Until an operator resumes it. An earlier drain stays, unless it would end by itself. */
void host_drain(struct core *core, struct host *host, const char *reason);
void host_set_status(struct host *host, const NodeStatus *status);
/* Tells the scheduler whether jobs may start there. */
void host_offer(struct core *core, struct host *host);
/* The same, and lets hooks follow what has changed. */
void host_refresh(struct core *core, struct host *host);
/* Restarts the count of its silence. */
void host_heard(struct core *core, struct host *host);

/* Gives up on everything that runs there. If the agent is connected, it is told to kill it. */
void host_lose_jobs(struct core *core, struct host *host);
/* Ends a job without the processes that its nodes have failed to kill. They become stale. */
void hosts_give_up_on(struct core *core, struct entry *entry);

/* Stale steps keep a node from new jobs until they are reported gone. */
void host_add_stale(struct core *core, struct host *host, StepKey key);
void host_drop_stale(struct core *core, struct host *host, const StepKey *key);

/* The script and the steps that should be running on the node. */
typedef VEC(StepKey) key_vec;
void host_list_steps(const struct core *core, const struct host *host, key_vec *keys);