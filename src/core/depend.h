/* Jobs that wait for other jobs. A condition is dropped once it is met. */
#pragma once

#include "core/state.h"

enum verdict {
    VERDICT_MET,
    VERDICT_WAITING,
    VERDICT_NEVER,
};

/* Refuses malformed text, a job that never existed, and a cycle through `entry`, which is NULL for
 * a new job. */
int depend_validate(struct core *core, const struct entry *entry, const char *text,
                    struct error *err);
/* Replaces the job's dependency with valid text. Follow it with depend_split_ready(). */
void depend_set(struct core *core, struct entry *entry, const char *text);
/* For aftercorr: gives each task of a bundle whose counterpart has ended an entry of its own. */
void depend_split_ready(struct core *core, struct entry *entry);
void depend_inherit(struct core *core, struct entry *entry, const struct entry *sibling);
void depend_watch_targets(struct core *core, const struct entry *entry);
void depend_clear(struct entry *entry);

/* Lowers `*wakeup` if time alone will meet a condition. */
enum verdict depend_check(struct core *core, struct entry *entry, seconds *wakeup);

/* `target`, which `dependent` waits for, has started or ended. */
void depend_notice(struct core *core, struct entry *dependent, const struct entry *target);
