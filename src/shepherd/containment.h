/* Keeping hold of a step's processes. The shepherd is their subreaper, so each stays its descendant
 * however it daemonises, and "it has no children" means that nothing of the step is left. */
#pragma once

#include "shepherd/step.h"

/* In the shepherd, before any task starts. */
int containment_open(struct error *err);

/* In a new task, before it becomes the user: confines it to the step's CPUs. */
int containment_enter(const struct step *step, struct error *err);

/* To every process of the step. */
void containment_signal(int signal);

/* Of the processes that have ended. */
void containment_usage(Usage *usage);
