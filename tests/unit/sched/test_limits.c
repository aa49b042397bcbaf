/* Limits: what holds a job, what it is told, and what others may do meanwhile. */
#include "limited.h"

#define NODE "CPUs=32 RealMemory=64000 Gres=gpu"

static const char *const policies[] = {"fcfs", "sjf", "easy", "conservative", "adaptive"};

static void given_two_types(const char *settings, int each)
{
    given("%s\nNodeName=a[1-%d] " NODE ":a100:8 Weight=1\nNodeName=h[1-%d] " NODE
          ":h100:8 Weight=2",
          settings, each, each);
}

#define assert_reason(job, reason) assert_string_equal(reason_of(job), reason)

/* ---- Steering ---- */

TEST(an_untyped_request_cannot_slip_past_a_typed_limit)
{
    given_two_types("", 1);
    set_limit("qos:normal", "MaxTRESPerUser=gres/gpu:a100=2");
    struct test_job *pinned = submit("--gres=gpu:4 -w a1");
    assert_contains(world.warnings.lines.at[0], "QOSMaxGRESPerUser");
    assert_string_equal(nodes_of(submit("--gres=gpu:4")), "h1");
    assert_reason(pinned, "QOSMaxGRESPerUser");
    assert_string_equal(breach_of(pinned), "QOS normal has MaxTRESPerUser=gres/gpu:a100=2 for user "
                                           "u1, with 0 in use, and the job needs 4");
    assert_string_equal(nodes_of(submit("--gres=gpu:2")), "a1");
    assert_string_equal(nodes_of(submit("--gres=gpu:1")), "h1");
}

TEST(a_job_that_is_steered_to_a_full_type_waits_for_it_and_keeps_nobody_from_the_other)
{
    given_two_types("", 1);
    set_limit("user:u1", "GrpTRES=gres/gpu:a100=0");
    submit("-G8 -t 60");
    struct test_job *steered = submit("-G4 -t 60");
    assert_reason(steered, "Resources");
    assert_int_equal(expected_start(steered), HOUR);
    world.uid = 2;
    assert_string_equal(nodes_of(submit("-G4 -t 60")), "a1");
    run_until(HOUR);
    assert_string_equal(nodes_of(steered), "h1");
}

TEST(a_job_that_is_steered_to_a_type_takes_it_as_soon_as_no_tag_keeps_it_off)
{
    given("NodeName=a1 " NODE ":a100:8 Labels=rack:r1\nNodeName=h1 " NODE ":h100:8 Labels=rack:r2\n"
          "NodeName=c[1-2] CPUs=4 Labels=rack:r2");
    set_limit("user:u1", "GrpTRES=gres/gpu:a100=0");
    world.uid = 2;
    submit("-w c2 --exclusive -t 600");
    submit("-w c2 -t 1");
    struct test_job *noisy = submit("--tag=noisy -w c1 -t 600");
    world.uid = 1;
    struct test_job *steered = submit("-G1 --apart=noisy@rack -t 600");
    assert_false(is_running(steered));
    finish(noisy);
    assert_string_equal(nodes_of(steered), "h1");
}

TEST(a_job_that_no_type_is_left_for_is_held_until_either_is)
{
    given_two_types("", 1);
    set_limit("user:u1", "GrpTRES=gres/gpu:a100=4");
    set_limit("account:lab", "GrpTRES=gres/gpu:h100=4");
    submit("--gres=gpu:3");
    struct test_job *on_h100 = submit("--gres=gpu:3"), *third = submit("--gres=gpu:3");
    assert_reason(third, "AssocGrpGRES");
    assert_int_equal(sched_counters(world.sched).bookings, 0);
    finish(on_h100);
    assert_string_equal(nodes_of(third), "h1");
}

TEST(steering_works_within_a_node_and_across_nodes)
{
    given("NodeName=m[1-2] " NODE ":a100:4,gpu:h100:3");
    set_limit("user:u1", "GrpTRES=gres/gpu:a100=2");
    struct test_job *job = submit("-N2 --gres=gpu:4");
    assert_int_equal(holding(job, "gres/gpu:a100"), 2000);
    finish(job);
    set_limit("user:u1", "GrpTRES=gres/gpu:a100=0");
    assert_int_equal(holding(submit("--gpus=0.5"), "gres/gpu:h100"), 500);

    given_two_types("", 40);
    set_limit("user:u1", "GrpTRES=gres/gpu:a100=20");
    assert_string_equal(nodes_of(submit("-N5 --gres=gpu:8")), "a[1-2],h[1-3]");
    job = submit("-G28");
    assert_int_equal(holding(job, "gres/gpu"), 28000);
    assert_true(holding(job, "gres/gpu:a100") <= 4000);
}

