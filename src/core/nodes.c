#include "core/nodes.h"

#include "base/hostlist.h"
#include "core/device_drain.h"
#include "core/finish.h"
#include "core/hooks/hooks.h"
#include "core/measured/samples.h"
#include "core/orders.h"
#include "core/outbox.h"
#include "core/pods/pods.h"
#include "core/run.h"
#include "core/steps/step.h"

static bool step_key_equal(const StepKey *a, const StepKey *b)
{
    return a->job == b->job && a->attempt == b->attempt && a->step == b->step;
}

/* The new copies may borrow from the old, so those are freed last. */
static void rewrite(struct host *host, const NodeRecord *record, const NodeStatus *status)
{
    struct arena old = host->arena;
    host->arena = (struct arena){0};
    host->record = message_copy(&host->arena, record);
    host->status = status ? message_copy(&host->arena, status) : NULL;
    arena_free(&old);
}

void host_offer(struct core *core, struct host *host)
{
    sched_set_usable(core->sched, host->node->index,
                     (host->link || pods_host_is_ready(core, host)) && !host->record->drain &&
                         !host->record->down && !host->stale.count && !host->chores &&
                         !host->is_mislabelled);
    struct bitset drained = {0};
    devices_drained(host->node, host->record, &drained);
    sched_set_drained(core->sched, host->node->index, &drained);
    bitset_free(&drained);
    sched_set_weight(core->sched, host->node->index,
                     host->record->sets_weight ? host->record->weight : host->node->weight);
}

void host_refresh(struct core *core, struct host *host)
{
    host_offer(core, host);
    hooks_host_changed(core, host);
}

void node_give_reason(const struct core *core, NodeRecord *draft, const char *reason)
{
    draft->reason = reason;
    draft->reason_user = "berthd";
    draft->reason_time = core->now;
}

void node_clear_reason(NodeRecord *draft)
{
    draft->reason = draft->reason_user = "";
    draft->reason_time = 0;
}

void host_set_record(struct core *core, struct host *host, const NodeRecord *draft)
{
    rewrite(host, draft, host->status);
    host_refresh(core, host);
    host_changed(core, host);
}

void host_drain(struct core *core, struct host *host, const char *reason)
{
    NodeRecord draft = *host->record;
    if (draft.drain && !draft.drained_for_hardware)
        return;
    outbox_log(core, "node %s is drained: %s", draft.name, reason);
    draft.drain = true;
    draft.drained_for_hardware = false;
    node_give_reason(core, &draft, reason);
    host_set_record(core, host, &draft);
}

void host_set_status(struct host *host, const NodeStatus *status)
{
    if (status)
        rewrite(host, host->record, status);
}

static void list_steps_of(const struct core *core, const struct host *host,
                          const struct entry *entry, key_vec *keys)
{
    if (entry->run->script_running && run_first_host(core, entry) == host)
        vec_push(keys, run_script_key(entry));
    vec_each (step, &entry->run->steps)
        if (step_pending_on(*step, host) >= 0)
            vec_push(keys, *(*step)->record->key);
}

void host_list_steps(const struct core *core, const struct host *host, key_vec *keys)
{
    vec_each (entry, &host->jobs)
        list_steps_of(core, host, *entry, keys);
}

void host_add_stale(struct core *core, struct host *host, StepKey key)
{
    vec_push(&host->stale, key);
    order_kill_stale(core, host, key);
    host_refresh(core, host);
}

void host_drop_stale(struct core *core, struct host *host, const StepKey *key)
{
    for (size_t i = host->stale.count; i--;)
        if (step_key_equal(&host->stale.at[i], key))
            vec_remove(&host->stale, i);
    host_refresh(core, host);
}

void host_lose_jobs(struct core *core, struct host *host)
{
    key_vec keys = {0};
    if (host->link)
        host_list_steps(core, host, &keys);
    vec_each (key, &keys)
        host_add_stale(core, host, *key);
    vec_free(&keys);

    /* A job that concludes leaves the list, and only itself. */
    for (size_t i = host->jobs.count; i--;)
        finish_node_lost(core, host->jobs.at[i], host);
}

