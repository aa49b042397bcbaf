/* Who may preempt, and how: the settings of slurm.conf and of a QOS. */
#pragma once

#include "base/times.h"

enum preempt_type {
    PREEMPT_NOTHING,
    PREEMPT_BY_PARTITION, /* preempt/partition_prio */
    PREEMPT_BY_QOS,
};

struct preempt_settings {
    enum preempt_type type;
    const char *mode; /* the cluster's, which is already folded into each partition */
    seconds exempt_time;
    uint32_t min_exempt_priority; /* jobs of higher priority are safe; 0 if none is */
    bool youngest_first, reclaim_licenses;
};

/* What becomes of a job that is preempted. */
enum fate {
    FATE_SPARED,
    FATE_CANCELLED,
    FATE_REQUEUED,
};

struct preempt_mode {
    enum fate fate;
    bool within;      /* by its peers too, if they have a higher priority */
    bool by_priority; /* by nobody who has not */
};

/* From a PreemptMode such as "REQUEUE,WITHIN", in either case. One that names no fate has that of
 * `inherited`. SUSPEND spares, since a suspended job keeps its GPUs. */
struct preempt_mode preempt_mode_read(const char *text, struct preempt_mode inherited);
