/* PartitionName rows, and changes to a partition at run time. */
#include "base/text.h"
#include "config/keyword.h"
#include "model/mirror.h"

struct draft {
    struct partition partition;
    bool is_default;
};

static int parse_state(UNUSED struct reader *reader, const char *value, void *field,
                       struct error *err)
{
    static const char *const words[] = {"UP", "DOWN", "DRAIN", "INACTIVE", NULL};
    int index = value_choice(value, words, err);
    if (index < 0)
        return -1;
    *(enum partition_state *)field = (enum partition_state)index;
    return 0;
}

static int parse_max_time(UNUSED struct reader *reader, const char *value, void *field,
                          struct error *err)
{
    return time_limit_parse(value, field, err);
}

static int parse_default_time(struct reader *reader, const char *value, void *field,
                              struct error *err)
{
    if (!text_equal_nocase(value, "NONE"))
        return parse_max_time(reader, value, field, err);
    *(seconds *)field = 0;
    return 0;
}

static int parse_priority(struct reader *reader, const char *value, void *field, struct error *err)
{
    struct partition *partition = field;
    if (conf_count(reader, value, &partition->priority_tier, err) < 0)
        return -1;
    partition->priority_job_factor = partition->priority_tier;
    return 0;
}

static int parse_allowed(struct reader *reader, const char *value, void *field, struct error *err)
{
    return conf_list(reader, text_equal_nocase(value, "ALL") ? "" : value, field, err);
}

static void warn_unverified(struct reader *reader, const char *key, const string_vec *accounts)
{
    if (accounts->count && !reader->cluster->settings.enforce_associations)
        reader_warn(reader, reader->place,
                    "%s goes by the account that a job names, which nothing verifies: to keep "
                    "users out, set AccountingStorageEnforce=associations",
                    key);
}

static int parse_allowed_accounts(struct reader *reader, const char *value, void *field,
                                  struct error *err)
{
    if (parse_allowed(reader, value, field, err) < 0)
        return -1;
    warn_unverified(reader, "AllowAccounts", field);
    return 0;
}

static int parse_denied_accounts(struct reader *reader, const char *value, void *field,
                                 struct error *err)
{
    if (conf_list(reader, value, field, err) < 0)
        return -1;
    warn_unverified(reader, "DenyAccounts", field);
    return 0;
}

static int parse_qos(struct reader *reader, const char *value, void *field, struct error *err)
{
    return conf_text(reader, text_lower(&reader->arena, value), field, err);
}

static int parse_submit_hosts(struct reader *reader, const char *value, void *field,
                              struct error *err)
{
    return conf_hosts(reader, text_equal_nocase(value, "ALL") ? "" : value, field, err);
}

#define IN(member) FIELD(struct draft, partition.member)
#define WHOLE FIELD(struct draft, partition)

