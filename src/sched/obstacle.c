/* What keeps a demand from starting on an idle cluster: nodes that are down, or reserved. */
#include "sched/scheduler.h"

/* Whether the demand may fit on these nodes when they are idle. */
static bool fits_idle(struct sched *sched, struct demand *demand, const struct bitset *among,
                      const struct bitset *closed, const struct enclave *enclave)
{
    struct view view = {&sched->fleet, &sched->mix, .among = among, .closed = closed,
                        .enclave = enclave};
    struct allocation *allocation = place(&view, demand);
    bool fits = allocation || view.given_up;
    allocation_destroy(allocation);
    return fits;
}

/* The nodes that are down or drained, or have drained devices, of those that the demand could use.
 */
static char *name_unavailable(const struct sched *sched, const struct demand *demand)
{
    struct bitset missing = {0}, required = {0}, sound = {0};
    vec_each (shape, &demand->shapes) {
        bitset_unite(&missing, &shape->eligible);
        bitset_unite(&required, &shape->required);
    }
    bitset_copy(&sound, &sched->fleet.usable);
    bitset_subtract(&sound, &sched->fleet.impaired);
    bitset_subtract(&missing, &sound);
    bitset_free(&sound);
    if (bitset_overlaps(&missing, &required))
        bitset_intersect(&missing, &required);
    if (demand->enclave)
        bitset_intersect(&missing, &demand->enclave->reservation.nodes);
    struct buf text = {0};
    buf_puts(&text, "UnavailableNodes:");
    cluster_format_nodes(sched->cluster, &missing, &text);
    bitset_free(&missing);
    bitset_free(&required);
    return buf_take(&text);
}

static const struct reservation *first_in_the_way(struct sched *sched, struct demand *demand)
{
    const struct reservation *first = NULL;
    if (demand->enclave && demand->enclave->reservation.maintenance)
        return NULL;
    map_each (entry, &sched->enclaves) {
        const struct enclave *enclave = entry->value;
        if (enclave->exists && !enclave->has_ended && enclave != demand->enclave &&
            (!first || enclave->reservation.start_time < first->start_time) &&
            !fits_idle(sched, demand, NULL, &enclave->reservation.nodes, demand->enclave))
            first = &enclave->reservation;
    }
    return first;
}

bool demand_is_possible(struct sched *sched, struct demand *demand, const struct enclave *enclave)
{
    return fits_idle(sched, demand, &demand->turf->nodes, NULL, enclave);
}

const struct obstacle *demand_obstacle(struct sched *sched, struct demand *demand)
{
    struct obstacle *obstacle = &demand->obstacle;
    if (obstacle->as_of == sched->availability)
        return obstacle;
    free(obstacle->detail);
    *obstacle = (struct obstacle){.as_of = sched->availability};

    const struct enclave *enclave = demand->enclave;
    if (enclave && (!enclave->exists || !enclave->has_begun || enclave->has_ended ||
                    !demand_is_possible(sched, demand, enclave))) {
        obstacle->reason = REASON__RESERVATION;
    } else if ((!bitset_covers(&sched->fleet.usable, &demand->turf->nodes) ||
                bitset_overlaps(&sched->fleet.impaired, &demand->turf->nodes)) &&
               !fits_idle(sched, demand, NULL, NULL, enclave)) {
        obstacle->reason = REASON__NODE_NOT_AVAILABLE;
        obstacle->detail = name_unavailable(sched, demand);
    } else {
        obstacle->next = first_in_the_way(sched, demand);
    }
    return obstacle;
}

seconds demand_obstructed_from(struct sched *sched, struct demand *demand)
{
    const struct obstacle *obstacle = demand_obstacle(sched, demand);
    if (obstacle->reason)
        return 0;
    return obstacle->next ? MAX(obstacle->next->start_time - sched->now + 1, 0) : NEVER;
}

const struct reservation *demand_recurring_bar(struct sched *sched, struct demand *demand,
                                               seconds duration)
{
    const struct reservation *next = demand->enclave ? NULL : demand_obstacle(sched, demand)->next;
    if (!next || !next->period || duration <= next->start_time - sched->now)
        return NULL;
    return duration > next->period - (next->end_time - next->start_time) ? next : NULL;
}
