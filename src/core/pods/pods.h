/* Kubernetes' pods and nodes, as the rest of core/ sees them. wire/kube.proto is the protocol.
 *
 * A pod, or a group of them, is a job of the form PODS. Its start is an order to bind each pod, and
 * its stop an order to evict them. It keeps what it holds until the last is reported gone. Jobs and
 * nodes are stored, and all else is reported again in each session. */
#pragma once

#include "core/state.h"

void pods_create(struct core *core);
/* After the jobs, the hosts and the scheduler have gone. Takes the mirrored nodes out of the
 * cluster. */
void pods_destroy(struct core *core);
/* Returns whether the entry is of a family of theirs. */
bool pods_restore(struct core *core, const Entry *entry);

int handle_kube_report(struct core *core, struct call *call, struct error *err);
int handle_kube_poll(struct core *core, struct call *call, struct error *err);
void pods_client_left(struct core *core, peer_id client);
void pods_skip_time(struct core *core, seconds gap);
/* Answers a waiting poll, if there are orders. */
void pods_send_orders(struct core *core);

/* ---- Nodes ---- */

/* Whether the node is mirrored, and berth-kube keeps it up to date. */
bool pods_host_responds(const struct core *core, const struct host *host);
/* The same, and the scheduler knows it as it is. */
bool pods_host_is_ready(const struct core *core, const struct host *host);
/* Gives a cluster that is to replace the core's the nodes that are mirrored in that. */
void pods_furnish(const struct core *core, struct cluster *cluster);
void pods_reconfigured(struct core *core);
/* Between two schedulers of one cluster: brings its nodes, and the hosts, up to date. */
void pods_impose(struct core *core);
/* Tells a new scheduler, once it has the jobs, what else is on the nodes. */
void pods_follow_scheduler(struct core *core);
/* If nodes have changed since it was made, makes the scheduler anew and returns true. */
bool pods_settle(struct core *core);

/* ---- Jobs ---- */

static inline bool job_is_pods(const struct entry *entry)
{
    return entry->spec->form == JOB_SPEC__FORM__PODS;
}

/* Refuses a submission that has anything of pods in it. */
int pods_check_absent(const JobSpec *spec, struct error *err);
/* Refuses what cannot be done to pods. Any other job passes. */
int pods_check_act(const struct entry *entry, const Act *act, struct error *err);
int pods_check_entry(const struct entry *entry, struct error *err);

/* The rest take only jobs of pods. */
void pods_job_restored(struct core *core, struct entry *entry, const JobSpec *spec);
void pods_job_started(struct core *core, struct entry *entry);
void pods_job_stopped(struct core *core, struct entry *entry);
/* A victim's grace is over. It runs on until all its pods are seen to go, since an eviction may
 * be refused. Returns whether they have. */
bool pods_job_gives_way(struct core *core, struct entry *entry);
bool pods_remain(const struct core *core, const struct entry *entry);
void pods_job_ended(struct core *core, struct entry *entry, const JobRecord *record);
/* What keeps a waiting one off each node, in the scratch arena and without a full stop. */
NEVER_NULL const char *pods_verdict(struct core *core, const struct entry *entry);
