/* The columns of a reservation, which scontrol and sinfo share. */
#pragma once

#include "view/column.h"

extern const struct columns reservation_keys, reservation_members;

/* What `sinfo -T` prints. */
void reservations_print_table(const Reply *site, const struct display *display, bool with_heading);
void reservations_print_json(const Reply *site, const struct display *display);
