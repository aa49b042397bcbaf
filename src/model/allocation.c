#include "model/allocation.h"

#include "base/hostlist.h"
#include "base/text.h"
#include "model/message.h"

enum {
    MOST_CPU_IDS = 1 << 24
};

void allocation_destroy(struct allocation *allocation)
{
    if (!allocation)
        return;
    vec_each (grant, &allocation->grants) {
        bitset_free(&grant->cpu_ids);
        vec_free(&grant->devices);
    }
    vec_free(&allocation->grants);
    vec_free(&allocation->partitions);
    free(allocation);
}

bool allocation_has_node(const struct allocation *allocation, uint32_t node)
{
    vec_each (grant, &allocation->grants)
        if (grant->node == node)
            return true;
    return false;
}

static void record_locality(const struct grant *grant, const struct layout *layout,
                            struct arena *arena, NodeGrant *record)
{
    struct bitset islands = {0};
    numa_set occupied = 0;
    for (uint32_t domain = 0; domain < layout->numa_count; domain++)
        if (bitset_overlaps(&grant->cpu_ids, &layout->numa_cpus[domain]))
            occupied |= numa_only(domain);
    vec_each (share, &grant->devices) {
        const struct spot *spot = &layout->spots[share->device];
        occupied |= spot->numa & occupied ? 0 : spot->numa;
        if (spot->island != NO_ISLAND)
            bitset_add(&islands, spot->island);
    }
    record->numa = bitset_text(&(struct bitset){&occupied, 1}, arena);
    record->islands = bitset_text(&islands, arena);
    bitset_free(&islands);
}

NodeGrant *grant_to_record(const struct grant *grant, const struct cluster *cluster,
                           struct arena *arena)
{
    const struct node *node = cluster->nodes.at[grant->node];
    NodeGrant *record = MESSAGE_NEW(arena, node_grant);
    record->node = node->name;
    record->part = grant->part;
    record->tasks = grant->tasks;
    record->cpu_milli = grant->cpu_milli;
    record->cpu_ids = bitset_text(&grant->cpu_ids, arena);
    record->memory_mib = grant->memory_mib;
    record->tmp_mib = grant->tmp_mib;
    if (node->layout)
        record_locality(grant, node->layout, arena, record);
    record->bandwidth = grant->bandwidth;
    record->memory_bandwidth = grant->memory_bandwidth;
    vec_each (share, &grant->devices) {
        const struct device *device = &node->devices.at[share->device];
        DeviceGrant *given = MESSAGE_NEW(arena, device_grant);
        given->kind = device->kind;
        given->type = device->type;
        given->number = device->number;
        given->milli = share->milli;
        MESSAGE_APPEND(arena, record, devices, given);
    }
    return record;
}

void totals_add_device(PartTotals *totals, const char *kind, const char *type, uint64_t milli,
                       struct arena *arena)
{
    for (size_t i = 0; i < totals->n_devices; i++) {
        DeviceCount *count = totals->devices[i];
        if (text_equal(count->kind, kind) && text_equal(count->type, type)) {
            count->milli += milli;
            return;
        }
    }
    DeviceCount *count = MESSAGE_NEW(arena, device_count);
    count->kind = kind;
    count->type = type;
    count->milli = milli;
    MESSAGE_APPEND(arena, totals, devices, count);
}

void allocation_total(const struct allocation *allocation, uint32_t part,
                      const struct cluster *cluster, struct arena *arena, PartTotals *totals)
{
    const char **names = ARENA_ARRAY(arena, const char *, allocation->grants.count);
    totals->nodes = totals->tasks = 0;
    totals->cpu_milli = totals->memory_mib = 0;
    totals->n_devices = 0;
    vec_each (grant, &allocation->grants) {
        if (grant->part != part)
            continue;
        const struct node *node = cluster->nodes.at[grant->node];
        names[totals->nodes++] = node->name;
        totals->tasks += grant->tasks;
        totals->cpu_milli += grant->cpu_milli;
        totals->memory_mib += grant->memory_mib;
        vec_each (share, &grant->devices) {
            const struct device *device = &node->devices.at[share->device];
            totals_add_device(totals, device->kind, device->type, share->milli, arena);
        }
    }

    struct buf nodelist = {0};
    hostlist_compress(&nodelist, names, totals->nodes);
    totals->nodelist = arena_take(arena, &nodelist);
    if (allocation->partitions.at[part])
        totals->partitions = allocation->partitions.at[part]->name;
}

static int grant_from_record(struct grant *grant, const NodeGrant *record,
                             const struct cluster *cluster, struct error *err)
{
    const struct node *node = cluster_find_node(cluster, record->node);
    if (!node)
        return fail(err, ERR_NOT_FOUND, "node %s is no longer configured", record->node);

    *grant = (struct grant){
        .node = node->index,
        .part = record->part,
        .tasks = record->tasks,
        .cpu_milli = record->cpu_milli,
        .memory_mib = record->memory_mib,
        .tmp_mib = record->tmp_mib,
        .bandwidth = record->bandwidth,
        .memory_bandwidth = record->memory_bandwidth,
    };
    if (!bitset_parse(&grant->cpu_ids, record->cpu_ids, MOST_CPU_IDS))
        return fail(err, ERR_INVALID, "'%s' is not a list of CPUs", record->cpu_ids);
    for (size_t i = 0; i < record->n_devices; i++) {
        const DeviceGrant *given = record->devices[i];
        int index = node_find_device(node, given->kind, given->number);
        if (index < 0)
            return fail(err, ERR_NOT_FOUND, "%s %u of node %s is no longer configured", given->kind,
                        given->number, node->name);
        vec_push(&grant->devices, (struct device_share){(uint32_t)index, given->milli});
    }
    return 0;
}

struct allocation *allocation_from_record(const JobRecord *record, const struct cluster *cluster,
                                          struct error *err)
{
    struct allocation *allocation = NEW(struct allocation);
    for (size_t i = 0; i < record->n_parts; i++)
        vec_push(&allocation->partitions,
                 cluster_find_partition(cluster, record->parts[i]->partitions));
    for (size_t i = 0; i < record->n_grants; i++) {
        vec_push(&allocation->grants, (struct grant){0});
        if (grant_from_record(&vec_last(&allocation->grants), record->grants[i], cluster, err) <
            0) {
            allocation_destroy(allocation);
            return NULL;
        }
    }
    return allocation;
}
