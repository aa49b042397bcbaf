/* What goes wrong with machines. The network has mishaps of its own besides. */
#pragma once

#include "world.h"

/* One fault, of a kind that the run has. Each mends itself within LONGEST_OUTAGE. */
void nemesis_strike(struct world *world);

#define LONGEST_OUTAGE MINUTES(4)
