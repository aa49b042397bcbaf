/* scontrol show job, and show step. */

#include <inttypes.h>

#include "base/sizes.h"
#include "base/text.h"
#include "cli/scontrol/record.h"
#include "model/job.h"
#include "model/rule.h"
#include "view/job_fields.h"
#include "view/job_json.h"
#include "view/spec_fields.h"
#include "view/step_walk.h"
#include "view/topology_fields.h"
#include "view/use_fields.h"
#include "wire/job_ref.h"

static void user_and_id(struct buf *out, const struct row *row)
{
    buf_printf(out, "%s(%u)", row->job->user, row->job->uid);
}

static void group_and_id(struct buf *out, const struct row *row)
{
    row_group(out, row);
    buf_printf(out, "(%u)", row->job->gid);
}

/* Without blanks, so that the record can be split at them. */
static void reason(struct buf *out, const struct row *row)
{
    row_reason(out, row);
    for (size_t i = 0; i < out->length; i++)
        if (out->data[i] == ' ')
            out->data[i] = '_';
}

static int64_t finite_end(const struct row *row)
{
    return row_end(row) < FOREVER ? row_end(row) : 0;
}

static void preempt_time(struct buf *out, const struct row *row)
{
    if (row->job->preempt_time)
        moment_format(out, row->job->preempt_time);
    else if (row->job->preempt_eligible_time)
        buf_puts(out, "None");
}

static void submit_host(struct buf *out, const struct row *row)
{
    buf_printf(out, "%s:0", row->spec->submit_host);
}

static void node_range(struct buf *out, const struct row *row)
{
    buf_put_number(out, row->totals->nodes, 0);
    if (!row_has_started(row) && row->part->max_nodes)
        buf_printf(out, "-%u", row->part->max_nodes);
}

static void put_or_star(struct buf *out, uint32_t count)
{
    buf_printf(out, count ? ":%u" : ":*", count);
}

static void geometry(struct buf *out, const struct row *row)
{
    buf_puts(out, "0:0");
    put_or_star(out, row->part->cores_per_socket);
    put_or_star(out, row->part->threads_per_core);
}

static void tasks_per_level(struct buf *out, const struct row *row)
{
    buf_printf(out, "%u:0", row->part->tasks_per_node);
    put_or_star(out, row->part->tasks_per_socket);
    put_or_star(out, row->part->tasks_per_core);
}

static void devices_held(struct buf *out, const struct row *row)
{
    for (size_t i = 0; i < row->totals->n_devices; i++) {
        const DeviceCount *device = row->totals->devices[i];
        buf_separate(out, ",");
        put_device_name(out, device->kind, device->type);
        buf_putc(out, ':');
        count_format_milli(out, device->milli);
    }
}

/* Beside --mem-per-gpu, Slurm shows the default that it overrides. */
static int64_t default_memory(const struct row *row, Part__MemoryPer per)
{
    bool applies = row->totals->memory_per == PART__MEMORY_PER__GPU && row->partition &&
                   row->partition->default_memory_per == per;
    return applies ? (int64_t)row->partition->default_memory_mib : NO_NUMBER;
}

static int64_t memory_per_cpu(const struct row *row)
{
    return MAX(asked_memory_per_cpu(row), default_memory(row, PART__MEMORY_PER__CPU));
}

static int64_t memory_per_node(const struct row *row)
{
    if (row->totals->memory_per != PART__MEMORY_PER__GPU || memory_per_cpu(row) != NO_NUMBER)
        return asked_memory_per_node(row);
    return MAX(0, default_memory(row, PART__MEMORY_PER__NODE));
}

static void switches(struct buf *out, const struct row *row)
{
    if (!row->part->switches)
        return;
    buf_printf(out, "%u@", row->part->switches);
    duration_format(out, row->part->switches_wait);
}

/* Without dashes or blanks: within=rack,across=zone:2. */
static void rules(struct buf *out, const struct row *row)
{
    for (size_t i = 0; i < row->part->n_rules; i++) {
        buf_separate(out, ",");
        buf_printf(out, "%s=", rule_option(row->part->rules[i]));
        rule_format_value(row->part->rules[i], out);
    }
}

static void on_failure(struct buf *out, const struct row *row)
{
    if (row->spec->replicas)
        buf_puts(out, row->spec->relax_on_failure ? "relax" : "wait");
}

