/* A run from start to end: a storm of commands and faults, and then calm until the queue drains. */
#pragma once

#include "world.h"

/* Returns only if every check held. `folder` is for the cluster's files. */
void run_play(struct world *world, const char *folder);
