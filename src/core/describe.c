#include "core/describe.h"

#include <assert.h>

#include "base/text.h"
#include "core/hardware.h"
#include "core/jobs.h"
#include "core/measured/idle.h"
#include "core/measured/meter.h"
#include "core/measured/samples.h"
#include "core/metrics.h"
#include "core/pods/pods.h"
#include "core/preempt.h"
#include "core/replicas.h"
#include "core/suspend.h"
#include "model/survey.h"

void describe_allocation(const struct core *core, const struct job *job, uint32_t parts,
                         JobRecord *record, struct arena *arena)
{
    for (uint32_t part = 0; part < parts; part++) {
        PartTotals *totals = MESSAGE_NEW(arena, part_totals);
        sched_estimate(core->sched, job, part, arena, totals);
        if (job->allocation)
            allocation_total(job->allocation, part, core->cluster, arena, totals);
        MESSAGE_APPEND(arena, record, parts, totals);
    }
}

static void describe_member(const struct entry *entry, JobRecord *record, struct arena *arena)
{
    record->array_id = entry->member->array->id;
    record->array_throttle = entry->member->array->throttle;
    record->crashes = entry->member->crashes;
    record->restart_time = entry->member->restart_time;
    if (job_is_bundle(entry)) {
        struct buf tasks = {0};
        task_set_format(&entry->member->tasks, &tasks);
        record->array_tasks = arena_take(arena, &tasks);
    } else {
        record->array_task = entry->array_task;
    }
}

/* Copies what it takes: the record of an ended job outlives its run. */
static void describe_run(const struct run *run, JobRecord *record, struct arena *arena)
{
    record->completing = job_state_is_final(record->state);
    record->reason_detail = run->failure ? arena_strdup(arena, run->failure) : "";
    record->span = arena_strdup(arena, run->span);
    record->relaxed = run->relaxed ? arena_strdup(arena, run->relaxed) : "";
    record->topology_wait = run->topology_wait;
    record->exit_code = run->exit_code;
    record->exit_signal = run->exit_signal;
    record->derived_exit_code = run->derived_exit_code;
    record->derived_exit_signal = run->derived_exit_signal;
    record->cancelled_by_user = run->cancelled_by_user;
    record->cancelled_by = run->cancelled_by;
    record->script_running = run->script_running;
    record->script_state = run->script_state;
    if (job_state_is_final(run->script_state))
        record->script_usage =
            MESSAGE_UNPACK(arena, usage, run->script_usage.data, run->script_usage.length);
    record->shared_uplink = run->shared_uplink;
    record->next_step = run->next_step;
    record->had_interactive_step = run->had_interactive_step;
    record->master_port = run->master_port;
    record->hold_on_requeue = run->hold_on_requeue;
    record->requeue_follows = run->requeue_follows;
    metrics_describe(run, record, arena);
    meter_describe(run, record, arena);
    idle_describe(run, record, arena);
}

static void describe_wait(const struct entry *entry, const struct outlook *outlook, seconds now,
                          JobRecord *record, struct arena *arena)
{
    if (entry->reason == REASON__NONE) {
        record->reason = outlook->reason;
        record->reason_detail = outlook->detail;
        record->breach = outlook->breach;
        record->start_time = outlook->start_time;
    } else if (entry->reason == REASON__BEGIN_TIME || job_begin_time(entry) > now) {
        record->start_time = job_begin_time(entry);
    }
    if (!record->time_limit)
        record->time_limit = outlook->time_limit;
    if (entry->dependency) {
        struct buf text = {0};
        dependency_format(entry->dependency, &text);
        record->dependency = arena_take(arena, &text);
    }
}

