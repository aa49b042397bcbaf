#include "cli/sacct/columns.h"

#include "base/sizes.h"
#include "base/text.h"
#include "cli/sacct/figures.h"
#include "cli/sacct/usage.h"
#include "model/job.h"
#include "model/states.h"
#include "view/job_fields.h"
#include "view/spec_fields.h"
#include "view/topology_fields.h"
#include "view/use_fields.h"

enum {
    OF_JOBS = IS_ADDED << 1,
    OF_STEPS = IS_ADDED << 2,
};

JobState accounted_state(const JobRecord *job)
{
    if (!job->completing)
        return job->state;
    return job->requeue_follows ? JOB_STATE__REQUEUED : JOB_STATE__RUNNING;
}

void accounted_state_name(struct buf *out, const struct row *row)
{
    if (row->step)
        buf_puts(out, job_state_name(row->step->end_time ? row->step->state : JOB_STATE__RUNNING));
    else
        buf_puts(out, job_state_name(accounted_state(row->job)));
}

static void state_and_cause(struct buf *out, const struct row *row)
{
    const JobRecord *job = row->job;
    accounted_state_name(out, row);
    if (!row->step && accounted_state(job) == JOB_STATE__CANCELLED && job->cancelled_by_user) {
        buf_puts(out, " by ");
        buf_put_number(out, job->cancelled_by, 0);
    }
}

static void reason(struct buf *out, const struct row *row)
{
    if (row->step)
        buf_puts(out, row->step->failure);
    else
        row_reason_name(out, row);
    if (!row->step && row->job->state == JOB_STATE__FAILED && *row->job->reason_detail)
        buf_printf(out, ", %s", row->job->reason_detail);
}

/* The script's own status is in its row. A job that was stopped has none, as in Slurm. */
int64_t accounted_wait_status(const struct row *row)
{
    JobState state = row->job->state;
    bool was_stopped = state == JOB_STATE__CANCELLED || state == JOB_STATE__TIMEOUT ||
                       state == JOB_STATE__PREEMPTED || state == JOB_STATE__REQUEUED;
    return was_stopped && !row->step && row->job->script_state ? 0 : row_wait_status(row);
}

static void exit_code(struct buf *out, const struct row *row)
{
    put_exit(out, accounted_wait_status(row));
}

int64_t accounted_start(const struct row *row)
{
    return row_is_waiting(row) ? 0 : row_start(row);
}

int64_t accounted_end(const struct row *row)
{
    return row->step ? row->step->end_time : row->job->end_time;
}

static int64_t submitted(const struct row *row)
{
    return row->step ? row->step->start_time : row->job->submit_time;
}

static int64_t eligible(const struct row *row)
{
    return row->step ? row->step->start_time : row->job->eligible_time;
}

static int64_t waited(const struct row *row)
{
    seconds until = row_is_waiting(row) ? row->display->now : row_start(row);
    return row->job->eligible_time ? MAX(0, until - row->job->eligible_time) : 0;
}

static int64_t cpu_time_waited(const struct row *row)
{
    return waited(row) * row_cpu_milli(row) / MILLI;
}

static int64_t cpu_time_held(const struct row *row)
{
    return row_elapsed(row) * row_cpu_milli(row) / MILLI;
}

static void limit_in_minutes(struct buf *out, const struct row *row)
{
    if (row_time_limit_minutes(row) != NO_NUMBER)
        buf_put_number(out, (uint64_t)row_time_limit_minutes(row), 0);
    else if (row->job->time_limit)
        buf_puts(out, "UNLIMITED");
}

int64_t accounted_node_count(const struct row *row)
{
    return row_has_started(row) ? row_node_count(row) : 0;
}

void accounted_nodes(struct buf *out, const struct row *row)
{
    row_nodes(out, row);
    if (!out->length)
        buf_puts(out, "None assigned");
}

void accounted_layout(struct buf *out, const struct row *row)
{
    if (row->step->key->step == STEP_SCRIPT)
        buf_puts(out, "Unknown");
    else
        row_distribution(out, row);
}