static void relaxed(struct buf *out, const struct row *row)
{
    for (const char *at = row->job->relaxed; *at; at += strspn(at, " ")) {
        at += strspn(at, "-");
        buf_separate(out, ",");
        buf_add(out, at, strcspn(at, " "));
        at += strcspn(at, " ");
    }
}

/* It says something new only of a job that has rules, or several nodes of some domain. */
static void span(struct buf *out, const struct row *row)
{
    const Part *part = row->part;
    if (part->n_rules || part->switches || part->segment ||
        (row->totals->nodes > 1 && !text_equal(row->job->span, SPAN_CLUSTER)))
        buf_puts(out, row->job->span);
}

static void mail_user(struct buf *out, const struct row *row)
{
    if (*row->spec->mail_types)
        buf_puts(out, *row->spec->mail_user ? row->spec->mail_user : row->job->user);
}

#define OWN_LINE (NEW_LINE | IF_SET)

static const struct column job_head[] = {
    {"JobId", NUMBER(row_job_number)},
    {"ArrayJobId", AT(job, array_id), "", .traits = IF_SET},
    {"ArrayTaskId", TEXT(row_tasks_of_array), .traits = IF_SET},
    {"ArrayTaskThrottle", AT(job, array_throttle), "", .traits = IF_SET},
    {"HetJobId", NUMBER(row_leader), .traits = IF_SET},
    {"HetJobOffset", NUMBER(row_part_offset), .traits = IF_SET},
    {"JobName", AT(job, name)},
    {"HetJobIdSet", TEXT(row_part_ids), .traits = OWN_LINE},
    {"UserId", TEXT(user_and_id), .traits = NEW_LINE},
    {"GroupId", TEXT(group_and_id)},
    {"MCS_label", FIXED("N/A")},
    {"Priority", AT(job, priority), .traits = NEW_LINE},
    {"Nice", AT(spec, nice)},
    {"Account", AT(job, account), UNSET},
    {"QOS", AT(spec, qos), QOS_DEFAULT},
    {"JobState", TEXT(row_state), .traits = NEW_LINE},
    {"Reason", TEXT(reason)},
    {"Dependency", AT(job, dependency), UNSET},
    {"Limit", TEXT(row_limit), .traits = NEW_LINE | IF_SET},
    {"Requeue", NUMBER(asked_requeue), .traits = NEW_LINE},
    {"Restarts", AT(job, attempt)},
    {"BatchFlag", NUMBER(asked_for_batch)},
    {"Reboot", ZERO},
    {"ExitCode", TEXT(row_exit)},
    {"DerivedExitCode", TEXT(row_derived_exit), .traits = NEW_LINE | IF_DETAILS},
    {"RunTime", NUMBER(row_elapsed), NULL, AS_DURATION, NEW_LINE},
    {"TimeLimit", NUMBER(row_time_limit), "Partition_Limit", AS_DURATION},
    {"TimeMin", AT(spec, time_min), "N/A", AS_DURATION},
    {"SubmitTime", AT(job, submit_time), "Unknown", AS_MOMENT, NEW_LINE},
    {"EligibleTime", AT(job, eligible_time), "Unknown", AS_MOMENT},
    {"AccrueTime", AT(job, eligible_time), "Unknown", AS_MOMENT, NEW_LINE},
    {"StartTime", NUMBER(row_start), "Unknown", AS_MOMENT, NEW_LINE},
    {"EndTime", NUMBER(finite_end), "Unknown", AS_MOMENT},
    {"Deadline", AT(spec, deadline), "N/A", AS_MOMENT},
    {"PreemptEligibleTime", AT(job, preempt_eligible_time), NULL, AS_MOMENT, NEW_LINE | IF_SET},
    {"PreemptTime", TEXT(preempt_time), .traits = IF_SET},
    {"PreemptedBy", TEXT(row_preemptor), .traits = IF_SET},
    {"IdleState", TEXT(row_idle_stage), .traits = NEW_LINE | IF_SET},
    {"IdleReclaim", TEXT(row_idle_rule), .traits = IF_SET},
    {"IdleWarnTime", NUMBER(row_idle_warned), NULL, AS_MOMENT, IF_SET},
    {"IdleActionTime", NUMBER(row_idle_action), NULL, AS_MOMENT, IF_SET},
    {"SuspendTime", NUMBER(row_suspend_time), "None", AS_MOMENT, NEW_LINE},
    {"SecsPreSuspend", NUMBER(row_run_before_suspension)},
    {"LastSchedEval", NUMBER(row_last_considered), "Unknown", AS_MOMENT},
    {"Scheduler", FIXED("Main")},
    {"Partition", AT(totals, partitions), .traits = NEW_LINE},
    {"AllocNode:Sid", TEXT(submit_host)},
    {"ReqNodeList", AT(part, nodelist), UNSET, .traits = NEW_LINE},
    {"ExcNodeList", AT(part, exclude), UNSET},
    {"NodeList", TEXT(row_nodes), .traits = NEW_LINE},
    {"SchedNodeList", TEXT(row_planned_nodes), .traits = IF_SET},
    {"BatchHost", TEXT(row_first_node), .traits = OWN_LINE},
    {"NumNodes", TEXT(node_range), .traits = NEW_LINE},
    {"NumCPUs", NUMBER(row_cpus)},
    {"NumTasks", AT(totals, tasks)},
    {"CPUs/Task", NUMBER(asked_cpus_per_task)},
    {"ReqB:S:C:T", TEXT(geometry)},
    {"TRES", TEXT(row_tres_text), .traits = NEW_LINE},
    {"Socks/Node", AT(part, sockets_per_node), "*", .traits = NEW_LINE},
    {"NtasksPerN:B:S:C", TEXT(tasks_per_level)},
    {"CoreSpec", FIXED("*")},
};

