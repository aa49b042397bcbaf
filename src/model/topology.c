#include "model/topology.h"

#include "base/text.h"
#include "model/cluster.h"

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

static const char *leaf_of(const struct node_group *groups, size_t count, const struct node *node)
{
    for (size_t i = 0; i < count; i++)
        if (groups[i].is_leaf && bitset_has(&groups[i].nodes, node->index))
            return groups[i].name;
    return NULL;
}

/* topology.conf goes before a label, and a node under two leaves belongs to the first. */
static const char *value_at(const struct cluster *cluster, const struct node *node,
                            const char *level)
{
    const char *value = NULL;
    if (text_equal(level, LEVEL_HOST))
        value = node->name;
    else if (text_equal(level, LEVEL_SWITCH))
        value = leaf_of(cluster->switches.at, cluster->switches.count, node);
    else if (text_equal(level, LEVEL_BLOCK))
        value = leaf_of(cluster->blocks.at, cluster->blocks.count, node);
    return value ? value : node_label(node, level);
}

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

/* A level with no domains is left out. */
static void add_level(struct cluster *cluster, const char *name)
{
    struct topology *topology = &cluster->topology;
    if (topology_find_level(topology, name) || level_is_within_node(name))
        return;
    struct level *level = ARENA_NEW(&topology->arena, struct level);
    level->name = arena_strdup(&topology->arena, name);
    level->of_node = ARENA_ARRAY(&topology->arena, const struct domain *, cluster->nodes.count);
    struct buf domain_name = {0};
    vec_each (node, &cluster->nodes) {
        const char *value = value_at(cluster, *node, name);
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
static void add_level_by_size(struct cluster *cluster, const char *name)
{
    struct topology *topology = &cluster->topology;
    size_t before = topology->levels.count, place = before;
    add_level(cluster, name);
    if (topology->levels.count == before)
        return;
    struct level *level = vec_pop(&topology->levels);
    while (place && topology->levels.at[place - 1]->domains.count > level->domains.count)
        place--;
    vec_insert(&topology->levels, place, level);
}

void topology_survey(struct cluster *cluster)
{
    struct topology *topology = &cluster->topology;
    topology_free(topology);
    vec_each (name, &cluster->settings.topology_levels)
        if (!text_equal(*name, LEVEL_HOST))
            add_level(cluster, *name);
    add_level_by_size(cluster, LEVEL_BLOCK);
    add_level_by_size(cluster, LEVEL_SWITCH);
    add_level(cluster, LEVEL_HOST);
    topology->ladder = topology->levels.count;

    vec_each (node, &cluster->nodes)
        vec_each (label, &(*node)->labels)
            add_level(cluster, label->key);
    for (uint32_t i = 0; i < topology->levels.count; i++)
        topology->levels.at[i]->index = i;
}

void topology_free(struct topology *topology)
{
    vec_each (level, &topology->levels) {
        vec_each (domain, &(*level)->domains)
            vec_free(&(*domain)->nodes);
        vec_free(&(*level)->domains);
    }
    vec_free(&topology->levels);
    map_free(&topology->domains_by_name);
    arena_free(&topology->arena);
    *topology = (struct topology){0};
}
