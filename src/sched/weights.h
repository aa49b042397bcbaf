/* The order in which each shape takes nodes.
 *
 * A node's own Weight gives way to the NodeWeights of the partition, those to the NodeWeights of
 * the partition's QOS, and those to the job's QOS's. Shapes with the same three share one ranking.
 */
#pragma once

#include "base/map.h"
#include "model/roster.h"

struct sched;
struct shape;

struct weights {
    uint32_t *of_nodes;  /* their own, by index */
    struct map rankings; /* by their texts */
    struct buf of_qos;   /* the texts of all QOS, when last read */
    bool are_stale;
};

void weights_init(struct sched *sched);
void weights_free(struct sched *sched);

/* Sets `shape->weight_ranks`, for jobs of that QOS. */
void weights_assign(struct sched *sched, struct shape *shape, const struct qos *qos);
/* Notes whether the NodeWeights of any QOS have changed. */
void weights_follow_roster(struct sched *sched);
/* Ranks the nodes again if any weight has changed, and has the bookings made again. */
void weights_refresh(struct sched *sched);
