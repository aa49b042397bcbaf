/* Running a workload in virtual time. At each instant come the ends, in the order of their starts,
 * then the submissions, and then one pass of the scheduler. */
#pragma once

#include "sim/testbed.h"
#include "sim/variant.h"

/* What became of one job, on the trace's clock. */
struct outcome {
    seconds start;           /* of its last attempt; NO_TIME if it had none */
    seconds wait, last_wait; /* for all of its attempts, and for that one */
    seconds run_time;
    struct amounts held;
    uint32_t preemptions;
    seconds earlier_time; /* that its other attempts ran */
    seconds lost_time;    /* that was run, and not saved, before each preemption */
};

struct schedule {
    const char *label;
    struct variant variant; /* both NULL for what really happened */
    struct amounts capacity;
    struct outcome *outcomes;     /* for each job of the workload */
    VEC(struct outcome) requeued; /* the attempts that were not their jobs' last */
    struct drops drops;           /* the workload's, and those of this run */
};

/* Fills a schedule of which only the variant, and perhaps the label, is set. Those two are then
 * completed from the cluster. Fails if no job ran. */
int replay_run(const struct workload *workload, const struct testbed *testbed,
               struct schedule *schedule, struct error *err);
/* What really happened. False if the workload does not say. */
bool schedule_from_records(const struct workload *workload, const struct testbed *testbed,
                           struct schedule *schedule);
void schedule_free(struct schedule *schedule);
