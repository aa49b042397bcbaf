/* A controller's lease, which a thread of its own keeps alive: loading a large state, or a slow
 * commit, does not cost it. A lease that has lapsed is replaced.
 *
 * It decides only when another may lead. No answer's truth rests on it, or on any clock. */
#pragma once

#include "etcd/gateway.h"

struct lease;

struct lease *lease_start(const struct etcd_settings *settings, seconds life, struct error *err);
/* Revokes it, if etcd answers, so that nobody waits for it to lapse. */
void lease_stop(struct lease *lease);

/* 0 unless it was renewed within its life. */
int64_t lease_id(struct lease *lease);
/* Says that the controller still makes progress. After a minute with no such word, the lease is
 * left to lapse. */
void lease_reassure(struct lease *lease);

/* One that nobody renews. Returns its id, or -1. */
int64_t lease_grant(struct etcd *etcd, seconds life, struct error *err);
