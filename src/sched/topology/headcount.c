#include "sched/topology/headcount.h"

#include "base/sizes.h"
#include "sched/topology/spread.h"

/* What a rule asks of a domain, and of how many. */
struct domain_need {
    uint32_t nodes;
    struct portion portion;
    uint32_t domains; /* for SET_SEGMENT: how many times over, in any domains */
};

struct sums {
    int64_t nodes, of[DEALT_KINDS];
};

/* The sums for one rule. */
struct dial {
    const struct set_rule *rule;
    struct domain_need need;
    struct sums *of_domains;
    int64_t credit;
};

static struct domain_need need_to_spread(const struct set_rule *rule, const struct shape *shape)
{
    int64_t workers = shape_least_workers(shape), least = shape->least.of[WORKERS];
    int64_t each = least == shape->most.of[WORKERS] ? least : 1;
    int64_t low =
        spread_range(&(struct evenness){rule->level, rule->domains, rule->count}, workers, each)
            .low;
    /* While a domain has none, no other has more than the skew. */
    int64_t domains = low ? rule->domains : MIN(DIV_CEIL(workers, rule->count), rule->domains);
    low = MAX(low, least);
    return (struct domain_need){
        (uint32_t)DIV_CEIL(low, shape->most.of[WORKERS]), {{(uint32_t)low}}, (uint32_t)domains};
}

/* Zeroed, if the rule asks nothing that can be told beforehand. */
static struct domain_need set_rule_need(const struct set_rule *rule, const struct shape *shape,
                                        bool is_confined)
{
    switch (rule->kind) {
    case SET_WITHIN:
        return (struct domain_need){shape->min_nodes, shape->total, 1};
    case SET_SEGMENT:
        return (struct domain_need){rule->count, {{0}}, DIV_CEIL(shape->min_nodes, rule->count)};
    case SET_SWITCHES:
        return (struct domain_need){DIV_CEIL(shape->min_nodes, rule->count), {{0}}, 1};
    case SET_ACROSS:
        if (!is_confined && !set_rule_confines(shape->rules.all.at))
            return need_to_spread(rule, shape);
        return (struct domain_need){0};
    default:
        return (struct domain_need){0};
    }
}

/* How many of the domains that are needed this one stands for. */
static int64_t credit_of(const struct set_rule *rule, const struct domain_need *need,
                         const struct sums *sums)
{
    if (rule->kind == SET_SEGMENT)
        return sums->nodes / need->nodes;
    return sums->nodes >= need->nodes && sums->of[WORKERS] >= need->portion.of[WORKERS] &&
           sums->of[LOOSE_DEVICES] >= need->portion.of[LOOSE_DEVICES];
}

void headcount_init(struct headcount *headcount, const struct shape *shape, bool is_confined)
{
    *headcount = (struct headcount){0};
    vec_each (rule, &shape->rules.all) {
        struct domain_need need = set_rule_need(rule, shape, is_confined);
        if (need.domains && shape->max_nodes > 1)
            vec_push(
                &headcount->dials,
                (struct dial){rule, need, NEW_ARRAY(struct sums, rule->level->domains.count), 0});
    }
}

void headcount_free(struct headcount *headcount)
{
    vec_each (dial, &headcount->dials)
        free(dial->of_domains);
    vec_free(&headcount->dials);
}

static struct sums *sums_at(const struct dial *dial, uint32_t node)
{
    return &dial->of_domains[dial->rule->level->of_node[node]->index];
}

void headcount_count(struct headcount *headcount, uint32_t node, struct portion most, int sign)
{
    vec_each (dial, &headcount->dials) {
        struct sums *sums = sums_at(dial, node);
        dial->credit -= credit_of(dial->rule, &dial->need, sums);
        sums->nodes += sign;
        for (int kind = 0; kind < DEALT_KINDS; kind++)
            sums->of[kind] += sign * (int64_t)most.of[kind];
        dial->credit += credit_of(dial->rule, &dial->need, sums);
    }
}

