/* Which of a step's ranks run on which node: the first word of --distribution. */
#pragma once

#include "base/error.h"

/* The ranks are dealt to the nodes in turn, a plane at a time, and a full node is passed over. So
 * block is one endless plane, and cyclic is planes of one. */
int distribution_parse(const char *text, uint32_t *plane, struct error *err);

/* Fills `ranks` with the tasks[node] ranks of that node, in ascending order. */
void ranks_of_node(const uint32_t *tasks, size_t node_count, uint32_t plane, size_t node,
                   uint32_t *ranks);
