/* The keys of `scontrol create reservation` and `scontrol update reservation`. */
#pragma once

#include "core/state.h"

struct reservation_draft {
    ReservationRecord record; /* its strings are borrowed, or in the scratch arena */
    bool chooses_nodes;       /* from `candidates`, in place of those in the record */
    struct bitset candidates; /* to free, even after a failure */
    uint32_t node_count;      /* how many of them, or 0 for all */

    struct core *core;
    const char *nodes, *partition, *features; /* as given, or NULL */
    seconds duration, end_time;               /* as given, or 0 */
};

/* `old` is NULL for a new reservation. */
int reservation_draft_read(struct reservation_draft *draft, struct core *core,
                           const ReservationRecord *old, const ChangeReservation *change,
                           struct error *err);
