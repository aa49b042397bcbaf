/* One pod, from its first report to its last. */
#include "core/pods/state.h"

#include <assert.h>

#include "core/outbox.h"

enum {
    FIRST_BACK_OFF = 5, /* after a binding was refused; it doubles each time */
    MOST_DOUBLINGS = 6,
};

static void on_rested(struct core *core, struct timer *timer)
{
    struct pod *pod = CONTAINER_OF(timer, struct pod, rest);
    order_call_off(pod, KUBE_ORDER__VERB__EVICT);
    pod_review(core, pod);
    pools_serve(core);
}

struct pod *pod_intern(struct core *core, const char *uid)
{
    struct pod *pod = map_get_text(&core->pods->by_uid, uid);
    if (!pod) {
        pod = NEW(struct pod);
        pod->uid = xstrdup(uid);
        pod->rest.fire = on_rested;
        map_put_text(&core->pods->by_uid, pod->uid, pod);
        list_append(&core->pods->all, &pod->all);
    }
    return pod;
}

static void drop_stranger(struct core *core, struct pod *pod)
{
    if (pod->stranger)
        sched_remove_stranger(core->sched, pod->stranger);
    pod->stranger = NULL;
}

void pod_destroy(struct core *core, struct pod *pod)
{
    assert(!pod->troupe);
    drop_stranger(core, pod);
    pool_leave(core, pod);
    timer_set(core, &pod->rest, FOREVER);
    map_remove(&core->pods->by_uid, pod->uid, strlen(pod->uid));
    link_remove(&pod->all);
    link_remove(&pod->in_due);
    buf_free(&pod->report);
    free(pod->note);
    free(pod->uid);
    free(pod);
}

KubePod *pod_unpack(struct core *core, const struct pod *pod)
{
    KubePod *report =
        MESSAGE_UNPACK(&core->scratch, kube_pod, pod->report.data, pod->report.length);
    assert(report && report->rules && report->requests);
    return report;
}

/* ---- What it holds beside any job ---- */

static uint64_t excess(uint64_t asked, uint64_t given)
{
    return asked - MIN(asked, given);
}

/* A pod may be resized where it runs. */
static void add_growth(struct core *core, struct pod *pod, const PodAmounts *asked, uint32_t node)
{
    const PodAmounts *given = &pod->troupe->places.at[pod->place].amounts;
    PodAmounts growth = POD_AMOUNTS__INIT;
    growth.cpu_milli = excess(asked->cpu_milli, given->cpu_milli);
    growth.memory_bytes = excess(asked->memory_bytes, given->memory_bytes);
    if (growth.cpu_milli || growth.memory_bytes)
        pod->stranger = sched_add_stranger(core->sched, node, NULL, &growth);
}

static void add_stranger(struct core *core, struct pod *pod, const KubePod *report,
                         struct arena *arena)
{
    const struct node *node = cluster_find_node(core->cluster, report->node);
    if (!node || !node->mirrored)
        return;
    if (pod->troupe) {
        add_growth(core, pod, report->requests, node->index);
        return;
    }
    PodLabels read = mirror_read_labels(core->cluster->mirror, LABELS_OF(report), arena);
    PodLook look = POD_LOOK__INIT;
    look.namespace_name = report->namespace_name;
    look.labels = read.all;
    look.n_labels = read.n_all;
    look.terms = report->rules->terms;
    look.n_terms = report->rules->n_terms;
    look.ports = report->rules->ports;
    look.n_ports = report->rules->n_ports;
    look.is_terminating = report->is_terminating;
    pod->stranger = sched_add_stranger(core->sched, node->index, &look, report->requests);
}

static void add_lost_gpus(struct core *core, const struct node *node)
{
    PodAmounts lost = POD_AMOUNTS__INIT;
    lost.gpus = node->mirrored ? node->mirrored->lost_gpus : 0;
    if (lost.gpus)
        sched_add_stranger(core->sched, node->index, NULL, &lost);
}

void pods_follow_scheduler(struct core *core)
{
    struct arena arena = {0};
    for (size_t i = 0; core->cluster->mirror && i < core->cluster->nodes.count; i++)
        add_lost_gpus(core, core->cluster->nodes.at[i]);
    list_each (pod, &core->pods->all, struct pod, all) {
        pod->stranger = NULL;
        if (pod->is_bound)
            add_stranger(core, pod,
                         MESSAGE_UNPACK(&arena, kube_pod, pod->report.data, pod->report.length),
                         &arena);
        arena_reset(&arena);
    }
    arena_free(&arena);
}

/* ---- Following its reports ---- */

