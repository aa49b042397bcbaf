/* The core's side of job_submit.lua. A request that must pass it is served twice: first to make the
 * question, and then, by core_filtered(), with the answer. Nothing is kept in between. */
#pragma once

#include "core/state.h"

/* Whether the request in hand has yet to pass the filter. */
static inline bool filter_is_due(const struct core *core)
{
    return *settings_of(core)->filter_script && !core->filtered;
}

/* Adds a job that an update names to the question. */
void filter_add_job(struct core *core, struct call *call, const struct entry *entry, uint32_t part);
/* Sends the question, and defers the reply. */
int filter_ask(struct core *core, struct call *call);

/* Fails if the filter refused the whole request. */
int filter_check(const struct core *core, struct error *err);
/* What it made of the update of this job, or NULL if it refused that. */
const FilteredUpdate *filter_find_update(const struct core *core, const struct entry *entry,
                                         uint32_t part, struct error *err);
