/* Orders to berth-kube. Each is put into words when it is sent, by what is true then. */
#include "core/pods/state.h"

#include <ctype.h>

#include "base/text.h"
#include "core/jobs.h"
#include "core/outbox.h"

enum {
    MOST_PODS_IN_A_REPLY = 2000,
    /* Between two notes that differ only in their figures. */
    NOTE_PERIOD = 5 * MINUTE,
};

void order_pod(struct core *core, struct pod *pod, KubeOrder__Verb verb)
{
    if (pod->told & 1U << verb)
        return;
    pod->due |= 1U << verb;
    if (!link_is_listed(&pod->in_due))
        list_append(&core->pods->due, &pod->in_due);
}

void order_call_off(struct pod *pod, KubeOrder__Verb verb)
{
    pod->due &= ~(1U << verb);
    pod->told &= ~(1U << verb);
}

static bool differ_in_words(const char *a, const char *b)
{
    for (;; a++, b++) {
        while (isdigit((unsigned char)*a))
            a++;
        while (isdigit((unsigned char)*b))
            b++;
        if (*a != *b || !*a)
            return *a != *b;
    }
}

void order_note(struct core *core, struct pod *pod, const char *text)
{
    bool is_fresh = core->now - pod->noted_at < NOTE_PERIOD && pod->troupe;
    if (pod->note && (is_fresh ? !differ_in_words(pod->note, text) : text_equal(pod->note, text)))
        return;
    free(pod->note);
    pod->note = xstrdup(text);
    pod->noted_at = core->now;
    order_call_off(pod, KUBE_ORDER__VERB__NOTE);
    order_pod(core, pod, KUBE_ORDER__VERB__NOTE);
}

/* ---- Words ---- */

static void word_eviction(const struct pod *pod, KubeOrder *order, struct arena *arena)
{
    const struct entry *entry = pod->troupe ? pod->troupe->entry : NULL;
    if (!entry || entry->state == JOB_STATE__CANCELLED) {
        order->reason = "Cancelled";
        order->message = "Its job was cancelled";
    } else if (entry->state == JOB_STATE__TIMEOUT) {
        order->reason = "TimeLimit";
        order->message = entry->run->failure
                             ? arena_printf(arena, "Its job is ended: %s", entry->run->failure)
                             : "Its job has reached its time limit";
    } else if (job_is_running(entry) || entry->state == JOB_STATE__PREEMPTED) {
        order->reason = "Preempted";
        order->message =
            arena_printf(arena, "It is preempted by job %u", entry->run->eviction.preemptor);
    } else {
        order->reason = "GroupFailed";
        order->message =
            arena_printf(arena, "Its job has failed: %s",
                         entry->run->failure ? entry->run->failure : "a node was lost");
    }
}

/* False if there is nothing to say any more. */
static bool word(struct core *core, const struct pod *pod, KubeOrder *order)
{
    const struct troupe *troupe = pod->troupe;
    order->job = troupe ? troupe->entry->job.id : 0;
    if (order->verb == KUBE_ORDER__VERB__EVICT) {
        word_eviction(pod, order, &core->scratch);
        return !pod->is_terminating;
    }
    if (order->verb == KUBE_ORDER__VERB__NOTE) {
        order->message = pod->note;
        return !pod->is_bound && !pod->is_doomed && !(troupe && troupe->entry->run);
    }
    if (!troupe || pod->is_bound)
        return false;
    order->node = core->cluster->nodes.at[troupe_grant(troupe, pod->place)->node]->name;
    order->message = arena_printf(&core->scratch, "It has started on %s, as job %u of account %s",
                                  order->node, order->job, troupe->entry->job.owner->account);
    return true;
}

static void add_orders(struct core *core, struct pod *pod, Reply *reply)
{
    const KubePod *report = pod_unpack(core, pod);
    for (unsigned due = pod->due; due; due &= due - 1) {
        KubeOrder *order = MESSAGE_NEW(&core->scratch, kube_order);
        order->verb = (KubeOrder__Verb)__builtin_ctz(due);
        order->uid = report->uid;
        order->namespace_name = report->namespace_name;
        order->name = report->name;
        if (word(core, pod, order))
            MESSAGE_APPEND(&core->scratch, reply, kube_orders, order);
    }
    pod->told |= pod->due;
    pod->due = 0;
    link_remove(&pod->in_due);
}

void orders_answer_poll(struct core *core)
{
    const struct session *session = &core->pods->session;
    Reply reply = REPLY__INIT;
    list_each (pod, &core->pods->due, struct pod, in_due) {
        if (!session->is_complete || reply.n_kube_orders >= MOST_PODS_IN_A_REPLY)
            break;
        add_orders(core, pod, &reply);
    }
    outbox_effect(core, EFFECT_REPLY, session->poller, &reply, 0);
    arena_reset(&core->scratch);
}
