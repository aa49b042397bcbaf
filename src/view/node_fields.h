/* The state of a node, and the sources of the columns that sinfo and scontrol share. */
#pragma once

#include "view/amounts.h"
#include "view/json.h"

/* One of the first five, and any of the flags. The numbers give sinfo's order of states. */
enum node_state {
    NODE_UNKNOWN, /* its agent has never been heard from */
    NODE_DOWN,
    NODE_IDLE,
    NODE_ALLOCATED,
    NODE_MIXED,
    NODE_BASE = 7,
    NODE_DRAIN = 1 << 3,
    NODE_COMPLETING = 1 << 4,
    NODE_SILENT = 1 << 5,
    NODE_MAINTENANCE = 1 << 6,
    NODE_RESERVED = 1 << 7,
};

extern const char *const node_base_names[NODE_MIXED + 1];

unsigned node_state(const NodeInfo *node);
bool node_is_busy(const NodeInfo *node);
/* A share of a CPU counts as one. */
uint32_t node_used_cpus(const NodeInfo *node);
/* Adds what the node has. */
void tres_add_node(struct tres *tres, const NodeInfo *node);

void node_state_words(struct buf *out, const struct row *row); /* mixed+drain */
void node_features(struct buf *out, const struct row *row);
void node_gres(struct buf *out, const struct row *row);      /* gpu:a100:8 */
void node_gres_used(struct buf *out, const struct row *row); /* gpu:a100:2(IDX:0-1) */
void node_address(struct buf *out, const struct row *row);
void node_partitions(struct buf *out, const struct row *row);
void node_tres(struct buf *out, const struct row *row);
void node_tres_used(struct buf *out, const struct row *row);
int64_t node_cpus_used(const struct row *row);

json_t *node_to_json(const struct row *row);
