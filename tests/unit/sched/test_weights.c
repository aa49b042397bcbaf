/* NodeWeights: each partition and QOS takes the nodes in its own order. */
#include "model/node_weights.h"
#include "world.h"

static void given_three_generations(const char *policy)
{
    given("%s\n"
          "NodeName=old CPUs=4 Gres=gpu:1 Weight=10\n"
          "NodeName=mid CPUs=4 Gres=gpu:1 Weight=20 Features=turing\n"
          "NodeName=new CPUs=4 Gres=gpu:1 Weight=30\n"
          "NodeSet=fast Nodes=new\n"
          "PartitionName=shared Nodes=ALL Default=YES\n"
          "PartitionName=owner Nodes=ALL PriorityTier=2 QOS=bought NodeWeights=fast:1,turing:2\n",
          policy);
}

static void set_qos_weights(const char *name, const char *text)
{
    QosRecord record = QOS_RECORD__INIT;
    record.name = name;
    record.usage_factor = 1;
    record.node_weights = text;
    roster_put_qos(world.roster, &record);
    sched_follow_roster(world.sched);
}

static const char *taken_by(const char *options)
{
    struct test_job *job = submit("-G1 %s", options);
    const char *nodes = nodes_of(job);
    finish(job);
    return nodes;
}

TEST(two_partitions_fill_the_same_nodes_in_opposite_orders)
{
    static const char *const slowest_first[] = {"old", "mid", "new"};
    given_three_generations("");
    for (int i = 0; i < 3; i++)
        assert_string_equal(nodes_of(submit("-G1")), slowest_first[i]);
    given_three_generations("");
    set_qos_weights("bought", "");
    for (int i = 3; i--;)
        assert_string_equal(nodes_of(submit("-G1 -p owner")), slowest_first[i]);
}

TEST(a_job_in_several_partitions_has_the_weights_of_the_one_that_runs_it)
{
    given("NodeName=n[1-4] CPUs=1\n"
          "PartitionName=shared Nodes=ALL Default=YES NodeWeights=ALL:9,n2:1\n"
          "PartitionName=owner Nodes=n[3-4] PriorityTier=2 NodeWeights=n4:0\n");
    static const char *const expected[] = {"n4", "n3", "n2", "n1"};
    for (int i = 0; i < 4; i++)
        assert_string_equal(nodes_of(submit("-p shared,owner")), expected[i]);
}

TEST(a_qos_overrides_the_partition_and_follows_changes)
{
    given_three_generations("");
    set_qos_weights("bought", "");
    set_qos_weights("thrifty", "");
    assert_string_equal(taken_by("-p owner --qos=thrifty"), "new");
    set_qos_weights("bought", "new:5");
    assert_string_equal(taken_by("-p owner --qos=thrifty"), "mid");
    set_qos_weights("thrifty", "old:0,gone:1");
    assert_string_equal(taken_by("-p owner --qos=thrifty"), "old");
    assert_string_equal(taken_by("-p owner"), "mid");
    roster_remove_qos(world.roster, roster_find_qos(world.roster, "bought"));
    set_qos_weights("bought", "");
    assert_string_equal(taken_by("-p owner"), "new");
}

TEST(bookings_and_backfill_go_by_the_weights)
{
    given_three_generations("SchedulerPolicy=easy");
    set_qos_weights("bought", "");
    submit("-N3 --gres=gpu:1 -t 10");
    struct test_job *booked = submit("-p owner -N2 --gres=gpu:1 -t 10");
    assert_string_equal(estimate_of(booked, 0)->nodelist, "mid,new");
    assert_string_equal(nodes_of(submit("-p owner -t 5")), "new");
    assert_string_equal(nodes_of(submit("-t 5")), "old");

    set_qos_weights("bought", "old:0");
    run_until(10 * MINUTE);
    assert_string_equal(nodes_of(booked), "new,old");
}

TEST(a_new_weight_holds_among_many_nodes)
{
    given("NodeName=n[1-200] CPUs=2 Gres=gpu:1 Weight=5");
    assert_string_equal(taken_by(""), "n1");
    sched_set_weight(world.sched, cluster_find_node(world.cluster, "n150")->index, 4);
    assert_string_equal(taken_by(""), "n150");
}

TEST(the_text_is_read_or_refused_with_the_cause)
{
    given("NodeName=n[1-5] CPUs=1\nNodeName=x CPUs=1 Features=big");
    uint32_t weights[6] = {0};
    node_weights_apply(world.cluster, "n[1,3-4]:7,n2,big:8,n4:9", weights);
    assert_memory_equal(weights, ((uint32_t[]){7, 8, 7, 9, 0, 8}), sizeof weights);

    struct error err;
    static const char *const malformed[] = {"n1", "n1:", ":1", "n1:x", "n1:1,", "n1:4294967296"};
    for (size_t i = 0; i < ARRAY_LEN(malformed); i++) {
        assert_int_equal(node_weights_check(world.cluster, malformed[i], &err), -1);
        assert_non_null(strstr(err.message, "NODES:WEIGHT"));
    }
    assert_int_equal(node_weights_check(world.cluster, "n1:1,bog:2", &err), -1);
    assert_non_null(strstr(err.message, "'bog' is not a NodeSet"));
}
