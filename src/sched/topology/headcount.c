#include "sched/topology/headcount.h"

#include "sched/topology/spread.h"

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
        spread_range(&(struct spread){rule->level, rule->domains, rule->count}, workers, each).low;
    /* While a domain has none, no other has more than the skew. */
    int64_t domains = low ? rule->domains : MIN(DIV_CEIL(workers, rule->count), rule->domains);
    low = MAX(low, least);
    return (struct domain_need){
        (uint32_t)DIV_CEIL(low, shape->most.of[WORKERS]), {{(uint32_t)low}}, (uint32_t)domains};
}

struct domain_need set_rule_need(const struct set_rule *rule, const struct shape *shape,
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

/* ---- A list of nodes, by their number alone ---- */

static bool sift_by(struct fleet *fleet, const struct set_rule *rule, struct domain_need need,
                    node_vec *nodes)
{
    const struct domain **of_node = rule->level->of_node;
    int64_t credit = 0;
    vec_each (node, nodes) {
        uint32_t count = ++fleet->marks[of_node[*node]->index];
        credit += rule->kind == SET_SEGMENT ? count % need.nodes == 0 : count == need.nodes;
    }
    /* Those that are dropped go to the end, since their marks are still to be cleared. */
    size_t kept = rule->kind == SET_WITHIN || rule->kind == SET_SEGMENT ? 0 : nodes->count;
    for (size_t i = kept; i < nodes->count; i++) {
        uint32_t node = nodes->at[i];
        if (fleet->marks[of_node[node]->index] >= need.nodes) {
            nodes->at[i] = nodes->at[kept];
            nodes->at[kept++] = node;
        }
    }
    vec_each (node, nodes)
        fleet->marks[of_node[*node]->index] = 0;
    nodes->count = kept;
    return credit >= need.domains;
}

bool set_rules_sift(struct fleet *fleet, const struct shape *shape, bool is_confined,
                    node_vec *nodes)
{
    vec_each (rule, &shape->rules.all) {
        struct domain_need need = set_rule_need(rule, shape, is_confined);
        if (need.domains && !sift_by(fleet, rule, need, nodes))
            return false;
    }
    return nodes->count >= shape->min_nodes;
}
