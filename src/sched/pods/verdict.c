/* Why pods wait, node by node, in the manner that users of kube-scheduler know. */
#include <inttypes.h>

#include "sched/fit.h"
#include "sched/pods/pods.h"
#include "sched/pods/seat.h"
#include "sched/scheduler.h"

enum {
    NODE_NS = 100
};

/* After the objections of other pods. */
enum cause {
    CAUSE_UNWANTED = OBJECTIONS,
    CAUSE_TAINT,
    CAUSE_UNLABELLED,
    CAUSE_SMALL,
    CAUSE_UNUSABLE,
    CAUSE_GPUS,
    CAUSE_CPUS,
    CAUSE_MEMORY,
    CAUSE_STORAGE,
    CAUSE_PODS,
    CAUSE_BOOKED,
    CAUSES,
};

/* For one node, and for several. */
static const char *const words[CAUSES][3] = {
    [OBJECTION_PORT] = {"has", "have", "its host port in use"},
    [OBJECTION_SHUNS] = {"breaks", "break", "its pod anti-affinity"},
    [OBJECTION_SHUNNED] = {"breaks", "break", "another pod's anti-affinity"},
    [OBJECTION_AFFINITY] = {"does", "do", "not meet its pod affinity"},
    [OBJECTION_SPREAD] = {"breaks", "break", "its topology spread"},
    [CAUSE_UNWANTED] = {"does", "do", "not match its node selector or affinity"},
    [CAUSE_TAINT] = {"has", "have", "a taint that it does not tolerate"},
    [CAUSE_UNLABELLED] = {"lacks", "lack", "the label of its topology spread or `within`"},
    [CAUSE_SMALL] = {"is", "are", "too small for it even when idle"},
    [CAUSE_UNUSABLE] = {"is", "are", "down or drained"},
    [CAUSE_GPUS] = {"has", "have", "too few GPUs free"},
    [CAUSE_CPUS] = {"has", "have", "too little CPU free"},
    [CAUSE_MEMORY] = {"has", "have", "too little memory free"},
    [CAUSE_STORAGE] = {"has", "have", "too little ephemeral storage free"},
    [CAUSE_PODS] = {"has", "have", "too many pods"},
    [CAUSE_BOOKED] = {"is", "are", "kept for a job ahead of it, or reserved"},
};

struct poll {
    struct sched *sched;
    struct view view;
    struct bearings bearings;
    const struct shape *shape;
    size_t nodes, by_cause[CAUSES];
    uint64_t room; /* in pods */
    const PodTaint *taint;
};

static int lack_of(const struct shape *shape, const struct host *host, const amount *room)
{
    struct portion one = {{1}};
    struct usage usage = usage_given(shape, host, one);
    vec_each (ask, &shape->asks)
        if (ask_supply(ask, host, room) < ask_pieces(ask, one))
            return ask->is_gpu ? CAUSE_GPUS : CAUSE_PODS;
    if (usage.cpu_milli > MAX(room[LANE_CPU], 0))
        return CAUSE_CPUS;
    if (usage.memory_mib > MIN(MAX(room[LANE_MEMORY], 0), fit_memory_limit(shape, host)))
        return CAUSE_MEMORY;
    return shape->tmp_mib > MAX(room[LANE_TMP], 0) ? CAUSE_STORAGE : OBJECTION_NONE;
}

static int cause_on(struct poll *poll, const struct node *node)
{
    const struct fleet *fleet = &poll->sched->fleet;
    const struct shape *shape = poll->shape;
    const struct pod_role *role = &poll->bearings.gang->roles.at[shape->part];
    const struct timeline *line = &fleet->calendar.nodes[node->index];
    if (!bitset_has(&role->nodes, node->index)) {
        if (!pod_wants_node(role->rules, node->mirrored))
            return CAUSE_UNWANTED;
        const PodTaint *taint = pod_barring_taint(role->rules, node->mirrored);
        poll->taint = poll->taint ? poll->taint : taint;
        return taint ? CAUSE_TAINT : CAUSE_UNLABELLED;
    }
    if (lack_of(shape, line->host, line->host->capacity))
        return CAUSE_SMALL;
    if (!bitset_has(&fleet->usable, node->index))
        return CAUSE_UNUSABLE;
    int cause = lack_of(shape, line->host, line->rooms.at);
    if (cause || (cause = (int)bearings_object(&poll->bearings, shape->part, node->index)))
        return cause;

    struct shape any = *shape; /* for however few of them */
    struct portion most;
    any.least = (struct portion){{1}};
    any.most = shape->total;
    any.need = (gist){0};
    const amount *room = view_room(&poll->view, &any, node->index, NULL);
    if (!room || !fit_most(&any, line->host, room, &most))
        return CAUSE_BOOKED;
    poll->room += most.of[WORKERS];
    return OBJECTION_NONE;
}

