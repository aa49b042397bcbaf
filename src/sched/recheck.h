/* Whether nodes that were chosen some time ago still meet the rules that they were chosen by. */
#pragma once

#include "sched/scheduler.h"

/* For an allocation from the store, since labels may have changed: whether the demand's hard rules
 * allow these nodes. Those about other jobs are the calendar's to judge. */
bool recheck_nodes(struct sched *sched, struct demand *demand, const struct allocation *allocation);
/* For a booking or a pledge that comes due. Other jobs owe nothing to its soft rules about tags, so
 * those that they have broken meanwhile now count as relaxed. */
void recheck_wishes(const struct sched *sched, const struct demand *demand,
                    struct allocation *allocation);
