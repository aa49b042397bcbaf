/* An agent's cgroups: in each hierarchy that it can use, a root beneath its own cgroup.
 *
 *     ROOT/job_7.0/step_batch
 *
 * The job's level has the limits, and the step's holds the processes. Each directory costs time at
 * every start, so version 1 has as few as will do:
 *
 *     ROOT/job_7.0               where there are only limits, and only if the job has such; and
 *                                for the script, where there is only memory
 *     ROOT/job_7.0.step_batch    where there are no limits */
#pragma once

#include "base/error.h"
#include "model/containment.pb-c.h"

/* What a hierarchy can do. The numbers are kept in spools. */
enum cgroup_power {
    CGROUP_FREEZE = 1 << 0, /* and so to find every process */
    CGROUP_CPU_TIME = 1 << 1,
    CGROUP_MEMORY = 1 << 2,
    CGROUP_CPUSET = 1 << 3,
    CGROUP_CPU_QUOTA = 1 << 4,
    CGROUP_DEVICES = 1 << 5,
};

/* plan.c */

/* Version 2 gives no controllers to the children of a cgroup that has processes. So a process that
 * is alone in its cgroup moves to a leaf of it, which its children inherit. To be called before the
 * first fork. */
void cgroup_step_aside(void);

/* The roots called `name` that this process could make for a site's wishes. Makes nothing, and adds
 * to `obstacles` the reason for each power that it wants and cannot have. Under version 2 the root
 * is beneath `delegated`, a path as in /proc/self/cgroup, if that is given and exists. */
NEVER_NULL CgroupTree *cgroup_tree_plan(const char *name, const char *delegated,
                                        const Containment *wishes, struct arena *arena,
                                        struct warnings *obstacles);

/* tree.c */

/* Makes the roots that are missing. One that cannot be made is taken out of the tree. */
void cgroup_tree_make(CgroupTree *tree, struct warnings *obstacles);
/* Removes each root that has no process, with all beneath it. */
void cgroup_tree_remove(const CgroupTree *tree);

/* Of the roots that are not former. `tree` may be NULL, here and below. */
unsigned cgroup_tree_powers(const CgroupTree *tree);
/* "cgroup/v1", "cgroup/v2" or "subreaper". */
NEVER_NULL const char *cgroup_tree_means(const CgroupTree *tree);
/* What jobs are not held to, and why: "memory,devices (the reasons)", or "". */
NEVER_NULL const char *cgroup_tree_gaps(const CgroupTree *tree, const Containment *wishes,
                                        const struct warnings *obstacles, struct arena *arena);
