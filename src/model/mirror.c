#include "model/mirror.h"

#include "base/sizes.h"
#include "base/text.h"
#include "model/message.h"

#define GPU_TYPE_KEY "nvidia.com/gpu.product"

void mirror_clear(struct cluster *cluster)
{
    struct mirror *mirror = cluster->mirror;
    for (; mirror->node_count; mirror->node_count--) {
        struct node *node = vec_pop(&cluster->nodes);
        map_remove(&cluster->nodes_by_name, node->name, strlen(node->name));
        vec_each (partition, &cluster->partitions)
            bitset_remove(&(*partition)->nodes, node->index);
        node_free(node);
    }
    bitset_clear(&mirror->partition->nodes);
    map_free(&mirror->namespaces);
    map_free(&mirror->read_keys);
    arena_reset(&mirror->arena);
}

static void add_devices(struct cluster *cluster, struct node *node)
{
    const KubeNode *from = node->mirrored;
    const char *product = pod_label(LABELS_OF(from), GPU_TYPE_KEY);
    const char *type = text_lower(&cluster->mirror->arena, product ? product : "");
    for (uint32_t i = 0; i < from->allocatable->gpus + from->lost_gpus; i++)
        cluster_add_device(cluster, node, "gpu", type);
    struct device *pods = cluster_add_device(cluster, node, POD_DEVICE, "");
    pods->is_pool = true;
    pods->milli = (uint64_t)from->allocatable->pods * MILLI;
}

static void add_levels(const struct mirror *mirror, struct node *node)
{
    vec_each (level, &mirror->levels) {
        const char *value = pod_label(LABELS_OF(node->mirrored), level->key);
        if (value && *value)
            node_add_label(node, (struct label){.key = level->name,
                                                .value = value,
                                                .source = LABEL_RECORD__SOURCE__KUBERNETES});
    }
}

struct node *mirror_add_node(struct cluster *cluster, const KubeNode *from)
{
    struct mirror *mirror = cluster->mirror;
    struct node *node = cluster_add_node_in(cluster, from->name, &mirror->arena);
    const PodAmounts *has = from->allocatable;
    node->mirrored = message_copy(&mirror->arena, from);
    node->cpus = node->cores_per_socket = (uint32_t)MAX(DIV_CEIL(has->cpu_milli, MILLI), 1);
    node->memory_mib = has->memory_bytes >> 20;
    node->tmp_mib = has->storage_bytes >> 20;
    add_devices(cluster, node);
    add_levels(mirror, node);
    bitset_add(&mirror->partition->nodes, node->index);
    mirror->node_count++;
    return node;
}

void mirror_add_namespace(struct cluster *cluster, const char *name, const PodLabels *labels)
{
    struct mirror *mirror = cluster->mirror;
    map_put_text(&mirror->namespaces, arena_strdup(&mirror->arena, name),
                 message_copy(&mirror->arena, labels));
}

void mirror_add_read_key(struct cluster *cluster, const char *key)
{
    char *copy = arena_strdup(&cluster->mirror->arena, key);
    map_put_text(&cluster->mirror->read_keys, copy, copy);
}

PodLabels mirror_read_labels(const struct mirror *mirror, struct pod_labels labels,
                             struct arena *arena)
{
    PodLabels read = POD_LABELS__INIT;
    for (size_t i = 0; mirror && i < labels.count; i++)
        if (map_get_text(&mirror->read_keys, labels.at[i]->key))
            MESSAGE_APPEND(arena, &read, all, labels.at[i]);
    return read;
}

void mirror_free(struct mirror *mirror)
{
    map_free(&mirror->rows);
    map_free(&mirror->namespaces);
    map_free(&mirror->read_keys);
    vec_free(&mirror->levels);
    arena_free(&mirror->arena);
}

const char *mirror_key_of(const struct mirror *mirror, const char *level)
{
    vec_each (known, &mirror->levels)
        if (text_equal(known->name, level))
            return known->key;
    return level;
}
