#include "core/topology.h"

#include "base/text.h"
#include "core/list.h"
#include "core/nodes.h"

static DomainInfo *add_row(struct core *core, Reply *reply, DomainInfo__Kind kind, const char *name,
                           const struct bitset *nodes)
{
    DomainInfo *info = MESSAGE_NEW(&core->scratch, domain_info);
    info->kind = kind;
    info->name = name;
    info->nodes = nodes_text(core, nodes);
    MESSAGE_APPEND(&core->scratch, reply, domains, info);
    return info;
}

static void add_domains(struct core *core, Reply *reply, const struct level *level)
{
    struct bitset nodes = {0};
    vec_each (domain, &level->domains) {
        bitset_clear(&nodes);
        vec_each (node, &(*domain)->nodes)
            bitset_add(&nodes, *node);
        add_row(core, reply, DOMAIN_INFO__KIND__LABEL, (*domain)->name, &nodes);
    }
    bitset_free(&nodes);
}

int handle_list_topology(struct core *core, struct call *call, struct error *err)
{
    const struct cluster *cluster = core->cluster;
    vec_each (group, &cluster->switches) {
        DomainInfo *info =
            add_row(core, call->reply, DOMAIN_INFO__KIND__SWITCH, group->name, &group->nodes);
        info->number = group->height;
        info->link_speed = MAX(group->link_speed, 1);
        info->children = group->children;
    }
    vec_each (group, &cluster->blocks) {
        DomainInfo *info =
            add_row(core, call->reply, DOMAIN_INFO__KIND__BLOCK, group->name, &group->nodes);
        info->number = (uint32_t)(group - cluster->blocks.at);
        info->size = cluster->block_sizes.count ? cluster->block_sizes.at[0]
                                                : (uint32_t)bitset_count(&group->nodes);
    }
    for (size_t i = 0; i < cluster->topology.ladder; i++) {
        const struct level *level = cluster->topology.levels.at[i];
        if (!level->is_wired && !text_equal(level->name, LEVEL_HOST))
            add_domains(core, call->reply, level);
    }
    return handle_ping(core, call, err);
}