static JobRecord *describe_unfinished(struct core *core, const struct entry *entry,
                                      struct arena *arena)
{
    const struct job *job = &entry->job;
    struct outlook outlook = sched_outlook(core->sched, job, arena);
    JobRecord *record = MESSAGE_NEW(arena, job_record);
    record->id = job->id;
    record->attempt = entry->attempt;
    record->uid = job->owner->uid;
    record->gid = job->owner->gid;
    record->user = job->owner->user;
    record->account = job->owner->account;
    record->name = entry->spec->name;
    record->state = entry->state;
    record->reason = entry->reason;
    record->hold = entry->hold;
    record->node_failures = entry->node_failures;
    record->priority = entry->hold ? 0 : outlook.priority;
    record->submit_time = job->submit_time;
    record->eligible_time = job->eligible_time;
    record->start_time = job->start_time;
    record->time_limit = job->time_limit;
    record->payload = entry->payload;
    describe_allocation(core, job, entry->spec->parts, record, arena);
    /* The first part is billed for all. */
    for (size_t i = 0; outlook.billing_milli >= 0 && i < record->n_parts; i++)
        record->parts[i]->billing_beyond_cpus =
            (i ? 0 : outlook.billing_milli) - (int64_t)record->parts[i]->cpu_milli;
    preempt_describe(core, entry, record, arena);
    suspend_describe(core, entry, record);
    if (entry->member)
        describe_member(entry, record, arena);
    if (entry->run)
        describe_run(entry->run, record, arena);
    else
        describe_wait(entry, &outlook, core->now, record, arena);
    replicas_describe_wait(core, entry, record, arena);
    return record;
}

JobRecord *describe_job(struct core *core, const struct entry *entry, unsigned details,
                        struct arena *arena)
{
    const struct ending *ending = entry->ending;
    JobRecord *record = ending ? MESSAGE_UNPACK(arena, job_record, ending->packed, ending->length)
                               : describe_unfinished(core, entry, arena);
    assert(record);
    if (details & WITH_SPEC)
        record->spec = spec_bytes(entry->spec, arena);
    if (!(details & WITH_GRANTS)) {
        record->n_grants = 0;
        record->pledge = NULL;
    } else if (entry->job.allocation) {
        vec_each (grant, &entry->job.allocation->grants) {
            NodeGrant *described = grant_to_record(grant, core->cluster, arena);
            hardware_name_cards(core->hosts.at[grant->node], described, arena);
            MESSAGE_APPEND(arena, record, grants, described);
        }
    }
    return record;
}

static DeviceInfo *describe_device(const struct device *device, uint64_t used, struct arena *arena)
{
    DeviceInfo *info = MESSAGE_NEW(arena, device_info);
    info->kind = device->kind;
    info->type = device->type;
    info->number = device->number;
    info->is_pool = device->is_pool;
    info->milli = device->milli;
    info->used_milli = used;
    info->shards = device->shards;
    info->file = device->file;
    info->cores = bitset_text(&device->cores, arena);
    return info;
}

NodeInfo *describe_node(struct core *core, struct host *host, struct arena *arena)
{
    const struct node *node = host->node;
    struct node_use use = sched_node_use(core->sched, node->index);
    NodeInfo *info = MESSAGE_NEW(arena, node_info);
    info->record = host->record;
    if (host->record->n_labels || host->record->survey) { /* they are details */
        info->record = arena_memdup(arena, host->record, sizeof *host->record);
        info->record->n_labels = 0;
        info->record->survey = NULL;
    }
    info->status = host->status;
    info->use = samples_node_use(core, host);
    info->hostname = node->hostname;
    info->is_mirrored = node->mirrored != NULL;
    info->cpus = node->cpus;
    info->boards = node->boards;
    info->sockets = node->sockets;
    info->cores_per_socket = node->cores_per_socket;
    info->threads_per_core = node->threads_per_core;
    info->memory_mib = node->memory_mib;
    info->reserved_memory_mib = node->reserved_memory_mib;
    info->tmp_mib = node->tmp_mib;
    info->weight = host->record->sets_weight ? host->record->weight : node->weight;
    info->n_features = node->features.count;
    info->features = node->features.at;
    for (size_t i = 0; i < node->devices.count; i++)
        MESSAGE_APPEND(arena, info, devices,
                       describe_device(&node->devices.at[i], use.device_milli[i], arena));
    for (size_t i = 0; node->layout && i < node->devices.count; i++)
        info->devices[i]->name = node->layout->spots[i].name;
    info->used_cpu_milli = use.cpu_milli;
    info->used_memory_mib = use.memory_mib;
    info->bandwidth = node->bandwidth;
    info->used_bandwidth = use.bandwidth;
    info->memory_bandwidth = node->memory_bandwidth;
    info->used_memory_bandwidth = use.memory_bandwidth;
    info->jobs = use.jobs;
    info->responding = host->link || pods_host_responds(core, host);
    info->last_busy_time = host->jobs.count ? core->now : host->last_busy;
    info->completing = host->stale.count || host->chores;
    vec_each (entry, &host->jobs)
        info->completing |= !job_is_running(*entry);
    return info;
}

