#include "model/cluster.h"

#include <assert.h>
#include <ctype.h>

#include "base/hostlist.h"
#include "base/text.h"
#include "model/mirror.h"

static const struct settings default_settings = {
    .cluster_name = "berth",
    .controller_host = "localhost",
    .controller_address = "",
    .controller_port = 6817,
    .controller_user = "",
    .state_dir = "/var/lib/berth",
    .spool_dir = "/var/spool/berth",
    .schedule_memory = true,
    .whole_cores = true,
    .scheduler_policy = "adaptive",
    .max_switch_wait = 300,
    .preempt.mode = "OFF",
    .priority =
        {
            .tres_weights = "",
            .max_age = 7 * DAY,
            .calc_period = 5 * MINUTE,
            .dampening = 1,
            .half_life = 7 * DAY,
        },
    .containment =
        {
            .base = PROTOBUF_C_MESSAGE_INIT(&containment__descriptor),
            .cgroups = true,
            .cores = true,
            .memory = true,
            .swap = true,
            .devices = true,
            .ram_percent = 100,
            .most_ram_percent = 100,
            .most_swap_percent = 100,
            .least_ram_mib = 30,
            .tmp_fs = "/tmp",
        },
    .hooks = {.time_limit = HOUR, .health_states = HEALTH_ANY, .mail_program = "/bin/mail"},
    .kubernetes = {.user = "", .partition = "kube", .levels = ""},
    .filter_script = "",
    .filter_timeout = 5,
    .requeue_by_default = true,
    .most_requeues = 5,
    .first_job_id = 1,
    .return_to_service = 1,
    .interactive_step_options = "--interactive --preserve-env --pty $SHELL",
    .kill_wait = 30,
    .unkillable_timeout = MINUTE,
    .min_job_age = 300,
    .node_timeout = 300,
    .sample_interval = 30,
    .limits =
        {
            .script_bytes = 4 << 20,
            .environment_bytes = 2 << 20,
            .array_size = 4000001,
            .queued_jobs = 10000000,
            .nodes = 131072,
            .hostlist_names = HOSTLIST_MOST_NAMES,
            .expression_depth = 64,
        },
};

struct cluster *cluster_create(void)
{
    struct cluster *cluster = NEW(struct cluster);
    cluster->settings = default_settings;
    return cluster;
}

void node_free(struct node *node)
{
    vec_each (device, &node->devices)
        bitset_free(&device->cores);
    vec_free(&node->devices);
    vec_free(&node->features);
    if (node->own_features)
        vec_free(node->own_features);
    free(node->own_features);
    vec_free(&node->labels);
}

struct partition partition_default(void)
{
    return (struct partition){
        .name = "",
        .oversubscribe = "NO",
        .max_time = FOREVER,
        .max_nodes = UINT32_MAX,
        .max_cpus_per_node = UINT32_MAX,
        .priority_tier = 1,
        .priority_job_factor = 1,
        .qos = "",
        .preempt_mode = "OFF",
        .billing_weights = "",
        .node_weights = "",
        .idle_reclaim = "",
        .placement_policy = "fragment",
    };
}

static struct access_list access_list_copy(const struct access_list *list)
{
    struct access_list copy = {0};
    vec_each (name, &list->allowed)
        vec_push(&copy.allowed, *name);
    vec_each (name, &list->denied)
        vec_push(&copy.denied, *name);
    return copy;
}

struct partition partition_copy(const struct partition *partition)
{
    struct partition copy = *partition;
    copy.accounts = access_list_copy(&partition->accounts);
    copy.groups = access_list_copy(&partition->groups);
    copy.qos_list = access_list_copy(&partition->qos_list);
    copy.submit_hosts = access_list_copy(&partition->submit_hosts);
    copy.nodes = (struct bitset){0};
    bitset_copy(&copy.nodes, &partition->nodes);
    return copy;
}