TEST(the_parts_of_a_job_share_its_allowance)
{
    given_two_types("", 2);
    set_limit("user:u1", "GrpTRES=gres/gpu:a100=8");
    struct test_job *job = submit("--gres=gpu:8 : --gres=gpu:6");
    assert_int_equal(holding(job, "gres/gpu"), 14000);
    assert_true(holding(job, "gres/gpu:a100") <= 8000);
}

TEST(a_flexible_job_shrinks_to_what_is_allowed)
{
    given("NodeName=n[1-8] " NODE ":8");
    set_limit("qos:normal", "MaxTRESPerUser=gres/gpu=30");
    assert_string_equal(nodes_of(submit("-N2-8 --gres=gpu:8")), "n[1-3]");
    world.uid = 2;
    set_limit("user:u2", "MaxTRESPerJob=node=2");
    assert_string_equal(each(submit("-N1-5 -n16"), "tasks"), "8,8");
}

TEST(a_limit_on_each_node_spreads_a_job)
{
    given("NodeName=n[1-4] " NODE ":8");
    set_limit("qos:normal", "MaxTRESPerNode=gres/gpu=2");
    assert_string_equal(each(submit("-G6"), "gpus"), "2,2,2");
    assert_reason(submit("--gres=gpu:3"), "QOSMaxGRESPerNode");
}

TEST(limits_count_what_is_given)
{
    given("SelectTypeParameters=CR_Core\nNodeName=n1 Sockets=1 CoresPerSocket=8 ThreadsPerCore=2 "
          "Gres=gpu:8");
    set_limit("user:u1", "GrpTRES=cpu=3");
    assert_true(is_running(submit("-c1")));
    assert_reason(submit("-c1"), "AssocGrpCpuLimit");
    world.uid = 2;
    set_limit("user:u2", "MaxTRESPerJob=gres/gpu=4");
    assert_reason(submit("--exclusive -G1"), "AssocMaxGRESPerJob");
}

TEST(a_limit_on_nodes_counts_each_once)
{
    given("PlacementPolicy=dominant\nNodeName=n[1-3] CPUs=4");
    set_limit("qos:normal", "MaxTRESPerUser=node=1");
    struct test_job *first = submit("-c2");
    world.uid = 2;
    struct test_job *other = submit("-c1 -w n1");
    world.uid = 1;
    assert_string_equal(nodes_of(submit("-c1")), nodes_of(first));
    struct test_job *crowded = submit("-c1");
    assert_reason(crowded, "QOSMaxNodePerUserLimit");
    finish(other);
    assert_string_equal(nodes_of(crowded), "n1");
}

/* ---- Held jobs ---- */

TEST(a_held_job_reserves_nothing_and_blocks_nobody)
{
    for (size_t i = 0; i < ARRAY_LEN(policies); i++) {
        given("SchedulerPolicy=%s\nNodeName=n1 CPUs=4", policies[i]);
        set_limit("qos:normal", "MaxJobsPerUser=1");
        struct test_job *first = submit("-t 10"), *limited = submit("-c4 -t 10");
        world.uid = 2;
        struct test_job *passing = submit("-c3 -t 600");
        assert_true(is_running(passing));
        world.uid = 3;
        struct test_job *leader = submit("-t 600");
        assert_reason(leader, "Resources");
        assert_reason(limited, "QOSMaxJobsPerUserLimit");
        assert_int_equal(expected_start(limited), -1);
        finish(leader);
        finish(passing);
        finish(first);
        assert_true(is_running(limited));
    }
}

