/* A step as a whole: one component, several on different parts of the job, or an sbcast. Whichever
 * it is, it has one number, and one grant and one shepherd on each of its nodes. */
#pragma once

#include "core/state.h"

/* As step_place(). `base` is the part whose id the request names, from which the spec's parts
 * count. The components of a step start together or not at all. */
int step_place_whole(struct core *core, const struct entry *entry, uint32_t base,
                     StepRecord *record, struct error *err);

/* Of a heterogeneous step: fills the launch's `shares`, and then points them at one node. */
void step_list_shares(struct core *core, const StepRecord *record, Launch *launch);
void step_aim_shares(struct core *core, const struct step *step, const struct node *node,
                     Launch *launch);

NEVER_NULL Layout *step_layout_of(NodeGrant *const *grants, size_t count, struct arena *arena);
/* What the job has on the node, in one of its parts; or NULL. */
NodeGrant *step_job_grant(struct core *core, const struct entry *entry, const struct node *node,
                          uint32_t part);
