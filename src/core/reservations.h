/* Advance reservations: making, storing and expiring them. The scheduler honours them. */
#pragma once

#include "core/state.h"

#define RESERVATION_FAMILY "reservation"

int handle_change_reservation(struct core *core, struct call *call, struct error *err);

/* Adds them to a reply that has the nodes, and marks the nodes that are reserved now. */
void reservations_describe(struct core *core, Reply *reply);
/* Tells a new scheduler of them all. */
void reservations_announce(struct core *core);

void reservation_restore(struct core *core, const Entry *stored);
void reservations_free(struct core *core);