static const struct column job_devices[] = {
    {"JOB_GRES", TEXT(devices_held), UNSET, .traits = NEW_LINE},
};

static void volumes(struct buf *out, const struct row *row)
{
    for (size_t i = 0; i < row->part->n_volumes; i++) {
        const VolumeAsk *ask = row->part->volumes[i];
        buf_separate(out, ",");
        buf_puts(out, ask->name);
        if (ask->bandwidth) {
            buf_putc(out, ':');
            rate_format_bits(out, ask->bandwidth);
        }
    }
}

static void pod_namespace(struct buf *out, const struct row *row)
{
    buf_puts(out, row->part->pods ? row->part->pods->namespace_name : "");
}

/* Those of the row's part. */
static void pods(struct buf *out, const struct row *row)
{
    const PodRoll *roll = row->spec->roll;
    size_t first = 0;
    for (size_t i = 0; roll && i < row->spec->n_parts && row->spec->parts[i] != row->part; i++)
        first += row->spec->parts[i]->tasks;
    for (size_t i = first; roll && i < MIN(first + row->part->tasks, roll->n_pods); i++) {
        buf_separate(out, ",");
        buf_puts(out, roll->pods[i]->name);
    }
}

static const struct column job_tail[] = {
    {"MinCPUsNode", NUMBER(asked_cpus_per_node), .traits = NEW_LINE},
    {"MinMemoryCPU", NUMBER(memory_per_cpu), NULL, AS_MEMORY, IF_SET},
    {"MinMemoryNode", NUMBER(memory_per_node), NULL, AS_MEMORY, IF_SET},
    {"MinTmpDiskNode", AT(part, tmp_mib), NULL, AS_MEMORY},
    {"Features", AT(part, constraint), UNSET, .traits = NEW_LINE},
    {"DelayBoot", ZERO, NULL, AS_DURATION},
    {"Prefer", AT(part, prefer), .traits = OWN_LINE},
    {"Reservation", AT(part, reservation), .traits = OWN_LINE},
    {"OverSubscribe", TEXT(asked_sharing), .traits = NEW_LINE},
    {"Contiguous", AT(part, contiguous)},
    {"Licenses", AT(part, licenses), UNSET},
    {"Network", FIXED(UNSET)},
    {"Volume", TEXT(volumes), .traits = OWN_LINE},
    {"Bandwidth", AT(part, bandwidth), "", AS_RATE, OWN_LINE},
    {"MemoryBandwidth", AT(part, memory_bandwidth), "", AS_RATE, OWN_LINE},
    {"SharedUplink", AT(job, shared_uplink), "", AS_YES_NO, OWN_LINE},
    {"Tag", AT(part, tags), .traits = OWN_LINE},
    {"Namespace", TEXT(pod_namespace), .traits = OWN_LINE},
    {"Pods", TEXT(pods), .traits = IF_SET},
    {"Command", TEXT(asked_command), UNSET, .traits = NEW_LINE},
    {"WorkDir", AT(process, work_dir), .traits = NEW_LINE},
    {"AdminComment", AT(spec, admin_comment), .traits = OWN_LINE | PADDED},
    {"Comment", AT(spec, comment), .traits = OWN_LINE | PADDED},
    {"StdErr", TEXT(asked_error), .traits = OWN_LINE},
    {"StdIn", TEXT(asked_input), .traits = OWN_LINE},
    {"StdOut", TEXT(asked_output), .traits = OWN_LINE},
    {"Switches", TEXT(switches), .traits = OWN_LINE},
    {"Segment", AT(part, segment), "", .traits = OWN_LINE},
    {"Rules", TEXT(rules), .traits = OWN_LINE},
    {"Span", TEXT(span), .traits = OWN_LINE},
    {"Relaxed", TEXT(relaxed), .traits = IF_SET},
    {"TopologyWait", AT(job, topology_wait), "", AS_DURATION, IF_SET},
    {"Replicas", AT(spec, replicas), "", .traits = OWN_LINE},
    {"MinReplicas", AT(spec, min_replicas), "", .traits = IF_SET},
    {"OnFailure", TEXT(on_failure), .traits = IF_SET},
    {"Metrics", TEXT(row_metrics), .traits = OWN_LINE},
    {"Power", FIXED(""), .traits = NEW_LINE},
};

