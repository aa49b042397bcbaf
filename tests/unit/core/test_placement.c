/* Placement rules where they meet preemption, labels and replicas. */
#include "yard.h"

#define FOUR_NODES                                                                                 \
    "TopologyLevels=rack\nPreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n"                \
    "NodeName=n[0-1] CPUs=1 Labels=rack:a\nNodeName=n[2-3] CPUs=1 Labels=rack:b\n"                 \
    "PartitionName=low Nodes=ALL Default=YES GraceTime=100\n"                                      \
    "PartitionName=high Nodes=ALL PriorityTier=2 PreemptMode=OFF\n"

static const char *nodes_of(struct yard *yard, job_id id)
{
    const JobRecord *job = yard_started(yard, id);
    return job ? job->parts[0]->nodelist : "";
}

static struct yard *full_yard(void)
{
    struct yard *yard = yard_create(FOUR_NODES);
    for (int i = 0; i < 4; i++)
        assert_true(yard_sbatch(yard, "-t60"));
    return yard;
}

TEST(a_preemptor_gives_up_nodes_that_are_no_longer_in_one_rack)
{
    struct yard *yard = full_yard();
    job_id id = yard_sbatch(yard, "-phigh -N2 --within=rack -t60");
    assert_string_equal(yard_why(yard, id)->job->pledge->grants[0]->node, "n0");
    assert_true(yard_update_nodes(yard, "n1", "Labels=rack:c"));
    yard_pass(yard, 5 * (seconds)MINUTE);
    assert_string_equal(nodes_of(yard, id), "n[2-3]");
    yard_destroy(yard);
}

TEST(a_preemptor_keeps_nodes_that_still_meet_its_rules)
{
    struct yard *yard = full_yard();
    job_id id = yard_sbatch(yard, "-phigh -n2 --across=rack -t60");
    yard_pass(yard, 50);
    yard_restart(yard);
    assert_non_null(yard_why(yard, id)->job->pledge);
    yard_pass(yard, 50);
    assert_int_equal(yard->running.count, 3);
    assert_non_null(yard_started(yard, id));
    yard_destroy(yard);
}

TEST(a_preference_that_is_broken_during_the_grace_time_counts_as_relaxed)
{
    struct yard *yard = yard_create(FOUR_NODES);
    assert_true(yard_sbatch(yard, "-wn0 -t60"));
    job_id id = yard_sbatch(yard, "-phigh -wn0 --prefer-apart=db@rack -t60");
    assert_string_equal(nodes_of(yard, yard_sbatch(yard, "-wn1 --tag=db -t60")), "n1");
    yard_pass(yard, 100);
    assert_string_equal(yard_started(yard, id)->relaxed, "--prefer-apart=db@rack");
    yard_destroy(yard);
}

TEST(a_replacement_that_may_relax_takes_a_node_without_the_label)
{
    struct yard *yard = yard_create("TopologyLevels=rack\nNodeName=n0 CPUs=1 Labels=rack:a\n"
                                    "NodeName=n1 CPUs=1 Labels=rack:b\nNodeName=n2 CPUs=1\n"
                                    "PartitionName=all Nodes=ALL Default=YES\n");
    assert_true(yard_sbatch(yard, "--replicas=2 --across=rack --on-failure=relax -t60"));
    assert_true(yard_update_nodes(yard, "n1", "State=DOWN Reason=fan"));
    assert_int_equal(yard->running.count, 2);
    assert_string_equal(vec_last(&yard->running)->parts[0]->nodelist, "n2");
    assert_contains(vec_last(&yard->running)->relaxed, "--across=rack");
    yard_destroy(yard);
}

TEST(a_service_whose_only_rule_is_apart_may_relax_it)
{
    struct yard *yard = yard_create(FOUR_NODES);
    assert_true(yard_sbatch(yard, "-wn0 --tag=db -t60"));
    assert_true(yard_sbatch(yard, "--replicas=1 --apart=db@rack --on-failure=relax -t60"));
    assert_true(yard_update_nodes(yard, "n[2-3]", "State=DOWN Reason=fan"));
    assert_int_equal(yard->running.count, 2);
    assert_string_equal(vec_last(&yard->running)->relaxed, "--apart=db@rack");
    yard_destroy(yard);
}

