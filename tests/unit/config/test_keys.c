/* What the keys of slurm.conf do, and what is said of those that do nothing. */
#include "unit.h"

#include "base/text.h"
#include "config/keyword.h"
#include "site.h"

static const char *shown(const struct cluster *cluster, const char *key)
{
    vec_each (line, &cluster->settings_text)
        if (text_equal(line->key, key))
            return line->value;
    return "(absent)";
}

TEST(cluster_keys_reach_the_settings)
{
    const struct cluster *cluster = site_load(
        "SlurmctldHost=head(127.0.0.2)\nSlurmctldPort=7000\nSchedulerType=sched/builtin\n"
        "SelectTypeParameters=CR_CPU,CR_LLN\nOverTimeLimit=2\nSlurmdTimeout=0\nJobRequeue=0\n"
        "EnforcePartLimits=YES\nMaxArraySize=11\nMaxEnvironmentSize=4M\nOperators=ann,bob\n"
        "AdminHosts=login[1-2]\nLicenses=mat:4,ans,mat:1\nDependencyParameters=kill_invalid_"
        "depend\n"
        "SwitchType=switch/none\n" NODES PARTITION);
    assert_string_equal(site_warnings(), "");
    const struct settings *settings = &cluster->settings;
    assert_string_equal(settings->controller_host, "head");
    assert_string_equal(settings->controller_address, "127.0.0.2");
    assert_int_equal(settings->controller_port, 7000);
    assert_string_equal(settings->scheduler_policy, "builtin");
    assert_false(settings->schedule_memory || settings->whole_cores ||
                 settings->requeue_by_default);
    assert_true(cluster->default_partition->least_loaded_first &&
                settings->kill_invalid_dependency);
    assert_int_equal(settings->over_time_limit, 120);
    assert_int_equal(settings->node_timeout, FOREVER);
    assert_int_equal(settings->enforce_partition_limits, ENFORCE_ANY);
    assert_int_equal(settings->limits.environment_bytes, 4 << 20);
    assert_string_equal(settings->operators.at[1], "bob");
    assert_string_equal(settings->admin_hosts.at[1], "login2");
    assert_int_equal(cluster->licenses.at[0].count, 5);
    assert_int_equal(cluster->licenses.at[1].count, 1);
    assert_string_equal(shown(cluster, "MaxArraySize"), "11");
    assert_string_equal(shown(cluster, "MinJobAge"), "300 sec");
}

TEST(the_policy_beats_the_scheduler_type_in_either_order)
{
    assert_string_equal(site_load(NODES)->settings.scheduler_policy, "adaptive");
    assert_string_equal(site_load("SchedulerPolicy=EASY\nSchedulerType=backfill\n" NODES)
                            ->settings.scheduler_policy,
                        "easy");
}

TEST(each_doubtful_line_draws_one_warning_that_names_it)
{
    static const char *const doubts[][2] = {
        {"KillWait=1\nKillWait=2\n", ":2: KillWait is given twice, on line 1 and line 2"},
        {"KilWait=1\n", ":1: unknown key KilWait (did you mean KillWait?) is ignored"},
        {"CacheGroups=0\n", ":1: CacheGroups has no effect: Slurm has removed this key too"},
        {"FastSchedule=2\n", "FastSchedule has no effect"},
        {"TaskPluginParam=Sched\n", "TaskPluginParam=Sched has no effect"},
        {"SwitchType=switch/hpe_slingshot\n", "SwitchType=switch/hpe_slingshot has no effect"},
        {"SchedulerParameters=bf_continu\n", "word bf_continu (did you mean bf_continue?)"},
        {"SchedulerParameters=bf_window=60\n", "bf_window has no effect"},
        {"JobSubmitPlugins=lua,throttle\n", "SUBMISSION RULES ARE NOT RUN"},
        {"JobAcctGatherFrequency=task=10,energy=5\n", "energy=5 in JobAcctGatherFrequency"},
        {"SlurmctldHost=a\nSlurmctldHost=b\n", ":2: SlurmctldHost=b has no effect"},
        {"NodeName=a\n", ":1: a has no RealMemory"},
        {"NodeName=a RealMemory=9 CPUs=7 Sockets=2 CoresPerSocket=4\n", "reset to 8"},
        {"PartitionName=q Default=YES\n", "both q and p have Default=YES"},
        {"PartitionName=q Shared=YES:2\n", "OverSubscribe=YES:2"},
        {"PartitionName=DEFAULT CpuBind=core\nPartitionName=q\n", ":1: CpuBind has no effect"},
        {"PartitionName=q\n  DefMemPerCPU=9\n", ":2: DefMemPerCPU applies to the whole cluster"},
        {"DomainName=rack:r1 Bandwidth=10G\n", "DomainName=rack:r1 has no effect"},
    };
    for (size_t i = 0; i < ARRAY_LEN(doubts); i++) {
        char *text = xasprintf("%s" NODES PARTITION, doubts[i][0]);
        assert_non_null(site_load(text));
        assert_contains(site_warnings(), doubts[i][1]);
        assert_string_equal(strchrnul(site_warnings(), '\n'), "");
        free(text);
    }
}

