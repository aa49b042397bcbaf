#include "core/list.h"

#include "core/controllers.h"
#include "core/describe.h"
#include "core/jobs.h"
#include "core/outbox.h"
#include "core/reservations.h"
#include "core/select.h"
#include "wire/job_filter.h"
#include "wire/job_fold.h"

/* A page is a millisecond or two of work, so that other requests are served between pages. */
enum {
    PAGE_BUDGET = 32000,
    SKIP_COST = 1,
    RECORD_COST = 16,
    BYTES_PER_COST = 128,
};

int handle_ping(struct core *core, struct call *call, UNUSED struct error *err)
{
    call->reply->cluster = settings_of(core)->cluster_name;
    call->reply->now = core->now;
    return 0;
}

/* Adds the job to the reply if it matches, and returns the cost. */
static size_t offer(struct core *core, struct call *call, const struct job_matcher *matcher,
                    const struct entry *entry)
{
    const ListJobs *list = call->request->list_jobs;
    struct arena *arena = &core->scratch;
    if (!entry || !select_may_match(matcher, entry))
        return SKIP_COST;
    JobRecord *record =
        describe_job(core, entry, WITH_SPEC | (list->details ? WITH_GRANTS : 0), arena);
    if (!job_matches(matcher, record, arena))
        return RECORD_COST;
    if (list->priorities) {
        if (job_is_waiting(entry) && (!entry->reason || entry->reason == REASON__ARRAY_TASK_LIMIT))
            sched_list_priorities(core->sched, &entry->job, call->reply->priorities, arena);
        return (size_t)2 * RECORD_COST;
    }

    if (!list->details)
        record->spec = (ProtobufCBinaryData){0};
    record->payload = 0;
    if (list->folded)
        job_fold(call->reply, record, arena);
    else
        MESSAGE_APPEND(arena, call->reply, jobs, record);
    size_t items = 1 + record->n_grants;
    for (size_t i = 0; list->steps && entry->run && i < entry->run->steps.count; i++, items++)
        if (!entry->run->steps.at[i]->record->spec->copy)
            MESSAGE_APPEND(arena, call->reply, steps, entry->run->steps.at[i]->record);
    return items * RECORD_COST + record->spec.len / BYTES_PER_COST;
}

static void list_page(struct core *core, struct call *call, const struct job_matcher *matcher,
                      const struct slot *slots, size_t count)
{
    size_t spent = 0, i = 0;
    for (; i < count && spent < PAGE_BUDGET; i++)
        spent += offer(core, call, matcher, slots[i].entry);
    call->reply->next_page = i < count ? slots[i].id : 0;
}

static int list_weights(struct core *core, Reply *reply, struct error *err)
{
    const struct priority_settings *settings = &settings_of(core)->priority;
    if (!settings->is_multifactor)
        return fail(err, ERR_STATE,
                    "priorities have no factors without PriorityType=priority/multifactor; "
                    "squeue -o '%%i %%Q' shows them");
    reply->priorities = MESSAGE_NEW(&core->scratch, priority_listing);
    reply->priorities->tres_weights = settings->tres_weights;
    for (int factor = 0; factor < FACTOR_COUNT; factor++)
        MESSAGE_APPEND(&core->scratch, reply->priorities, weights, settings->weights[factor]);
    return 0;
}

int handle_list_jobs(struct core *core, struct call *call, struct error *err)
{
    const ListJobs *list = call->request->list_jobs;
    if (list->priorities && list_weights(core, call->reply, err) < 0)
        return -1;
    job_id from = (job_id)MIN(list->page, (uint64_t)UINT32_MAX);
    struct job_matcher matcher;
    int result = job_matcher_init(&matcher, list->filter, err);
    if (result == 0 && matcher.filter->n_refs) {
        slot_vec named = {0};
        for (size_t i = 0; i < matcher.filter->n_refs; i++)
            select_named(core, matcher.filter->refs[i], from, &named);
        select_sort(&named);
        list_page(core, call, &matcher, named.at, named.count);
        vec_free(&named);
    } else if (result == 0 && core->slots.count) {
        size_t first = job_slot(core, from);
        list_page(core, call, &matcher, core->slots.at + first, core->slots.count - first);
    }
    job_matcher_free(&matcher);
    for (size_t i = 0; list->partitions && i < core->cluster->partitions.count; i++) {
        PartitionInfo *info =
            describe_partition(core, core->cluster->partitions.at[i], &core->scratch);
        info->n_nodes = 0;
        MESSAGE_APPEND(&core->scratch, call->reply, partitions, info);
    }
    return result < 0 ? -1 : handle_ping(core, call, err);
}