TEST(held_jobs_start_in_order_and_small_ones_use_what_large_ones_cannot)
{
    given("SchedulerPolicy=easy\nNodeName=n1 CPUs=64");
    set_limit("account:lab", "GrpTRES=cpu=4");
    struct test_job *three = submit("-c3"), *one = submit("-c1");
    struct test_job *large = submit("-c3"), *small = submit("-c1"), *later = submit("-c1");
    struct test_job *urgent = submit("-c1 --nice=-5");
    finish(one);
    assert_true(is_running(urgent) && !is_running(small));
    finish(urgent);
    assert_true(is_running(small) && !is_running(large));
    finish(three);
    assert_true(is_running(large) && !is_running(later));
}

TEST(the_work_of_a_pass_does_not_grow_with_the_jobs_that_are_held)
{
    uint64_t work[2];
    for (int many = 0; many < 2; many++) {
        given("SchedulerPolicy=easy\nNodeName=n1 CPUs=64");
        set_limit("qos:normal", "MaxJobsPerUser=1");
        for (int i = 0; i < (many ? 3000 : 30); i++)
            enqueue("-t 10");
        run_pass();
        uint64_t before = sched_counters(world.sched).work;
        for (size_t i = 0; i < 20; i++)
            finish(world.jobs.at[i]);
        assert_true(is_running(world.jobs.at[20]));
        work[many] = sched_counters(world.sched).work - before;
    }
    assert_int_equal(work[1], work[0]);
}

TEST(changing_a_limit_or_the_tree_takes_effect_at_once)
{
    given("NodeName=n1 CPUs=8");
    set_limit("account:school", "GrpJobs=2");
    set_limit("qos:normal", "MaxTRESPerJob=cpu=1");
    struct test_job *wide = submit("-c2");
    assert_reason(wide, "QOSMaxCpuPerJobLimit");
    set_limit("qos:normal", "MaxTRESPerJob=cpu=-1");
    submit("-c1");
    assert_true(is_running(wide));
    set_parent("lab", "school");
    struct test_job *third = submit("-c1");
    assert_string_equal(breach_of(third), "account school has GrpJobs=2, with 2 in use");
    set_parent("lab", "");
    run_pass();
    assert_true(is_running(third));
}

TEST(one_payer_is_promised_no_more_than_it_may_have)
{
    given("SchedulerPolicy=conservative\nNodeName=n[1-2] CPUs=4");
    world.uid = 2;
    submit("-N2 -c4 -t 60");
    world.uid = 1;
    set_limit("user:u1", "MaxJobsPerUser=1");
    struct test_job *first = submit("-c4 -t 60"), *second = submit("-c4 -t 60");
    world.uid = 3;
    struct test_job *other = submit("-c4 -t 60");
    run_until(MINUTE);
    assert_int_equal(expected_start(first), HOUR);
    assert_int_equal(expected_start(second), -1);
    assert_int_equal(expected_start(other), HOUR);
}

/* ---- Precedence ---- */

#define TWO_PARTITIONS                                                                             \
    "NodeName=n[1-2] CPUs=16\nPartitionName=own Nodes=n1 QOS=bought Default=YES PriorityTier=2\n"  \
    "PartitionName=shared Nodes=n2 MaxTime=60"

TEST(the_partitions_qos_comes_first_then_the_jobs_then_the_association)
{
    given(TWO_PARTITIONS);
    set_limit("account:lab", "MaxTRESPerJob=cpu=1");
    set_limit("qos:bought", "GrpJobs=9");
    assert_reason(submit("-c2"), "AssocMaxCpuPerJobLimit");
    set_limit("user:u1", "MaxTRESPerJob=cpu=2");
    assert_true(is_running(submit("-c2")));
    set_limit("qos:normal", "MaxTRESPerJob=cpu=3");
    assert_true(is_running(submit("-c3")));
    set_limit("qos:bought", "MaxTRESPerJob=cpu=4");
    assert_true(is_running(submit("-c4")));

    QosRecord normal = qos_record("normal");
    normal.over_partition_qos = true;
    put_qos(&normal);
    assert_contains(breach_of(submit("-c4")), "QOS normal has MaxTRESPerJob=cpu=3");
}