TEST(a_password_is_not_repeated)
{
    site_load("AccountingStoragePass=hunter2\n" NODES PARTITION);
    assert_contains(site_warnings(), "AccountingStoragePass");
    assert_null(strstr(site_warnings(), "hunter2"));
}

TEST(bad_values_are_errors_even_for_keys_with_no_effect)
{
    static const char *const mistakes[][2] = {
        {"SchedulerPolicy=fifo\n", "'fifo' is not one of fcfs, sjf"},
        {"PriorityWeightAge=lots\n", "PriorityWeightAge: 'lots'"},
        {"PartitionName=q NodeWeights=quick:1\n", "NodeWeights: 'quick' is not a NodeSet"},
        {"PreemptMode=maybe\n", "PreemptMode: 'maybe'"},
        {"PlacementPolicy=plugin:gone.so\n", "cannot find the plugin"},
        {"NodeName=n[4-5]\n", ":2: node n4 is defined twice, on line 1 and line 2"},
        {"NodeName=../x\n", "'../x' cannot be a name"},
        {"NodeName=a[1-3] NodeAddr=b[1-2]\n", "NodeAddr has 2 names for 3 nodes"},
        {"NodeName=a RealMemory=9 MemSpecLimit=9\n", "leaves jobs none"},
        {"NodeName=a Sockets=4000000000 CoresPerSocket=4000000000\n", "65535 CPUs at most"},
        {"NodeName=a Labels=rack\n", "'rack' is not KEY:VALUE"},
        {"MaxNodeCount=3\n", "more nodes than the limit of 3 (MaxNodeCount)"},
        {"PartitionName=p\n", ":3: partition p is defined twice, on line 1 and line 3"},
        {"NodeName=c[001-009]\nPartitionName=q Nodes=c[3-4]\n", "no node c3; did you mean c003?"},
        {"PartitionName=q MinNodes=3 MaxNodes=2\n", "MinNodes=3, above its MaxNodes=2"},
        {"PartitionName=q IdleReclaim=gpu:5%@30:00:pause\n", "'pause' is no action"},
        {"PartitionName=q IdleReclaim=mem:5%@30:00:warn\n", "name gpu or cpu"},
        {"PartitionName=q IdleReclaim=gpu:5%@0:warn\n", "from a second to a year"},
        {"PartitionName=q IdleReclaim=gpu:5%@1:warn,gpu:9%@2:lend\n", "two rules for gpu"},
        {"NodeSet=n1 Nodes=n2\n", "n1 stands for nodes already"},
    };
    for (size_t i = 0; i < ARRAY_LEN(mistakes); i++) {
        char *text = xasprintf("%s" NODES PARTITION, mistakes[i][0]);
        assert_null(site_load(text));
        assert_contains(site_errors(), mistakes[i][1]);
        free(text);
    }
}

TEST(no_table_has_a_key_twice)
{
    const struct keyword_table *tables[] = {&cluster_keys, &node_keys, &partition_keys};
    for (size_t t = 0; t < ARRAY_LEN(tables); t++)
        for (const struct keyword *key = tables[t]->keys; key < tables[t]->keys + tables[t]->count;
             key++)
            assert_ptr_equal(keyword_find(tables[t], key->name), key);
}

