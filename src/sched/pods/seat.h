/* How place() seats a gang: one pod after another, each on the best node that has room and that
 * nothing objects to. A pod that has been seated is not moved to make way for the next. */
#pragma once

#include "sched/place.h"
#include "sched/pods/bearings.h"

/* Adds the grants, or on failure none. The allowance is left to the caller. */
bool gang_seat(struct view *view, struct demand *demand, struct allocation *allocation);
/* Whether nodes' ranks are all that matters: a lone pod, on which no other has any bearing. */
bool gang_goes_by_rank(const struct view *view, const struct gang *gang);
/* As the view has them. */
void gang_take_bearings(struct view *view, const struct gang *gang, struct bearings *bearings);
