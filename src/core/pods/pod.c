/* One pod, from its first report to its last. */
#include "core/pods/state.h"

#include <assert.h>

#include "base/text.h"
#include "core/jobs.h"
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

void pod_destroy(struct core *core, struct pod *pod)
{
    assert(!pod->troupe);
    pod_drop_stranger(core, pod);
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

void pod_review(struct core *core, struct pod *pod)
{
    if (!core->pods->session.is_complete)
        return;
    const KubePod *report = pod_unpack(core, pod);
    pod_drop_stranger(core, pod);
    bool has_job = pod->troupe && troupe_follow(core, pod, report);
    pod_drop_stranger(core, pod); /* the end of its job may have had it reviewed */
    if (pod->is_bound)
        pod_add_stranger(core, pod, report, &core->scratch);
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

/* The key of its job's group, which outlasts the job; or NULL. */
static const char *group_of(struct core *core, const struct pod *pod)
{
    return pod->troupe && pod->troupe->group ? arena_strdup(&core->scratch, pod->troupe->group)
                                             : NULL;
}

static void end_pod(struct core *core, struct pod *pod, const KubePod *report)
{
    const char *group = group_of(core, pod);
    if (pod->is_doomed)
        outbox_put_entry(core, DOOMED_POD_FAMILY, pod->uid, NULL);
    if (pod->troupe)
        troupe_note_end(core, pod, report);
    pod_destroy(core, pod);
    if (group)
        group_review(core, group);
}

/* Its annotations may be edited, and a job that waits was made from the old ones. */
static void follow_wishes(struct core *core, struct pod *pod, const KubePod *report)
{
    if (!pod->troupe || !job_is_waiting(pod->troupe->entry) || !pod->report.length)
        return;
    const KubePod *before = pod_unpack(core, pod);
    if (before->time_limit != report->time_limit || before->group_size != report->group_size ||
        !text_equal(before->group, report->group))
        troupe_dissolve(core, pod->troupe);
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
    pod_labels_sort(report.labels, report.n_labels);

    struct pod *pod = pod_intern(core, report.uid);
    ProtobufCBinaryData packed = message_pack(&core->scratch, &report);
    pod->listing = core->pods->listing;
    if (packed.len == pod->report.length && !memcmp(packed.data, pod->report.data, packed.len))
        return;
    names_take_rules(core, report.rules);
    follow_wishes(core, pod, &report);
    const char *group = group_of(core, pod);
    buf_clear(&pod->report);
    buf_add(&pod->report, packed.data, packed.len);
    pod->is_bound = *report.node;
    pod->is_terminating = report.is_terminating;
    pod->group_size = report.group_size;
    pool_leave(core, pod);
    pod_review(core, pod);
    if (group && pod->is_bound)
        group_review(core, group);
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