TEST(a_layout_is_completed_as_slurm_does)
{
    static const struct {
        const char *row;
        uint32_t cpus, sockets, cores, threads;
    } layouts[] = {
        {"NodeName=a", 1, 1, 1, 1},
        {"NodeName=a Procs=6", 6, 6, 1, 1},
        {"NodeName=a CPUs=4 Procs=6", 4, 4, 1, 1},
        {"NodeName=a CPUs=16 CoresPerSocket=4 ThreadsPerCore=2", 16, 2, 4, 2},
        {"NodeName=a CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2", 8, 2, 4, 2},
        {"NodeName=a Boards=2 SocketsPerBoard=2 CoresPerSocket=3", 12, 4, 3, 1},
    };
    for (size_t i = 0; i < ARRAY_LEN(layouts); i++) {
        const struct node *node = site_load(layouts[i].row)->nodes.at[0];
        assert_int_equal(node->cpus, layouts[i].cpus);
        assert_int_equal(node->sockets, layouts[i].sockets);
        assert_int_equal(node->cores_per_socket, layouts[i].cores);
        assert_int_equal(node->threads_per_core, layouts[i].threads);
        assert_true(node->memory_unknown);
    }
}

TEST(default_rows_add_up_and_nodes_are_sorted)
{
    const struct cluster *cluster = site_load(
        "NodeName=DEFAULT RealMemory=64G Features=old\nNodeName=n10\nNodeName=default CPUs=2\n"
        "NodeName=n[8-9] Features=\"\" NodeAddr=10.0.0.[1-2]\nDownNodes=n9 State=DRAIN "
        "Reason=fan\n");
    const struct node *n9 = cluster->nodes.at[1], *n10 = cluster->nodes.at[2];
    assert_int_equal(n9->memory_mib, 65536);
    assert_int_equal(n9->cpus, 2);
    assert_int_equal(n9->features.count, 0);
    assert_string_equal(n9->address, "10.0.0.2");
    assert_int_equal(n9->start, NODE_STARTS_DRAINED);
    assert_int_equal(n10->cpus, 1);
    assert_string_equal(n10->features.at[0], "old");
}

TEST(a_partition_builds_on_the_cluster_and_on_default_rows)
{
    const struct cluster *cluster =
        site_load(NODES "PartitionName=DEFAULT Priority=5 AllowGroups=x\nPartitionName=a "
                        "Priority=50 PriorityTier=2\n"
                        "PartitionName=b PriorityTier=2 AllowGroups=ALL DefMemPerNode=7\n"
                        "PartitionName=c DefMemPerCPU=0 "
                        "OverSubscribe=NO\nDefMemPerCPU=100\nSelectType=select/linear\n");
    struct partition *const *partitions = cluster->partitions.at;
    assert_int_equal(partitions[0]->priority_tier, 50);
    assert_int_equal(partitions[0]->priority_job_factor, 50);
    assert_int_equal(partitions[0]->groups.allowed.count, 1);
    assert_int_equal(partitions[1]->priority_tier, 2);
    assert_int_equal(partitions[1]->groups.allowed.count, 0);
    assert_int_equal(partitions[1]->default_memory.per, PART__MEMORY_PER__NODE);
    assert_int_equal(partitions[2]->default_memory.mib, 100);
    assert_true(partitions[2]->exclusive);
}

#define CHANGE(key, value) ((struct partition_change){key, value})

TEST(an_update_changes_all_or_nothing)
{
    struct cluster *cluster = site_load(NODES PARTITION "PartitionName=q Nodes=n1\n");
    struct partition *q = cluster_find_partition(cluster, "q");
    struct warnings warnings = {0};
    struct error err;
    const struct partition_change changes[] = {{"Default", "yes"}, {"CpuBind", "core"}};
    assert_int_equal(config_change_partition(cluster, q, CHANGE("Nodes", "n[2-9]"), &err), -1);
    assert_int_equal(config_check_partition(cluster, q, changes, 2, &warnings, &err), 0);
    assert_contains(warnings.lines.at[0], "CpuBind has no effect");
    assert_string_equal(site_names(cluster, &q->nodes), "n1");
    assert_ptr_not_equal(cluster->default_partition, q);

    assert_int_equal(config_change_partition(cluster, q, CHANGE("default", "yes"), &err), 0);
    assert_int_equal(config_change_partition(cluster, q, changes[1], &err), 0);
    assert_ptr_equal(cluster->default_partition, q);
    assert_int_equal(config_change_partition(cluster, q, CHANGE("MaxTme", "1"), &err), -1);
    assert_contains(err.message, "did you mean MaxTime?");
    assert_int_equal(
        config_change_partition(cluster, q, CHANGE("PlacementPolicy", "plugin:/x.so"), &err), -1);
    assert_int_equal(err.code, ERR_DENIED);
    warnings_free(&warnings);
}
