/* Waiting jobs that get in each other's way. */
#include "yard.h"

TEST(a_job_is_not_started_only_to_be_preempted)
{
    struct yard *yard = yard_create("PreemptType=preempt/qos\nPreemptMode=CANCEL\n"
                                    "NodeName=n1 CPUs=1\n"
                                    "PartitionName=main Nodes=ALL Default=YES\n"
                                    "PartitionName=first Nodes=ALL PriorityTier=2\n");
    yard_sacctmgr(yard, "add qos high Preempt=normal\nmodify cluster set QOS=normal,high\n"
                        "add account red\nadd user u1 Account=red\n");
    job_id running = yard_sbatch(yard, "-t10 -qhigh");
    job_id prey = yard_sbatch(yard, "-t10 -pfirst"), hunter = yard_sbatch(yard, "-t10 -qhigh");

    yard_exit(yard, yard_started(yard, running), 0);
    assert_non_null(yard_started(yard, hunter));
    yard_exit(yard, yard_started(yard, hunter), 0);
    assert_non_null(yard_started(yard, prey));
    assert_int_equal(yard_started(yard, prey)->attempt, 0);
    yard_destroy(yard);
}

TEST(under_fcfs_two_jobs_in_overlapping_partitions_do_not_wait_for_each_other)
{
    struct yard *yard = yard_create("SchedulerPolicy=fcfs\nNodeName=n[1-3] CPUs=1\n"
                                    "PartitionName=main Nodes=ALL Default=YES\n"
                                    "PartitionName=high Nodes=n[1-2] PriorityTier=2\n");
    assert_true(yard_reserve(yard, CHANGE_RESERVATION__VERB__CREATE,
                             "StartTime=now Duration=UNLIMITED Nodes=n1 Users=root"));
    job_id running = yard_sbatch(yard, "-t10 -N2"), earlier = yard_sbatch(yard, "-t10 -N2");
    job_id higher = yard_sbatch(yard, "-t10 -N2 -phigh,main");

    yard_exit(yard, yard_started(yard, running), 0);
    assert_non_null(yard_started(yard, higher));
    yard_exit(yard, yard_started(yard, higher), 0);
    assert_non_null(yard_started(yard, earlier));
    yard_destroy(yard);
}

TEST(a_pledge_shrinks_to_a_limit_that_is_lowered_while_its_victims_leave)
{
    struct yard *yard = yard_create("PreemptType=preempt/qos\nPreemptMode=CANCEL\n"
                                    "NodeName=n[1-4] CPUs=1\n"
                                    "PartitionName=main Nodes=ALL Default=YES\n");
    yard_sacctmgr(yard, "add qos high Preempt=normal\nmodify qos normal set GraceTime=60\n"
                        "modify cluster set QOS=normal,high\n"
                        "add account red\nadd user u1 Account=red\n");
    job_id prey = yard_sbatch(yard, "-t10 -N4"), hunter = yard_sbatch(yard, "-t10 -N2-4 -qhigh");
    assert_null(yard_started(yard, hunter));

    yard_sacctmgr(yard, "modify account red set GrpTRES=cpu=3\n");
    yard_exit(yard, yard_started(yard, prey), 0);
    assert_int_equal(yard_started(yard, hunter)->n_grants, 3);
    yard_destroy(yard);
}
