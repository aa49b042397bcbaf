/* Steps: the runs of srun inside a job. */
#pragma once

#include "core/state.h"

/* In the scratch arena. */
NEVER_NULL StepStarted *step_describe_routes(struct core *core, const struct step *step);

int handle_start_step(struct core *core, struct call *call, struct error *err);
/* Serves a parked StartStep again. True if it has now had its final reply. */
bool step_retry(struct core *core, const struct origin *origin, const Request *request);

/* Adds a running step to the job, with a copy of the record. */
NEVER_NULL struct step *step_create(struct entry *entry, const StepRecord *record);
void step_destroy(struct step *step);
/* NULL unless it still runs. */
struct step *step_find(const struct entry *entry, const StepKey *key);
/* Which of the step's grants is on this node and has not reported, or -1. */
int step_pending_on(const struct step *step, const struct host *host);

void step_launch_on(struct core *core, struct step *step, uint32_t grant);
void step_stop(struct core *core, struct step *step, JobState state, const char *why);
void step_signal(struct core *core, struct step *step, uint32_t signal);
void step_retime(struct core *core, struct step *step);

/* Either may end the step, and with it the job. */
void step_result(struct core *core, struct step *step, uint32_t grant, const StepResult *result);
void step_node_lost(struct core *core, struct step *step, const struct host *host);
