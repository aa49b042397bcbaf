/* Resolving a job's parts against their partitions. */
#include "model/message.h"
#include "sched/commons/snags.h"
#include "sched/fit.h"
#include "sched/pods/gang.h"
#include "sched/scheduler.h"
#include "sched/topology/arrange.h"

static void set_bar(struct demand *demand, Reason reason, const struct error *err)
{
    if (demand->bar)
        return;
    demand->bar = reason;
    demand->refusal_code = err->code;
    demand->refusal = xstrdup(err->message);
}

/* What the survey of each part alone cannot rule out. */
static bool can_be_arranged(struct sched *sched, struct demand *demand)
{
    const struct shape *first = demand->shapes.at;
    if (demand->shapes.count == 1 && !demand->ties && choose_is_by_rank(first) &&
        !first->total.of[LOOSE_DEVICES])
        return true;
    return demand_is_possible(sched, demand, NULL);
}

/* Returns whether it is a volume or an uplink that could never carry the demand. */
static bool refuse_traffic(struct sched *sched, struct demand *demand)
{
    const struct view idle = {&sched->fleet, &sched->mix, .among = &demand->turf->nodes};
    snag_vec snags = {0};
    snags_find(sched, &idle, demand, &snags);
    if (!snags.count)
        return false;
    struct buf text = {0};
    snag_format(snags.at, &text);
    struct error err;
    error_set(&err, ERR_IMPOSSIBLE, NOT_AVAILABLE "%s%s", buf_text(&text),
              snags.at->tie->volume ? "" : ", and no other nodes do better");
    set_bar(demand, REASON__BAD_CONSTRAINTS, &err);
    buf_free(&text);
    snags_free(&snags);
    return true;
}

static void refuse_arrangement(struct sched *sched, struct demand *demand)
{
    struct error err;
    struct view idle = {&sched->fleet, &sched->mix, .among = &demand->turf->nodes};
    if (set_rules_refuse(&idle, demand, &err)) {
        set_bar(demand, REASON__BAD_CONSTRAINTS, &err);
        return;
    }

    const struct shape *shape = demand->shapes.at;
    const char *trouble = "hold the tasks and GPUs in the numbers asked for";
    if (demand->shapes.count > 1)
        trouble = "hold each part of the job, but not all of them at once";
    else if (shape->constraint.choices.count || shape->constraint.quotas.count)
        trouble = "hold some of the job, but too few have the features asked for";
    else if (shape->contiguous)
        trouble = "hold some of the job, but too few are contiguous";

    struct bitset nodes = {0};
    struct buf names = {0};
    vec_each (part, &demand->shapes)
        bitset_unite(&nodes, &part->eligible);
    cluster_format_nodes(sched->cluster, &nodes, &names);
    error_set(&err, ERR_IMPOSSIBLE, NOT_AVAILABLE "%s can%s %s", buf_text(&names),
              demand->shapes.count > 1 || !choose_is_free(shape) ? "" : "not", trouble);
    set_bar(demand, REASON__BAD_CONSTRAINTS, &err);
    bitset_free(&nodes);
    buf_free(&names);
}

static void apply_node_limits(struct sched *sched, struct demand *demand, struct shape *shape,
                              const QosRecord *qos)
{
    const struct partition *partition = shape->partition;
    uint32_t least = qos->partition_min_nodes ? 0 : partition->min_nodes;
    uint32_t most = qos->partition_max_nodes ? UINT32_MAX : partition->max_nodes;
    struct error err;
    if (shape->min_nodes > most) {
        error_set(&err, ERR_LIMIT,
                  "Node count specification invalid: the job needs %u nodes, and partition %s "
                  "allows at most %u",
                  shape->min_nodes, partition->name, partition->max_nodes);
        set_bar(demand, REASON__PARTITION_NODE_LIMIT, &err);
    } else if (shape->max_nodes < least) {
        error_set(&err, ERR_LIMIT,
                  "Node count specification invalid: the job can use %u nodes, and partition %s "
                  "requires at least %u",
                  shape->max_nodes, partition->name, partition->min_nodes);
        set_bar(demand, REASON__PARTITION_NODE_LIMIT, &err);
    } else {
        shape->min_nodes = MAX(shape->min_nodes, least);
        if (shape->max_nodes > most)
            shape_limit_nodes(shape, &sched->fleet, most);
    }
}

static void apply_partition_state(struct demand *demand, const struct partition *partition)
{
    if (partition->state != PARTITION_DOWN && partition->state != PARTITION_INACTIVE)
        return;
    struct error err;
    error_set(&err, ERR_NONE, "partition %s is %s", partition->name,
              partition_state_name(partition->state));
    set_bar(demand,
            partition->state == PARTITION_DOWN ? REASON__PARTITION_DOWN
                                               : REASON__PARTITION_INACTIVE,
            &err);
}

struct sortable_part {
    struct shape shape;
    struct buf packed;
};

static bool is_typed(const struct shape *shape)
{
    return shape->asks.count && shape->asks.at[0].type;
}

/* The choosiest and largest first. Only equal parts keep the order that they were given in. */
static int compare_parts(const void *left, const void *right)
{
    const struct sortable_part *a = left, *b = right;
    const int by[] = {
        COMPARE(is_typed(&b->shape), is_typed(&a->shape)),
        COMPARE(bitset_count(&a->shape.eligible), bitset_count(&b->shape.eligible)),
        COMPARE(b->shape.need[GIST_GPU], a->shape.need[GIST_GPU]),
        COMPARE(b->shape.need[GIST_CPU], a->shape.need[GIST_CPU]),
        COMPARE(a->shape.partition->index, b->shape.partition->index),
        COMPARE(a->packed.length, b->packed.length),
        memcmp(a->packed.data, b->packed.data, MIN(a->packed.length, b->packed.length)),
    };
    for (size_t i = 0; i < ARRAY_LEN(by); i++)
        if (by[i])
            return by[i];
    return COMPARE(a->shape.part, b->shape.part);
}

