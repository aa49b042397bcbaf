/* Kubernetes' nodes, from their reports to the cluster.
 *
 * They reach it only when the scheduler is made anew, which is done once for many changes. Until
 * then a node that has changed takes no pods. A node, and each of its GPUs, stays in the cluster
 * for as long as jobs are there, whatever Kubernetes says. */
#include "core/pods/state.h"

#include <strings.h>

#include "base/hostlist.h"
#include "core/move.h"
#include "core/nodes.h"
#include "core/outbox.h"

enum {
    MOST_GPUS = 1024,
    MOST_PODS = 1000000,
    MOST_CPU_MILLI = 65536000,
    MOST_NAME_BYTES = 253,
    /* Making a scheduler takes about a tenth of a second for this many jobs and nodes. */
    ITEMS_FOR_A_SECOND_OF_QUIET = 20000,
};

/* ---- Reaching the scheduler ---- */

bool pods_settle(struct core *core)
{
    struct pods *pods = core->pods;
    if (!pods->mirror_is_outdated || !core->cluster->mirror)
        return false;
    size_t items = core->unfinished_jobs + pods->nodes.count + pods->by_uid.count;
    pods->mirror_quiet_until = core->now + 1 + (seconds)(items / ITEMS_FOR_A_SECOND_OF_QUIET);
    move_finish(core, move_begin(core), core->cluster);
    return true;
}

static void on_mirror_timer(struct core *core, UNUSED struct timer *timer)
{
    pods_settle(core);
    pools_serve(core);
}

/* While a listing is under way, its end will do. */
void mirror_outdate(struct core *core)
{
    struct pods *pods = core->pods;
    pods->mirror_is_outdated = true;
    pods->mirror_timer.fire = on_mirror_timer;
    if (pods->session.is_complete)
        timer_set(core, &pods->mirror_timer, MAX(pods->mirror_quiet_until, core->now));
}

static struct host *mirrored_host(const struct core *core, const char *name)
{
    struct host *host = host_find(core, name);
    return host && host->node->mirrored ? host : NULL;
}

bool pods_host_responds(const struct core *core, const struct host *host)
{
    return host->node->mirrored && !host->node->mirrored->is_gone &&
           core->pods->session.is_complete;
}

bool pods_host_is_ready(const struct core *core, const struct host *host)
{
    if (!pods_host_responds(core, host))
        return false;
    const struct kube_node *known = map_get_text(&core->pods->nodes, host->node->name);
    return known && !known->is_outdated;
}

void mirror_offer_all(struct core *core)
{
    vec_each (host, &core->hosts)
        if ((*host)->node->mirrored)
            host_refresh(core, *host);
}

bool mirror_accepts(struct core *core, const struct troupe *troupe, uint32_t place,
                    const PodRules *rules)
{
    const struct grant *grant = troupe_grant(troupe, place);
    const struct host *host = core->hosts.at[grant->node];
    const struct kube_node *known = map_get_text(&core->pods->nodes, host->node->name);
    return known && !known->node->is_gone && pod_wants_node(rules, known->node) &&
           !pod_barring_taint(rules, known->node) && !sched_is_overfull(core->sched, grant) &&
           !sched_strangers_bar(core->sched, &troupe->entry->job, place, grant->node);
}

void pods_furnish(const struct core *core, struct cluster *cluster)
{
    if (!cluster || !cluster->mirror)
        return;
    vec_each (node, &core->cluster->nodes)
        if ((*node)->mirrored && !cluster_find_node(cluster, (*node)->name))
            mirror_add_node(cluster, (*node)->mirrored);
    names_furnish(core->pods, cluster);
    topology_survey(cluster);
}

static void take_hosts_out(struct core *core)
{
    for (size_t i = 0; i < core->cluster->mirror->node_count; i++) {
        struct host *host = vec_pop(&core->hosts);
        struct kube_node *known = map_get_text(&core->pods->nodes, host->node->name);
        if (known)
            known->host = host;
        else
            host_destroy(core, host);
    }
}

void pods_impose(struct core *core)
{
    struct pods *pods = core->pods;
    struct cluster *cluster = core->cluster;
    if (!pods->mirror_is_outdated || !cluster->mirror)
        return;
    take_hosts_out(core);
    mirror_clear(cluster);
    string_vec names = {0};
    map_each (entry, &pods->nodes)
        if (!cluster_find_node(cluster, entry->key))
            vec_push(&names, entry->key);
    hostlist_sort(names.at, names.count);
    vec_each (name, &names) {
        struct kube_node *known = map_get_text(&pods->nodes, *name);
        const struct node *node = mirror_add_node(cluster, known->node);
        struct host *host = known->host ? known->host : host_create(core, node);
        host->node = node;
        vec_push(&core->hosts, host);
        known->host = NULL;
        known->is_outdated = false;
    }
    vec_free(&names);
    names_furnish(pods, cluster);
    topology_survey(cluster);
    pods->mirror_is_outdated = pods->namespaces_are_outdated = pods->keys_are_outdated = false;
    timer_set(core, &pods->mirror_timer, FOREVER);
}

/* ---- Nodes ---- */