static void tres_given(struct buf *out, const struct row *row)
{
    struct tres tres = row_tres(row);
    if (row_has_started(row))
        tres_put(out, &tres, TRES_AS_SACCT, row->display);
    tres_free(&tres);
}

static void tres_asked(struct buf *out, const struct row *row)
{
    struct tres tres = asked_tres(row);
    tres_put(out, &tres, TRES_AS_SACCT, row->display);
    tres_free(&tres);
}

static void memory_asked(struct buf *out, const struct row *row)
{
    put_size(out, row->totals->memory_mib, UNIT_MIB, row->display);
}

static void submit_line(struct buf *out, const struct row *row)
{
    buf_puts(out, row->step ? row->step->spec->submit_line : row->spec->submit_line);
}

static const struct column columns[] = {
    {"Account", .width = 10, AT(job, account)},
    {"AdminComment", .width = 15, AT(spec, admin_comment), .traits = OF_JOBS},
    {"AllocCPUS", .width = 10, NUMBER(row_cpus)},
    {"AllocNodes", .width = 10, NUMBER(accounted_node_count)},
    {"AllocTRES", .width = 10, TEXT(tres_given)},
    {"AssocID", .width = 7, ZERO},
    {"AveCPU", .width = 10, TEXT(figure_cpu_mean)},
    {"AveCPUFreq", .width = 10, ZERO, .traits = OF_STEPS},
    {"AveDiskRead", .width = 14, TEXT(figure_read_mean)},
    {"AveDiskWrite", .width = 14, TEXT(figure_written_mean)},
    {"AvePages", .width = 10, TEXT(figure_pages_mean)},
    {"AveRSS", .width = 10, TEXT(figure_resident_mean)},
    {"AveVMSize", .width = 10, TEXT(figure_virtual_mean)},
    {"BlockID", .width = 16, FIXED("")},
    {"Cluster", .width = 10, TEXT(row_cluster)},
    {"Comment", .width = 14, AT(spec, comment), .traits = OF_JOBS},
    {"Constraints", .width = 19, AT(part, constraint), .traits = OF_JOBS},
    {"ConsumedEnergy", .width = 14, ZERO},
    {"ConsumedEnergyRaw", .width = 17, ZERO},
    {"Container", .width = 19, FIXED("")},
    {"CPUTime", .width = 10, NUMBER(cpu_time_held), NULL, AS_DURATION},
    {"CPUTimeRAW", .width = 10, NUMBER(cpu_time_held)},
    {"DBIndex", .width = -10, NUMBER(row_job_number)},
    {"DerivedExitCode", .width = 15, TEXT(row_derived_exit), .traits = OF_JOBS},
    {"Elapsed", .width = 10, NUMBER(row_elapsed), NULL, AS_DURATION},
    {"ElapsedRaw", .width = 10, NUMBER(row_elapsed)},
    {"Eligible", .width = 19, NUMBER(eligible), "Unknown", AS_MOMENT},
    {"End", .width = 19, NUMBER(accounted_end), "Unknown", AS_MOMENT},
    {"ExitCode", .width = 8, TEXT(exit_code)},
    {"Flags", .width = 19, FIXED("")},
    {"GID", .width = 6, AT(job, gid), .traits = OF_JOBS},
    {"GPUIdleTime", .width = 11, NUMBER(row_gpu_idle_time), NULL, AS_DURATION, OF_JOBS | IS_ADDED},
    {"GPUUtil", .width = 7, NUMBER(row_gpu_percent), .traits = OF_JOBS | IS_ADDED},
    {"Group", .width = 9, TEXT(row_group), .traits = OF_JOBS},
    {"IdleReclaim", .width = 22, TEXT(row_idle_rule), .traits = OF_JOBS | IS_ADDED},
    {"IdleState", .width = 9, TEXT(row_idle_stage), .traits = OF_JOBS | IS_ADDED},
    {"JobID", .width = -12, TEXT(row_id)},
    {"JobIDRaw", .width = -12, TEXT(row_raw_id)},
    {"JobName", .width = 10, TEXT(row_name)},
    {"Layout", .width = 9, TEXT(accounted_layout), .traits = OF_STEPS},
    {"MaxDiskRead", .width = 12, TEXT(figure_read_extreme)},
    {"MaxDiskReadNode", .width = 15, TEXT(figure_read_node)},
    {"MaxDiskReadTask", .width = 15, NUMBER(figure_read_task)},
    {"MaxDiskWrite", .width = 12, TEXT(figure_written_extreme)},
    {"MaxDiskWriteNode", .width = 16, TEXT(figure_written_node)},
    {"MaxDiskWriteTask", .width = 16, NUMBER(figure_written_task)},
    {"MaxPages", .width = 8, TEXT(figure_pages_extreme)},
    {"MaxPagesNode", .width = 12, TEXT(figure_pages_node)},
    {"MaxPagesTask", .width = 14, NUMBER(figure_pages_task)},
    {"MaxRSS", .width = 10, TEXT(figure_resident_extreme)},
    {"MaxRSSNode", .width = 10, TEXT(figure_resident_node)},
    {"MaxRSSTask", .width = 10, NUMBER(figure_resident_task)},
    {"MaxVMSize", .width = 10, TEXT(figure_virtual_extreme)},
    {"MaxVMSizeNode", .width = 14, TEXT(figure_virtual_node)},
    {"MaxVMSizeTask", .width = 14, NUMBER(figure_virtual_task)},
    {"McsLabel", .width = 12, FIXED("")},
    {"Metrics", .width = 30, TEXT(row_metrics), .traits = OF_JOBS | IS_ADDED},
    {"MinCPU", .width = 10, TEXT(figure_cpu_extreme)},
    {"MinCPUNode", .width = 10, TEXT(figure_cpu_node)},
    {"MinCPUTask", .width = 10, NUMBER(figure_cpu_task)},
    {"NCPUS", .width = 10, NUMBER(row_cpus)},
    {"NNodes", .width = 8, NUMBER(row_node_count)},
    {"NodeList", .width = 15, TEXT(accounted_nodes)},
    {"NTasks", .width = 8, NUMBER(row_task_count), .traits = OF_STEPS},
    {"Partition", .width = 10, AT(totals, partitions), .traits = OF_JOBS},
    {"PreemptedBy", .width = 11, TEXT(row_preemptor), .traits = OF_JOBS | IS_ADDED},
    {"PreemptEligibleTime", .width = 19, AT(job, preempt_eligible_time), "None", AS_MOMENT,
     OF_JOBS | IS_ADDED},
    {"PreemptTime", .width = 19, NUMBER(row_preempt_time), "None", AS_MOMENT, OF_JOBS | IS_ADDED},
    {"Priority", .width = 10, AT(job, priority), .traits = OF_JOBS},
    {"QOS", .width = 10, AT(spec, qos), QOS_DEFAULT, .traits = OF_JOBS},
    {"QOSRAW", .width = 6, FIXED("")},
    {"Reason", .width = 22, TEXT(reason)},
    {"Relaxed", .width = 32, AT(job, relaxed), .traits = OF_JOBS | IS_ADDED},
    {"Replica", .width = 7, NUMBER(row_replica), .traits = OF_JOBS | IS_ADDED},
    {"ReqCPUFreq", .width = 10, FIXED("Unknown")},
    {"ReqCPUFreqGov", .width = 13, FIXED("Unknown")},
    {"ReqCPUFreqMax", .width = 13, FIXED("Unknown")},
    {"ReqCPUFreqMin", .width = 13, FIXED("Unknown")},
    {"ReqCPUS", .width = 8, NUMBER(row_cpus)},
    {"ReqMem", .width = 10, TEXT(memory_asked), .traits = OF_JOBS},
    {"ReqNodes", .width = 8, NUMBER(row_node_count)},
    {"ReqTRES", .width = 10, TEXT(tres_asked), .traits = OF_JOBS},
    {"Reservation", .width = 20, AT(part, reservation), .traits = OF_JOBS},
    {"ReservationId", .width = 8, FIXED("")},
    {"Reserved", .width = 10, NUMBER(waited), NULL, AS_DURATION, OF_JOBS},
    {"ResvCPU", .width = 10, NUMBER(cpu_time_waited), NULL, AS_DURATION, OF_JOBS},
    {"ResvCPURAW", .width = 10, NUMBER(cpu_time_waited), .traits = OF_JOBS},
    {"SharedUplink", .width = 12, NUMBER(row_shared_uplink), NULL, AS_YES_NO, OF_JOBS | IS_ADDED},
    {"Span", .width = 14, AT(job, span), .traits = OF_JOBS | IS_ADDED},
    {"Start", .width = 19, NUMBER(accounted_start), "Unknown", AS_MOMENT},
    {"State", .width = 10, TEXT(state_and_cause)},
    {"Submit", .width = 19, NUMBER(submitted), "Unknown", AS_MOMENT},
    {"SubmitLine", .width = 20, TEXT(submit_line)},
    {"Suspended", .width = 10, NUMBER(row_suspended), NULL, AS_DURATION},
    {"SystemComment", .width = 15, FIXED("")},
    {"SystemCPU", .width = 10, TEXT(used_system_cpu)},
    {"Timelimit", .width = 10, NUMBER(row_time_limit), "Partition_Limit", AS_DURATION, OF_JOBS},
    {"TimelimitRaw", .width = 10, TEXT(limit_in_minutes), "Partition_Limit", .traits = OF_JOBS},
    {"TopologyWait", .width = 12, NUMBER(row_topology_wait), NULL, AS_DURATION, OF_JOBS | IS_ADDED},
    {"TopologyWaitRaw", .width = 15, NUMBER(row_topology_wait), .traits = OF_JOBS | IS_ADDED},
    {"TotalCPU", .width = 10, TEXT(used_total_cpu)},
    {"TRESUsageInAve", .width = 14, TEXT(tres_in_mean)},
    {"TRESUsageInMax", .width = 14, TEXT(tres_in_most)},
    {"TRESUsageInMaxNode", .width = 18, TEXT(tres_in_most_node)},
    {"TRESUsageInMaxTask", .width = 18, TEXT(tres_in_most_task)},
    {"TRESUsageInMin", .width = 14, TEXT(tres_in_least)},
    {"TRESUsageInMinNode", .width = 18, TEXT(tres_in_least_node)},
    {"TRESUsageInMinTask", .width = 18, TEXT(tres_in_least_task)},
    {"TRESUsageInTot", .width = 14, TEXT(tres_in_total)},
    {"TRESUsageOutAve", .width = 15, TEXT(tres_out_mean)},
    {"TRESUsageOutMax", .width = 15, TEXT(tres_out_most)},
    {"TRESUsageOutMaxNode", .width = 19, TEXT(tres_out_most_node)},
    {"TRESUsageOutMaxTask", .width = 19, TEXT(tres_out_most_task)},
    {"TRESUsageOutMin", .width = 15, TEXT(tres_out_least)},
    {"TRESUsageOutMinNode", .width = 19, TEXT(tres_out_least_node)},
    {"TRESUsageOutMinTask", .width = 19, TEXT(tres_out_least_task)},
    {"TRESUsageOutTot", .width = 15, TEXT(tres_out_total)},
    {"UID", .width = 6, AT(job, uid), .traits = OF_JOBS},
    {"User", .width = 9, AT(job, user), .traits = OF_JOBS},
    {"UserCPU", .width = 10, TEXT(used_user_cpu)},
    {"WCKey", .width = 10, AT(spec, wckey), .traits = OF_JOBS},
    {"WCKeyID", .width = 10, ZERO, .traits = OF_JOBS},
    {"WorkDir", .width = 20, AT(process, work_dir), .traits = OF_JOBS},
};

const struct columns sacct_columns = COLUMNS(columns);

bool sacct_column_applies(const struct column *column, const struct row *row)
{
    return !(column->traits & (row->step ? OF_JOBS : OF_STEPS));
}