TEST(a_job_is_held_to_the_limits_of_the_partition_that_it_runs_in)
{
    given(TWO_PARTITIONS);
    struct test_job *early = submit("-c2");
    assert_reason(early, "InvalidQOS");
    assert_string_equal(breach_of(early), "QOS bought of partition own does not exist");
    set_limit("qos:bought", "GrpTRES=cpu=4");
    assert_string_equal(nodes_of(submit("-c2 -p own,shared")), "n1");
    assert_string_equal(nodes_of(early), "n1");
    assert_string_equal(nodes_of(submit("-c15 -p own,shared")), "n2");
    assert_reason(submit("-c2 -p own,shared"), "Resources");
    assert_reason(submit("-c2"), "QOSGrpCpuLimit");
}

TEST(limit_factor_scales_the_associations_limits)
{
    given("NodeName=n1 CPUs=16");
    set_limit("account:lab", "GrpTRES=cpu=4");
    QosRecord burst = qos_record("burst");
    burst.limit_factor = 2;
    put_qos(&burst);
    assert_true(is_running(submit("-c4")));
    assert_reason(submit("-c1"), "AssocGrpCpuLimit");
    assert_true(is_running(submit("-c4 -q burst")));
    assert_reason(submit("-c1 -q burst"), "AssocGrpCpuLimit");
}

TEST(enforcement_decides_what_binds)
{
    given("AccountingStorageEnforce=associations\nNodeName=n1 CPUs=16");
    struct test_job *job = submit("-c2");
    assert_reason(job, "InvalidAccount");
    set_limit("user:u1", "GrpJobs=0");
    run_pass();
    assert_true(is_running(job));
    assert_reason(submit("-q gone"), "InvalidQOS");
}

/* ---- Time ---- */

TEST(max_wall_is_the_default_time_limit_and_the_most)
{
    given("NodeName=n1 CPUs=1");
    set_limit("qos:normal", "MaxWall=30");
    struct test_job *first = submit("-c1"), *flexible = submit("-t 90 --time-min=10");
    assert_int_equal(first->job.time_limit, 30 * MINUTE);
    assert_reason(submit("-t 31"), "QOSMaxWallDurationPerJobLimit");
    struct test_job *waiting = submit("--nice=5");
    finish(first);
    assert_int_equal(flexible->job.time_limit, 30 * MINUTE);
    set_limit("qos:normal", "MaxTRESMinsPerJob=cpu=20");
    finish(flexible);
    assert_int_equal(waiting->job.time_limit, 20 * MINUTE);
}

TEST(running_minutes_come_free_as_time_passes)
{
    given("NodeName=n1 CPUs=16");
    set_limit("account:lab", "GrpTRESRunMins=cpu=300");
    submit("-c4 -t 60");
    struct test_job *next = submit("-c2 -t 50");
    assert_reason(next, "AssocGrpCPURunMinutesLimit");
    assert_contains(breach_of(submit("-c1")), "no time limit");
    run_until(HOUR);
    assert_int_equal(next->started, 10 * MINUTE);
}

static size_t count_spent(void)
{
    spent_vec spent = {0};
    sched_list_spent(world.sched, &world.arena, &spent);
    size_t count = spent.count;
    vec_free(&spent);
    return count;
}

TEST(a_job_outruns_its_budget_unless_limits_are_safe)
{
    given("PriorityDecayHalfLife=0\nPriorityUsageResetPeriod=NONE\nNodeName=n1 CPUs=16");
    set_limit("account:lab", "GrpTRESMins=cpu=100");
    assert_true(is_running(submit("-c4 -t 60")));
    run_until(24 * MINUTE);
    assert_int_equal(count_spent(), 0);
    run_until(25 * MINUTE);
    assert_int_equal(count_spent(), 1);
    assert_reason(submit("-t 1"), "AssocGrpCPUMinutesLimit");

    given("AccountingStorageEnforce=safe\nNodeName=n1 CPUs=16");
    set_limit("user:u1", "GrpTRESMins=cpu=100");
    set_limit("account:lab", "GrpWall=50");
    assert_reason(submit("-c4 -t 26"), "AssocGrpCPUMinutesLimit");
    struct test_job *first = submit("-c2 -t 30"), *second = submit("-c3 -t 15");
    assert_true(is_running(first) && !is_running(second));
    assert_reason(submit("-c1 -t 21"), "AssocGrpWallLimit");
    run_until(MINUTE);
    finish(first);
    assert_true(is_running(second));
}

