/* The home of a service with --within: a domain that holds all of its replicas. */
#include "sched/replicas/state.h"

#include "sched/cell.h"
#include "sched/scheduler.h"

enum {
    /* Replicas that are tried out, in the search for the home that has most room at present. */
    MOST_TRIED = 8192
};

const struct spread_rule *spread_home_rule(const struct spread *spread, bool must_bind)
{
    const struct spread_rule *narrowest = NULL;
    vec_each (rule, &spread->rules)
        if (rule->rule->kind == RULE__KIND__WITHIN && (rule->binds || !must_bind) &&
            (!narrowest || rule->level->domains.count > narrowest->level->domains.count))
            narrowest = rule;
    return narrowest;
}

/* A zone of one rack is no home for replicas that must lie across racks. */
static bool can_spread_over(const struct spread *spread, const struct bitset *nodes)
{
    vec_each (rule, &spread->rules)
        if (rule->rule->kind == RULE__KIND__ACROSS && rule->binds &&
            spread_viable_among(rule, nodes) < MIN(spread->wanted, 2))
            return false;
    return true;
}

/* How many of the wanted replicas fit within the spread's bounds, when none is counted yet. */
static uint32_t count_room(struct spread *spread, struct sketch *sketch, const struct job *job)
{
    struct bitset open = {0};
    size_t kept = sketch_count(sketch);
    while (spread->counted.count < spread->wanted) {
        spread_open(spread, ANY_SLACK, &open);
        const struct allocation *allocation = sketch_place(sketch, job, &open);
        if (!allocation)
            break;
        spread_add(spread, allocation);
    }
    uint32_t room = (uint32_t)spread->counted.count;
    spread_undo(spread, 0);
    sketch_undo(sketch, kept);
    bitset_free(&open);
    return room;
}

static uint32_t room_in(struct spread *spread, struct sketch *sketch, const struct job *job,
                        const struct domain *domain)
{
    struct bitset bounds = {0};
    domain_add_nodes(domain, &bounds);
    spread->bounds = &bounds;
    uint32_t room = can_spread_over(spread, &bounds) ? count_room(spread, sketch, job) : 0;
    spread->bounds = NULL;
    bitset_free(&bounds);
    return room;
}

uint32_t spread_capacity(struct spread *spread)
{
    return count_room(spread, spread_idle(spread), &spread->ideal);
}

uint32_t spread_room_in(struct spread *spread, struct sketch *sketch, const struct domain *domain)
{
    return room_in(spread, sketch, &spread->replica, domain);
}

/* ---- When they are idle ---- */

/* Whether it can matter which nodes a replica has, beyond their hardware and their domains. */
static bool minds_names(const struct shape *shape)
{
    return shape->required_count ||
           (shape->max_nodes > 1 && (shape->contiguous || shape->constraint.quotas.count ||
                                     shape->constraint.choices.count));
}

static void add_number(struct buf *out, int64_t number)
{
    buf_add(out, &number, sizeof number);
}

/* Relative to the first node of the home, so that homes which are divided alike read alike. */
static void describe_domain(const struct spread *spread, const struct level *level, uint32_t node,
                            uint32_t first, struct buf *out)
{
    const struct domain *own = level->of_node[node], *base = level->of_node[first];
    const struct channel *uplink =
        own ? channels_uplink(&spread->sched->fleet.calendar.channels, own) : NULL;
    add_number(out, own ? (int64_t)own->index - (base ? base->index : 0) : INT64_MAX);
    add_number(out, uplink ? uplink->capacity : 0);
}

static void describe_node(const struct spread *spread, uint32_t node, uint32_t first,
                          struct buf *out)
{
    const struct host *host = &spread->sched->fleet.hosts[node];
    const struct request *request = spread->ideal.ticket->request;
    add_number(out, bitset_has(&spread->eligible, node));
    add_number(out, host->model);
    buf_add(out, host->capacity, host->width * sizeof *host->capacity);
    vec_each (fabric, &spread->topology->fabrics)
        add_number(out, bitset_has(fabric, node));
    vec_each (rule, &spread->rules)
        describe_domain(spread, rule->level, node, first, out);
    for (size_t i = 0; request->ties && i < request->ties->all.count; i++)
        if (request->ties->all.at[i].level)
            describe_domain(spread, request->ties->all.at[i].level, node, first, out);
    vec_each (demand, &request->demands) {
        vec_each (shape, &(*demand)->shapes) {
            add_number(out, minds_names(shape) ? node + 1 : bitset_has(&shape->eligible, node));
            add_number(out, shape_is_confined(shape) ? (intptr_t)host->layout : 0);
            vec_each (rule, &shape->rules.all)
                if (rule->level)
                    describe_domain(spread, rule->level, node, first, out);
        }
    }
}

/* A cluster has many racks, and few kinds of rack. So each kind is filled with replicas once. */
uint32_t spread_capacity_in(struct spread *spread, const struct domain *domain)
{
    struct buf kind = {0};
    vec_each (node, &domain->nodes)
        describe_node(spread, *node, domain->nodes.at[0], &kind);
    uint32_t *capacity = map_get(&spread->capacities, kind.data, kind.length);
    if (!capacity) {
        capacity = ARENA_NEW(&spread->arena, uint32_t);
        *capacity = room_in(spread, spread_idle(spread), &spread->ideal, domain);
        map_put(&spread->capacities, arena_memdup(&spread->arena, kind.data, kind.length),
                kind.length, capacity);
    }
    buf_free(&kind);
    return *capacity;
}

void spread_keep_homes(struct spread *spread, struct bitset *open)
{
    const struct spread_rule *rule = spread_home_rule(spread, true);
    if (!rule || spread->counted.count)
        return;
    struct bitset homes = {0};
    vec_each (domain, &rule->level->domains)
        if (spread_capacity_in(spread, *domain) == spread->wanted)
            domain_add_nodes(*domain, &homes);
    if (!rule->rule->soft || bitset_count(&homes))
        bitset_intersect(open, &homes);
    bitset_free(&homes);
}

/* ---- At present ---- */

void spread_find_roomiest(struct spread *spread, struct sketch *sketch, struct bitset *nodes)
{
    struct bitset homes = {0};
    bitset_copy(&homes, &spread->eligible);
    spread_keep_homes(spread, &homes);
    uint32_t most = 1, tried = 0;
    vec_each (domain, &spread_home_rule(spread, false)->level->domains) {
        if (tried > MOST_TRIED || !domain_has_any(*domain, &homes))
            continue;
        uint32_t room = spread_room_in(spread, sketch, *domain);
        if (room > most)
            bitset_clear(nodes);
        if (room >= most)
            domain_add_nodes(*domain, nodes);
        most = MAX(most, room);
        tried += room;
    }
    bitset_free(&homes);
}
