/* Keeping hold of a step's processes, and holding them to their job's limits.
 *
 * The shepherd is their subreaper, so each stays its descendant however it daemonises, and "it has
 * no children" means that nothing of the step is left. Where the node has cgroups the tasks are in
 * the step's, and the shepherd stays outside, where no limit or freezer touches it. */
#pragma once

#include "shepherd/step.h"

/* In the shepherd, before it starts any process. */
int containment_open(struct error *err);
/* Makes the step's cgroups. The step must outlive them. */
int containment_confine(const struct step *step, struct arena *arena, struct error *err);
/* Removes them, once its processes are gone. */
void containment_close(void);

/* As fork(). The child is to call containment_enter() before it becomes the user: that puts it in
 * the step's cgroups, and on its CPUs. */
pid_t containment_fork(void);
int containment_enter(const struct step *step, struct error *err);
/* Whether some of the node's devices are closed to the tasks. */
bool containment_hides_devices(void);

/* To every process of the step. */
void containment_signal(int signal);
void containment_freeze(bool frozen);

/* How many processes the kernel has killed for lack of memory, and the limit that binds. */
uint64_t containment_oom_kills(void);
uint64_t containment_memory_mib(void);
