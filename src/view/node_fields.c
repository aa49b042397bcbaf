#include "view/node_fields.h"

#include <ctype.h>

#include "base/bitset.h"
#include "base/sizes.h"
#include "base/text.h"
#include "view/use_fields.h"

const char *const node_base_names[] = {"unknown", "down", "idle", "allocated", "mixed"};

bool node_is_busy(const NodeInfo *node)
{
    return node->jobs || node->completing;
}

uint32_t node_used_cpus(const NodeInfo *node)
{
    return (uint32_t)MIN(DIV_CEIL(node->used_cpu_milli, MILLI), node->cpus);
}

static enum node_state base_state(const NodeInfo *node)
{
    if (node->record->down)
        return NODE_DOWN;
    if (node->jobs)
        return node->used_cpu_milli < (uint64_t)node->cpus * MILLI ? NODE_MIXED : NODE_ALLOCATED;
    return node->responding || node->status ? NODE_IDLE : NODE_UNKNOWN;
}

unsigned node_state(const NodeInfo *node)
{
    return base_state(node) | (node->record->drain ? NODE_DRAIN : 0) |
           (node->completing ? NODE_COMPLETING : 0) | (node->responding ? 0 : NODE_SILENT) |
           (node->in_maintenance ? NODE_MAINTENANCE : 0) | (node->reserved ? NODE_RESERVED : 0);
}

static void put_flags(struct buf *out, unsigned state, const char *separator)
{
    static const struct {
        enum node_state flag;
        const char *name;
    } flags[] = {
        {NODE_COMPLETING, "completing"},   {NODE_DRAIN, "drain"},
        {NODE_MAINTENANCE, "maintenance"}, {NODE_RESERVED, "reserved"},
        {NODE_SILENT, "not_responding"},
    };
    for (size_t i = 0; i < ARRAY_LEN(flags); i++) {
        if (state & flags[i].flag) {
            buf_separate(out, separator);
            buf_puts(out, flags[i].name);
        }
    }
}

static void base_name(struct buf *out, const struct row *row)
{
    buf_puts(out, node_base_names[base_state(row->node)]);
}

void node_state_words(struct buf *out, const struct row *row)
{
    if (!row->node)
        return;
    base_name(out, row);
    put_flags(out, node_state(row->node), "+");
}

void node_features(struct buf *out, const struct row *row)
{
    if (row->node)
        text_join(out, row->node->features, row->node->n_features, ",");
}

static bool are_alike(const DeviceInfo *a, const DeviceInfo *b)
{
    return text_equal(a->kind, b->kind) && text_equal(a->type, b->type);
}

static bool is_first_of_its_type(const NodeInfo *node, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (are_alike(node->devices[i], node->devices[index]))
            return false;
    return true;
}

static void put_type(struct buf *out, const NodeInfo *node, const DeviceInfo *first, bool used)
{
    struct bitset numbers = {0};
    uint64_t milli = 0;
    for (size_t i = 0; i < node->n_devices; i++) {
        const DeviceInfo *device = node->devices[i];
        if (!are_alike(device, first))
            continue;
        milli += used ? device->used_milli : device->milli;
        if (device->used_milli)
            bitset_add(&numbers, device->number);
    }
    buf_separate(out, ",");
    put_device_name(out, first->kind, first->type);
    buf_putc(out, ':');
    count_format_milli(out, milli);
    if (used && !first->is_pool) {
        buf_puts(out, milli ? "(IDX:" : "(IDX:N/A");
        bitset_format(&numbers, out);
        buf_putc(out, ')');
    }
    bitset_free(&numbers);
}

void node_gres(struct buf *out, const struct row *row)
{
    uint64_t shards = 0;
    for (size_t i = 0; row->node && i < row->node->n_devices; i++) {
        shards += row->node->devices[i]->shards;
        if (is_first_of_its_type(row->node, i))
            put_type(out, row->node, row->node->devices[i], false);
    }
    if (shards) {
        buf_puts(out, ",shard:");
        buf_put_number(out, shards, 0);
    }
}

void node_gres_used(struct buf *out, const struct row *row)
{
    for (size_t i = 0; row->node && i < row->node->n_devices; i++)
        if (is_first_of_its_type(row->node, i))
            put_type(out, row->node, row->node->devices[i], true);
}

void node_address(struct buf *out, const struct row *row)
{
    if (row->node)
        buf_puts(out, *row->record->address ? row->record->address : row->node->hostname);
}

