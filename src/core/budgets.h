/* The core's part in limits: refusing a job too many, and ending those whose budget is spent. */
#pragma once

#include "core/state.h"

/* Whether that many more such jobs may be submitted, in place of a waiting job if one is given. */
int budgets_admit(struct core *core, const struct owner *owner, const JobSpec *spec, uint32_t tasks,
                  const struct job *replaced, struct error *err);
void budgets_enforce(struct core *core);
