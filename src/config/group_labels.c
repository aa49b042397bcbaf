/* The switches and blocks of topology.conf, as labels of their nodes. */
#include "config/reader.h"

/* A node under two leaves belongs to the first. */
static void label_leaves(struct cluster *cluster, const struct node_group *groups, size_t count,
                         struct label label)
{
    for (const struct node_group *group = groups; group < groups + count; group++) {
        label.value = group->name;
        bitset_each (index, &group->nodes) {
            struct node *node = cluster->nodes.at[index];
            const struct label *known = node_find_label(node, label.key);
            if (!group->height && (!known || known->source != label.source))
                node_add_label(node, label);
        }
    }
}

void groups_label(struct reader *reader)
{
    struct cluster *cluster = reader->cluster;
    struct label label = {.source = LABEL_RECORD__SOURCE__TOPOLOGY_CONF,
                          .time = file_changed_at(reader_find_beside(reader, "topology.conf"))};
    label.key = LEVEL_SWITCH;
    if (cluster->switches.count)
        label_leaves(cluster, cluster->switches.at, cluster->switches.count, label);
    label.key = LEVEL_BLOCK;
    if (cluster->blocks.count)
        label_leaves(cluster, cluster->blocks.at, cluster->blocks.count, label);
}
