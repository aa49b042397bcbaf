/* When a job started, for after:JOB+MINUTES. The delay may outlast the job's stay in memory. */
#pragma once

#include "core/state.h"

#define PAST_START_FAMILY "past start"

/* Keeps the start of the condition's target until its delay is over. */
void past_start_keep(struct core *core, const struct condition *condition, seconds start_time);
/* 0 if none is kept. */
seconds past_start_find(const struct core *core, const struct condition *condition);

void past_start_restore(struct core *core, const Entry *entry);
void past_starts_free(struct core *core);
