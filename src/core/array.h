/* Job arrays: which entry holds which task, and how many of them may run. */
#pragma once

#include "core/state.h"

struct array *array_find(const struct core *core, job_id id);
/* The single or the bundle that holds the task; NULL if it is retired or never was. */
struct entry *array_find_task(const struct array *array, uint32_t task);

/* Makes a waiting entry a member, creating the array if need be: a bundle if `tasks` is given,
 * which it takes, and otherwise the task `entry->array_task`. */
void array_join(struct core *core, struct entry *entry, job_id id, struct task_set *tasks);
void array_leave(struct core *core, struct entry *entry);

/* Gives some of a bundle's tasks an entry of their own, which waits as the bundle does. When they
 * are all that it has, that is the bundle itself. array_split() takes the set. */
NEVER_NULL struct entry *array_split(struct core *core, struct entry *bundle,
                                     struct task_set *tasks);
NEVER_NULL struct entry *array_split_task(struct core *core, struct entry *bundle, uint32_t task);

enum phase {
    PHASE_WAITING,
    PHASE_RUNNING,
    PHASE_ENDED,
};

/* Keeps the array's counts as a member moves on. Does nothing for a plain job. */
void array_note_move(struct core *core, struct entry *entry, enum phase from, enum phase to);
void array_set_throttle(struct core *core, struct array *array, uint32_t throttle);
/* Whether the throttle lets a waiting task start. Tasks that have preempted others count as
 * running.
 */
bool array_has_room_for(const struct entry *entry);
/* The job, which need not be of an array, has gained or lost a pledge. */
void array_note_pledge(struct core *core, const struct entry *entry);
