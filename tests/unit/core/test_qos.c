/* A change by sacctmgr reaches the jobs that wait. */
#include "world.h"

static void allow_one_node(struct cluster *cluster)
{
    cluster->default_partition->max_nodes = 1;
}

TEST(a_flag_that_waives_a_partitions_node_limit_applies_at_once)
{
    struct world *world = world_create();
    world->adapt = allow_one_node;
    world_reconfigure(world);
    JobSpec *spec = new_spec(world);
    spec->parts[0]->min_nodes = spec->parts[0]->max_nodes = 2;
    job_id first = submit(world, ALICE, spec);
    assert_int_equal(job(world, first)->reason, REASON__PARTITION_NODE_LIMIT);

    assert_string_equal(manage(world, ROOT, "modify qos normal set Flags=PartitionMaxNodes"), "");
    assert_int_equal(job(world, first)->state, JOB_STATE__RUNNING);
    assert_string_equal(manage(world, ROOT, "modify qos normal set Flags=-1"), "");
    assert_int_equal(job(world, submit(world, ALICE, spec))->reason, REASON__PARTITION_NODE_LIMIT);
    assert_int_equal(job(world, first)->state, JOB_STATE__RUNNING);
    world_destroy(world);
}

TEST(a_job_stored_with_capitals_in_its_account_is_under_that_accounts_limits)
{
    struct world *world = world_create();
    JobSpec *spec = new_spec(world);
    spec->hold = true;
    job_id id = submit(world, ALICE, spec);
    vec_last(&world->stored)->jobs[0]->account = "Lab";
    world_restart(world);
    assert_string_equal(manage(world, ROOT, "add account lab GrpJobs=0"), "");
    assert_string_equal(act(world, ALICE, ACT__VERB__RELEASE, "1"), "");
    assert_int_equal(job(world, id)->reason, REASON__LIMIT);
    world_destroy(world);
}
