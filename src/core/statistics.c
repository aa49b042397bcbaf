#include "core/statistics.h"

#include "core/jobs.h"
#include "core/list.h"
#include "core/nodes.h"

static void count_jobs(const struct core *core, Statistics *statistics)
{
    vec_each (slot, &core->slots) {
        const struct entry *entry = slot->entry;
        if (entry && job_is_waiting(entry))
            statistics->jobs_pending += job_task_count(entry);
        statistics->jobs_running += entry && entry->run;
    }
}

static void copy_scheduler(const struct core *core, Statistics *statistics)
{
    struct sched_counters counters = sched_counters(core->sched);
    statistics->scheduler_since = core->sched_since;
    statistics->policy = counters.policy;
    statistics->plan_depth = counters.plan_depth;
    statistics->passes = counters.passes;
    statistics->tries = counters.started + counters.failed_tries;
    statistics->backfilled = counters.backfilled;
    statistics->estimate_rounds = counters.estimate_rounds;
    statistics->estimates = counters.estimates;
    statistics->queued = counters.waiting;
    statistics->shapes = counters.shapes;
    statistics->bookings = counters.bookings;
}

static void describe_licenses(struct core *core, Reply *reply)
{
    for (size_t i = 0; i < core->cluster->licenses.count; i++) {
        LicenseInfo *info = MESSAGE_NEW(&core->scratch, license_info);
        info->name = core->cluster->licenses.at[i].name;
        info->total = core->cluster->licenses.at[i].count;
        info->used = sched_licenses_used(core->sched, (uint32_t)i);
        MESSAGE_APPEND(&core->scratch, reply, licenses, info);
    }
}

static ChannelInfo *describe_channel(struct core *core, const char *name,
                                     const struct bitset *nodes, uint64_t bandwidth, uint64_t used)
{
    ChannelInfo *info = MESSAGE_NEW(&core->scratch, channel_info);
    info->name = name;
    info->nodes = nodes_text(core, nodes);
    info->bandwidth = bandwidth;
    info->used = used;
    return info;
}

static void describe_channels(struct core *core, Reply *reply)
{
    vec_each (volume, &core->cluster->volumes)
        MESSAGE_APPEND(&core->scratch, reply, volumes,
                       describe_channel(core, volume->name, &volume->nodes, volume->bandwidth,
                                        sched_volume_used(core->sched, volume)));
    vec_each (uplink, &core->cluster->uplinks) {
        const struct domain *domain =
            topology_find_domain(&core->cluster->topology, uplink->domain);
        struct bitset nodes = {0};
        for (size_t i = 0; domain && i < domain->nodes.count; i++)
            bitset_add(&nodes, domain->nodes.at[i]);
        MESSAGE_APPEND(&core->scratch, reply, uplinks,
                       describe_channel(core, uplink->domain, &nodes, uplink->bandwidth,
                                        domain ? sched_uplink_used(core->sched, domain) : 0));
        bitset_free(&nodes);
    }
}

int handle_read_statistics(struct core *core, struct call *call, struct error *err)
{
    Statistics *statistics = arena_memdup(&core->scratch, &core->statistics, sizeof *statistics);
    count_jobs(core, statistics);
    copy_scheduler(core, statistics);
    for (unsigned i = 0; i < request__descriptor.n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &request__descriptor.fields[i];
        if (field->id >= ARRAY_LEN(core->requests) || !core->requests[field->id])
            continue;
        RequestCount *count = MESSAGE_NEW(&core->scratch, request_count);
        count->kind = field->name;
        count->number = field->id;
        count->count = core->requests[field->id];
        MESSAGE_APPEND(&core->scratch, statistics, requests, count);
    }
    call->reply->statistics = statistics;
    describe_licenses(core, call->reply);
    describe_channels(core, call->reply);
    if (call->request->read_statistics->holders)
        call->reply->holders = sched_holders(core->sched, &core->scratch);
    return handle_ping(core, call, err);
}

void core_note_work(struct core *core, uint64_t microseconds)
{
    Statistics *statistics = &core->statistics;
    uint64_t passes = sched_counters(core->sched).passes;
    statistics->work_us += microseconds;
    if (passes != core->passes_timed)
        statistics->last_pass_us = 0;
    core->passes_timed = passes;
    statistics->last_pass_us += microseconds;
    statistics->longest_pass_us = MAX(statistics->longest_pass_us, statistics->last_pass_us);
}
