#include "sched/topology/rules.h"

#include "model/rule.h"
#include "sched/shape.h"

/* Takes the rule's text. */
static void add(struct set_rules *rules, struct set_rule rule)
{
    size_t place = rules->all.count;
    while (place && rules->all.at[place - 1].kind > rule.kind)
        place--;
    vec_insert(&rules->all, place, rule);
    rules->spreads |= rule.kind == SET_ACROSS;
}

void set_rules_limit_crossing(struct set_rules *rules, const struct level *level,
                              crossing_limit *most_crossing)
{
    add(rules, (struct set_rule){SET_CROSSING, level, .most_crossing = most_crossing,
                                 .text = xstrdup("--bandwidth")});
}

void set_rules_free(struct set_rules *rules)
{
    vec_each (rule, &rules->all)
        free(rule->text);
    vec_free(&rules->all);
    bitset_free(&rules->unlabelled);
}

int64_t shape_least_workers(const struct shape *shape)
{
    return MAX(shape->total.of[WORKERS], (int64_t)shape->min_nodes * shape->least.of[WORKERS]);
}

bool part_spreads(const Part *part)
{
    for (size_t i = 0; i < part->n_rules; i++)
        if (part->rules[i]->kind == RULE__KIND__ACROSS &&
            !level_is_within_node(part->rules[i]->level))
            return true;
    return false;
}

/* ---- Reading ---- */

static int read_rule(struct set_rules *rules, const Rule *rule, const struct topology *topology,
                     struct error *err)
{
    if (rule->kind > RULE__KIND__ACROSS)
        return 0;
    if (topology_check_rule(topology, rule, err) < 0)
        return -1;
    if (level_is_within_node(rule->level))
        return 0;
    struct buf text = {0};
    rule_format(rule, &text);
    add(rules, (struct set_rule){rule->kind == RULE__KIND__WITHIN ? SET_WITHIN : SET_ACROSS,
                                 topology_find_level(topology, rule->level), MAX(rule->skew, 1),
                                 .text = buf_take(&text)});
    return 0;
}

/* A job of no more nodes than a segment is one segment. */
static int read_segment(struct shape *shape, uint32_t size, const struct topology *topology,
                        struct error *err)
{
    const struct level *level = topology_segment_level(topology, size);
    if (!level)
        return fail(err, ERR_IMPOSSIBLE,
                    NOT_AVAILABLE "--segment=%u needs blocks or switches in topology.conf, or "
                                  "TopologyLevels, and the cluster has none",
                    size);
    bool is_one = shape->max_nodes <= size;
    if (!is_one && shape->max_nodes / size * size < shape->min_nodes)
        return fail(err, ERR_INVALID,
                    "Node count specification invalid: %u nodes cannot be cut into segments by "
                    "--segment=%u",
                    shape->min_nodes, size);
    add(&shape->rules, (struct set_rule){is_one ? SET_WITHIN : SET_SEGMENT, level, size,
                                         .text = xasprintf("--segment=%u", size)});
    return 0;
}

/* Without topology.conf, all nodes are as if on one switch. */
static void read_switches(struct set_rules *rules, uint32_t most, const struct topology *topology)
{
    const struct level *level = topology_find_level(topology, LEVEL_SWITCH);
    if (level)
        add(rules, (struct set_rule){most == 1 ? SET_WITHIN : SET_SWITCHES, level, most,
                                     .text = xasprintf("--switches=%u", most)});
}

/* Whether no domain of `inner` reaches into two of `outer`. */
static bool nests(const struct level *inner, const struct level *outer)
{
    vec_each (domain, &inner->domains) {
        const struct domain *home = NULL;
        vec_each (node, &(*domain)->nodes) {
            const struct domain *other = outer->of_node[*node];
            if (home && other && other != home)
                return false;
            home = other ? other : home;
        }
    }
    return true;
}

