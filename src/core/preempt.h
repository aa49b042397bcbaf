/* Carrying out the scheduler's decisions to preempt.
 *
 * A victim is warned at once, runs on through its grace, and is then stopped. That is not undone
 * if its preemptor goes away, since it may already be saving its work in order to exit. */
#pragma once

#include "core/state.h"

/* Warns the victims, and gives the job its pledge. */
void preempt_begin(struct core *core, const struct decision *decision);
/* Stores that jobs have lost their pledges. Returns whether any had. */
bool preempt_note_lapses(struct core *core);

/* Whether a victim that exits by itself in that state has been preempted rather than finished. */
bool preempt_explains_exit(struct core *core, const struct entry *entry, JobState state);

/* Adds to the record of an unfinished job. */
void preempt_describe(const struct core *core, const struct entry *entry, JobRecord *record,
                      struct arena *arena);
/* Tells a new scheduler that a job is leaving, or what a job's record says that it was pledged. */
void preempt_recall_victim(struct core *core, struct entry *entry);
void preempt_recall_pledge(struct core *core, struct entry *entry, const JobRecord *record);
