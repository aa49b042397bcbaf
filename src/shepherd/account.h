/* What the shepherd tells its agent so that the step can be measured. */
#pragma once

#include <sys/resource.h>

#include "shepherd/shepherd.h"

/* Once the last task has been forked: enters them in the claim. */
void account_list_crew(const struct shepherd *shepherd);
/* Adds a task that has ended to the result's usage. */
void account_task(struct shepherd *shepherd, uint32_t task, const struct rusage *used);
/* Fills in the totals of all the processes that have ended. */
void account_total(Usage *usage);
