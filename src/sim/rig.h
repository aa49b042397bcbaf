/* The controller's own core on a virtual clock, with a stand-in for each agent and for the clients.
 * Everything reaches it as it would in berthd, and what it would store is thrown away. */
#pragma once

#include "core/core.h"
#include "sim/workload.h"

/* Hears of each script that starts, or is given a new time by which to end. It may not call the
 * rig. `node` is the cluster's own string. */
struct rig_listener {
    void (*launch)(void *context, const char *node, const Launch *launch);
    void *context;
    void (*retime)(void *context, job_id job, seconds end, StepResult__Cause cause);
};

struct rig {
    struct core *core;
    struct rig_listener listener;
    seconds now;
    struct arena scratch;
};

/* Takes the cluster, and brings up every node. `now` must be above 0. `roster` may be NULL. */
void rig_open(struct rig *rig, struct cluster *cluster, const RosterRecords *roster, seconds now,
              struct rig_listener listener);
void rig_close(struct rig *rig);

/* As sacctmgr would. */
int rig_change_roster(struct rig *rig, const ChangeRoster *change, struct error *err);

void rig_set_time(struct rig *rig, seconds now);

/* Returns the job's id, or 0 if it is refused. */
job_id rig_submit(struct rig *rig, const struct submitter *submitter, const JobSpec *spec,
                  struct error *err);
/* Of a job that waits. */
void rig_cancel(struct rig *rig, job_id id);
/* A script has ended on its node. */
void rig_report_end(struct rig *rig, const char *node, StepKey key, StepResult__Cause cause);
/* Lets the scheduler work until it has nothing more to start. */
void rig_schedule(struct rig *rig);

/* What squeue would give as the reason that a job waits. */
Reason rig_reason(struct rig *rig, job_id id);
