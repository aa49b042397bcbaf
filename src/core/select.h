/* Finding the entries that a request names. */
#pragma once

#include "core/state.h"
#include "wire/job_filter.h"

typedef VEC(struct slot) slot_vec;

/* Appends those with an id of `from` or more. A bundle counts if it holds any task that is named.
 */
void select_named(const struct core *core, const JobRef *ref, job_id from, slot_vec *found);
/* By ascending id, without repeats. */
void select_sort(slot_vec *slots);
/* False if the job can be ruled out without making its record. */
bool select_may_match(const struct job_matcher *matcher, const struct entry *entry);
/* Splits off the tasks of a bundle that the reference names. Returns any other entry as it is. */
NEVER_NULL struct entry *select_isolate(struct core *core, const JobRef *ref, struct entry *entry);