static int resolve_part(struct sched *sched, const struct demand *demand, struct shape *shape,
                        const Part *part, const struct partition *partition, struct error *err)
{
    const struct mirror *mirror = sched->cluster->mirror;
    if (shape_read(shape, part, partition, sched->cluster, err) < 0)
        return -1;
    if (mirror && partition == mirror->partition && !gang_of(demand->ties))
        return fail(err, ERR_IMPOSSIBLE, "partition %s is only for Kubernetes' pods",
                    partition->name);
    commons_equip(shape, part, demand->ties, &sched->fleet);
    if (shape_survey(shape, part, &sched->fleet, err) == 0)
        return 0;
    set_rules_annotate(shape, sched->cluster, err);
    commons_annotate(part, demand->ties, shape, sched->cluster, err);
    return -1;
}

static void resolve_parts(struct sched *sched, struct demand *demand, const JobSpec *spec,
                          const struct partition *const *partitions)
{
    VEC(struct sortable_part) parts = {0};
    for (uint32_t i = 0; i < spec->n_parts; i++) {
        struct sortable_part part = {.shape.part = i};
        struct error err;
        if (resolve_part(sched, demand, &part.shape, spec->parts[i], partitions[i], &err) < 0) {
            if (spec->n_parts > 1)
                error_prefix(&err, "part %u", i);
            set_bar(demand, REASON__BAD_CONSTRAINTS, &err);
        }
        message_pack_onto(&part.packed, spec->parts[i]);
        vec_push(&parts, part);
    }
    vec_sort(&parts, compare_parts);
    vec_each (part, &parts) {
        vec_push(&demand->shapes, part->shape);
        buf_free(&part->packed);
    }
    vec_free(&parts);
}

static void inherit_from_partition(struct demand *demand, const struct partition *partition)
{
    demand->sole |= partition->exclusive_user;
    demand->tier = MIN(demand->tier, partition->priority_tier);
    demand->default_time =
        MIN(demand->default_time,
            partition->default_time ? partition->default_time : partition->max_time);
    if (partition->max_time < demand->max_time) {
        demand->max_time = partition->max_time;
        demand->default_time = MIN(demand->default_time, demand->max_time);
        demand->time_limiter = partition;
    }
}

static void measure(struct demand *demand)
{
    double cpu_milli = 0, gpu_milli = 0;
    demand->need = demand->shapes.at[0].need;
    vec_each (shape, &demand->shapes) {
        PartTotals least = shape_least_totals(shape, NULL);
        cpu_milli += MAX((double)least.cpu_milli, (double)shape->need[GIST_CPU] * shape->min_nodes);
        vec_each (ask, &shape->asks)
            gpu_milli +=
                ask->is_gpu ? (double)shape_least_pieces(shape, ask) * (double)ask->piece : 0;
        demand->need = gist_min(demand->need, shape->need);
    }
    demand->size = MAX(cpu_milli / MAX(demand->turf->cpu_milli, 1),
                       gpu_milli / MAX(demand->turf->gpu_milli, 1));
}

struct demand *demand_create(struct sched *sched, const struct request *request,
                             const JobSpec *spec, const struct partition *const *partitions,
                             const struct error *refusal)
{
    struct demand *demand = NEW(struct demand);
    *demand = (struct demand){
        .licenses = request->licenses,
        .concerns = request->ties ? request->ties->concerns : 0,
        .ties = request->ties,
        .sole = request->sole,
        .tier = UINT16_MAX,
        .default_time = FOREVER,
        .max_time = FOREVER,
    };
    if (refusal) {
        set_bar(demand,
                refusal->code == ERR_NOT_FOUND ? REASON__PARTITION_CONFIG : REASON__BAD_CONSTRAINTS,
                refusal);
        return demand;
    }

    demand->payee = partitions[0];
    if (*spec->parts[0]->reservation)
        demand->enclave = enclave_intern(sched, spec->parts[0]->reservation);
    resolve_parts(sched, demand, spec, partitions);
    vec_each (shape, &demand->shapes) {
        inherit_from_partition(demand, shape->partition);
        weights_assign(sched, shape, request->qos);
    }
    demand->turf = turf_intern(sched, demand);
    if (!demand->bar && !can_be_arranged(sched, demand) && !refuse_traffic(sched, demand))
        refuse_arrangement(sched, demand);
    if (demand->bar)
        return demand;

    vec_each (shape, &demand->shapes)
        apply_node_limits(sched, demand, shape, request->qos->record);
    vec_each (shape, &demand->shapes)
        apply_partition_state(demand, shape->partition);
    measure(demand);
    if (sched->preemption)
        preempt_equip(sched, demand, request->qos);
    return demand;
}

bool demand_matches(const struct demand *demand, const struct allocation *allocation)
{
    vec_each (shape, &demand->shapes)
        if (shape->part >= allocation->partitions.count ||
            shape->partition != allocation->partitions.at[shape->part])
            return false;
    return true;
}

void demand_destroy(struct sched *sched, struct demand *demand)
{
    heap_remove(&sched->estimates.cursors, &demand->in_round);
    heap_remove(&sched->candidates, &demand->in_walk);
    hunts_free(demand);
    vec_each (shape, &demand->shapes)
        shape_free(shape);
    vec_free(&demand->shapes);
    vec_free(&demand->stricter);
    bitset_free(&demand->shortlist.nodes);
    footprint_destroy(demand->footprint);
    free(demand->obstacle.detail);
    free(demand->refusal);
    free(demand);
}