bool headcount_is_enough(const struct headcount *headcount)
{
    vec_each (dial, &headcount->dials)
        if (dial->credit < dial->need.domains)
            return false;
    return true;
}

bool headcount_has_use_for(const struct headcount *headcount, uint32_t node)
{
    vec_each (dial, &headcount->dials)
        if (dial->rule->kind == SET_WITHIN &&
            !credit_of(dial->rule, &dial->need, sums_at(dial, node)))
            return false;
    return true;
}

/* ---- A list of nodes, by their gists alone ---- */

static void cut_to(uint32_t *most, uint32_t least, amount room, amount each)
{
    if (each > 0)
        *most = (uint32_t)MAX(MIN(*most, room / each), least);
}

struct portion shape_rough_most(const struct shape *shape, gist room)
{
    struct portion most = shape->most;
    if (shape_is_rigid(shape))
        return most;
    const uint32_t *least = shape->least.of;
    if (!shape->overcommit && room[GIST_CPU] < INT32_MAX)
        cut_to(&most.of[WORKERS], least[WORKERS], room[GIST_CPU],
               amount_times(shape->cpu_milli_per_task, shape->tasks_per_worker));
    vec_each (ask, &shape->asks) {
        if (!ask->is_gpu || ask->in_shards || ask->piece != MILLI)
            continue;
        cut_to(&most.of[WORKERS], least[WORKERS], room[GIST_GPU] / MILLI, ask->per_worker);
        cut_to(&most.of[LOOSE_DEVICES], least[LOOSE_DEVICES], room[GIST_GPU] / MILLI, ask->loose);
    }
    return most;
}

/* Keeps the nodes whose domain's mark has reached `enough`, and clears the marks. */
static void keep_marked(struct fleet *fleet, const struct level *level, uint32_t enough,
                        node_vec *nodes)
{
    size_t kept = 0;
    vec_each (node, nodes) {
        uint32_t index = *node;
        if (fleet->marks[level->of_node[index]->index] >= enough) {
            *node = nodes->at[kept];
            nodes->at[kept++] = index;
        }
    }
    vec_each (node, nodes)
        fleet->marks[level->of_node[*node]->index] = 0;
    nodes->count = kept;
}

static bool sift_by_count(struct fleet *fleet, const struct set_rule *rule, struct domain_need need,
                          node_vec *nodes)
{
    int64_t credit = 0;
    vec_each (node, nodes) {
        uint32_t count = ++fleet->marks[rule->level->of_node[*node]->index];
        credit += rule->kind == SET_SEGMENT ? count % need.nodes == 0 : count == need.nodes;
    }
    bool drops = rule->kind == SET_WITHIN || rule->kind == SET_SEGMENT;
    keep_marked(fleet, rule->level, drops ? need.nodes : 0, nodes);
    return credit >= need.domains;
}

static void sift_by_room(struct fleet *fleet, const struct shape *shape, const struct level *level,
                         const gist *rooms, node_vec *nodes)
{
    int kind = shape->total.of[LOOSE_DEVICES] ? LOOSE_DEVICES : WORKERS;
    uint32_t total = shape->total.of[kind];
    vec_each (node, nodes) {
        uint32_t *sum = &fleet->marks[level->of_node[*node]->index];
        uint32_t most = *sum < total ? shape_rough_most(shape, rooms[*node]).of[kind] : 0;
        *sum += MIN(most, total - *sum);
    }
    keep_marked(fleet, level, total, nodes);
}

bool set_rules_sift(struct fleet *fleet, const struct shape *shape, bool is_confined,
                    const gist *rooms, node_vec *nodes)
{
    vec_each (rule, &shape->rules.all) {
        struct domain_need need = set_rule_need(rule, shape, is_confined);
        if (need.domains && !sift_by_count(fleet, rule, need, nodes))
            return false;
        if (rule->kind == SET_WITHIN && rooms && !shape_is_rigid(shape))
            sift_by_room(fleet, shape, rule->level, rooms, nodes);
    }
    return nodes->count >= shape->min_nodes;
}
