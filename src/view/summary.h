/* A job in brief, as the web interface lists it and as events tell of it. src/web/openapi.json
 * describes the JSON. */
#pragma once

#include <jansson.h>

#include "view/row.h"

#define COMPLETING_NAME "COMPLETING"

struct gpu_amount {
    const char *type; /* "" for any */
    uint64_t milli;
};

/* Amounts are sums over the job's parts. A time that it does not have is 0. */
struct summary {
    uint32_t id, attempt, uid, priority, node_count, exit_code;
    uint32_t tasks; /* how many jobs it stands for: a waiting array is one record */
    JobState state;
    JobRecord__Hold hold;
    bool completing, has_started;
    seconds submit_time, start_time, expected_start, end_time, time_limit;
    seconds suspended_since, suspended_for; /* now, and in the suspensions that are over */
    uint64_t cpu_milli, memory_mib, gpu_milli;
    double gpu_percent; /* negative unless it was measured */
    const char *idle;   /* or NULL */
    const char *label, *name, *user, *account, *qos, *partition, *reason, *nodes, *comment;
    size_t gpu_type_count;
    struct gpu_amount *gpus; /* what gpu_milli is made of: one for each type */
};

/* One block, to free(). The record needs its spec, which `spec` is if the caller has unpacked it.
 */
NEVER_NULL struct summary *summary_of(const JobRecord *job, const JobSpec *spec);
const char *summary_state(const struct summary *job);

json_t *summary_to_json(const struct summary *job);
/* Of a change that has a job or a node. */
json_t *change_to_json(const Change *change);
