#include "model/states.h"

#include "base/text.h"

static const struct {
    const char *name, *code;
} states[] = {
    [JOB_STATE__PENDING] = {"PENDING", "PD"},
    [JOB_STATE__RUNNING] = {"RUNNING", "R"},
    [JOB_STATE__SUSPENDED] = {"SUSPENDED", "S"},
    [JOB_STATE__COMPLETED] = {"COMPLETED", "CD"},
    [JOB_STATE__CANCELLED] = {"CANCELLED", "CA"},
    [JOB_STATE__FAILED] = {"FAILED", "F"},
    [JOB_STATE__TIMEOUT] = {"TIMEOUT", "TO"},
    [JOB_STATE__NODE_FAIL] = {"NODE_FAIL", "NF"},
    [JOB_STATE__PREEMPTED] = {"PREEMPTED", "PR"},
    [JOB_STATE__DEADLINE] = {"DEADLINE", "DL"},
    [JOB_STATE__OUT_OF_MEMORY] = {"OUT_OF_MEMORY", "OOM"},
    [JOB_STATE__REQUEUED] = {"REQUEUED", "RQ"},
};

static const char *const reasons[] = {
    [REASON__NONE] = "None",
    [REASON__PRIORITY] = "Priority",
    [REASON__RESOURCES] = "Resources",
    [REASON__DEPENDENCY] = "Dependency",
    [REASON__DEPENDENCY_NEVER] = "DependencyNeverSatisfied",
    [REASON__BEGIN_TIME] = "BeginTime",
    [REASON__HELD_USER] = "JobHeldUser",
    [REASON__HELD_ADMIN] = "JobHeldAdmin",
    [REASON__HELD_RESTORED] = "JobHeldRestored",
    [REASON__HELD_MAX_REQUEUE] = "JobHoldMaxRequeue",
    [REASON__ARRAY_TASK_LIMIT] = "JobArrayTaskLimit",
    [REASON__NODE_NOT_AVAILABLE] = "ReqNodeNotAvail",
    [REASON__PARTITION_DOWN] = "PartitionDown",
    [REASON__PARTITION_INACTIVE] = "PartitionInactive",
    [REASON__PARTITION_NODE_LIMIT] = "PartitionNodeLimit",
    [REASON__PARTITION_TIME_LIMIT] = "PartitionTimeLimit",
    [REASON__PARTITION_CONFIG] = "PartitionConfig",
    [REASON__BAD_CONSTRAINTS] = "BadConstraints",
    [REASON__LICENSES] = "Licenses",
    [REASON__RESERVATION] = "Reservation",
    [REASON__NON_ZERO_EXIT] = "NonZeroExitCode",
    [REASON__RAISED_SIGNAL] = "RaisedSignal",
    [REASON__TIME_LIMIT] = "TimeLimit",
    [REASON__NODE_DOWN] = "NodeDown",
    [REASON__LAUNCH_FAILURE] = "JobLaunchFailure",
    [REASON__PAST_DEADLINE] = "DeadLine",
    [REASON__INACTIVE_LIMIT] = "InactiveLimit",
    [REASON__MEMORY_LIMIT] = "OutOfMemory",
    [REASON__PROLOG] = "Prolog",
    [REASON__LIMIT] = "QOSResourceLimit",
};

/* A newer controller may send values that this table lacks. */
const char *job_state_name(JobState state)
{
    return (size_t)state < ARRAY_LEN(states) ? states[state].name : "UNKNOWN";
}

const char *job_state_code(JobState state)
{
    return (size_t)state < ARRAY_LEN(states) ? states[state].code : "?";
}

bool job_state_parse(const char *text, JobState *state)
{
    for (size_t i = 0; i < ARRAY_LEN(states); i++) {
        if (text_equal_nocase(text, states[i].name) || text_equal_nocase(text, states[i].code)) {
            *state = (JobState)i;
            return true;
        }
    }
    return false;
}

const char *reason_name(Reason reason)
{
    return (size_t)reason < ARRAY_LEN(reasons) ? reasons[reason] : "Unknown";
}