static void take_poll(struct poll *poll, const struct shape *shape)
{
    poll->shape = shape;
    poll->nodes = poll->room = 0;
    poll->taint = NULL;
    memset(poll->by_cause, 0, sizeof poll->by_cause);
    vec_each (node, &poll->sched->cluster->nodes) {
        if ((*node)->mirrored && !(*node)->mirrored->is_gone) {
            poll->nodes++;
            poll->by_cause[cause_on(poll, *node)]++;
        }
    }
    poll->bearings.work += NODE_NS * (int64_t)poll->nodes;
}

static void put_causes(const struct poll *poll, struct buf *out)
{
    const char *separator = ": ";
    for (int cause = 1; cause < CAUSES; cause++) {
        size_t count = poll->by_cause[cause];
        if (!count)
            continue;
        buf_printf(out, "%s%zu %s %s", separator, count, words[cause][count > 1], words[cause][2]);
        if (cause == CAUSE_TAINT)
            buf_printf(out, " (%s%s%s)", poll->taint->key, *poll->taint->value ? "=" : "",
                       poll->taint->value);
        separator = "; ";
    }
}

static void put_verdict(const struct poll *poll, const struct gang *gang, struct buf *out)
{
    size_t open = poll->by_cause[OBJECTION_NONE];
    size_t wanted = gang->roles.at[poll->shape->part].members.count;
    const char *nodes = poll->nodes == 1 ? "node" : "nodes";
    if (gang->size == 1)
        buf_printf(out, "%zu of %zu %s can take it now", open, poll->nodes, nodes);
    else if (poll->room < wanted)
        buf_printf(out, "Its pods start together, and %zu %s room for only %" PRIu64 " of %zu now",
                   poll->nodes, poll->nodes == 1 ? "node has" : "nodes have", poll->room, wanted);
    else if (gang->within)
        buf_printf(out,
                   "Its %zu pods start together on nodes that agree in %s, and %zu of %zu %s can "
                   "take some now",
                   gang->size, gang->within->key, open, poll->nodes, nodes);
    else
        buf_printf(out,
                   "Its %zu pods start together, each by its own rules, and %zu of %zu %s can take "
                   "some now",
                   gang->size, open, poll->nodes, nodes);
    put_causes(poll, out);
}

/* Of the first part that lacks room, or else of the last. */
static char *judge(struct sched *sched, const struct ticket *ticket, const struct demand *demand,
                   int64_t *work)
{
    const struct gang *gang = demand->ties->gang;
    struct poll poll = {sched, attempt_view(sched, ticket, demand), .nodes = 0};
    seconds duration = MIN(ticket_durations(ticket, demand).shortest, LONGEST_RUN);
    poll.view.span = (struct span){PRESENT, sched->now + duration};
    gang_take_bearings(&poll.view, gang, &poll.bearings);
    vec_each (shape, &demand->shapes) {
        take_poll(&poll, shape);
        if (poll.room < gang->roles.at[shape->part].members.count)
            break;
    }
    struct buf text = {0};
    if (poll.nodes)
        put_verdict(&poll, gang, &text);
    else
        buf_puts(&text, "Kubernetes has no nodes");
    *work += poll.bearings.work;
    bearings_free(&poll.bearings);
    return buf_take(&text);
}

const char *sched_pods_verdict(struct sched *sched, const struct job *job, int64_t *work)
{
    const struct demand *demand = job->ticket->request->demands.at[0];
    struct gang *gang = demand->ties->gang;
    bool was_read = demand->shapes.count;
    vec_each (shape, &demand->shapes)
        was_read &= shape->is_of_pods;
    if (!was_read)
        return demand->refusal;
    uint64_t as_of = sched->fleet.changes + (uint64_t)job->time_limit * UINT32_MAX;
    if (!gang->verdict || gang->verdict_as_of != as_of) {
        free(gang->verdict);
        gang->verdict = judge(sched, job->ticket, demand, work);
        gang->verdict_as_of = as_of;
    }
    return gang->verdict;
}