static const struct keyword keys[] = {
    {.name = "PartitionName"},
    {"Nodes", conf_nodes, IN(nodes)},
    {"Default", conf_flag, FIELD(struct draft, is_default)},
    {"State", parse_state, IN(state)},
    {"Hidden", conf_flag, IN(hidden)},

    {"AllocNodes", parse_submit_hosts, IN(submit_hosts.allowed)},
    {"AllowAccounts", parse_allowed_accounts, IN(accounts.allowed)},
    {"AllowGroups", parse_allowed, IN(groups.allowed)},
    {"AllowQos", parse_allowed, IN(qos_list.allowed)},
    {"DenyAccounts", parse_denied_accounts, IN(accounts.denied)},
    {"DenyQos", conf_list, IN(qos_list.denied)},
    {"DisableRootJobs", conf_flag, IN(disable_root_jobs)},
    {"RootOnly", conf_flag, IN(root_only)},

    {"DefaultTime", parse_default_time, IN(default_time)},
    {"MaxTime", parse_max_time, IN(max_time)},
    {"MinNodes", conf_count, IN(min_nodes)},
    {"MaxNodes", conf_bound, IN(max_nodes)},
    {"MaxCPUsPerNode", conf_bound, IN(max_cpus_per_node)},
    {"DefCpuPerGPU", conf_count, IN(default_cpus_per_gpu)},
    {"DefMemPerGPU", conf_memory, IN(default_memory_per_gpu_mib)},
    {"DefMemPerCPU", conf_memory_per_cpu, IN(default_memory)},
    {"DefMemPerNode", conf_memory_per_node, IN(default_memory)},
    {"MaxMemPerCPU", conf_memory_per_cpu, IN(max_memory)},
    {"MaxMemPerNode", conf_memory_per_node, IN(max_memory)},

    {"PriorityTier", conf_count, IN(priority_tier)},
    {"PriorityJobFactor", conf_count, IN(priority_job_factor)},
    {"Priority", parse_priority, WHOLE},
    {"Shared", conf_oversubscribe, WHOLE},
    {"OverSubscribe", conf_oversubscribe, WHOLE},
    {"ExclusiveUser", conf_flag, IN(exclusive_user)},
    {"LLN", conf_flag, IN(least_loaded_first)},
    {"PlacementPolicy", conf_placement_policy, IN(placement_policy)},

    {"QOS", parse_qos, IN(qos)},
    {"PreemptMode", conf_preempt_mode, IN(preempt_mode)},
    {"PreemptForWeight", conf_flag, IN(preempts_for_weight)},
    {"GraceTime", conf_seconds, IN(grace_time)},
    {"TRESBillingWeights", conf_tres_weights, IN(billing_weights)},
    {"NodeWeights", conf_node_weights, IN(node_weights)},
    {"IdleReclaim", conf_idle_reclaim, IN(idle_reclaim)},
    {"Alternate", .instead = "a partition that takes no jobs refuses them"},
    {"CpuBind", .instead = NO_BINDING},
    {"OverTimeLimit", conf_bound, .instead = "the cluster's OverTimeLimit is used"},
    {"ReqResv", conf_flag, .met = "NO,0", .instead = "jobs need no reservation to run here"},
    {"SelectTypeParameters", .instead = "the cluster's SelectTypeParameters are used"},
    {"ResumeTimeout", .instead = NO_POWER},
    {"SuspendTime", .met = "INFINITE,NONE,-1", .instead = NO_POWER},
    {"SuspendTimeout", .instead = NO_POWER},
    {"PowerDownOnIdle", .met = "NO", .instead = NO_POWER},
    {"ExclusiveTopo", .met = "NO", .instead = NO_TOPOLOGY},
    {"Topology", .instead = NO_TOPOLOGY},
    {"MaxCPUsPerSocket", .met = "UNLIMITED", .instead = "only MaxCPUsPerNode limits CPUs"},
};

const struct keyword_table partition_keys = KEYWORD_TABLE("partition key", keys);

static struct draft draft_copy(const struct draft *draft)
{
    return (struct draft){partition_copy(&draft->partition), draft->is_default};
}

static void draft_commit(struct draft *draft, struct cluster *cluster, struct partition *partition)
{
    draft->partition.index = partition->index;
    draft->partition.name = partition->name;
    partition_free(partition);
    *partition = draft->partition;
    if (draft->is_default)
        cluster->default_partition = partition;
    else if (cluster->default_partition == partition)
        cluster->default_partition = NULL;
}

static int check_node_counts(const struct partition *partition, const char *name, struct error *err)
{
    if (partition->min_nodes > partition->max_nodes)
        return fail(err, ERR_INVALID, "partition %s has MinNodes=%u, above its MaxNodes=%u", name,
                    partition->min_nodes, partition->max_nodes);
    return 0;
}

static void draft_check(struct reader *reader, struct draft *draft, const struct pair *name)
{
    struct partition *partition = &draft->partition;
    const struct partition *rival = reader->cluster->default_partition;
    if (draft->is_default && rival)
        reader_warn(reader, name->place,
                    "both %s and %s have Default=YES: the last one, %s, is "
                    "the default",
                    rival->name, name->value, name->value);
    struct error err;
    if (check_node_counts(partition, name->value, &err) < 0)
        reader_error(reader, name->place, "%s", err.message);
    if (partition->default_time > partition->max_time) {
        reader_warn(reader, name->place,
                    "partition %s has a DefaultTime above its MaxTime, which "
                    "is used instead",
                    name->value);
        partition->default_time = 0;
    }
}

/* `places` has the place of each partition so far. */
static int check_name(struct reader *reader, const struct pair *name, const struct place *places,
                      struct error *err)
{
    if (!*name->value || strpbrk(name->value, ", \t"))
        return fail(err, ERR_INVALID, "PartitionName needs one name, without commas or blanks");
    const struct partition *twin = cluster_find_partition(reader->cluster, name->value);
    if (twin)
        return fail(err, ERR_INVALID, "partition %s is defined twice, on %s and line %u",
                    name->value, reader_cite(reader, places[twin->index], name->place),
                    name->place.line);
    return 0;
}

