#include "model/topology.h"

#include "base/text.h"
#include "model/allocation.h"
#include "model/rule.h"

const struct level *topology_find_level(const struct topology *topology, const char *name)
{
    vec_each (level, &topology->levels)
        if (text_equal((*level)->name, name))
            return *level;
    return NULL;
}

const struct domain *topology_find_domain(const struct topology *topology, const char *name)
{
    return map_get_text(&topology->domains_by_name, name);
}

bool level_is_within_node(const char *name)
{
    return text_equal(name, LEVEL_NUMA) || text_equal(name, LEVEL_ISLAND);
}

int topology_refuse_level(const struct topology *topology, const char *name, struct error *err)
{
    struct buf known = {0};
    vec_each (level, &topology->levels)
        buf_printf(&known, "%s, ", (*level)->name);
    error_set(err, ERR_IMPOSSIBLE, "there is no level %s, only %s" LEVEL_NUMA " and " LEVEL_ISLAND,
              name, buf_text(&known));
    buf_free(&known);
    return -1;
}

int topology_check_rule(const struct topology *topology, const Rule *rule, struct error *err)
{
    if (!level_is_within_node(rule->level) && !topology_find_level(topology, rule->level))
        topology_refuse_level(topology, rule->level, err);
    else if (level_is_within_node(rule->level) && rule->kind == RULE__KIND__ACROSS)
        error_set(err, ERR_INVALID, "workers are spread over nodes, and %s is within a node",
                  rule->level);
    else
        return 0;
    struct buf text = {0};
    rule_format(rule, &text);
    error_prefix(err, "%s", buf_text(&text));
    buf_free(&text);
    return -1;
}

const struct level *topology_narrowest(const struct topology *topology)
{
    return topology->ladder > 1 ? topology->levels.at[topology->ladder - 2] : NULL;
}

const struct level *topology_segment_level(const struct topology *topology, uint32_t size)
{
    const struct level *best = topology_find_level(topology, LEVEL_BLOCK);
    if (!best)
        return topology_narrowest(topology);
    for (size_t i = topology->ladder; best->block_size < size && i--;)
        if (topology->levels.at[i]->block_size > best->block_size)
            best = topology->levels.at[i];
    return best;
}

const char *topology_span(const struct topology *topology, const struct allocation *allocation)
{
    for (size_t i = topology->ladder; i--;) {
        const struct domain **of_node = topology->levels.at[i]->of_node;
        const struct domain *domain = of_node[allocation->grants.at[0].node];
        vec_each (grant, &allocation->grants)
            domain = of_node[grant->node] == domain ? domain : NULL;
        if (domain)
            return domain->name;
    }
    return SPAN_CLUSTER;
}

/* ---- Making the levels ---- */

static struct domain *domain_intern(struct topology *topology, struct level *level,
                                    const char *name)
{
    struct domain *domain = map_get_text(&topology->domains_by_name, name);
    if (domain)
        return domain;
    domain = ARENA_NEW(&topology->arena, struct domain);
    *domain = (struct domain){.level = level,
                              .index = (uint32_t)level->domains.count,
                              .name = arena_strdup(&topology->arena, name)};
    vec_push(&level->domains, domain);
    map_put_text(&topology->domains_by_name, domain->name, domain);
    return domain;
}

/* What topology.conf makes of a level. Zeroed is nothing. */
struct wiring {
    const char **values; /* by node */
    uint32_t block_size;
};

/* topology.conf goes before a label. A level with no domains is left out. */
static void add_level(struct cluster *cluster, const char *name, struct wiring wiring)
{
    struct topology *topology = &cluster->topology;
    if (topology_find_level(topology, name) || level_is_within_node(name))
        return;
    struct level *level = ARENA_NEW(&topology->arena, struct level);
    level->name = arena_strdup(&topology->arena, name);
    level->is_wired = wiring.values;
    level->block_size = wiring.block_size;
    level->of_node = ARENA_ARRAY(&topology->arena, const struct domain *, cluster->nodes.count);
    struct buf domain_name = {0};
    vec_each (node, &cluster->nodes) {
        const char *value = wiring.values ? wiring.values[(*node)->index] : NULL;
        if (!value)
            value = text_equal(name, LEVEL_HOST) ? (*node)->name : node_label(*node, name);
        if (!value)
            continue;
        buf_clear(&domain_name);
        buf_printf(&domain_name, "%s:%s", name, value);
        struct domain *domain = domain_intern(topology, level, buf_text(&domain_name));
        vec_push(&domain->nodes, (*node)->index);
        level->of_node[(*node)->index] = domain;
    }
    buf_free(&domain_name);
    if (level->domains.count)
        vec_push(&topology->levels, level);
}

/* Where the site has not put it in the ladder, a level goes by how large its domains are. */
static void add_level_by_size(struct cluster *cluster, const char *name, struct wiring wiring)
{
    struct topology *topology = &cluster->topology;
    size_t before = topology->levels.count, place = before;
    add_level(cluster, name, wiring);
    if (topology->levels.count == before)
        return;
    struct level *level = vec_pop(&topology->levels);
    while (place && topology->levels.at[place - 1]->domains.count > level->domains.count)
        place--;
    vec_insert(&topology->levels, place, level);
}

struct wired_level {
    const char *name;
    struct wiring wiring;
};

struct survey {
    struct cluster *cluster;
    VEC(struct wired_level) wired; /* the widest first */
    struct arena arena;
};

/* Gives the group's nodes the value, but for those that have one. Returns whether any took it. */
static bool wire(const struct wiring *wiring, const struct node_group *group, const char *value)
{
    bool is_taken = false;
    bitset_each (node, &group->nodes) {
        is_taken |= !wiring->values[node];
        wiring->values[node] = wiring->values[node] ? wiring->values[node] : value;
    }
    return is_taken;
}