static const struct column per_device[] = {
    {"CpusPerTres", TEXT(asked_cpus_per_gpu), .traits = OWN_LINE},
    {"MemPerTres", TEXT(asked_memory_per_gpu), .traits = OWN_LINE},
    {"TresBind", TEXT(asked_gpu_binding), .traits = OWN_LINE},
    {"TresPerJob", TEXT(asked_per_job), .traits = OWN_LINE},
    {"TresPerNode", TEXT(asked_per_node), .traits = OWN_LINE},
    {"TresPerSocket", TEXT(asked_per_socket), .traits = OWN_LINE},
    {"TresPerTask", TEXT(asked_per_task), .traits = OWN_LINE},
};

static const struct column job_mail[] = {
    {"MailUser", TEXT(mail_user), .traits = OWN_LINE},
    {"MailType", AT(spec, mail_types), .traits = IF_SET},
};

static void launch_host(struct buf *out, const struct row *row)
{
    buf_printf(out, "%s:0", *row->step->spec->launch_host ? row->step->spec->launch_host : UNSET);
}

static void distribution(struct buf *out, const struct row *row)
{
    if (row->step->key->step != STEP_SCRIPT)
        row_distribution(out, row);
}

static const struct column step_head[] = {
    {"StepId", TEXT(row_id)},
    {"UserId", AT(job, uid)},
    {"StartTime", NUMBER(row_start), "Unknown", AS_MOMENT},
    {"TimeLimit", NUMBER(row_time_limit), NULL, AS_DURATION},
    {"State", TEXT(row_state), .traits = NEW_LINE},
    {"Partition", AT(totals, partitions)},
    {"NodeList", TEXT(row_nodes)},
    {"Nodes", NUMBER(row_node_count), .traits = NEW_LINE},
    {"CPUs", NUMBER(row_cpus)},
    {"Tasks", NUMBER(row_task_count)},
    {"Name", TEXT(row_name)},
    {"Network", FIXED(UNSET)},
    {"TRES", TEXT(row_tres_text), UNSET, .traits = NEW_LINE},
    {"ResvPorts", FIXED(UNSET), .traits = NEW_LINE},
    {"CPUFreqReq", FIXED("Default"), .traits = NEW_LINE},
    {"Dist", TEXT(distribution), .traits = IF_SET},
    {"SrunHost:Pid", TEXT(launch_host), .traits = NEW_LINE},
};

static const struct column step_members[] = {
    {"id", TEXT(row_id)},
    {"name", TEXT(row_name)},
    {"user_id", AT(job, uid)},
    {"user_name", AT(job, user)},
    {"state", TEXT(row_state)},
    {"start_time", NUMBER(row_start)},
    {"time_limit", NUMBER(row_time_limit_minutes)},
    {"partition", AT(totals, partitions)},
    {"nodes", TEXT(row_nodes)},
    {"number_cpus", NUMBER(row_cpus)},
    {"number_tasks", NUMBER(row_task_count)},
    {"tres_alloc_str", TEXT(row_tres_text)},
};

