/* What users and operators do. */
#pragma once

#include "world.h"

/* Adds the accounts, users and QOS. */
void workload_enrol(struct world *world);
/* One command. */
void workload_take_turn(struct world *world);
void workload_lift_limits(struct world *world);