static int compare_indices(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

void node_partitions(struct buf *out, const struct row *row)
{
    for (size_t i = 0; i < row->site->n_partitions; i++) {
        const PartitionInfo *partition = row->site->partitions[i];
        if (partition->n_nodes && bsearch(&row->node_index, partition->nodes, partition->n_nodes,
                                          sizeof *partition->nodes, compare_indices)) {
            buf_separate(out, ",");
            buf_puts(out, partition->name);
        }
    }
}

void tres_add_node(struct tres *tres, const NodeInfo *node)
{
    tres->cpu_milli += (uint64_t)node->cpus * MILLI;
    tres->memory_mib += node->memory_mib;
    tres->billed = true;
    for (size_t i = 0; i < node->n_devices; i++) {
        const DeviceInfo *device = node->devices[i];
        tres_add_device(tres, device->kind, device->type, device->milli);
    }
}

void node_tres(struct buf *out, const struct row *row)
{
    struct tres tres = {0};
    tres_add_node(&tres, row->node);
    tres_put(out, &tres, TRES_AS_SCONTROL, row->display);
    tres_free(&tres);
}

void node_tres_used(struct buf *out, const struct row *row)
{
    const NodeInfo *node = row->node;
    struct tres tres = {.cpu_milli = node->used_cpu_milli, .memory_mib = node->used_memory_mib};
    for (size_t i = 0; i < node->n_devices; i++) {
        const DeviceInfo *device = node->devices[i];
        tres_add_device(&tres, device->kind, device->type, device->used_milli);
    }
    tres_put(out, &tres, TRES_AS_SCONTROL, row->display);
    tres_free(&tres);
}

int64_t node_cpus_used(const struct row *row)
{
    return node_used_cpus(row->node);
}

static int64_t cpus_idle(const struct row *row)
{
    return row->node->cpus - node_used_cpus(row->node);
}

static const struct column members[] = {
    {"architecture", AT(status, arch)},
    {"burstbuffer_network_address", FIXED("")},
    {"boards", AT(node, boards)},
    {"boot_time", AT(status, boot_time), .traits = OR_ZERO},
    {"comment", AT(record, comment)},
    {"cores", AT(node, cores_per_socket)},
    {"cpu_binding", ZERO},
    {"cpu_load", AT(status, load_hundredths), .traits = OR_ZERO},
    {"extra", FIXED("")},
    {"free_memory", AT(status, free_memory_mib), .traits = OR_ZERO},
    {"cpus", AT(node, cpus)},
    {"last_busy", AT(node, last_busy_time)},
    {"features", TEXT(node_features)},
    {"active_features", TEXT(node_features)},
    {"gres", TEXT(node_gres)},
    {"gres_drained", FIXED("N/A")},
    {"gres_used", TEXT(node_gres_used)},
    {"mcs_label", FIXED("")},
    {"name", AT(record, name)},
    {"next_state_after_reboot", FIXED("invalid")},
    {"address", TEXT(node_address)},
    {"hostname", AT(node, hostname)},
    {"state", TEXT(base_name)},
    {"operating_system", AT(status, os)},
    {"owner", ZERO, .traits = OR_NULL},
    {"port", AT(record, port)},
    {"real_memory", AT(node, memory_mib)},
    {"reason", AT(record, reason)},
    {"reason_changed_at", AT(record, reason_time)},
    {"reason_set_by_user", AT(record, reason_user), .traits = OR_NULL},
    {"slurmd_start_time", AT(status, agent_start_time), .traits = OR_ZERO},
    {"sockets", AT(node, sockets)},
    {"threads", AT(node, threads_per_core)},
    {"temporary_disk", AT(node, tmp_mib)},
    {"weight", AT(node, weight)},
    {"tres", TEXT(node_tres)},
    {"slurmd_version", AT(status, version)},
    {"alloc_memory", AT(node, used_memory_mib)},
    {"alloc_cpus", NUMBER(node_cpus_used)},
    {"idle_cpus", NUMBER(cpus_idle)},
    {"tres_used", TEXT(node_tres_used), .traits = OR_NULL},
    {"bandwidth", AT(node, bandwidth), .traits = OR_NULL},
    {"alloc_bandwidth", AT(node, used_bandwidth)},
    {"memory_bandwidth", AT(node, memory_bandwidth), .traits = OR_NULL},
    {"alloc_memory_bandwidth", AT(node, used_memory_bandwidth)},
    {"use.time", NUMBER(node_sample_time)},
    {"use.cpu_percent", NUMBER(node_cpu_percent)},
    {"use.memory", NUMBER(node_memory_in_use)},
    {"use.gpu_percent", NUMBER(node_gpu_percent)},
    {"use.gpu_memory", NUMBER(node_gpu_memory_in_use)},
    {"use.disk_read", NUMBER(node_read_rate)},
    {"use.disk_write", NUMBER(node_write_rate)},
    {"use.net_in", NUMBER(node_receive_rate)},
    {"use.net_out", NUMBER(node_send_rate)},
};

json_t *node_to_json(const struct row *row)
{
    json_t *object = json_from_columns(&(struct columns)COLUMNS(members), row);
    struct buf list = {0};
    put_flags(&list, node_state(row->node), ",");
    for (size_t i = 0; i < list.length; i++)
        list.data[i] = (char)toupper(list.data[i]);
    json_set_path(object, "state_flags", json_words(buf_text(&list)));
    json_set_path(object, "next_state_after_reboot_flags", json_array());
    buf_clear(&list);
    node_partitions(&list, row);
    json_set_path(object, "partitions", json_words(buf_text(&list)));
    json_set_path(object, "tres_weighted", json_real((double)row->node->used_cpu_milli / MILLI));
    buf_free(&list);
    return object;
}
