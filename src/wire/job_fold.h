/* Deep queues are mostly sweeps: runs of jobs that differ only in id, name and times. A listing
 * sends the first of each run whole, and those few fields for the rest. */
#pragma once

#include "model/message.h"
#include "wire/request.pb-c.h"

/* Adds the record to the reply's `jobs`, or to its `followers`. It is borrowed. */
void job_fold(Reply *reply, JobRecord *record, struct arena *arena);
/* Makes `jobs` the whole list again. Records of a run share all that they point to. */
void job_unfold(Reply *reply, struct arena *arena);
