/* Trying placements one after another on a copy of the calendar, which changes no decision.
 *
 * A sketch asks only for room: limits, the order of the queue and its bookings play no part. */
#pragma once

#include "sched/sched.h"

struct sketch;

/* Of the cluster with every node up and idle, or of the usable nodes as they are now. It is valid
 * until the scheduler next changes. */
NEVER_NULL struct sketch *sketch_idle(struct sched *sched);
NEVER_NULL struct sketch *sketch_present(struct sched *sched);
void sketch_destroy(struct sketch *sketch);

void sketch_lose_nodes(struct sketch *sketch, const struct bitset *nodes);
/* Frees what an occupying job holds. */
void sketch_release(struct sketch *sketch, const struct job *job);

/* Places an adopted job among these nodes, or any if that is NULL, and holds the room. The result
 * is the sketch's, and NULL if the job does not fit. */
const struct allocation *sketch_place(struct sketch *sketch, const struct job *job,
                                      const struct bitset *among);
/* How many placements it holds; and takes back all but the first `kept`. */
size_t sketch_count(const struct sketch *sketch);
void sketch_undo(struct sketch *sketch, size_t kept);

/* The work done so far, in roughly microseconds. */
int64_t sketch_work(const struct sketch *sketch);
