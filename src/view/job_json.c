#include "view/job_json.h"

#include "base/sizes.h"
#include "view/job_fields.h"
#include "view/record_json.h"
#include "view/spec_fields.h"
#include "view/topology_fields.h"

static void waiting_tasks(struct buf *out, const struct row *row)
{
    buf_puts(out, row->job->array_tasks);
    if (out->length && row->job->array_throttle)
        buf_printf(out, "%%%u", row->job->array_throttle);
}

static int64_t least_minutes(const struct row *row)
{
    return row->spec->time_min / MINUTE;
}

static void sharing(struct buf *out, const struct row *row)
{
    if (row->part->sharing == PART__SHARING__EXCLUSIVE)
        buf_puts(out, "none");
    else if (row->part->sharing != PART__SHARING__DEFAULT)
        buf_puts(out, row->part->sharing == PART__SHARING__EXCLUSIVE_USER ? "user" : "shared");
}

static void tres_asked(struct buf *out, const struct row *row)
{
    struct tres tres = asked_tres(row);
    tres_put(out, &tres, TRES_AS_SCONTROL, row->display);
    tres_free(&tres);
}

static void tres_given(struct buf *out, const struct row *row)
{
    if (row_has_started(row))
        row_tres_text(out, row);
}

static void description(struct buf *out, const struct row *row)
{
    buf_puts(out, row->job->reason_detail);
    row_limit(out, row);
}

static const struct column members[] = {
    {"account", AT(job, account)},
    {"accrue_time", AT(job, eligible_time)},
    {"admin_comment", AT(spec, admin_comment)},
    {"array_job_id", AT(job, array_id)},
    {"array_task_id", NUMBER(row_array_task)},
    {"array_max_tasks", AT(job, array_throttle)},
    {"array_task_string", TEXT(waiting_tasks)},
    {"association_id", ZERO},
    {"batch_features", FIXED("")},
    {"batch_flag", NUMBER(asked_for_batch), .style = AS_YES_NO},
    {"batch_host", TEXT(row_first_node)},
    {"burst_buffer", FIXED("")},
    {"burst_buffer_state", FIXED("")},
    {"cluster", TEXT(row_cluster)},
    {"cluster_features", FIXED("")},
    {"command", TEXT(asked_command)},
    {"comment", AT(spec, comment)},
    {"container", FIXED("")},
    {"contiguous", AT(part, contiguous), .style = AS_YES_NO},
    {"core_spec", ZERO, .traits = OR_NULL},
    {"thread_spec", ZERO, .traits = OR_NULL},
    {"cores_per_socket", AT(part, cores_per_socket), .traits = OR_NULL},
    {"cpus_per_task", NUMBER(asked_cpus_per_task)},
    {"cpu_frequency_minimum", ZERO, .traits = OR_NULL},
    {"cpu_frequency_maximum", ZERO, .traits = OR_NULL},
    {"cpu_frequency_governor", ZERO, .traits = OR_NULL},
    {"cpus_per_tres", TEXT(asked_cpus_per_gpu)},
    {"deadline", AT(spec, deadline)},
    {"delay_boot", ZERO},
    {"dependency", AT(job, dependency)},
    {"derived_exit_code", NUMBER(row_derived_wait_status)},
    {"eligible_time", AT(job, eligible_time)},
    {"end_time", NUMBER(row_end), .traits = OR_ZERO},
    {"excluded_nodes", AT(part, exclude)},
    {"exit_code", NUMBER(row_wait_status)},
    {"features", AT(part, constraint)},
    {"federation_origin", FIXED("")},
    {"federation_siblings_active", FIXED("")},
    {"federation_siblings_viable", FIXED("")},
    {"group_id", AT(job, gid)},
    {"group_name", TEXT(row_group)},
    {"job_id", NUMBER(row_job_number)},
    {"job_state", TEXT(row_state)},
    {"last_sched_evaluation", NUMBER(row_last_considered)},
    {"licenses", AT(part, licenses)},
    {"max_cpus", ZERO},
    {"max_nodes", AT(part, max_nodes)},
    {"mcs_label", FIXED("")},
    {"memory_per_tres", TEXT(asked_memory_per_gpu)},
    {"name", AT(job, name)},
    {"nodes", TEXT(row_nodes)},
    {"nice", AT(spec, nice), .traits = OR_NULL},
    {"tasks_per_core", AT(part, tasks_per_core), .traits = OR_NULL},
    {"tasks_per_node", AT(part, tasks_per_node)},
    {"tasks_per_socket", AT(part, tasks_per_socket), .traits = OR_NULL},
    {"tasks_per_board", ZERO},
    {"cpus", NUMBER(row_cpus)},
    {"node_count", NUMBER(row_node_count)},
    {"tasks", NUMBER(row_task_count)},
    {"het_job_id", NUMBER(row_leader), .traits = OR_ZERO},
    {"het_job_id_set", TEXT(row_part_ids)},
    {"het_job_offset", NUMBER(row_part_offset), .traits = OR_ZERO},
    {"partition", AT(totals, partitions)},
    {"prefer", AT(part, prefer)},
    {"memory_per_node", NUMBER(asked_memory_per_node)},
    {"memory_per_cpu", NUMBER(asked_memory_per_cpu)},
    {"minimum_cpus_per_node", NUMBER(asked_cpus_per_node)},
    {"minimum_tmp_disk_per_node", AT(part, tmp_mib)},
    {"preempt_time", NUMBER(row_preempt_time)},
    {"pre_sus_time", NUMBER(row_run_before_suspension)},
    {"priority", AT(job, priority)},
    {"profile", ZERO, .traits = OR_NULL},
    {"qos", AT(spec, qos), QOS_DEFAULT},
    {"reboot", ZERO, .style = AS_YES_NO},
    {"required_nodes", AT(part, nodelist)},
    {"requeue", NUMBER(asked_requeue), .style = AS_YES_NO},
    {"resize_time", ZERO},
    {"restart_cnt", AT(job, attempt)},
    {"resv_name", AT(part, reservation)},
    {"shared", TEXT(sharing), .traits = OR_NULL},
    {"sockets_per_board", ZERO},
    {"sockets_per_node", AT(part, sockets_per_node), .traits = OR_NULL},
    {"start_time", NUMBER(row_start), .traits = OR_ZERO},
    {"state_description", TEXT(description)},
    {"state_reason", TEXT(row_reason_name)},
    {"standard_error", TEXT(asked_error)},
    {"standard_input", TEXT(asked_input)},
    {"standard_output", TEXT(asked_output)},
    {"submit_time", AT(job, submit_time)},
    {"suspend_time", NUMBER(row_suspend_time)},
    {"system_comment", FIXED("")},
    {"time_limit", NUMBER(row_time_limit_minutes)},
    {"time_minimum", NUMBER(least_minutes)},
    {"threads_per_core", AT(part, threads_per_core), .traits = OR_NULL},
    {"tres_bind", TEXT(asked_gpu_binding)},
    {"tres_freq", FIXED("")},
    {"tres_per_job", TEXT(asked_per_job)},
    {"tres_per_node", TEXT(asked_per_node)},
    {"tres_per_socket", TEXT(asked_per_socket)},
    {"tres_per_task", TEXT(asked_per_task)},
    {"tres_req_str", TEXT(tres_asked)},
    {"tres_alloc_str", TEXT(tres_given)},
    {"user_id", AT(job, uid)},
    {"user_name", AT(job, user)},
    {"wckey", AT(spec, wckey)},
    {"current_working_directory", AT(process, work_dir)},
};

