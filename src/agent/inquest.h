/* A job may die of a GPU's fault, here or on another of its nodes, before the fault is noticed. So
 * the failure of a script that had GPUs waits a moment, for a report that will requeue the job. */
#pragma once

#include "agent/claim.h"
#include "agent/gpus.h"

enum {
    INQUEST_MS = PROBE_PERIOD_MS + 500 /* by then every node has read its GPUs, and reported */
};

/* Each takes a claim that has ended. */
bool inquest_is_needed(const struct claim *claim);
/* Puts the blame in its result, if one of its GPUs has failed and is not yet drained: a controller
 * that has been away hears of results before it hears of faults. */
void inquest_conclude(const struct gpus *gpus, const char *node, struct claim *claim,
                      struct arena *arena);
