/* Taking single devices out of service. A job that has one keeps it, and no other is given it. */
#pragma once

#include "core/state.h"

/* Adds the indices of the node's devices that a list names: gpu:0, gpu:2-3, nic, island:1, numa:0
 * or ALL. Fails if the node has no such thing. */
int devices_select(const struct node *node, const char *list, struct bitset *devices,
                   struct error *err);

/* The indices of those that the record has as drained, and the node still has. */
void devices_drained(const struct node *node, const NodeRecord *record, struct bitset *devices);
/* Makes those the drained ones of the draft. */
void devices_record_drained(const struct node *node, const struct bitset *devices,
                            struct arena *arena, NodeRecord *draft);