void partitions_read(struct reader *reader, const row_vec *rows, struct partition defaults)
{
    struct cluster *cluster = reader->cluster;
    struct place *places = ARENA_ARRAY(&reader->arena, struct place, rows->count);
    struct draft base = {.partition = defaults};
    vec_each (row, rows) {
        const struct pair *name = &row->pairs[0];
        if (text_equal_nocase(name->value, "DEFAULT")) {
            row_apply(reader, &partition_keys, row, &base);
            continue;
        }
        struct error err;
        if (check_name(reader, name, places, &err) < 0) {
            reader_error(reader, name->place, "%s", err.message);
            continue;
        }
        struct draft draft = draft_copy(&base);
        row_apply(reader, &partition_keys, row, &draft);
        draft_check(reader, &draft, name);
        /* A partition's 0 means "as for the cluster". */
        if (!draft.partition.default_memory.per)
            draft.partition.default_memory = defaults.default_memory;
        if (!draft.partition.max_memory.per)
            draft.partition.max_memory = defaults.max_memory;
        places[cluster->partitions.count] = name->place;
        draft_commit(&draft, cluster, cluster_add_partition(cluster, name->value));
    }
    partition_free(&base.partition);
}

/* Nodes+=LIST and Nodes-=LIST, which arrive as +LIST and -LIST. */
static int adjust_nodes(const struct cluster *cluster, const char *value, struct bitset *nodes,
                        struct error *err)
{
    struct bitset named = {0};
    int result = cluster_select_nodes(cluster, value + 1, &named, err);
    (*value == '+' ? bitset_unite : bitset_subtract)(nodes, &named);
    bitset_free(&named);
    return result;
}

/* A node is for batch jobs or for pods, never both. */
static int check_mirror(const struct cluster *cluster, const struct partition *partition,
                        const char *value, struct bitset *nodes, struct error *err)
{
    const struct partition *pods = cluster->mirror->partition;
    if (partition == pods)
        return fail(err, ERR_INVALID, "partition %s is for pods, and its nodes are Kubernetes'",
                    pods->name);
    if (text_equal_nocase(value, "ALL"))
        bitset_subtract(nodes, &pods->nodes);
    if (bitset_overlaps(nodes, &pods->nodes))
        return fail(err, ERR_INVALID, "Kubernetes' nodes are only for pods, in partition %s",
                    pods->name);
    return 0;
}

static int draft_change(struct reader *reader, struct draft *draft,
                        const struct partition *partition, struct partition_change change,
                        struct error *err)
{
    const struct keyword *keyword = keyword_find(&partition_keys, change.key);
    if (!keyword) {
        keyword_explain_unknown(&partition_keys, change.key, err);
        return -1;
    }
    if (!keyword->parse && !keyword->instead)
        return fail(err, ERR_INVALID, "%s cannot be changed", keyword->name);

    const struct cluster *cluster = reader->cluster;
    struct bitset *nodes = &draft->partition.nodes;
    bool is_nodes = keyword->parse == conf_nodes;
    int result = is_nodes && (*change.value == '+' || *change.value == '-')
                     ? adjust_nodes(cluster, change.value, nodes, err)
                     : keyword_apply(reader, keyword, change.value, draft, err);
    if (result == 0 && is_nodes && cluster->mirror)
        return check_mirror(cluster, partition, change.value, nodes, err);
    return result;
}

/* Fills `draft`, whose partition the caller commits or frees even on failure. */
static int draft_changes(struct draft *draft, struct cluster *cluster,
                         const struct partition *partition, const struct partition_change *changes,
                         size_t count, struct warnings *warnings, struct error *err)
{
    struct findings findings = {0};
    struct reader reader = {.cluster = cluster, .findings = &findings, .place = {.file = ""}};
    *draft = (struct draft){partition_copy(partition), cluster->default_partition == partition};
    int result = 0;
    for (size_t i = 0; result == 0 && i < count; i++)
        result = draft_change(&reader, draft, partition, changes[i], err);

    vec_each (warning, &findings.warnings)
        warnings_add(warnings, "%s", warning->message);
    findings_free(&findings);
    arena_free(&reader.arena);
    return result;
}

int config_check_partition(struct cluster *cluster, const struct partition *partition,
                           const struct partition_change *changes, size_t count,
                           struct warnings *warnings, struct error *err)
{
    struct draft draft;
    int result = draft_changes(&draft, cluster, partition, changes, count, warnings, err);
    if (result == 0)
        result = check_node_counts(&draft.partition, partition->name, err);
    partition_free(&draft.partition);
    return result;
}

int config_change_partition(struct cluster *cluster, struct partition *partition,
                            struct partition_change change, struct error *err)
{
    struct draft draft;
    if (draft_changes(&draft, cluster, partition, &change, 1, NULL, err) < 0) {
        partition_free(&draft.partition);
        return -1;
    }
    draft_commit(&draft, cluster, partition);
    return 0;
}
