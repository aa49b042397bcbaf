#include "kube/orders.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/log.h"
#include "base/map.h"
#include "base/text.h"
#include "kube/translate.h"

enum {
    WARNING_MEMORY_MS = 10 * MINUTE * 1000
};

/* One pod's orders. The first is being carried out. */
struct errand {
    struct orders *orders;
    char *uid;
    VEC(struct buf) packed;
    struct call *call;
    struct link resting;
    int64_t rests_until_ms;
    unsigned failures;
};

struct orders {
    struct api *api;
    struct mirror *mirror;
    struct herald *herald;
    struct map errands;
    struct list resting;
    KubeReport refusals;
    struct arena refusal_arena, scratch;
    json_t *warned; /* by uid, the problem that a pod was lately warned of */
    int64_t warned_since_ms;
};

struct orders *orders_open(struct api *api, struct mirror *mirror, struct herald *herald)
{
    struct orders *orders = NEW(struct orders);
    *orders =
        (struct orders){.api = api, .mirror = mirror, .herald = herald, .warned = json_object()};
    return orders;
}

static void errand_free(struct errand *errand)
{
    if (errand->call)
        api_cancel(errand->orders->api, errand->call);
    link_remove(&errand->resting);
    vec_each (order, &errand->packed)
        buf_free(order);
    vec_free(&errand->packed);
    free(errand->uid);
    free(errand);
}

static void drop_refusals(struct orders *orders)
{
    orders->refusals = (KubeReport){0};
    arena_free(&orders->refusal_arena);
}

void orders_abandon(struct orders *orders)
{
    map_each (entry, &orders->errands)
        errand_free(entry->value);
    map_free(&orders->errands);
    drop_refusals(orders);
}

void orders_close(struct orders *orders)
{
    orders_abandon(orders);
    arena_free(&orders->scratch);
    json_decref(orders->warned);
    free(orders);
}

/* Valid until the next orders_tend(). */
static const KubeOrder *order_at(struct errand *errand, size_t index)
{
    const struct buf *packed = &errand->packed.at[index];
    return MESSAGE_UNPACK(&errand->orders->scratch, kube_order, packed->data, packed->length);
}

static bool is_binding(const KubeOrder *order)
{
    return order->verb == KUBE_ORDER__VERB__BIND;
}

static struct pod_ref pod_of(const KubeOrder *order)
{
    return (struct pod_ref){order->namespace_name, order->name, order->uid};
}

static json_t *binding(const KubeOrder *order)
{
    return json_pack("{ss ss s{ss ss s{so}} s{ss ss}}", "apiVersion", "v1", "kind", "Binding",
                     "metadata", "name", order->name, "uid", order->uid, "annotations",
                     JOB_ANNOTATION, json_sprintf("%" PRIu32, order->job), "target", "kind", "Node",
                     "name", order->node);
}

static json_t *eviction(const KubeOrder *order)
{
    return json_pack("{ss ss s{ss} s{s{ss}}}", "apiVersion", "policy/v1", "kind", "Eviction",
                     "metadata", "name", order->name, "deleteOptions", "preconditions", "uid",
                     order->uid);
}

static void on_answer(void *context, const struct answer *answer);

static void drop_first(struct errand *errand)
{
    buf_free(&errand->packed.at[0]);
    vec_remove(&errand->packed, 0);
    errand->failures = 0;
}

/* Starts the first order that still makes sense, or ends the errand. */
static void proceed(struct errand *errand)
{
    struct orders *orders = errand->orders;
    for (; errand->packed.count; drop_first(errand)) {
        const KubeOrder *order = order_at(errand, 0);
        if (is_binding(order) && !mirror_offers(orders->mirror, order->uid))
            continue;
        if (is_binding(order))
            mirror_promise(orders->mirror, order->uid, true);
        struct pod_ref pod = pod_of(order);
        char *path = pod_path(&pod, is_binding(order) ? "binding" : "eviction");
        errand->call = api_call(
            orders->api, &(struct call_spec){LANE_ACT, "POST", path,
                                             is_binding(order) ? binding(order) : eviction(order),
                                             .on_answer = on_answer, .context = errand});
        free(path);
        return;
    }
    map_remove(&orders->errands, errand->uid, strlen(errand->uid));
    errand_free(errand);
}

static void announce_success(struct orders *orders, const KubeOrder *order)
{
    struct event event = {pod_of(order), false, "Evicting", order->reason, order->message};
    if (is_binding(order)) {
        event.action = "Binding";
        event.reason = "Scheduled";
    } else {
        log_info("evicted %s/%s: %s", order->namespace_name, order->name, order->message);
    }
    herald_announce(orders->herald, &event);
}

