/* How jobs end, and come back.
 *
 * The first cause decides a job's final state. It then stays "completing", and keeps its
 * resources, until every node has reported that its processes are gone, or cannot kill them. A late
 * report that it ended within its time limit is an earlier cause than that limit. */
#pragma once

#include "core/array.h"

/* These do nothing to a job whose end is decided already, except that a cancel beats a requeue. */
void finish_job(struct core *core, struct entry *entry, JobState state, Reason reason);
void finish_cancel(struct core *core, struct entry *entry, uid_t by);
/* Ends the attempt, if it has not ended, and queues another, which has the entry's hold. */
void finish_requeue(struct core *core, struct entry *entry);
/* Stops a running victim whose grace is over. */
void finish_preempt(struct core *core, struct entry *entry);
/* A node of the job has lost all its processes. Requeues the job if it may be. */
void finish_node_lost(struct core *core, struct entry *entry, struct host *host);
/* The same for one of its GPUs. Its processes are still there, and are stopped. */
void finish_device_lost(struct core *core, struct entry *entry, const char *cause);

void finish_script_ended(struct core *core, struct entry *entry, const StepResult *result);
/* The step has left the job's list. */
void finish_step_ended(struct core *core, struct entry *entry, const StepRecord *step);

/* What the job's log says of why it is being stopped. */
const char *finish_why(const struct entry *entry);
/* Concludes a job whose end is decided, if no process and no epilog of it is left. */
void finish_if_quiet(struct core *core, struct entry *entry);
/* Writes the attempt's last record, and lets go of all that it held. */
void finish_conclude(struct core *core, struct entry *entry, JobRecord *record);
/* Keeps nothing of a finished job but this record, until MinJobAge has passed. */
void finish_keep_record(struct core *core, struct entry *entry, JobRecord *record, enum phase from);
/* Jobs must retire in the order of their ends, so a new MinJobAge applies to all. */
void finish_time_retirement(struct core *core, struct entry *entry);

/* The state that a step's or a script's result stands for. */
JobState result_state(const StepResult *result);
