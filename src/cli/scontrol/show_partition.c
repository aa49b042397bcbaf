/* scontrol show partition. */

#include <inttypes.h>

#include "base/text.h"
#include "cli/scontrol/record.h"
#include "view/node_fields.h"
#include "view/site.h"

/* A list of those who are denied takes the place of the list of those who are allowed. */
static void put_allowed(struct buf *out, const char *allowed, const char *denied)
{
    if (*allowed || !*denied)
        buf_puts(out, *allowed ? allowed : "ALL");
}

static void allowed_accounts(struct buf *out, const struct row *row)
{
    put_allowed(out, row->partition->allow_accounts, row->partition->deny_accounts);
}

static void allowed_qos(struct buf *out, const struct row *row)
{
    put_allowed(out, row->partition->allow_qos, row->partition->deny_qos);
}

static void node_list(struct buf *out, const struct row *row)
{
    site_put_nodes(out, row->site, row->partition->nodes, row->partition->n_nodes);
}

static int64_t node_count(const struct row *row)
{
    return (int64_t)row->partition->n_nodes;
}

static int64_t cpu_count(const struct row *row)
{
    int64_t cpus = 0;
    for (size_t i = 0; i < row->partition->n_nodes; i++)
        cpus += row->site->nodes[row->partition->nodes[i]]->cpus;
    return cpus;
}

static void total_tres(struct buf *out, const struct row *row)
{
    struct tres tres = {.nodes = row->partition->n_nodes};
    for (size_t i = 0; i < row->partition->n_nodes; i++)
        tres_add_node(&tres, row->site->nodes[row->partition->nodes[i]]);
    tres_put(out, &tres, TRES_AS_SCONTROL, row->display);
    tres_free(&tres);
}

static void job_defaults(struct buf *out, const struct row *row)
{
    if (row->partition->default_cpus_per_gpu)
        buf_printf(out, "DefCpuPerGPU=%u", row->partition->default_cpus_per_gpu);
    if (row->partition->default_memory_per_gpu_mib) {
        buf_separate(out, ",");
        buf_printf(out, "DefMemPerGPU=%" PRIu64, row->partition->default_memory_per_gpu_mib);
    }
}

/* Of the keys ...PerCPU and ...PerNode, one has a value. */
static void put_memory_rule(struct buf *out, Part__MemoryPer per, uint64_t mib, bool key_is_per_cpu)
{
    if ((per == PART__MEMORY_PER__CPU) == key_is_per_cpu)
        buf_printf(out, mib ? "%" PRIu64 : "UNLIMITED", mib);
}

static void preempts_for_weight(struct buf *out, const struct row *row)
{
    if (row->partition->preempts_for_weight)
        buf_puts(out, "YES");
}

static void default_per_cpu(struct buf *out, const struct row *row)
{
    put_memory_rule(out, row->partition->default_memory_per, row->partition->default_memory_mib,
                    true);
}

static void default_per_node(struct buf *out, const struct row *row)
{
    put_memory_rule(out, row->partition->default_memory_per, row->partition->default_memory_mib,
                    false);
}

static void most_per_cpu(struct buf *out, const struct row *row)
{
    put_memory_rule(out, row->partition->max_memory_per, row->partition->max_memory_mib, true);
}

static void most_per_node(struct buf *out, const struct row *row)
{
    put_memory_rule(out, row->partition->max_memory_per, row->partition->max_memory_mib, false);
}