TEST(a_replica_preempts_another_of_its_service_only_once)
{
    struct yard *yard = yard_create(FOUR_NODES);
    assert_true(yard_sbatch(yard, "-phigh -wn[2-3] -t60"));
    assert_int_equal(yard_sbatch(yard, "--replicas=2 -N2 --across=rack:2 --on-failure=relax -t60"),
                     2);
    const char *waiting = vec_last(&yard->running)->array_task ? "JobId=2_0" : "JobId=2_1";
    assert_true(yard_scontrol(yard, (const char *[]){"", "update", waiting, "Partition=high"}, 4));
    yard_pass(yard, 100);
    assert_string_equal(vec_last(&yard->running)->parts[0]->partitions, "high");
    assert_int_equal(vec_last(&yard->running)->preempted_by, 0);
    assert_string_equal(vec_last(&yard->running)->parts[0]->nodelist, "n[0-1]");
    yard_destroy(yard);
}

TEST(a_service_finds_the_one_rack_that_is_unlike_the_rest)
{
    struct yard *yard =
        yard_create("TopologyLevels=rack\nNodeName=n[0-1] CPUs=2 Labels=rack:a\n"
                    "NodeName=n[2-3] CPUs=2 Labels=rack:b\nNodeName=n4 CPUs=2 Labels=rack:c\n"
                    "NodeName=n5 CPUs=3 Labels=rack:c\nPartitionName=all Nodes=ALL Default=YES\n");
    assert_false(yard_sbatch(yard, "--replicas=6 --within=rack"));
    assert_contains(yard->refusal, "only 5 of the 6");
    assert_true(yard_sbatch(yard, "--replicas=5 --within=rack -t60"));
    assert_int_equal(yard->running.count, 5);
    yard_destroy(yard);
}

TEST(without_backfill_a_job_does_not_wait_behind_itself)
{
    struct yard *yard = yard_create("SchedulerPolicy=fcfs\nNodeName=n[0-2] CPUs=1\n"
                                    "PartitionName=all Nodes=ALL Default=YES\n"
                                    "PartitionName=few Nodes=n[0-1] PriorityTier=2\n");
    assert_true(yard_sbatch(yard, "-wn0 -t60"));
    assert_string_equal(nodes_of(yard, yard_sbatch(yard, "-pfew,all -N2 -t60")), "n[1-2]");
    yard_destroy(yard);
}

TEST(a_request_that_would_hold_up_the_controller_is_refused)
{
    struct yard *yard =
        yard_create("TopologyLevels=rack\nNodeName=n[1-1000] CPUs=1 Labels=rack:a\n"
                    "PartitionName=a Nodes=ALL Default=YES\nPartitionName=b Nodes=ALL\n");
    struct buf tags = {0}, parts = {0};
    buf_puts(&tags, "--tag=t");
    for (int i = 0; i < 64; i++)
        buf_printf(&tags, ",t%d", i);
    assert_false(yard_sbatch(yard, arena_take(&yard->arena, &tags)));
    assert_contains(yard->refusal, "at most 64 rules, tags and volumes, not 65");
    for (int i = 0; i < 7; i++)
        buf_puts(&parts, "-pa,b : ");
    buf_puts(&parts, "-pa --prefer-within=rack");
    assert_false(yard_sbatch(yard, arena_take(&yard->arena, &parts)));
    assert_contains(yard->refusal, "more than 1280, the limit on 1000 nodes");
    yard_destroy(yard);
}

TEST(why_names_the_job_ahead_in_the_partition_that_has_room)
{
    struct yard *yard = yard_create("SchedulerPolicy=fcfs\nNodeName=n[0-2] CPUs=1\n"
                                    "PartitionName=all Nodes=n[0-1] Default=YES\n"
                                    "PartitionName=few Nodes=n2 PriorityTier=2\n");
    assert_true(yard_sbatch(yard, "-wn0 -t60"));
    assert_true(yard_sbatch(yard, "-pfew -t60"));
    job_id wide = yard_sbatch(yard, "-N2 -t60");
    const Explanation *why = yard_why(yard, yard_sbatch(yard, "-pfew,all -t60"));
    assert_string_equal(why->cause, "queue");
    assert_int_equal(why->blockers[0]->id, wide);
    yard_destroy(yard);
}