int handle_list_history(struct core *core, struct call *call, UNUSED struct error *err)
{
    outbox_effect(core, EFFECT_READ_HISTORY, call->origin->client, call->request->list_history, 0);
    call->deferred = true;
    return 0;
}

int handle_read_backup(struct core *core, struct call *call, UNUSED struct error *err)
{
    outbox_effect(core, EFFECT_READ_BACKUP, call->origin->client, call->request->read_backup, 0);
    call->deferred = true;
    return 0;
}

int handle_follow(struct core *core, struct call *call, UNUSED struct error *err)
{
    outbox_effect(core, EFFECT_FOLLOW, call->origin->client, call->request->follow, 0);
    call->deferred = true;
    return 0;
}

int handle_read_log(struct core *core, struct call *call, UNUSED struct error *err)
{
    LogOrder order = LOG_ORDER__INIT;
    order.client = call->origin->client;
    order.read = call->request->read_log;
    order.uid = call->origin->caller->uid;
    order.gid = call->origin->caller->gid;
    outbox_effect(core, EFFECT_READ_LOG, call->origin->client, &order, 0);
    call->deferred = true;
    return 0;
}

int handle_list_nodes(struct core *core, struct call *call, struct error *err)
{
    struct arena *arena = &core->scratch;
    vec_each (host, &core->hosts) {
        NodeInfo *info = describe_node(core, *host, arena);
        if (call->request->body_case == REQUEST__BODY_LIST_NODE_DETAILS)
            describe_node_details(*host, info, arena);
        MESSAGE_APPEND(arena, call->reply, nodes, info);
    }
    vec_each (partition, &core->cluster->partitions)
        MESSAGE_APPEND(arena, call->reply, partitions, describe_partition(core, *partition, arena));
    const struct topology *topology = &core->cluster->topology;
    for (size_t i = 0;
         call->request->body_case == REQUEST__BODY_LIST_NODE_DETAILS && i < topology->ladder; i++)
        MESSAGE_APPEND(arena, call->reply, levels, topology->levels.at[i]->name);
    reservations_describe(core, call->reply);
    return handle_ping(core, call, err);
}

int handle_list_settings(struct core *core, struct call *call, struct error *err)
{
    vec_each (text, &core->cluster->settings_text) {
        Assignment *setting = MESSAGE_NEW(&core->scratch, assignment);
        setting->key = text->key;
        setting->value = text->value;
        MESSAGE_APPEND(&core->scratch, call->reply, settings, setting);
    }
    controllers_describe(core, call->reply);
    return handle_ping(core, call, err);
}

int handle_list_shares(struct core *core, struct call *call, struct error *err)
{
    call->reply->shares = sched_list_shares(core->sched, &core->scratch);
    return handle_ping(core, call, err);
}

int handle_read_payload(struct core *core, struct call *call, struct error *err)
{
    const struct entry *entry = job_find(core, call->request->read_payload->job);
    if (!entry)
        return fail_no_such_job(err);
    /* An environment holds secrets, so being an operator is not enough. */
    if (call->role != ROLE_ADMIN && entry->job.owner->uid != call->origin->caller->uid)
        return job_refuse_access(entry, err);
    if (!entry->payload)
        return fail(err, ERR_STATE, "job %u has no batch script", entry->job.id);
    outbox_effect(core, EFFECT_REPLY, call->origin->client, call->reply, entry->payload);
    call->deferred = true;
    return 0;
}
