#include "sched/limits/footprint.h"

#include "sched/pick.h"
#include "sched/scheduler.h"

enum {
    LOOK_NS = 20
};

/* Nodes that give a job the same. */
struct make {
    const struct host *host;
    uint64_t count;
};

typedef VEC(struct make) make_vec;

static bool are_alike(const struct host *a, const struct host *b)
{
    if (a->threads != b->threads || a->memory_mib != b->memory_mib ||
        a->node->sockets != b->node->sockets || a->width != b->width ||
        a->device_end != b->device_end || a->layout != b->layout)
        return false;
    for (uint32_t lane = LANE_DEVICES; a->devices != b->devices && lane < a->device_end; lane++) {
        const struct device *one = host_device(a, lane), *other = host_device(b, lane);
        if (one->kind != other->kind || one->type != other->type || one->shards != other->shards)
            return false;
    }
    return !memcmp(a->capacity, b->capacity, a->width * sizeof *a->capacity);
}

/* Lists the makes of the shape's nodes, and keeps up to `enough` samples of each. */
static void sort_nodes(struct fleet *fleet, const struct shape *shape, uint64_t enough,
                       make_vec *makes, struct bitset *samples)
{
    bitset_each (node,
                 shape->required_count >= shape->max_nodes ? &shape->required : &shape->eligible) {
        size_t i = makes->count;
        while (i && !are_alike(makes->at[i - 1].host, &fleet->hosts[node]))
            i--;
        if (!i)
            vec_push(makes, (struct make){&fleet->hosts[node], 0});
        if (makes->at[(i ? i : makes->count) - 1].count++ < enough)
            bitset_add(samples, node);
        fleet->work += LOOK_NS;
    }
}

static bool has_mixed_types(const struct host *host)
{
    for (uint32_t lane = LANE_DEVICES + 1; lane < host->device_end; lane++)
        if (host_device(host, lane)->kind == host_device(host, lane - 1)->kind &&
            host_device(host, lane)->type != host_device(host, lane - 1)->type)
            return true;
    return false;
}

/* What the least portion is sure to hold on an idle node. Returns whether that is all. */
static bool bill_least_portion(struct sched *sched, const struct shape *shape,
                               const struct host *host, tres_vec *bill)
{
    amount *room = memcpy(sched->fleet.scratch[1], host->capacity, host->width * sizeof *room);
    struct grant grant;
    pick_portion(&(struct pick){shape, host, shape->least, NULL, NULL}, room, &grant);
    bool is_sure = shape->exclusive || !has_mixed_types(host);
    if (!is_sure)
        grant.devices.count = 0;
    bill_grant(sched, NULL, &grant, bill);
    vec_free(&grant.devices);
    return is_sure;
}

static void raise_to(tres_vec *tres, tres_id id, amount milli)
{
    tres_add(tres, id, MAX(milli - tres_get(tres, id), 0));
}

static void add_shape(struct sched *sched, const struct shape *shape, uint64_t samples,
                      struct footprint *footprint, tres_vec *sums)
{
    make_vec makes = {0};
    tres_vec least = {0}, bill = {0};
    sort_nodes(&sched->fleet, shape, samples, &makes, &footprint->samples);
    footprint->is_exact &= makes.count == 1 && shape_is_rigid(shape);
    vec_each (make, &makes) {
        footprint->is_exact &=
            bill_least_portion(sched, shape, make->host, make == makes.at ? &least : &bill);
        for (size_t i = 0; make != makes.at && i < least.count; i++)
            least.at[i].milli = MIN(least.at[i].milli, tres_get(&bill, least.at[i].id));
    }
    vec_each (count, &least) {
        if (count->id == TRES_BILLING || count->id == TRES_NODE)
            continue;
        raise_to(&footprint->on_a_node, count->id, count->milli);
        tres_add(sums, count->id, amount_times(count->milli, shape->min_nodes));
    }
    vec_free(&makes);
    vec_free(&least);
    vec_free(&bill);
}

const struct footprint *footprint_of(struct sched *sched, struct demand *demand)
{
    if (demand->footprint)
        return demand->footprint;
    struct footprint *footprint = demand->footprint = NEW(struct footprint);
    footprint->is_exact = demand->shapes.count == 1;
    uint64_t samples = 0;
    vec_each (shape, &demand->shapes)
        samples += choose_is_by_rank(shape) && !(shape->is_of_pods && shape->total.of[WORKERS] > 1)
                       ? shape->max_nodes
                       : sched->fleet.count;
    tres_vec sums = {0};
    vec_each (shape, &demand->shapes)
        add_shape(sched, shape, samples, footprint, &sums);

    bill_least(sched, demand, &footprint->asked);
    bill_least(sched, demand, &footprint->given);
    vec_each (sum, &sums)
        raise_to(&footprint->given, sum->id, sum->milli);
    raise_to(&footprint->given, TRES_BILLING,
             bill_billing(sched, demand->payee, &footprint->given));
    raise_to(&footprint->on_a_node, TRES_BILLING,
             bill_billing(sched, demand->payee, &footprint->on_a_node));
    vec_free(&sums);
    if (!footprint->is_exact)
        footprint->example =
            place(&(struct view){&sched->fleet, &sched->mix, .among = &footprint->samples}, demand);
    return footprint;
}

void footprint_destroy(struct footprint *footprint)
{
    if (!footprint)
        return;
    vec_free(&footprint->asked);
    vec_free(&footprint->given);
    vec_free(&footprint->on_a_node);
    bitset_free(&footprint->samples);
    allocation_destroy(footprint->example);
    free(footprint);
}