void hosts_give_up_on(struct core *core, struct entry *entry)
{
    run_set_timer(core, entry);
    key_vec keys = {0};
    /* The last node concludes the job, and frees its allocation. */
    for (size_t i = 0; entry->run && i < entry->job.allocation->grants.count; i++) {
        struct host *host = core->hosts.at[entry->job.allocation->grants.at[i].node];
        keys.count = 0;
        if (host->link && core->now - host->linked_at >= run_stop_patience(core))
            list_steps_of(core, host, entry, &keys);
        if (!keys.count)
            continue;
        outbox_log(core, "node %s cannot kill job %u, and takes no jobs until it has",
                   host->node->name, entry->job.id);
        vec_each (key, &keys)
            host_add_stale(core, host, *key);
        finish_node_lost(core, entry, host);
    }
    vec_free(&keys);
}

static void on_silence(struct core *core, struct timer *timer)
{
    struct host *host = CONTAINER_OF(timer, struct host, silence);
    NodeRecord draft = *host->record;
    if (!draft.down) {
        outbox_log(core, "node %s is not responding, and is marked down", draft.name);
        draft.down = draft.down_for_silence = true;
        if (!draft.drain)
            node_give_reason(core, &draft, "Not responding");
    }
    /* Its agent may be alive and only cut off. Whatever it says next must start with a Hello. */
    outbox_effect(core, EFFECT_DROP_LINK, host->link, NULL, 0);
    host->link = 0;
    host_set_record(core, host, &draft);
    host_lose_jobs(core, host);
}

void host_heard(struct core *core, struct host *host)
{
    seconds timeout = host->node->mirrored ? 0 : settings_of(core)->node_timeout;
    timer_set(core, &host->silence, timeout ? core->now + timeout + 1 : FOREVER);
}

struct host *host_create(struct core *core, const struct node *node)
{
    NodeRecord record = NODE_RECORD__INIT;
    record.name = node->name;
    record.drain = node->start == NODE_STARTS_DRAINED;
    record.down = node->start == NODE_STARTS_DOWN;
    if (record.drain || record.down)
        node_give_reason(core, &record, node->start_reason);

    struct host *host = NEW(struct host);
    host->node = node;
    host->last_busy = core->now;
    host->silence.fire = on_silence;
    rewrite(host, &record, NULL);
    host_heard(core, host);
    return host;
}

void host_destroy(struct core *core, struct host *host)
{
    timer_set(core, &host->silence, FOREVER);
    link_remove(&host->changed);
    vec_free(&host->jobs);
    samples_free(host);
    vec_free(&host->stale);
    arena_free(&host->arena);
    free(host);
}

struct host *host_find(const struct core *core, const char *name)
{
    const struct node *node = cluster_find_node(core->cluster, name);
    return node ? core->hosts.at[node->index] : NULL;
}

struct host *host_of_agent(const struct core *core, const char *name)
{
    const struct node *node = cluster_find_agents_node(core->cluster, name);
    return node ? core->hosts.at[node->index] : NULL;
}

const char *nodes_text(struct core *core, const struct bitset *nodes)
{
    struct buf text = {0};
    cluster_format_nodes(core->cluster, nodes, &text);
    return arena_take(&core->scratch, &text);
}

void nodes_find_known(const struct core *core, const char *list, struct bitset *nodes)
{
    struct arena arena = {0};
    string_vec names = {0};
    struct error ignored;
    hostlist_expand(&arena, list, SIZE_MAX, &names, &ignored);
    vec_each (name, &names) {
        const struct node *node = cluster_find_node(core->cluster, *name);
        if (node)
            bitset_add(nodes, node->index);
    }
    vec_free(&names);
    arena_free(&arena);
}