static struct wiring blank_wiring(struct survey *survey, uint32_t block_size)
{
    return (struct wiring){ARENA_ARRAY(&survey->arena, const char *, survey->cluster->nodes.count),
                           block_size};
}

/* A node under two switches of a height belongs to the first. A height above the leaves is a level
 * only if it divides the nodes. */
static void wire_switches(struct survey *survey)
{
    uint32_t highest = 0;
    vec_each (group, &survey->cluster->switches)
        highest = MAX(highest, group->height);
    for (uint32_t height = highest + 1; height--;) {
        struct wiring wiring = blank_wiring(survey, 0);
        size_t domains = 0;
        vec_each (group, &survey->cluster->switches)
            domains += group->height == height && wire(&wiring, group, group->name);
        const char *name =
            height ? arena_printf(&survey->arena, LEVEL_SWITCH "%u", height) : LEVEL_SWITCH;
        if (domains > (height != 0))
            vec_push(&survey->wired, (struct wired_level){name, wiring});
    }
}

/* Each larger size joins blocks that follow each other in the file, under the name of the first. */
static void wire_blocks(struct survey *survey)
{
    const struct cluster *cluster = survey->cluster;
    const uint32_t *sizes = cluster->block_sizes.at;
    for (size_t i = MAX(cluster->block_sizes.count, 1); cluster->blocks.count && i--;) {
        struct wiring wiring = blank_wiring(survey, sizes ? sizes[i] : 0);
        size_t joined = sizes ? sizes[i] / sizes[0] : 1;
        for (size_t k = 0; k < cluster->blocks.count; k++)
            if (!cluster->blocks.at[k].height)
                wire(&wiring, &cluster->blocks.at[k], cluster->blocks.at[k - k % joined].name);
        const char *name =
            i ? arena_printf(&survey->arena, LEVEL_BLOCK "%u", wiring.block_size) : LEVEL_BLOCK;
        vec_push(&survey->wired, (struct wired_level){name, wiring});
    }
}

static struct wiring wiring_of(const struct survey *survey, const char *name)
{
    vec_each (level, &survey->wired)
        if (text_equal(level->name, name))
            return level->wiring;
    return (struct wiring){0};
}

/* Nobody should have to count a switch's height to name it. */
static void alias_switches(struct survey *survey)
{
    struct topology *topology = &survey->cluster->topology;
    vec_each (group, &survey->cluster->switches) {
        const char *name =
            arena_printf(&survey->arena, LEVEL_SWITCH "%u:%s", group->height, group->name);
        struct domain *domain = map_get_text(&topology->domains_by_name, name);
        if (!domain)
            continue;
        const char *alias = arena_printf(&topology->arena, LEVEL_SWITCH ":%s", group->name);
        if (!topology_find_domain(topology, alias))
            map_put_text(&topology->domains_by_name, alias, domain);
    }
}

/* Unless a fabric has all of its nodes already. */
static void add_fabric(struct topology *topology, const struct bitset *nodes)
{
    vec_each (fabric, &topology->fabrics)
        if (bitset_covers(fabric, nodes))
            return;
    vec_push(&topology->fabrics, (struct bitset){0});
    bitset_copy(&vec_last(&topology->fabrics), nodes);
}

static void find_fabrics(struct cluster *cluster)
{
    uint32_t highest = 0;
    struct bitset outside = {0};
    for (size_t node = 0; cluster->switches.count && node < cluster->nodes.count; node++)
        bitset_add(&outside, node);
    vec_each (group, &cluster->switches) {
        highest = MAX(highest, group->height);
        bitset_subtract(&outside, &group->nodes);
    }
    for (uint32_t height = highest + 1; height--;)
        vec_each (group, &cluster->switches)
            if (group->height == height)
                add_fabric(&cluster->topology, &group->nodes);
    if (bitset_count(&outside))
        add_fabric(&cluster->topology, &outside);
    bitset_free(&outside);
}

void topology_survey(struct cluster *cluster)
{
    struct topology *topology = &cluster->topology;
    struct survey survey = {.cluster = cluster};
    topology_free(topology);
    wire_blocks(&survey);
    wire_switches(&survey);
    vec_each (name, &cluster->settings.topology_levels)
        if (!text_equal(*name, LEVEL_HOST))
            add_level(cluster, *name, wiring_of(&survey, *name));
    vec_each (level, &survey.wired)
        add_level_by_size(cluster, level->name, level->wiring);
    add_level_by_size(cluster, LEVEL_BLOCK, (struct wiring){0});
    add_level_by_size(cluster, LEVEL_SWITCH, (struct wiring){0});
    add_level(cluster, LEVEL_HOST, (struct wiring){0});
    topology->ladder = topology->levels.count;

    vec_each (node, &cluster->nodes)
        vec_each (label, &(*node)->labels)
            add_level(cluster, label->key, (struct wiring){0});
    for (uint32_t i = 0; i < topology->levels.count; i++)
        topology->levels.at[i]->index = i;
    alias_switches(&survey);
    find_fabrics(cluster);
    vec_free(&survey.wired);
    arena_free(&survey.arena);
}

void topology_free(struct topology *topology)
{
    vec_each (level, &topology->levels) {
        vec_each (domain, &(*level)->domains)
            vec_free(&(*domain)->nodes);
        vec_free(&(*level)->domains);
    }
    vec_free(&topology->levels);
    vec_each (fabric, &topology->fabrics)
        bitset_free(fabric);
    vec_free(&topology->fabrics);
    map_free(&topology->domains_by_name);
    arena_free(&topology->arena);
    *topology = (struct topology){0};
}