void pod_review(struct core *core, struct pod *pod)
{
    if (!core->pods->session.is_complete)
        return;
    const KubePod *report = pod_unpack(core, pod);
    drop_stranger(core, pod);
    bool has_job = pod->troupe && troupe_follow(core, pod, report);
    drop_stranger(core, pod); /* the end of its job may have had it reviewed */
    if (pod->is_bound)
        add_stranger(core, pod, report, &core->scratch);
    if (has_job)
        return;
    if (pod->is_bound || pod->is_terminating || pod->is_doomed || heap_holds(&pod->rest.node))
        pool_leave(core, pod);
    else
        pool_join(core, pod, report);
    if (pod->is_doomed && !pod->is_terminating)
        order_pod(core, pod, KUBE_ORDER__VERB__EVICT);
}

void pod_doom(struct core *core, struct pod *pod)
{
    KubePod marker = KUBE_POD__INIT;
    marker.uid = pod->uid;
    pod->is_doomed = true;
    outbox_put_entry(core, DOOMED_POD_FAMILY, pod->uid, &marker);
}

static void end_pod(struct core *core, struct pod *pod, const KubePod *report)
{
    if (pod->is_doomed)
        outbox_put_entry(core, DOOMED_POD_FAMILY, pod->uid, NULL);
    if (pod->troupe)
        troupe_note_end(core, pod, report);
    pod_destroy(core, pod);
}

void pod_take_report(struct core *core, const KubePod *reported)
{
    if (reported->phase != KUBE_POD__PHASE__LIVE) {
        struct pod *pod = map_get_text(&core->pods->by_uid, reported->uid);
        if (pod)
            end_pod(core, pod, reported);
        return;
    }
    PodRules no_rules = POD_RULES__INIT;
    PodAmounts no_requests = POD_AMOUNTS__INIT;
    KubePod report = *reported;
    report.rules = report.rules ? report.rules : &no_rules;
    report.requests = report.requests ? report.requests : &no_requests;
    report.labels = ARENA_ARRAY(&core->scratch, PodLabel *, report.n_labels);
    for (size_t i = 0; i < report.n_labels; i++)
        report.labels[i] = reported->labels[i];
    labels_sort(report.labels, report.n_labels);

    struct pod *pod = pod_intern(core, report.uid);
    ProtobufCBinaryData packed = message_pack(&core->scratch, &report);
    pod->listing = core->pods->listing;
    if (packed.len == pod->report.length && !memcmp(packed.data, pod->report.data, packed.len))
        return;
    mirror_take_rules(core, report.rules);
    buf_clear(&pod->report);
    buf_add(&pod->report, packed.data, packed.len);
    pod->is_bound = *report.node;
    pod->is_terminating = report.is_terminating;
    pool_leave(core, pod);
    pod_review(core, pod);
}

void pod_take_refusal(struct core *core, const KubeRefusal *refusal)
{
    struct pod *pod = map_get_text(&core->pods->by_uid, refusal->uid);
    if (!pod || !core->pods->session.is_complete)
        return;
    if (refusal->of_eviction) {
        timer_set(core, &pod->rest, core->now + RETRY_PERIOD);
        if (pod->troupe && pod->troupe->entry->run)
            troupe_note_refused_eviction(core, pod->troupe, refusal->message);
    } else if (pod->troupe && pod->troupe->entry->run && !pod->is_bound) {
        const char *cause =
            arena_printf(&core->scratch, "its binding was refused: %.500s", refusal->message);
        seconds back_off = FIRST_BACK_OFF << MIN(pod->refusals, (uint32_t)MOST_DOUBLINGS);
        pod->refusals++;
        timer_set(core, &pod->rest, core->now + back_off);
        troupe_fail(core, pod, cause);
        order_note(core, pod,
                   arena_printf(&core->scratch, "It will be tried again, since %s", cause));
    }
}

void pods_drop_unlisted(struct core *core)
{
    KubePod gone = KUBE_POD__INIT;
    gone.phase = KUBE_POD__PHASE__GONE;
    list_each (pod, &core->pods->all, struct pod, all) {
        if (pod->listing != core->pods->listing)
            end_pod(core, pod, &gone);
        arena_reset(&core->scratch);
    }
}

/* The pods that are on nodes go first, so that what is free is known when a binding is ordered
 * again. */
void pods_review_all(struct core *core)
{
    list_each (pod, &core->pods->all, struct pod, all) {
        pod->due = pod->told = 0;
        link_remove(&pod->in_due);
        if (pod->note)
            order_pod(core, pod, KUBE_ORDER__VERB__NOTE);
    }
    for (int is_bound = 1; is_bound >= 0; is_bound--) {
        list_each (pod, &core->pods->all, struct pod, all) {
            if (pod->is_bound == is_bound)
                pod_review(core, pod);
            arena_reset(&core->scratch);
        }
    }
}