struct job_shower {
    struct records records;
    const JobFilter *filter;
};

static void put_cards(struct records *records, const NodeGrant *grant)
{
    for (size_t i = 0, shown = 0; i < grant->n_devices; i++) {
        if (!*grant->devices[i]->uuid)
            continue;
        if (!shown)
            record_break_line(records);
        buf_puts(&records->out, shown++ ? "," : "    GPU_UUIDs=");
        text_put_printable(&records->out, grant->devices[i]->uuid);
    }
}

static void put_grants(struct records *records, const struct row *row)
{
    record_put(records, &(struct columns)COLUMNS(job_devices), row);
    for (size_t i = 0; i < row->job->n_grants; i++) {
        const NodeGrant *grant = row->job->grants[i];
        if (grant->part != row->part_number)
            continue;
        record_break_line(records);
        buf_printf(&records->out, "  Nodes=%s CPU_IDs=%s Mem=%" PRIu64 " GRES=", grant->node,
                   grant->cpu_ids, grant->memory_mib);
        grant_put_devices(&records->out, grant);
        if (*grant->numa || *grant->islands) {
            record_break_line(records);
            buf_printf(&records->out, "    NUMA=%s Islands=%s", grant->numa, grant->islands);
        }
        put_cards(records, grant);
    }
}

static void show_job(const struct row *row, void *context)
{
    struct job_shower *shower = context;
    struct records *records = &shower->records;
    if (records->scontrol->json) {
        record_put_json(records, job_to_json(row));
        return;
    }
    record_put(records, &(struct columns)COLUMNS(job_head), row);
    if (records->scontrol->details && row->job->n_grants)
        put_grants(records, row);
    record_put(records, &(struct columns)COLUMNS(job_tail), row);
    record_put(records, &(struct columns)COLUMNS(per_device), row);
    record_put(records, &(struct columns)COLUMNS(job_mail), row);
    record_break_line(records);
    record_end(records);
}

static void show_step(const struct row *row, void *context)
{
    struct records *records = context;
    if (row->step->end_time)
        return;
    if (records->scontrol->json) {
        record_put_json(records, json_from_columns(&(struct columns)COLUMNS(step_members), row));
        return;
    }
    record_put(records, &(struct columns)COLUMNS(step_head), row);
    record_put(records, &(struct columns)COLUMNS(per_device), row);
    record_end(records);
}

static void show_steps_of_job(const struct row *row, void *context)
{
    struct job_shower *shower = context;
    walk_steps(row, shower->filter, show_step, &shower->records);
}

static int report_missing(struct scontrol *scontrol, const ListJobs *query, const char *typed,
                          struct error *err)
{
    int known = queue_has_job(&scontrol->client, query->filter->refs[0]->id, err);
    if (known < 0)
        return -1;
    if (known)
        return complain("Job %s%s not found", query->steps ? "step " : "", typed);
    return complain("%s error: Invalid job id specified",
                    query->steps ? "slurm_get_job_steps" : "slurm_load_jobs");
}

static int show(struct scontrol *scontrol, struct words words, bool steps, struct error *err)
{
    ListJobs query = LIST_JOBS__INIT;
    query.filter = MESSAGE_NEW(&scontrol->arena, job_filter);
    query.details = true;
    query.steps = steps;
    query.partitions = true;
    if (words.count && job_refs_parse(query.filter, words.at[0], &scontrol->arena, err) < 0)
        return complain("scontrol_print_job error: Invalid job id specified");

    struct job_shower shower = {{scontrol, .json.key = steps ? "steps" : "jobs"},
                                .filter = query.filter};
    struct job_walk walk = {&scontrol->client, &scontrol->display,
                            steps ? show_steps_of_job : show_job, .context = &shower};
    walk.hide = !words.count && !scontrol->all;
    int result = walk_queue(&walk, query, err);
    const char *none = steps ? "No job steps in the system" : "No jobs in the system";
    records_close(&shower.records, result == 0 && !words.count ? none : NULL);
    if (result == 0 && words.count && !shower.records.count)
        return report_missing(scontrol, &query, words.at[0], err);
    return result;
}

int show_jobs(struct scontrol *scontrol, struct words words, struct error *err)
{
    return show(scontrol, words, false, err);
}

int show_steps(struct scontrol *scontrol, struct words words, struct error *err)
{
    return show(scontrol, words, true, err);
}
