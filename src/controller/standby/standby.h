/* Several controllers on one etcd, as the rest of berthd sees them.
 *
 * The leader is a controller like any other, except that each outbox goes past etcd before its own
 * database. The others stand by: they apply the log, turn agents away, and pass their own host's
 * clients on to the leader. Meanwhile their core is empty and frozen. */
#pragma once

#include "controller/controller.h"

/* Begins by standing by. Takes the cluster, and needs the store. */
int standby_open(struct controller *controller, struct cluster *cluster, struct error *err);
void standby_start(struct standby *standby);
/* Before the pump is stopped. */
void standby_stop(struct standby *standby);
/* Once the loop has ended. */
void standby_close(struct standby *standby);

/* On the commit thread. Adds the batch to the log; with NULL, makes sure that this is still the
 * leader, so that what it has to say is not stale. */
int standby_commit(struct standby *standby, const Batch *batch, struct error *err);
void standby_step_down(struct standby *standby, const char *why);
/* `heir` is a packed ControllerInfo. */
void standby_hand_over(struct standby *standby, ProtobufCBinaryData heir);
/* Why this controller does not serve, as a sentence for users. */
const char *standby_excuse(const struct standby *standby);

/* ---- relay.c ---- */

void relay_request(struct peer *client, const Caller *caller, const uint8_t *data, size_t length);
void relay_client_left(const struct peer *client);

/* ---- donor.c ---- */

/* A standby asks for the part of a copy of the database at this offset. */
void donor_serve(struct peer *link, uint64_t offset);
void donor_forget(struct peer *link);

/* ---- detach.c ---- */

/* `berthd --detach`: ends the log, and leaves this database as the one holder of the state. With
 * `force` it does not ask etcd. */
int standby_detach(struct store *store, const struct standby_settings *settings, bool force,
                   struct error *err);
