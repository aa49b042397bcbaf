/* `berth metric`: the figures that a job records about its own attempt. */
#pragma once

#include "core/state.h"

int handle_record_metrics(struct core *core, struct call *call, struct error *err);

void metrics_describe(const struct run *run, JobRecord *record, struct arena *arena);
void metrics_restore(struct run *run, const JobRecord *record);
void metrics_free(struct run *run);