static void warn(struct orders *orders, const KubeOrder *order, const char *problem)
{
    if (text_equal(doc_member(orders->warned, order->uid), problem))
        return;
    json_object_set_new(orders->warned, order->uid, json_string_nocheck(problem));
    const char *message =
        is_binding(order)
            ? arena_printf(&orders->scratch, "cannot be bound to %s: %s", order->node, problem)
            : arena_printf(&orders->scratch, "cannot be evicted (%s): %s", order->reason, problem);
    log_warning("%s/%s %s", order->namespace_name, order->name, message);
    herald_announce(orders->herald,
                    &(struct event){pod_of(order), true, is_binding(order) ? "Binding" : "Evicting",
                                    is_binding(order) ? "FailedBinding" : "FailedEviction",
                                    message});
}

static void refuse(struct orders *orders, const KubeOrder *order, const char *problem)
{
    struct arena *arena = &orders->refusal_arena;
    KubeRefusal *refusal = MESSAGE_NEW(arena, kube_refusal);
    refusal->uid = arena_strdup(arena, order->uid);
    refusal->of_eviction = !is_binding(order);
    refusal->message = arena_strdup(arena, problem);
    MESSAGE_APPEND(arena, &orders->refusals, refusals, refusal);
    if (is_binding(order))
        mirror_promise(orders->mirror, order->uid, false);
}

/* A pod that is gone, or bound already, needs no word: the watch tells of it. A binding of unknown
 * outcome is never called refused, or the controller would give its place away. */
static void on_answer(void *context, const struct answer *answer)
{
    struct errand *errand = context;
    struct orders *orders = errand->orders;
    const KubeOrder *order = order_at(errand, 0);
    bool is_moot = answer->status == HTTP_NOT_FOUND || answer->status == HTTP_CONFLICT;
    errand->call = NULL;
    if (answer->is_ok)
        announce_success(orders, order);
    else if (!is_moot)
        warn(orders, order, answer->problem);

    bool is_open = is_moot || answer->is_in_doubt;
    if (!answer->is_ok && is_binding(order) && is_open) {
        /* An eviction settles it either way, and so need not wait. */
        if (is_binding(order_at(errand, errand->packed.count - 1))) {
            errand->rests_until_ms = clock_steady_ms() + backoff_ms(2 + errand->failures++);
            list_append(&orders->resting, &errand->resting);
            return;
        }
    } else if (!answer->is_ok && answer->status != HTTP_NOT_FOUND) {
        refuse(orders, order, answer->problem);
    }
    drop_first(errand);
    proceed(errand);
}

void orders_take(struct orders *orders, const KubeOrder *order)
{
    if (order->verb == KUBE_ORDER__VERB__NOTE) {
        /* It has no place, so a binding that an earlier session left open is not coming back. */
        if (!map_get_text(&orders->errands, order->uid))
            mirror_promise(orders->mirror, order->uid, false);
        if (mirror_offers(orders->mirror, order->uid))
            herald_explain(orders->herald, order->uid, order->message);
        return;
    }
    if (!is_binding(order) && order->verb != KUBE_ORDER__VERB__EVICT) {
        log_error("the controller gave an order that is not known here: upgrade berth-kube");
        return;
    }
    herald_withdraw(orders->herald, order->uid);
    struct errand *errand = map_get_text(&orders->errands, order->uid);
    if (!errand) {
        errand = NEW(struct errand);
        *errand = (struct errand){.orders = orders, .uid = xstrdup(order->uid)};
        map_put_text(&orders->errands, errand->uid, errand);
    }
    struct buf packed = {0};
    message_pack_onto(&packed, order);
    vec_push(&errand->packed, packed);
    if (errand->packed.count == 1)
        proceed(errand);
}

void orders_tend(struct orders *orders, int64_t now_ms)
{
    list_each (errand, &orders->resting, struct errand, resting) {
        if (errand->rests_until_ms <= now_ms) {
            link_remove(&errand->resting);
            proceed(errand);
        }
    }
    if (now_ms - orders->warned_since_ms >= WARNING_MEMORY_MS) {
        json_object_clear(orders->warned);
        orders->warned_since_ms = now_ms;
    }
    arena_reset(&orders->scratch);
}

bool orders_have_refusals(const struct orders *orders)
{
    return orders->refusals.n_refusals > 0;
}

void orders_take_refusals(struct orders *orders, KubeReport *report, struct arena *arena)
{
    for (size_t i = 0; i < orders->refusals.n_refusals; i++)
        MESSAGE_APPEND(arena, report, refusals, message_copy(arena, orders->refusals.refusals[i]));
    drop_refusals(orders);
}
