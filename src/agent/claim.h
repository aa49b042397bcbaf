/* Each step has a claim file in the spool, which the agent creates and locks, and hands to the
 * shepherd. The lock lasts exactly as long as one of them holds the file, and the shepherd writes
 * to it before it runs anything. So the file alone tells whether the step ever started. Claims are
 * not synced: they are lost only with the machine, and then the boot id changes. */
#pragma once

#include "agent/spool.h"
#include "wire/shepherd.pb-c.h"

enum claim_state {
    CLAIM_UNUSED, /* nothing was started, and nothing will be */
    CLAIM_HELD,   /* its shepherd lives */
    CLAIM_LOST,   /* its shepherd died at work */
    CLAIM_ENDED,
};

struct claim {
    enum claim_state state;
    pid_t pid; /* the shepherd's, or 0 until it has started */
    const char *mark;
    const Crew *crew; /* once all of its tasks have started */
    StepResult *result;
};

/* Returns the new claim's locked descriptor. */
int claim_create(const struct spool *spool, struct step_id id, struct error *err);
int claim_read(const struct spool *spool, struct step_id id, struct claim *claim,
               struct arena *arena, struct error *err);
/* Kills what a lost shepherd left behind, and returns true once nothing is left. */
bool claim_sweep(const struct spool *spool, const CgroupTree *cgroups, struct step_id id,
                 const struct claim *claim);
void claim_erase(const struct spool *spool, struct step_id id);