static json_t *grant_to_json(const NodeGrant *grant)
{
    json_int_t memory = (json_int_t)grant->memory_mib;
    return json_pack("{so so so sI sI}", "nodename", json_text(grant->node), "cpu_ids",
                     json_text(grant->cpu_ids), "cpus_used", json_milli(grant->cpu_milli),
                     "memory_used", memory, "memory_allocated", memory);
}

static void add_resources(json_t *object, const struct row *row)
{
    json_t *nodes = json_array(), *devices = json_array();
    struct buf text = {0};
    for (size_t i = 0; i < row->job->n_grants; i++) {
        const NodeGrant *grant = row->job->grants[i];
        if (grant->part != row->part_number)
            continue;
        json_array_append_new(nodes, grant_to_json(grant));
        buf_clear(&text);
        grant_put_devices(&text, grant);
        if (row->totals->n_devices)
            json_array_append_new(devices, json_text(buf_text(&text)));
    }
    buf_free(&text);
    json_object_set_new(object, "gres_detail", devices);
    json_object_set_new(object, "job_resources", json_object());
    if (json_array_size(nodes)) {
        json_set_path(object, "job_resources.nodes", json_text(row->totals->nodelist));
        json_set_path(object, "job_resources.allocated_cores", json_integer(row_cpus(row)));
        json_set_path(object, "job_resources.allocated_hosts", json_integer(row->totals->nodes));
        json_set_path(object, "job_resources.allocated_nodes", json_incref(nodes));
    }
    json_decref(nodes);
}

json_t *job_to_json(const struct row *row)
{
    json_t *object = json_from_columns(&(struct columns)COLUMNS(members), row);
    double billing = (double)totals_billing_milli(row->totals) / MILLI;
    json_object_set_new(object, "billable_tres",
                        row_has_started(row) ? json_real(billing) : json_null());
    json_object_set_new(object, "flags", json_array());
    json_object_set_new(object, "show_flags", json_words("SHOW_ALL,SHOW_DETAIL,SHOW_LOCAL"));
    if (row->job->reason == REASON__LIMIT && row->job->breach && row->job->breach->kind)
        json_object_set_new(object, "limit", breach_to_json(row->job->breach));
    add_resources(object, row);
    topology_add_json(object, row);
    return object;
}
