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

/* ---- detach.c ---- */

/* `berthd --detach`: ends the log, and leaves this database as the one holder of the state. With
 * --force it does so even if the database cannot be brought level with the log. */
int standby_detach(const struct controller *controller, const struct standby_settings *settings,
                   struct error *err);
