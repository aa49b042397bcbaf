/* What the scheduler is told, and asked, about pods that are not simply jobs. A job is made of pods
 * if its parts have `pods`: see model/spec.proto. */
#pragma once

#include "sched/sched.h"

/* A load on a mirrored node that is no job's, such as another scheduler's pod. It has no end, and
 * may be more than the node has. `pod` may be NULL, and nothing is borrowed. A stranger lasts no
 * longer than its scheduler. */
NEVER_NULL struct stranger *sched_add_stranger(struct sched *sched, uint32_t node,
                                               const PodLook *pod, const PodAmounts *amounts);
void sched_remove_stranger(struct sched *sched, struct stranger *stranger);
/* Whether jobs and strangers together hold more of something than the node has, of the things that
 * the grant holds. */
bool sched_is_overfull(const struct sched *sched, const struct grant *grant);
/* Whether a stranger's host port, or anti-affinity either way, keeps the job's pod of that number
 * off the node. */
bool sched_strangers_bar(const struct sched *sched, const struct job *job, size_t pod,
                         uint32_t node);

/* Nobody may preempt the occupying job before then. */
void sched_spare(struct sched *sched, struct job *job, seconds until);

/* What keeps an adopted job of pods off each node at present, as in "0 of 4 nodes can take it: 3
 * have too few GPUs free, and 1 has a taint that it does not tolerate (a=b)". Valid until the next
 * call of any kind. Adds the nanoseconds of work to `work`. */
NEVER_NULL const char *sched_pods_verdict(struct sched *sched, const struct job *job,
                                          int64_t *work);