void partition_free(struct partition *partition)
{
    struct access_list *lists[] = {&partition->accounts, &partition->groups, &partition->qos_list,
                                   &partition->submit_hosts};
    for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
        vec_free(&lists[i]->allowed);
        vec_free(&lists[i]->denied);
    }
    bitset_free(&partition->nodes);
}

static void settings_free(struct settings *settings)
{
    vec_free(&settings->administrators);
    vec_free(&settings->operators);
    vec_free(&settings->admin_hosts);
    vec_free(&settings->standby.hosts);
    vec_free(&settings->standby.etcd.endpoints);
    vec_free(&settings->topology_levels);
}

void cluster_destroy(struct cluster *cluster)
{
    if (!cluster)
        return;
    vec_each (node, &cluster->nodes)
        node_free(*node);
    vec_each (partition, &cluster->partitions)
        partition_free(*partition);
    vec_each (set, &cluster->node_sets)
        bitset_free(&set->nodes);
    vec_each (group, &cluster->switches)
        bitset_free(&group->nodes);
    vec_each (group, &cluster->blocks)
        bitset_free(&group->nodes);
    vec_each (volume, &cluster->volumes)
        bitset_free(&volume->nodes);
    vec_free(&cluster->block_sizes);
    topology_free(&cluster->topology);
    settings_free(&cluster->settings);
    vec_free(&cluster->settings_text);
    vec_free(&cluster->nodes);
    vec_free(&cluster->partitions);
    vec_free(&cluster->node_sets);
    vec_free(&cluster->switches);
    vec_free(&cluster->blocks);
    vec_free(&cluster->licenses);
    vec_free(&cluster->volumes);
    vec_free(&cluster->uplinks);
    map_free(&cluster->nodes_by_name);
    map_free(&cluster->partitions_by_name);
    map_free(&cluster->names);
    map_free(&cluster->surveyed_layouts);
    if (cluster->mirror)
        mirror_free(cluster->mirror);
    arena_free(&cluster->arena);
    free(cluster);
}

const char *cluster_find_name(const struct cluster *cluster, const char *name)
{
    return map_get_text(&cluster->names, name);
}

const char *cluster_intern(struct cluster *cluster, const char *name)
{
    char *copy = map_get_text(&cluster->names, name);
    if (!copy) {
        copy = arena_strdup(&cluster->arena, name);
        map_put_text(&cluster->names, copy, copy);
    }
    return copy;
}

struct node *cluster_add_node(struct cluster *cluster, const char *name)
{
    return cluster_add_node_in(cluster, name, &cluster->arena);
}

struct node *cluster_add_node_in(struct cluster *cluster, const char *name, struct arena *arena)
{
    assert(!cluster_find_node(cluster, name));
    name = arena_strdup(arena, name);
    struct node *node = ARENA_NEW(arena, struct node);
    *node = (struct node){
        .index = (uint32_t)cluster->nodes.count,
        .name = name,
        .hostname = name,
        .address = "",
        .cpus = 1,
        .boards = 1,
        .sockets = 1,
        .cores_per_socket = 1,
        .threads_per_core = 1,
        .weight = 1,
        .start_reason = "",
    };
    vec_push(&cluster->nodes, node);
    map_put_text(&cluster->nodes_by_name, name, node);
    return node;
}

struct partition *cluster_add_partition(struct cluster *cluster, const char *name)
{
    assert(!cluster_find_partition(cluster, name));
    struct partition *partition = ARENA_NEW(&cluster->arena, struct partition);
    *partition = partition_default();
    partition->index = (uint32_t)cluster->partitions.count;
    partition->name = arena_strdup(&cluster->arena, name);
    vec_push(&cluster->partitions, partition);
    map_put_text(&cluster->partitions_by_name, partition->name, partition);
    return partition;
}

struct device *cluster_add_device(struct cluster *cluster, struct node *node, const char *kind,
                                  const char *type)
{
    struct device device = {
        .kind = cluster_intern(cluster, kind),
        .type = cluster_intern(cluster, type),
        .milli = 1000,
        .file = "",
    };
    size_t place = node->devices.count;
    for (size_t i = 0; i < node->devices.count; i++) {
        if (node->devices.at[i].kind == device.kind) {
            device.number++;
            place = i + 1;
        }
    }
    vec_insert(&node->devices, place, device);
    return &node->devices.at[place];
}

