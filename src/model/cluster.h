/* The cluster as its files describe it. What is running on it, and which nodes are up, is not here.
 *
 * Strings and arrays belong to the cluster's arena. A string that was not given is "". */
#pragma once

#include <sys/types.h>

#include "base/bitset.h"
#include "base/error.h"
#include "base/map.h"
#include "base/times.h"
#include "model/attachment.h"
#include "model/containment.pb-c.h"
#include "model/hooks.h"
#include "model/label.h"
#include "model/layout.h"
#include "model/placement_plugin.h"
#include "model/preemption.h"
#include "model/priority.h"
#include "model/spec.pb-c.h"
#include "model/standby.h"
#include "model/topology.h"

/* Of one device. Those of a MIG instance include its whole GPU's. */
struct file_list {
    const char *const *at;
    size_t count;
};

/* One GPU, FPGA or NIC; or a pool: many things with no files, which are only counted. */
struct device {
    const char *kind, *type; /* interned: equal names are equal pointers */
    uint32_t number;         /* among the node's devices of this kind, from 0 */
    bool is_pool;
    uint64_t milli;   /* 1000, or 1000 times a pool's count */
    uint32_t shards;  /* how many `shard` requests this GPU divides into, or 0 */
    const char *file; /* that stands for it, or "" */
    struct file_list files;
    struct bitset cores; /* the cores that are nearest, if that is known */
};

enum node_start {
    NODE_STARTS_UP,
    NODE_STARTS_DRAINED,
    NODE_STARTS_DOWN,
};

struct node {
    uint32_t index;
    const char *name, *hostname, *address;
    uint16_t port; /* for other agents; 0 lets the agent choose */
    /* `cpus` counts threads, or cores if the site chose to. `sockets` is for all boards. */
    uint32_t cpus, boards, sockets, cores_per_socket, threads_per_core;
    uint64_t memory_mib, reserved_memory_mib, tmp_mib;
    bool memory_unknown;                  /* no RealMemory: memory is not scheduled here */
    uint64_t bandwidth, memory_bandwidth; /* bits a second; 0 is no limit */
    uint32_t weight;
    string_vec features;
    string_vec *own_features; /* those of slurm.conf while an operator's replace them, or NULL */
    label_vec labels;
    VEC(struct device) devices;  /* by kind, then number */
    const struct layout *layout; /* or NULL */
    bool is_surveyed;            /* the layout, and the devices' cores, are its agent's word */
    enum node_start start;
    const char *start_reason;
    const KubeNode *mirrored; /* NULL unless the node is Kubernetes': see mirror.h */
};

struct node_set {
    const char *name;
    struct bitset nodes;
};

/* A SwitchName or BlockName row of topology.conf, with every node below it. */
struct node_group {
    const char *name;
    uint32_t height; /* 0 for a leaf */
    uint32_t link_speed;
    const char *children; /* as typed, or "" */
    struct bitset nodes;
};

enum partition_state {
    PARTITION_UP,       /* takes jobs and starts them */
    PARTITION_DOWN,     /* takes jobs, and starts none */
    PARTITION_DRAIN,    /* takes no jobs, and starts those that it has */
    PARTITION_INACTIVE, /* neither */
};

/* DefMemPer* and MaxMemPer*. */
struct memory_rule {
    Part__MemoryPer per;
    uint64_t mib;
};

/* An empty `allowed` admits everyone who is not denied. */
struct access_list {
    string_vec allowed, denied;
};

/* The cluster-wide defaults are already folded into each partition. */
struct partition {
    uint32_t index;
    const char *name;
    struct bitset nodes;
    enum partition_state state;
    bool hidden, root_only, disable_root_jobs;
    bool exclusive;            /* OverSubscribe=EXCLUSIVE, or select/linear */
    bool exclusive_user;       /* a node serves one user at a time */
    bool least_loaded_first;   /* LLN */
    bool preempts_for_weight;  /* rather than take a free node of higher weight */
    const char *oversubscribe; /* as scontrol shows it */
    seconds default_time;      /* 0: max_time */
    seconds max_time, grace_time;
    uint32_t min_nodes, max_nodes, max_cpus_per_node; /* the last two: UINT32_MAX for no limit */
    uint32_t priority_tier, priority_job_factor;
    struct memory_rule default_memory, max_memory;
    uint64_t default_memory_per_gpu_mib;
    uint32_t default_cpus_per_gpu;
    struct access_list accounts, groups, qos_list, submit_hosts;
    const char *qos, *preempt_mode, *billing_weights, *placement_policy;
    const char *node_weights;                   /* as typed: see model/node_weights.h */
    const char *idle_reclaim;                   /* likewise: see model/idle_rule.h */
    berth_placement_function *placement_plugin; /* loaded from plugin:FILE.so, or NULL */
};

struct license {
    const char *name;
    uint32_t count;
};

/* EnforcePartLimits: which of a job's partitions must allow it, for it to be accepted. */
enum enforcement {
    ENFORCE_NO,
    ENFORCE_ANY,
    ENFORCE_ALL,
};

struct limits {
    uint64_t script_bytes, environment_bytes, array_size, queued_jobs, nodes, hostlist_names,
        expression_depth;
};

struct kubernetes_settings {
    const char *user, *partition, *levels;
};