static void describe_spot(const struct node *node, size_t index, DeviceInfo *info,
                          struct arena *arena)
{
    const struct layout *layout = node->layout;
    struct spot spot = layout->spots[index];
    info->numa = bitset_text(&(struct bitset){&spot.numa, 1}, arena);
    if (spot.island == NO_ISLAND)
        return;
    info->island = arena_printf(arena, "%u", spot.island);
    for (size_t other = 0; other < layout->device_count; other++)
        if (layout->spots[other].island != NO_ISLAND)
            MESSAGE_APPEND(arena, info, links, layout_bond(layout, index, other)->link);
}

void describe_node_hardware(const struct host *host, NodeInfo *info)
{
    info->record->survey = host->record->survey;
    for (size_t i = 0; i < info->n_devices; i++) {
        const struct device *device = &host->node->devices.at[i];
        const Card *card = text_equal(device->kind, "gpu")
                               ? survey_card(host->record->survey, device->number)
                               : NULL;
        bool is_found = card && card->n_files && !card_has_file_of(card, device);
        info->devices[i]->files = is_found ? card->files : (const char **)device->files.at;
        info->devices[i]->n_files = is_found ? card->n_files : device->files.count;
    }
}

void describe_node_details(const struct host *host, NodeInfo *info, struct arena *arena)
{
    const struct node *node = host->node;
    describe_node_hardware(host, info);
    vec_each (label, &node->labels)
        MESSAGE_APPEND(arena, info, labels, label_to_record(label, arena));
    if (!node->layout)
        return;
    for (uint32_t i = 0; i < node->layout->numa_count; i++)
        MESSAGE_APPEND(arena, info, numa_cpus, bitset_text(&node->layout->numa_cpus[i], arena));
    for (size_t i = 0; i < node->devices.count; i++)
        describe_spot(node, i, info->devices[i], arena);
}

static const char *joined(const string_vec *words, struct arena *arena)
{
    struct buf text = {0};
    text_join(&text, words->at, words->count, ",");
    return arena_take(arena, &text);
}

PartitionInfo *describe_partition(const struct core *core, const struct partition *partition,
                                  struct arena *arena)
{
    PartitionInfo *info = MESSAGE_NEW(arena, partition_info);
    info->name = partition->name;
    bitset_each (node, &partition->nodes)
        MESSAGE_APPEND(arena, info, nodes, node);
    info->state = partition_state_name(partition->state);
    info->is_default = partition == core->cluster->default_partition;
    info->hidden = partition->hidden;
    info->root_only = partition->root_only;
    info->disable_root_jobs = partition->disable_root_jobs;
    info->exclusive_user = partition->exclusive_user;
    info->least_loaded_first = partition->least_loaded_first;
    info->oversubscribe = partition->oversubscribe;
    info->default_time = partition->default_time;
    info->max_time = partition->max_time;
    info->grace_time = partition->grace_time;
    info->min_nodes = partition->min_nodes;
    info->max_nodes = partition->max_nodes;
    info->max_cpus_per_node = partition->max_cpus_per_node;
    info->priority_tier = partition->priority_tier;
    info->priority_job_factor = partition->priority_job_factor;
    info->default_memory_per = partition->default_memory.per;
    info->default_memory_mib = partition->default_memory.mib;
    info->max_memory_per = partition->max_memory.per;
    info->max_memory_mib = partition->max_memory.mib;
    info->default_memory_per_gpu_mib = partition->default_memory_per_gpu_mib;
    info->default_cpus_per_gpu = partition->default_cpus_per_gpu;
    info->allow_accounts = joined(&partition->accounts.allowed, arena);
    info->deny_accounts = joined(&partition->accounts.denied, arena);
    info->allow_groups = joined(&partition->groups.allowed, arena);
    info->allow_qos = joined(&partition->qos_list.allowed, arena);
    info->deny_qos = joined(&partition->qos_list.denied, arena);
    info->submit_hosts = joined(&partition->submit_hosts.allowed, arena);
    info->qos = partition->qos;
    info->preempt_mode = partition->preempt_mode;
    info->billing_weights = partition->billing_weights;
    info->node_weights = partition->node_weights;
    info->idle_reclaim = partition->idle_reclaim;
    info->preempts_for_weight = partition->preempts_for_weight;
    return info;
}