static int check_agreement(const struct set_rule *within, const struct set_rule *across,
                           struct error *err)
{
    if (within->level == across->level)
        return fail(err, ERR_INVALID, "%s contradicts %s: leave one of them out", within->text,
                    across->text);
    if (across->level->domains.count > 1 && nests(within->level, across->level))
        return fail(err, ERR_INVALID,
                    "%s contradicts %s, since no %s reaches into more than one %s", within->text,
                    across->text, within->level->name, across->level->name);
    return 0;
}

static int leave_out_unlabelled(struct shape *shape, const struct set_rule *rule, struct error *err)
{
    bool had_nodes = bitset_next(&shape->allowed, 0) != BITSET_END;
    bitset_each (node, &shape->allowed)
        if (!rule->level->of_node[node])
            bitset_add(&shape->rules.unlabelled, node);
    bitset_subtract(&shape->allowed, &shape->rules.unlabelled);
    if (bitset_overlaps(&shape->required, &shape->rules.unlabelled))
        return fail(err, ERR_IMPOSSIBLE, NOT_AVAILABLE "%s, and --nodelist names a node in no %s",
                    rule->text, rule->level->name);
    if (had_nodes && bitset_next(&shape->allowed, 0) == BITSET_END)
        return fail(err, ERR_IMPOSSIBLE,
                    NOT_AVAILABLE "%s, and no node that the job could use has a label for %s",
                    rule->text, rule->level->name);
    return 0;
}

int set_rules_read(struct shape *shape, const Part *part, const struct topology *topology,
                   struct error *err)
{
    struct set_rules *rules = &shape->rules;
    for (size_t i = 0; i < part->n_rules; i++)
        if (read_rule(rules, part->rules[i], topology, err) < 0)
            return -1;
    if (part->segment && read_segment(shape, part->segment, topology, err) < 0)
        return -1;
    if (part->switches)
        read_switches(rules, part->switches, topology);

    vec_each (rule, &rules->all) {
        if (rule->kind != SET_CROSSING && leave_out_unlabelled(shape, rule, err) < 0)
            return -1;
        vec_each (other, &rules->all)
            if (rule->kind == SET_WITHIN && other->kind == SET_ACROSS &&
                check_agreement(rule, other, err) < 0)
                return -1;
    }
    return 0;
}

void set_rules_annotate(const struct shape *shape, const struct cluster *cluster, struct error *err)
{
    struct buf text = {0};
    struct bitset nodes = {0};
    buf_puts(&text, err->message);
    vec_each (rule, &shape->rules.all) {
        if (!rule->level || rule->kind == SET_CROSSING)
            continue;
        bitset_clear(&nodes);
        bitset_each (node, &shape->rules.unlabelled)
            if (!rule->level->of_node[node])
                bitset_add(&nodes, node);
        if (!bitset_count(&nodes))
            continue;
        buf_printf(&text, "; %s leaves out the nodes that are in no %s: ", rule->text,
                   rule->level->name);
        cluster_format_nodes(cluster, &nodes, &text);
    }
    error_set(err, err->code, "%s", buf_text(&text));
    bitset_free(&nodes);
    buf_free(&text);
}

/* ---- Against the hardware ---- */

static bool is_in_one_fabric(const struct bitset *nodes, const struct topology *topology)
{
    vec_each (fabric, &topology->fabrics)
        if (bitset_covers(fabric, nodes))
            return true;
    return !topology->fabrics.count;
}

void set_rules_survey(struct shape *shape, const struct topology *topology)
{
    struct bitset domains = {0};
    vec_each (rule, &shape->rules.all) {
        bitset_clear(&domains);
        bitset_each (node, &shape->eligible)
            if (rule->level->of_node[node])
                bitset_add(&domains, rule->level->of_node[node]->index);
        rule->domains = (uint32_t)bitset_count(&domains);
    }
    bitset_free(&domains);
    if (shape->max_nodes > 1 && !is_in_one_fabric(&shape->eligible, topology))
        add(&shape->rules,
            (struct set_rule){SET_FABRIC, .text = xstrdup("a common switch in topology.conf")});
}