struct node *cluster_find_node(const struct cluster *cluster, const char *name)
{
    return map_get_text(&cluster->nodes_by_name, name);
}

struct node *cluster_find_agents_node(const struct cluster *cluster, const char *host)
{
    struct node *node = cluster_find_node(cluster, host);
    return node && !node->mirrored ? node : NULL;
}

struct partition *cluster_find_partition(const struct cluster *cluster, const char *name)
{
    return map_get_text(&cluster->partitions_by_name, name);
}

/* The commonest slip is a1 for a01, or the reverse. */
static const struct node *find_with_other_padding(const struct cluster *cluster, const char *name)
{
    size_t prefix = strlen(name);
    while (prefix && isdigit((unsigned char)name[prefix - 1]))
        prefix--;
    uint64_t number;
    if (!text_to_number(name + prefix, UINT64_MAX, &number))
        return NULL;

    const struct node *node = NULL;
    struct buf padded = {0};
    for (unsigned width = 1; !node && width <= 8; width++) {
        buf_clear(&padded);
        buf_add(&padded, name, prefix);
        buf_put_number(&padded, number, width);
        node = cluster_find_node(cluster, buf_text(&padded));
    }
    buf_free(&padded);
    return node;
}

static const char *nearest_name(const struct cluster *cluster, const char *name)
{
    const struct node *node = find_with_other_padding(cluster, name);
    if (node)
        return node->name;
    struct suggestion near = {.typed = name};
    vec_each (set, &cluster->node_sets)
        suggestion_offer(&near, set->name);
    vec_each (known, &cluster->nodes)
        suggestion_offer(&near, (*known)->name);
    return near.best;
}

static int select_name(const struct cluster *cluster, const char *name, struct bitset *nodes,
                       struct error *err)
{
    const struct node *node = cluster_find_node(cluster, name);
    if (node) {
        bitset_add(nodes, node->index);
        return 0;
    }
    vec_each (set, &cluster->node_sets) {
        if (text_equal(set->name, name)) {
            bitset_unite(nodes, &set->nodes);
            return 0;
        }
    }
    if (text_equal_nocase(name, "ALL")) {
        for (size_t i = cluster->nodes.count; i--;)
            bitset_add(nodes, i);
        return 0;
    }

    const char *near = nearest_name(cluster, name);
    if (near)
        return fail(err, ERR_NOT_FOUND, "there is no node %s; did you mean %s?", name, near);
    return fail(err, ERR_NOT_FOUND, "there is no node %s", name);
}

int cluster_select_nodes(const struct cluster *cluster, const char *hostlist, struct bitset *nodes,
                         struct error *err)
{
    struct arena arena = {0};
    string_vec names = {0};
    int result =
        hostlist_expand(&arena, hostlist, cluster->settings.limits.hostlist_names, &names, err);
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = select_name(cluster, names.at[i], nodes, err);
    vec_free(&names);
    arena_free(&arena);
    return result;
}

void cluster_format_nodes(const struct cluster *cluster, const struct bitset *nodes,
                          struct buf *out)
{
    string_vec names = {0};
    bitset_each (index, nodes)
        vec_push(&names, cluster->nodes.at[index]->name);
    hostlist_compress(out, names.at, names.count);
    vec_free(&names);
}

int node_find_device(const struct node *node, const char *kind, uint32_t number)
{
    for (size_t i = 0; i < node->devices.count; i++)
        if (node->devices.at[i].number == number && text_equal(node->devices.at[i].kind, kind))
            return (int)i;
    return -1;
}

const char *partition_state_name(enum partition_state state)
{
    static const char *const names[] = {"UP", "DOWN", "DRAIN", "INACTIVE"};
    return names[state];
}