static const struct column partition_keys[] = {
    {"PartitionName", AT(partition, name)},
    {"AllowGroups", AT(partition, allow_groups), "ALL", .traits = NEW_LINE},
    {"AllowAccounts", TEXT(allowed_accounts), .traits = IF_SET},
    {"DenyAccounts", AT(partition, deny_accounts), .traits = IF_SET},
    {"AllowQos", TEXT(allowed_qos), .traits = IF_SET},
    {"DenyQos", AT(partition, deny_qos), .traits = IF_SET},
    {"AllocNodes", AT(partition, submit_hosts), "ALL", .traits = NEW_LINE},
    {"Default", AT(partition, is_default), NULL, AS_YES_NO},
    {"QoS", AT(partition, qos), "N/A"},
    {"DefaultTime", AT(partition, default_time), "NONE", AS_DURATION, NEW_LINE},
    {"DisableRootJobs", AT(partition, disable_root_jobs), NULL, AS_YES_NO},
    {"ExclusiveUser", AT(partition, exclusive_user), NULL, AS_YES_NO},
    {"GraceTime", AT(partition, grace_time)},
    {"Hidden", AT(partition, hidden), NULL, AS_YES_NO},
    {"MaxNodes", NUMBER(partition_most_nodes), "UNLIMITED", .traits = NEW_LINE},
    {"MaxTime", AT(partition, max_time), NULL, AS_DURATION},
    {"MinNodes", AT(partition, min_nodes)},
    {"LLN", AT(partition, least_loaded_first), NULL, AS_YES_NO},
    {"MaxCPUsPerNode", NUMBER(partition_most_cpus), "UNLIMITED"},
    {"Nodes", TEXT(node_list), UNSET, .traits = NEW_LINE},
    {"PriorityJobFactor", AT(partition, priority_job_factor), .traits = NEW_LINE},
    {"PriorityTier", AT(partition, priority_tier)},
    {"RootOnly", AT(partition, root_only), NULL, AS_YES_NO},
    {"ReqResv", FIXED("NO")},
    {"OverSubscribe", AT(partition, oversubscribe), "NO"},
    {"OverTimeLimit", FIXED("NONE"), .traits = NEW_LINE},
    {"PreemptMode", AT(partition, preempt_mode), "OFF"},
    {"PreemptForWeight", TEXT(preempts_for_weight), .traits = IF_SET},
    {"State", AT(partition, state), .traits = NEW_LINE},
    {"TotalCPUs", NUMBER(cpu_count)},
    {"TotalNodes", NUMBER(node_count)},
    {"SelectTypeParameters", FIXED("NONE")},
    {"JobDefaults", TEXT(job_defaults), UNSET, .traits = NEW_LINE},
    {"DefMemPerCPU", TEXT(default_per_cpu), .traits = NEW_LINE | IF_SET},
    {"DefMemPerNode", TEXT(default_per_node), .traits = NEW_LINE | IF_SET},
    {"MaxMemPerCPU", TEXT(most_per_cpu), .traits = IF_SET},
    {"MaxMemPerNode", TEXT(most_per_node), .traits = IF_SET},
    {"TRES", TEXT(total_tres), UNSET, .traits = NEW_LINE},
    {"TRESBillingWeights", AT(partition, billing_weights), .traits = NEW_LINE | IF_SET},
    {"NodeWeights", AT(partition, node_weights), .traits = NEW_LINE | IF_SET},
    {"IdleReclaim", AT(partition, idle_reclaim), .traits = NEW_LINE | IF_SET},
};

static int64_t default_minutes(const struct row *row)
{
    seconds time = row->partition->default_time;
    return time && time < FOREVER ? time / MINUTE : NO_NUMBER;
}

static int64_t most_minutes(const struct row *row)
{
    return row->partition->max_time < FOREVER ? row->partition->max_time / MINUTE : NO_NUMBER;
}

static const struct column partition_members[] = {
    {"name", AT(partition, name)},
    {"state", AT(partition, state)},
    {"default", AT(partition, is_default), NULL, AS_YES_NO},
    {"hidden", AT(partition, hidden), NULL, AS_YES_NO},
    {"nodes", TEXT(node_list)},
    {"total_cpus", NUMBER(cpu_count)},
    {"total_nodes", NUMBER(node_count)},
    {"tres", TEXT(total_tres)},
    {"allowed_allocation_nodes", AT(partition, submit_hosts)},
    {"allowed_accounts", AT(partition, allow_accounts)},
    {"allowed_groups", AT(partition, allow_groups)},
    {"allowed_qos", AT(partition, allow_qos)},
    {"denied_accounts", AT(partition, deny_accounts)},
    {"denied_qos", AT(partition, deny_qos)},
    {"billing_weights", AT(partition, billing_weights)},
    {"node_weights", AT(partition, node_weights)},
    {"idle_reclaim", AT(partition, idle_reclaim)},
    {"default_time_limit", NUMBER(default_minutes)},
    {"max_time_limit", NUMBER(most_minutes)},
    {"preemption_grace_time", AT(partition, grace_time)},
    {"maximum_cpus_per_node", NUMBER(partition_most_cpus)},
    {"maximum_nodes_per_job", NUMBER(partition_most_nodes)},
    {"min_nodes_per_job", AT(partition, min_nodes)},
    {"priority_job_factor", AT(partition, priority_job_factor)},
    {"priority_tier", AT(partition, priority_tier)},
    {"qos", AT(partition, qos)},
};

int show_partitions(struct scontrol *scontrol, struct words words, struct error *err)
{
    static const struct columns keys = COLUMNS(partition_keys),
                                members = COLUMNS(partition_members);
    struct records records = {scontrol, .json.key = "partitions"};
    const Reply *site = scontrol_ask(scontrol, REQUEST__BODY_LIST_NODES, err);
    if (!site)
        return -1;
    for (size_t i = 0; i < site->n_partitions; i++) {
        const PartitionInfo *partition = site->partitions[i];
        if (words.count ? text_equal(words.at[0], partition->name)
                        : scontrol->all || partition_is_visible(partition))
            record_show(&records, &keys, &members,
                        &(struct row){&scontrol->display, .partition = partition, .site = site});
    }
    return records_finish(&records, words, "Partition", "No partitions in the system");
}
