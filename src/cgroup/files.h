/* For cgroup/ alone: the kernel's control files, and the directories that have them. */
#pragma once

#include "base/buf.h"
#include "cgroup/totals.h"
#include "cgroup/tree.h"

#define JOB_PREFIX "job_"
#define DAEMONS_LEAF "berth-daemons" /* see cgroup_step_aside() */

/* The powers for which each job, and each step, has a cgroup of its own. */
enum {
    JOB_POWERS = CGROUP_MEMORY | CGROUP_CPUSET | CGROUP_CPU_QUOTA | CGROUP_DEVICES,
    STEP_POWERS = CGROUP_FREEZE | CGROUP_CPU_TIME | CGROUP_MEMORY,
};

struct controller {
    enum cgroup_power power;
    const char *v1, *v2; /* the second is NULL where version 2 needs no controller */
};

extern const struct controller controllers[6];

/* Which levels a root has: see tree.h. */
bool has_job_level(const CgroupRoot *root);
bool has_step_level(const CgroupRoot *root, const StepKey *key);

struct step_directory {
    char name[16];
};

struct step_directory step_directory(const StepKey *key);
/* Both are for free(). A step that has no level of its own has its job's path. */
NEVER_NULL char *job_path(const CgroupRoot *root, const StepKey *key);
NEVER_NULL char *step_path(const CgroupRoot *root, const StepKey *key);

int directory_open(int parent, const char *path);
/* Opens the step's directory in whichever root has it and that power. Returns -1 if none does. */
int step_directory_open(const CgroupTree *tree, const StepKey *step, enum cgroup_power power,
                        bool *is_unified);

/* Replaces `text`. */
bool control_read(int directory, const char *name, struct buf *text);
/* One write. Returns -1 with errno set. */
PRINTF(3, 4) int control_write(int directory, const char *name, const char *format, ...);
/* The number on the line "KEY NUMBER", or 0. */
uint64_t control_value(const char *text, const char *key);

/* These take in the cgroups beneath, since a job that runs as the agent's user may make its own.
 * The walk visits children first. Removal returns false if a process is in the way. */
void directory_walk(int directory, void (*visit)(int directory, void *context), void *context);
void directory_list_processes(int directory, pid_vec *pids);
bool directory_remove(int parent, const char *name);

/* tree.c. Makes the root if it is missing. */
int root_make(const CgroupRoot *root, struct error *err);
/* Gives the children of a cgroup of version 2 the controllers for these powers. */
int controllers_pass_down(int directory, unsigned powers);
