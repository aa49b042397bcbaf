#include "bridge.h"

#include "base/text.h"

enum {
    POLLER = 200000
};

/* ---- Objects ---- */

void set_labels(struct bridge *bridge, PodLabel ***labels, size_t *count, const char *text)
{
    string_vec words = {0};
    text_split(bridge->arena, text, ",=", &words);
    *count = words.count / 2;
    *labels = ARENA_ARRAY(bridge->arena, PodLabel *, *count);
    for (size_t i = 0; i < *count; i++) {
        PodLabel *label = (*labels)[i] = MESSAGE_NEW(bridge->arena, pod_label);
        label->key = words.at[2 * i];
        label->value = words.at[2 * i + 1];
    }
    vec_free(&words);
}

static PodAmounts *amounts(struct bridge *bridge, uint64_t cpus, uint64_t gib, uint32_t gpus)
{
    PodAmounts *made = MESSAGE_NEW(bridge->arena, pod_amounts);
    made->cpu_milli = cpus * 1000;
    made->memory_bytes = gib << 30;
    made->gpus = gpus;
    return made;
}

KubeNode *add_node(struct bridge *bridge, const char *name, uint32_t gpus, const char *labels)
{
    KubeNode *node = MESSAGE_NEW(bridge->arena, kube_node);
    node->name = arena_strdup(bridge->arena, name);
    node->allocatable = amounts(bridge, 64, 256, gpus);
    node->allocatable->pods = 110;
    set_labels(bridge, &node->labels, &node->n_labels,
               arena_printf(bridge->arena, HOSTNAME "=%s,%s", name, labels));
    vec_push(&bridge->nodes, node);
    return node;
}

void add_namespace(struct bridge *bridge, const char *name, const char *labels)
{
    KubeNamespace *space = MESSAGE_NEW(bridge->arena, kube_namespace);
    space->name = name;
    set_labels(bridge, &space->labels, &space->n_labels, labels);
    vec_push(&bridge->namespaces, space);
}

static void init_pod(struct bridge *bridge, struct fake_pod *pod, const char *name, uint32_t gpus)
{
    *pod = (struct fake_pod){KUBE_POD__INIT, .note = "", .evicted_for = ""};
    pod->report.uid = arena_printf(bridge->arena, "uid-%zu", bridge->pods.count);
    pod->report.namespace_name = arena_strndup(bridge->arena, name, strcspn(name, "/"));
    pod->report.name = name + strcspn(name, "/") + 1;
    pod->report.requests = amounts(bridge, 1, 1, gpus);
    pod->report.rules = MESSAGE_NEW(bridge->arena, pod_rules);
    vec_push(&bridge->pods, pod);
}

struct fake_pod *add_pod(struct bridge *bridge, const char *name, uint32_t gpus, const char *labels)
{
    struct fake_pod *pod = ARENA_NEW(bridge->arena, struct fake_pod);
    init_pod(bridge, pod, name, gpus);
    set_labels(bridge, &pod->report.labels, &pod->report.n_labels, labels);
    return pod;
}

struct fake_pod *add_group(struct bridge *bridge, const char *name, uint32_t count, uint32_t size,
                           uint32_t gpus)
{
    struct fake_pod *pods = ARENA_ARRAY(bridge->arena, struct fake_pod, count);
    for (uint32_t i = 0; i < count; i++) {
        init_pod(bridge, &pods[i], arena_printf(bridge->arena, "%s-%zu", name, bridge->pods.count),
                 gpus);
        pods[i].report.group = name + strcspn(name, "/") + 1;
        pods[i].report.group_size = size;
    }
    return pods;
}

void end_pod(struct bridge *bridge, struct fake_pod *pod, KubePod__Phase phase)
{
    pod->report.phase = phase;
    bridge_sync(bridge);
}

/* ---- Orders ---- */

/* Others may have over-committed it in GPUs, which is nothing to a pod that takes none. */
static void check_room(const struct bridge *bridge, const PodAmounts *added, const char *name)
{
    uint64_t cpu_milli = 0, memory_bytes = 0, storage_bytes = 0, gpus = 0, pods = 0;
    vec_each (next, &bridge->pods) {
        const KubePod *pod = &(*next)->report;
        if (pod->phase || !text_equal(pod->node, name))
            continue;
        cpu_milli += pod->requests->cpu_milli;
        memory_bytes += pod->requests->memory_bytes;
        storage_bytes += pod->requests->storage_bytes;
        gpus += pod->requests->gpus;
        pods++;
    }
    vec_each (node, &bridge->nodes) {
        const PodAmounts *has = (*node)->allocatable;
        if (text_equal((*node)->name, name) && !(*node)->is_gone && cpu_milli <= has->cpu_milli &&
            memory_bytes <= has->memory_bytes && storage_bytes <= has->storage_bytes &&
            (!added->gpus || gpus <= has->gpus) && pods <= has->pods)
            return;
    }
    fail_msg("node %s is over-committed", name);
}

