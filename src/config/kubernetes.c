/* NamespaceName rows, the first of which gives the cluster its mirror of Kubernetes. */
#include "base/text.h"
#include "config/settings.h"
#include "model/mirror.h"

struct draft {
    string_vec names;
    const char *account, *qos;
};

static void namespace_read(struct reader *reader, const struct row *row)
{
    static const struct keyword keys[] = {
        {"NamespaceName", conf_list, FIELD(struct draft, names)},
        {"Account", conf_name, FIELD(struct draft, account)},
        {"QOS", conf_name, FIELD(struct draft, qos)},
    };
    static const struct keyword_table table = KEYWORD_TABLE("namespace key", keys);
    struct cluster *cluster = reader->cluster;
    struct place place = row->pairs[0].place;
    struct draft draft = {.account = "", .qos = ""};
    if (row_apply(reader, &table, row, &draft) && (!*draft.account || !draft.names.count))
        reader_error(reader, place,
                     "a namespace needs a name and an account, such as NamespaceName=vision "
                     "Account=vision");
    vec_each (name, &draft.names) {
        if ((*name)[strspn(*name, "abcdefghijklmnopqrstuvwxyz0123456789-")])
            reader_error(reader, place,
                         "'%s' is no name of a namespace, which has only small letters, digits "
                         "and '-'",
                         *name);
        else if (map_get_text(&cluster->mirror->rows, *name))
            reader_error(reader, place, "namespace %s is mapped twice", *name);
        struct namespace_row mapped = {*name, draft.account, draft.qos};
        map_put_text(&cluster->mirror->rows, *name,
                     arena_memdup(&cluster->arena, &mapped, sizeof mapped));
    }
    vec_free(&draft.names);
}

/* Those that come first win. */
static void levels_read(struct reader *reader, struct place place)
{
    struct cluster *cluster = reader->cluster;
    struct mirror *mirror = cluster->mirror;
    string_vec words = {0};
    text_split(&cluster->arena, cluster->settings.kubernetes.levels, ", ", &words);
    vec_push(&words, "zone:topology.kubernetes.io/zone");
    vec_push(&words, "rack:topology.kubernetes.io/rack");
    vec_each (word, &words) {
        size_t length = strcspn(*word, ":");
        const char *name = arena_strndup(&cluster->arena, *word, length);
        struct error err;
        if (!(*word)[length] || !(*word)[length + 1] || value_check_name(name, &err) < 0 ||
            text_equal(name, LEVEL_HOST) || level_is_within_node(name))
            reader_error(reader, place,
                         "KubernetesLevels has '%s', where a level above host and a label's key "
                         "must be, such as rack:example.com/rack",
                         *word);
        else if (mirror_key_of(mirror, name) == name)
            vec_push(&mirror->levels, (struct mirror_level){name, *word + length + 1});
    }
    vec_free(&words);
}

static struct partition *partition_for_pods(struct reader *reader, struct place place,
                                            const struct partition *defaults)
{
    struct cluster *cluster = reader->cluster;
    const char *name = cluster->settings.kubernetes.partition;
    struct partition *partition = cluster_find_partition(cluster, name);
    if (!partition) {
        partition = cluster_add_partition(cluster, name);
        partition->preempt_mode = defaults->preempt_mode;
    } else if (bitset_count(&partition->nodes)) {
        reader_error(reader, place,
                     "partition %s is for pods, so it has Kubernetes' nodes and no others: take "
                     "its Nodes away, or name another with KubernetesPartition",
                     name);
    }
    return partition;
}

/* Pods take whole GPUs, often a node's all, so empty nodes are worth more than well-fed ones. */
static void pack_by_default(struct partition *partition, const row_vec *partition_rows)
{
    vec_each (row, partition_rows)
        for (size_t i = 0; text_equal(row->pairs[0].value, partition->name) && i < row->count; i++)
            if (text_equal_nocase(row->pairs[i].key, "PlacementPolicy"))
                return;
    partition->placement_policy = "pack";
    partition->placement_plugin = NULL;
}

void kubernetes_read(struct reader *reader, const row_vec *rows, const row_vec *partition_rows,
                     const struct partition *defaults)
{
    struct cluster *cluster = reader->cluster;
    if (!rows->count)
        return;
    struct place place = rows->at[0].pairs[0].place;
    cluster->mirror = ARENA_NEW(&cluster->arena, struct mirror);
    cluster->mirror->partition = partition_for_pods(reader, place, defaults);
    pack_by_default(cluster->mirror->partition, partition_rows);
    cluster_intern(cluster, "gpu");
    cluster_intern(cluster, POD_DEVICE);
    levels_read(reader, place);
    vec_each (row, rows)
        namespace_read(reader, row);
    settings_describe_kubernetes(cluster);
}