int mirror_check_node(const KubeNode *node, struct error *err)
{
    size_t length = strspn(node->name, "abcdefghijklmnopqrstuvwxyz0123456789-.");
    if (length && length <= MOST_NAME_BYTES && !node->name[length])
        return 0;
    return fail(err, ERR_INVALID, "'%.300s' is no name of a Kubernetes node", node->name);
}

static void node_destroy(struct kube_node *known)
{
    if (known)
        arena_free(&known->arena);
    free(known);
}

static struct kube_node *keep_node(struct pods *pods, const KubeNode *node)
{
    struct kube_node *known = NEW(struct kube_node), *old = map_get_text(&pods->nodes, node->name);
    known->node = message_copy(&known->arena, node);
    known->listing = pods->listing;
    known->is_outdated = true;
    map_put_text(&pods->nodes, known->node->name, known);
    node_destroy(old);
    return known;
}

static void change_node(struct core *core, const KubeNode *node)
{
    struct host *host = mirrored_host(core, node->name);
    if (node->is_gone && !(host && host->jobs.count)) {
        outbox_put_entry(core, KUBE_NODE_FAMILY, node->name, NULL);
        node_destroy(map_remove(&core->pods->nodes, node->name, strlen(node->name)));
    } else {
        outbox_put_entry(core, KUBE_NODE_FAMILY, node->name, node);
        keep_node(core->pods, node);
    }
    mirror_outdate(core);
    if (host)
        host_offer(core, host);
}

static KubeNode *tidy_node(struct core *core, const KubeNode *reported)
{
    KubeNode *node = message_copy(&core->scratch, reported);
    pod_labels_sort(node->labels, node->n_labels);
    if (!node->allocatable)
        node->allocatable = MESSAGE_NEW(&core->scratch, pod_amounts);
    PodAmounts *has = node->allocatable;
    has->gpus = MIN(has->gpus, (uint32_t)MOST_GPUS);
    has->pods = MIN(has->pods, (uint32_t)MOST_PODS);
    has->cpu_milli = MIN(has->cpu_milli, (uint64_t)MOST_CPU_MILLI);

    const struct host *host = mirrored_host(core, node->name);
    const KubeNode *before = host && host->jobs.count ? host->node->mirrored : NULL;
    uint32_t had = before ? before->allocatable->gpus + before->lost_gpus : 0;
    node->lost_gpus = had - MIN(had, has->gpus);
    return node;
}

static void drop_node(struct core *core, const struct kube_node *known)
{
    KubeNode *node = message_copy(&core->scratch, known->node);
    node->is_gone = true;
    change_node(core, node);
}

/* One may be the machine's full name, and the other its short one. */
static bool name_one_machine(const char *a, const char *b)
{
    size_t length = MIN(strlen(a), strlen(b));
    return !strncasecmp(a, b, length) && strchr(".", a[length]) && strchr(".", b[length]);
}

static const struct node *batch_node_of(const struct cluster *cluster, const char *name)
{
    for (size_t i = 0; i < cluster->nodes.count - cluster->mirror->node_count; i++) {
        const struct node *node = cluster->nodes.at[i];
        if (name_one_machine(name, node->name) || name_one_machine(name, node->hostname))
            return node;
    }
    return NULL;
}

void mirror_take_node(struct core *core, const KubeNode *reported)
{
    struct kube_node *known = map_get_text(&core->pods->nodes, reported->name);
    const KubeNode *node = reported->is_gone ? NULL : tidy_node(core, reported);
    const struct node *batch = node ? batch_node_of(core->cluster, node->name) : NULL;
    if (batch)
        outbox_log(core, "node %s is %s of slurm.conf, so it is for batch jobs and takes no pods",
                   node->name, batch->name);
    if (!node || batch) {
        if (known && !known->node->is_gone)
            drop_node(core, known);
    } else if (known && message_equal(known->node, node)) {
        known->listing = core->pods->listing;
    } else {
        change_node(core, node);
    }
}

void mirror_review(struct core *core, const char *name)
{
    const struct kube_node *known = map_get_text(&core->pods->nodes, name);
    const struct host *host = mirrored_host(core, name);
    if (known && host && !host->jobs.count && (known->node->is_gone || known->node->lost_gpus))
        change_node(core, tidy_node(core, known->node));
}

void mirror_restore(struct core *core, const Entry *entry)
{
    const KubeNode *node =
        MESSAGE_UNPACK(&core->scratch, kube_node, entry->value.data, entry->value.len);
    if (node && node->allocatable) {
        keep_node(core->pods, node);
        core->pods->mirror_is_outdated = true;
    }
}

void mirror_drop_unlisted(struct core *core)
{
    struct pods *pods = core->pods;
    VEC(struct kube_node *) nodes = {0};
    map_each (entry, &pods->nodes)
        if (((struct kube_node *)entry->value)->listing != pods->listing)
            vec_push(&nodes, entry->value);
    vec_each (known, &nodes)
        drop_node(core, *known);
    vec_free(&nodes);
}

void mirror_forget(struct core *core)
{
    struct pods *pods = core->pods;
    map_each (entry, &pods->nodes)
        node_destroy(entry->value);
    map_free(&pods->nodes);
    timer_set(core, &pods->mirror_timer, FOREVER);
    if (core->cluster->mirror) {
        mirror_clear(core->cluster);
        topology_survey(core->cluster);
    }
}
