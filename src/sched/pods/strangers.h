/* Loads that are no job's. Each is taken from every room of its node, for all time.
 *
 * Kubernetes counts GPUs, and the scheduler names them. So the strangers of a node hold as many as
 * they asked for, or all that are free, and are owed the rest as soon as a job gives them up. */
#pragma once

#include "model/allocation.h"

struct fleet;
struct podland;

/* After a job of pods has taken that allocation, or given it up. */
void strangers_follow(struct fleet *fleet, const struct allocation *allocation);
void strangers_free(struct podland *land);
