#include "sched/recheck.h"

#include "sched/topology/arrange.h"

static bool part_stands(struct sched *sched, const struct demand *demand, struct shape *shape,
                        const struct allocation *allocation)
{
    struct bitset nodes = {0};
    vec_each (grant, &allocation->grants)
        if (grant->part == shape->part)
            bitset_add(&nodes, grant->node);
    struct view idle = {&sched->fleet, &sched->mix, .among = &nodes, .enclave = demand->enclave};
    offer_vec offers = {0};
    offers_gather(&idle, shape, NULL, &offers);

    /* It is placed again, with no choice left to it. */
    struct shape settled = *shape;
    settled.min_nodes = settled.max_nodes = (uint32_t)bitset_count(&nodes);
    settled.wide = false;
    vec_each (offer, &offers)
        vec_each (grant, &allocation->grants)
            if (shape->rules.spreads && grant->part == shape->part && grant->node == offer->node)
                offer->least.of[WORKERS] = offer->most.of[WORKERS] =
                    grant->tasks / shape->tasks_per_worker;
    bool stands =
        offers.count == settled.min_nodes && arrange(&idle, &settled, &offers) != CHOICE_IMPOSSIBLE;
    vec_free(&offers);
    bitset_free(&nodes);
    return stands;
}

bool recheck_nodes(struct sched *sched, struct demand *demand, const struct allocation *allocation)
{
    vec_each (shape, &demand->shapes)
        if (!part_stands(sched, demand, shape, allocation))
            return false;
    return true;
}

static bool is_looser(const struct demand *variant, const struct demand *other)
{
    vec_each (stricter, &variant->stricter)
        if (*stricter == other)
            return true;
    return false;
}

static bool keeps_ties(const struct sched *sched, const struct demand *variant,
                       const struct allocation *allocation)
{
    return !variant->ties || tags_admit(&sched->fleet.calendar.tags, variant->ties, allocation,
                                        (struct span){PRESENT, PRESENT + 1});
}

void recheck_wishes(const struct sched *sched, const struct demand *demand,
                    struct allocation *allocation)
{
    const struct demand *former = allocation->placed_by;
    if (former == demand || keeps_ties(sched, former, allocation))
        return;
    allocation->placed_by = demand;
    vec_each (variant, &demand->stricter) {
        if (is_looser(*variant, former) && keeps_ties(sched, *variant, allocation)) {
            allocation->placed_by = *variant;
            return;
        }
    }
}
