/* The cluster as a script sees it: part_list, slurm.reservations and slurm.CLUSTER_NAME. */
#include "base/hostlist.h"
#include "base/text.h"
#include "filter/script.h"

static const char *name_nodes(struct site *site, const PartitionInfo *partition)
{
    string_vec names = {0};
    for (size_t i = 0; i < partition->n_nodes; i++)
        vec_push(&names, site->facts->node_names[partition->nodes[i]]);
    struct buf list = {0};
    hostlist_compress(&list, names.at, names.count);
    vec_free(&names);
    return arena_take(&site->arena, &list);
}

int site_update(struct site *site, ProtobufCBinaryData packed, struct error *err)
{
    if (site->facts && packed.len == site->packed.len &&
        memcmp(packed.data, site->packed.data, packed.len) == 0)
        return 0;
    arena_reset(&site->arena);
    site->packed.len = packed.len;
    site->packed.data = arena_memdup(&site->arena, packed.data, packed.len);
    site->facts = MESSAGE_UNPACK(&site->arena, filter_site, packed.data, packed.len);
    if (!site->facts)
        return fail(err, ERR_INVALID, "the description of the cluster is malformed");
    site->nodelists = ARENA_ARRAY(&site->arena, const char *, site->facts->n_partitions);
    for (size_t i = 0; i < site->facts->n_partitions; i++)
        site->nodelists[i] = name_nodes(site, site->facts->partitions[i]);
    return 0;
}

static bool is_open_to(const PartitionInfo *partition, const Caller *caller)
{
    if (caller->uid == 0)
        return true;
    bool in_group = !*partition->allow_groups;
    for (size_t i = 0; i < caller->n_groups; i++)
        in_group |= text_list_has(partition->allow_groups, caller->groups[i]);
    return in_group && !partition->root_only;
}

static void put_minutes(lua_State *lua, const char *key, seconds time)
{
    put_number(lua, key, time ? minutes_of(time) : NO_VAL);
}

static void put_partition(lua_State *lua, const PartitionInfo *partition)
{
    /* Bit 0 is "takes jobs", and bit 1 "starts them". */
    static const char *const states[] = {"INACTIVE", "DOWN", "DRAIN", "UP"};
    for (unsigned i = 0; i < ARRAY_LEN(states); i++)
        if (text_equal_nocase(partition->state, states[i]))
            put_number(lua, "state_up", i);
    put_text(lua, "name", partition->name);
    put_text(lua, "qos", partition->qos);
    put_text(lua, "allow_accounts", partition->allow_accounts);
    put_text(lua, "allow_alloc_nodes", partition->submit_hosts);
    put_text(lua, "allow_groups", partition->allow_groups);
    put_text(lua, "allow_qos", partition->allow_qos);
    put_text(lua, "deny_accounts", partition->deny_accounts);
    put_text(lua, "deny_qos", partition->deny_qos);
    put_text(lua, "billing_weights_str", partition->billing_weights);
    put_number(lua, "flag_default", partition->is_default);
    put_number(lua, "min_nodes", partition->min_nodes);
    put_number(lua, "min_nodes_orig", partition->min_nodes);
    put_number(lua, "max_nodes", partition->max_nodes);
    put_number(lua, "max_nodes_orig", partition->max_nodes);
    put_number(lua, "max_cpus_per_node", partition->max_cpus_per_node);
    put_number(lua, "priority_tier", partition->priority_tier);
    put_number(lua, "priority_job_factor", partition->priority_job_factor);
    put_minutes(lua, "default_time", partition->default_time);
    put_minutes(lua, "max_time", partition->max_time);
    bool per_cpu = partition->default_memory_per == PART__MEMORY_PER__CPU;
    put_number(lua, per_cpu ? "def_mem_per_cpu" : "def_mem_per_node",
               (double)partition->default_memory_mib);
    per_cpu = partition->max_memory_per == PART__MEMORY_PER__CPU;
    put_number(lua, per_cpu ? "max_mem_per_cpu" : "max_mem_per_node",
               (double)partition->max_memory_mib);
}

void site_push_partitions(lua_State *lua, const struct site *site, const Caller *caller)
{
    lua_newtable(lua);
    for (size_t i = 0; i < site->facts->n_partitions; i++) {
        const PartitionInfo *partition = site->facts->partitions[i];
        if (!is_open_to(partition, caller))
            continue;
        double cpus = 0;
        for (size_t k = 0; k < partition->n_nodes; k++)
            cpus += site->facts->node_cpus[partition->nodes[k]];
        lua_newtable(lua);
        put_partition(lua, partition);
        put_text(lua, "nodes", site->nodelists[i]);
        put_number(lua, "total_nodes", (double)partition->n_nodes);
        put_number(lua, "total_cpus", cpus);
        lua_setfield(lua, -2, partition->name);
    }
}

static void put_reservation(lua_State *lua, const ReservationRecord *reservation)
{
    seconds minutes = (reservation->end_time - reservation->start_time) / MINUTE;
    put_text(lua, "name", reservation->name);
    put_text(lua, "users", reservation->users);
    put_text(lua, "accounts", reservation->accounts);
    put_text(lua, "node_list", reservation->nodes);
    put_text(lua, "partition", reservation->partition);
    put_text(lua, "features", reservation->features);
    put_number(lua, "start_time", (double)reservation->start_time);
    put_number(lua, "end_time", (double)reservation->end_time);
    put_number(lua, "duration", MIN((double)minutes, INFINITE));
}

void site_publish(lua_State *lua, const struct site *site)
{
    static const FilterSite nowhere = FILTER_SITE__INIT;
    const FilterSite *facts = site->facts ? site->facts : &nowhere;
    lua_getglobal(lua, "slurm");
    lua_pushstring(lua, facts->cluster);
    lua_setfield(lua, -2, "CLUSTER_NAME");
    lua_newtable(lua);
    for (size_t i = 0; i < facts->n_reservations; i++) {
        lua_newtable(lua);
        put_reservation(lua, facts->reservations[i]);
        lua_setfield(lua, -2, facts->reservations[i]->name);
    }
    lua_setfield(lua, -2, "reservations");
    lua_pop(lua, 1);
}
