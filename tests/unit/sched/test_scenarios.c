/* Complaints from people who run GPU clusters, each cut down to a small case. */
#include "world.h"

#define GPU_NODES(count) "NodeName=n[1-" #count "] CPUs=32 RealMemory=256000 Gres=gpu:8\n"

static const char *const planning_policies[] = {"SchedulerPolicy=adaptive", "SchedulerPolicy=easy",
                                                "SchedulerPolicy=conservative",
                                                "SchedulerType=sched/backfill"};

TEST(a_large_job_does_not_starve)
{
    for (size_t policy = 0; policy < ARRAY_LEN(planning_policies); policy++) {
        given("%s\n" GPU_NODES(2), planning_policies[policy]);
        for (int i = 0; i < 16; i++)
            submit("-G1 -t %d", 10 + i * 50 / 15);
        struct test_job *big = submit("-N2 --exclusive -t 60");

        int backfilled = 0;
        for (int minute = 0; minute < 60; minute++) {
            run_until(minute * MINUTE);
            submit("-G1 -t 30 --nice=100");
            assert_int_equal(expected_start(big), HOUR);
        }
        run_until(HOUR);
        assert_int_equal(big->started, HOUR);
        for (size_t i = 17; i < world.jobs.count; i++) {
            assert_true(world.jobs.at[i]->started <= 30 * MINUTE);
            backfilled += world.jobs.at[i]->started >= 10 * MINUTE;
        }
        assert_int_equal(backfilled, 7);
    }
}

static void check_that_all_sixteen_run(const char *first, const char *others)
{
    assert_string_equal(nodes_of(submit("%s", first)), "b");
    for (int i = 0; i < 15; i++)
        assert_true(is_running(submit("%s", others)));
}

TEST(cpus_do_not_strand_gpus)
{
    given("NodeName=a CPUs=16 Gres=gpu:8\nNodeName=b CPUs=32 Gres=gpu:8");
    check_that_all_sixteen_run("-G1 -c12", "-G1 -c1");
}

TEST(memory_does_not_strand_gpus)
{
    given("NodeName=a CPUs=32 RealMemory=131072 Gres=gpu:8\n"
          "NodeName=b CPUs=32 RealMemory=262144 Gres=gpu:8");
    check_that_all_sixteen_run("-G1 --mem=96G", "-G1 --mem=8G");
}

TEST(two_gangs_do_not_deadlock)
{
    given(GPU_NODES(4));
    struct test_job *a = enqueue("-N4 --gres=gpu:8 -t 10"), *b = enqueue("-N4 --gres=gpu:8 -t 10");
    run_pass();
    assert_string_equal(nodes_of(a), "n[1-4]");
    assert_false(is_running(b));
    for (uint32_t node = 0; node < 4; node++)
        assert_int_equal(sched_node_use(world.sched, node).jobs, 1);
    run_until(10 * MINUTE);
    assert_string_equal(nodes_of(b), "n[1-4]");
}

TEST(a_reason_never_blames_a_healthy_node)
{
    given(GPU_NODES(2));
    struct test_job *jobs[4];
    for (int i = 0; i < 4; i++)
        jobs[i] = submit("--exclusive -w n1");
    assert_true(is_running(jobs[0]));
    assert_string_equal(reason_of(jobs[1]), "Resources");
    assert_string_equal(reason_of(jobs[2]), "Priority");
    assert_string_equal(reason_of(jobs[3]), "Priority");

    set_up("n2", false);
    assert_string_equal(reason_of(jobs[1]), "Resources");
    set_up("n1", false);
    assert_string_equal(reason_of(jobs[3]), "ReqNodeNotAvail, UnavailableNodes:n1");
}