TEST(the_usage_factor_counts_in_advance_only_if_it_is_safe)
{
    given("AccountingStorageEnforce=safe\nNodeName=n1 CPUs=16");
    set_limit("user:u1", "GrpTRESMins=cpu=100");
    QosRecord dear = qos_record("dear");
    dear.usage_factor = 2;
    dear.usage_factor_safe = true;
    put_qos(&dear);
    struct test_job *job = submit("-t 60 -q dear");
    assert_reason(job, "AssocGrpCPUMinutesLimit");
    dear = qos_record("dear");
    dear.usage_factor_safe = false;
    put_qos(&dear);
    run_pass();
    assert_true(is_running(job));
    assert_reason(submit("-t 1"), "AssocGrpCPUMinutesLimit");
}

/* ---- Flags ---- */

TEST(deny_on_limit_refuses_only_what_could_never_run)
{
    given_two_types("", 1);
    set_limit("qos:normal", "MaxTRESPerUser=gres/gpu=4");
    set_limit("qos:normal", "MinTRESPerJob=gres/gpu=1");
    assert_reason(submit("-c1"), "QOSMinGRES");
    QosRecord normal = qos_record("normal");
    normal.deny_on_limit = true;
    put_qos(&normal);
    assert_contains(refusal("-G5"), "Job violates accounting/QOS policy");
    assert_contains(refusal("-c1"), "QOSMinGRES");
    submit("-G4");
    assert_reason(submit("-G4"), "QOSMaxGRESPerUser");
}

TEST(a_qos_may_waive_the_limits_of_a_partition_or_require_a_reservation)
{
    given("NodeName=n[1-3] CPUs=4\nPartitionName=p Nodes=ALL Default=YES MaxTime=10 MinNodes=2 "
          "MaxNodes=2");
    QosRecord special = qos_record("special");
    special.partition_max_nodes = special.partition_min_nodes = true;
    put_qos(&special);
    assert_reason(submit("-N3"), "PartitionNodeLimit");
    assert_string_equal(nodes_of(submit("-N3 -q special")), "n[1-3]");
    assert_true(is_running(submit("-N1 -q special")));
    struct test_job *lengthy = submit("-N2 -t 20 -q special");
    assert_reason(lengthy, "PartitionTimeLimit");

    special = qos_record("special");
    special.partition_time_limit = special.requires_reservation = true;
    put_qos(&special);
    run_pass();
    assert_true(is_running(lengthy));
    assert_contains(refusal("-q special"), "only for jobs in a reservation");
}

TEST(no_reserve_and_a_priority_threshold_keep_a_job_from_booking)
{
    for (int by_flag = 0; by_flag < 2; by_flag++) {
        given("SchedulerPolicy=easy\nNodeName=n1 CPUs=4");
        QosRecord standby = qos_record("standby");
        standby.no_reserve = by_flag;
        put_qos(&standby);
        set_limit("qos:standby", "MinPrioThreshold=%d", by_flag ? -1 : 1001);
        submit("-t 10");
        submit("-c4 -t 10 -q standby");
        assert_true(is_running(submit("-t 600")));
    }
}

TEST(a_job_past_an_accrue_limit_has_no_age_until_its_turn)
{
    given("PriorityType=priority/multifactor\nPriorityWeightAge=6000\nPriorityMaxAge=100\n"
          "NodeName=n1 CPUs=1");
    submit("-t 600");
    set_limit("qos:normal", "MaxJobsAccruePerUser=1");
    struct test_job *first = submit("-t 1"), *second = submit("-t 1");
    run_until(50 * MINUTE);
    assert_in_range(sched_outlook(world.sched, &first->job, &world.arena).priority, 2700, 3000);
    assert_int_equal(sched_outlook(world.sched, &second->job, &world.arena).priority, 1);
    finish(first);
    run_until(75 * MINUTE);
    assert_in_range(sched_outlook(world.sched, &second->job, &world.arena).priority, 1200, 1500);
}

TEST(parts_that_share_a_node_pay_for_it_once_in_whatever_order_they_are_placed)
{
    given("NodeName=n1 CPUs=4 Gres=gpu:2\nNodeName=n2 CPUs=4");
    set_limit("user:u1", "GrpTRES=node=1");
    assert_true(is_running(submit("-c2 : -c2 --gres=gpu:1")));
}
