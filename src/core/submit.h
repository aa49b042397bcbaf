/* Taking in new jobs. */
#pragma once

#include "core/state.h"

int handle_submit(struct core *core, struct call *call, struct error *err);

/* Takes in a job that the controller has made and checked itself. NULL if the queue is full. */
struct entry *submit_own(struct core *core, const struct owner *owner, JobSpec *spec,
                         struct error *err);

/* Holds a job's or a step's spec, and its payload, to the limits on size. */
int submit_check_sizes(const struct core *core, const void *spec, const Payload *payload,
                       struct error *err);