static void obey(struct bridge *bridge, const KubeOrder *order, KubeReport *report)
{
    uint64_t index = 0;
    assert_true(text_to_number(order->uid + strlen("uid-"), bridge->pods.count - 1, &index));
    struct fake_pod *pod = bridge->pods.at[index];
    bool evicts = order->verb == KUBE_ORDER__VERB__EVICT;
    pod->job = order->job ? order->job : pod->job;
    pod->evictions += evicts;
    if (order->verb == KUBE_ORDER__VERB__NOTE) {
        pod->note = order->message;
    } else if (evicts ? pod->is_protected : pod->is_unbindable) {
        KubeRefusal *refusal = MESSAGE_NEW(bridge->arena, kube_refusal);
        refusal->uid = order->uid;
        refusal->of_eviction = evicts;
        refusal->message = "not now";
        MESSAGE_APPEND(bridge->arena, report, refusals, refusal);
    } else if (evicts) {
        pod->evicted_for = order->reason;
        pod->report.is_terminating = true;
        if (!*pod->report.node)
            pod->report.phase = KUBE_POD__PHASE__GONE;
    } else if (!*pod->report.node && !pod->report.phase) {
        pod->report.node = order->node;
        check_room(bridge, pod->report.requests, order->node);
        if (bridge->on_bind)
            bridge->on_bind(bridge, pod);
    }
}

static void take_reply(struct yard *yard, peer_id peer, const Reply *reply)
{
    struct bridge *bridge = yard->context;
    if (peer != POLLER)
        return;
    bridge->is_polling = false;
    for (size_t i = 0; i < reply->n_kube_orders; i++)
        vec_push(&bridge->orders, reply->kube_orders[i]);
}

/* ---- The session ---- */

static void poll_again(struct bridge *bridge)
{
    KubePoll poll = KUBE_POLL__INIT;
    Request request = REQUEST__INIT;
    poll.session = bridge->session;
    request.body_case = REQUEST__BODY_KUBE_POLL;
    request.kube_poll = &poll;
    if (bridge->is_polling)
        return;
    bridge->is_polling = true;
    yard_request(bridge->yard, POLLER, &request);
}

static void report_all(struct bridge *bridge, KubeReport *report)
{
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_KUBE_REPORT;
    request.kube_report = report;
    report->session = bridge->session;
    report->nodes = bridge->nodes.at;
    report->n_nodes = bridge->nodes.count;
    report->namespaces = bridge->namespaces.at;
    report->n_namespaces = bridge->namespaces.count;
    vec_each (pod, &bridge->pods)
        if (!report->begins || (*pod)->report.phase != KUBE_POD__PHASE__GONE)
            MESSAGE_APPEND(bridge->arena, report, pods, &(*pod)->report);
    const Reply *reply = yard_request(bridge->yard, POLLER + 1, &request);
    assert_string_equal(reply && !reply->error ? "" : reply ? reply->error->message : "none", "");
}

static void obey_all(struct bridge *bridge)
{
    for (poll_again(bridge); bridge->orders.count && !bridge->is_stuck; poll_again(bridge)) {
        KubeReport report = KUBE_REPORT__INIT;
        vec_each (order, &bridge->orders)
            obey(bridge, *order, &report);
        bridge->orders.count = 0;
        report_all(bridge, &report);
    }
}

void bridge_sync(struct bridge *bridge)
{
    report_all(bridge, &(KubeReport)KUBE_REPORT__INIT);
    bridge_pass(bridge, 1); /* for nodes to reach the scheduler */
}

void bridge_pass(struct bridge *bridge, seconds time)
{
    for (obey_all(bridge); time--; obey_all(bridge))
        yard_pass(bridge->yard, 1);
}

void bridge_hang_up(struct bridge *bridge)
{
    core_client_left(bridge->yard->core, POLLER, true);
    bridge->is_polling = false;
}

void bridge_connect(struct bridge *bridge)
{
    KubeReport report = KUBE_REPORT__INIT;
    report.begins = report.completes = true;
    bridge_hang_up(bridge);
    bridge->session++;
    bridge->orders.count = 0;
    bridge->is_stuck = false;
    report_all(bridge, &report);
    obey_all(bridge);
}

void bridge_restart_controller(struct bridge *bridge)
{
    yard_restart(bridge->yard);
    bridge_connect(bridge);
}

struct bridge *bridge_create(const char *conf)
{
    struct bridge *bridge = NEW(struct bridge);
    struct yard *yard = bridge->yard = yard_create(conf);
    bridge->arena = &yard->arena;
    yard->uid = 0;
    yard->context = bridge;
    yard->on_reply = take_reply;
    bridge_connect(bridge);
    return bridge;
}

void bridge_destroy(struct bridge *bridge)
{
    yard_destroy(bridge->yard);
    vec_free(&bridge->nodes);
    vec_free(&bridge->namespaces);
    vec_free(&bridge->pods);
    vec_free(&bridge->orders);
    free(bridge);
}

const JobRecord *job_of(struct bridge *bridge, const struct fake_pod *pod)
{
    for (size_t i = bridge->yard->stored.count; i--;) {
        const Batch *batch = bridge->yard->stored.at[i];
        for (size_t k = batch->n_jobs; k--;)
            if (batch->jobs[k]->id == pod->job)
                return batch->jobs[k];
    }
    fail_msg("pod %s has no job", pod->report.name);
    return NULL;
}