struct settings {
    const char *cluster_name;
    const char *controller_host, *controller_address;
    uint16_t controller_port;
    struct standby_settings standby;
    const char *controller_user; /* SlurmUser */
    const char *state_dir, *spool_dir;
    string_vec administrators, operators; /* user names */
    string_vec admin_hosts;               /* whose agents may vouch for those, and for root */

    string_vec topology_levels; /* widest first */
    seconds max_switch_wait;

    bool schedule_memory; /* CR_*_Memory */
    bool whole_cores;     /* CR_Core*: a job gets every thread of its cores */
    bool whole_nodes;     /* select/linear: already folded into each partition's `exclusive` */
    bool one_task_per_core;
    const char *scheduler_policy; /* the name of a queue policy */
    uint32_t plan_depth;          /* 0: the policy's own */
    bool without_estimates;       /* no start times but the plan's: for runs in virtual time */
    enum enforcement enforce_partition_limits;
    bool bill_largest_tres; /* PriorityFlags=MAX_TRES */
    struct priority_settings priority;

    /* AccountingStorageEnforce. Limits hold unless the key is given, and lacks them. */
    bool enforce_associations, enforce_qos, ignore_limits, safe_limits;

    const char *filter_script; /* the path of job_submit.lua, if it is to be run */
    uint32_t filter_timeout;   /* seconds */
    struct preempt_settings preempt;

    bool requeue_by_default, kill_on_bad_exit, kill_invalid_dependency;
    bool believe_configuration; /* config_overrides: whatever a node's agent finds */
    bool use_interactive_step;
    const char *interactive_step_options;
    uint32_t first_job_id, return_to_service;
    uint32_t most_requeues; /* MaxBatchRequeue */
    uint32_t mpi_default;   /* an Mpi */
    seconds kill_wait, unkillable_timeout, min_job_age, node_timeout, over_time_limit;
    seconds sample_interval;                     /* 0: nodes are sampled only when that is needed */
    seconds purge_jobs_after, purge_steps_after; /* 0: never */
    bool users_may_top;
    struct hook_settings hooks;
    struct kubernetes_settings kubernetes;
    struct limits limits;
    Containment containment;
};

/* A line of `scontrol show config`. */
struct setting_text {
    const char *key, *value;
};

struct cluster {
    struct arena arena;
    struct settings settings;
    VEC(struct setting_text) settings_text;
    /* In host list order, so that ascending indices print as a sorted list. Kubernetes' follow. */
    VEC(struct node *) nodes;
    VEC(struct partition *) partitions;
    struct partition *default_partition; /* or NULL */
    VEC(struct node_set) node_sets;
    VEC(struct node_group) switches, blocks;
    VEC(uint32_t) block_sizes; /* ascending, each a multiple of the first */
    struct topology topology;
    VEC(struct license) licenses;
    VEC(struct volume) volumes;
    VEC(struct uplink) uplinks;
    struct map nodes_by_name, partitions_by_name, names;
    struct map surveyed_layouts; /* so that equal nodes share */
    struct mirror *mirror;       /* NULL unless some namespace is mapped to an account */
};

/* With the default settings, and no nodes. */
NEVER_NULL struct cluster *cluster_create(void);
void cluster_destroy(struct cluster *cluster);

/* The cluster's one copy of a device kind or type, made if need be. */
NEVER_NULL const char *cluster_intern(struct cluster *cluster, const char *name);
/* The same, or NULL if the cluster has never seen the name. */
const char *cluster_find_name(const struct cluster *cluster, const char *name);

/* Each has default values. The name must be new, and nodes must come in host list order. */
NEVER_NULL struct node *cluster_add_node(struct cluster *cluster, const char *name);
/* The same, for a node that may not last as long as the cluster. Free its vectors with the next. */
NEVER_NULL struct node *cluster_add_node_in(struct cluster *cluster, const char *name,
                                            struct arena *arena);
void node_free(struct node *node);
NEVER_NULL struct partition *cluster_add_partition(struct cluster *cluster, const char *name);
/* Adds one whole device, numbered after the others of its kind. Valid until the next is added. */
NEVER_NULL struct device *cluster_add_device(struct cluster *cluster, struct node *node,
                                             const char *kind, const char *type);

/* For partitions that are drafts, outside any cluster. A copy shares the strings and no more. */
struct partition partition_default(void);
struct partition partition_copy(const struct partition *partition);
void partition_free(struct partition *partition);

struct node *cluster_find_node(const struct cluster *cluster, const char *name);
/* The node whose agent is on that host. On one of Kubernetes', an agent is a login host's. */
struct node *cluster_find_agents_node(const struct cluster *cluster, const char *host);
struct partition *cluster_find_partition(const struct cluster *cluster, const char *name);

/* Adds to `nodes` those of a host list, in which ALL and the names of NodeSets count too. */
int cluster_select_nodes(const struct cluster *cluster, const char *hostlist, struct bitset *nodes,
                         struct error *err);
void cluster_format_nodes(const struct cluster *cluster, const struct bitset *nodes,
                          struct buf *out);

/* The index in `node->devices`, or -1. */
int node_find_device(const struct node *node, const char *kind, uint32_t number);

const char *partition_state_name(enum partition_state state);
