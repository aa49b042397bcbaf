/* Queue policies, the plan, estimates and reservations. */
#include "sched/inquiry.h"
#include "world.h"

#define POOL "NodeName=n1 CPUs=4\n"

TEST(tier_comes_first_then_priority_then_age)
{
    given("SchedulerType=sched/builtin\n" POOL "PartitionName=low Nodes=n1 Default=YES\n"
          "PartitionName=high Nodes=n1 PriorityTier=2");
    const char *options[] = {"--nice=5", "", "", "--nice=-5", "-p high --nice=9"};
    struct test_job *jobs[5];
    for (int i = 0; i < 5; i++)
        jobs[i] = enqueue("-n4 -t 1 %s", options[i]);
    run_until(HOUR);
    const int minute[] = {4, 2, 3, 1, 0};
    for (int i = 0; i < 5; i++)
        assert_int_equal(jobs[i]->started, minute[i] * MINUTE);
}

/* One job holds half the CPUs for 10 minutes. These then arrive together. */
static void check_starts(const char *policy, int wide, int narrow, int slow, int brief)
{
    given("%s\n" POOL, policy);
    submit("-n2 -t 10");
    struct test_job *jobs[] = {enqueue("-n3 -t 10"), enqueue("-n4 -t 12"), enqueue("-n1 -t 30"),
                               enqueue("-n1 -t 5")};
    run_until(DAY);
    const int minute[] = {wide, narrow, slow, brief};
    for (int i = 0; i < 4; i++)
        assert_int_equal(jobs[i]->started, minute[i] * MINUTE);
}

TEST(each_policy_has_its_own_order)
{
    check_starts("SchedulerPolicy=fcfs", 10, 20, 32, 32);
    check_starts("SchedulerPolicy=sjf", 10, 20, 32, 0);
    check_starts("SchedulerPolicy=easy", 10, 30, 0, 0);
    check_starts("SchedulerPolicy=conservative", 10, 20, 32, 0);
    check_starts("SchedulerType=sched/backfill", 10, 20, 32, 0);
    check_starts("SchedulerType=sched/backfill\nPlanDepth=1", 10, 30, 0, 0);
}

TEST(jobs_without_time_limits_keep_their_order)
{
    given("SchedulerType=sched/backfill\n" POOL);
    struct test_job *first = submit("-n2"), *wide = submit("-n4"), *last = submit("-n1");
    assert_false(is_running(last));
    assert_int_equal(expected_start(wide), -1);
    finish(first);
    assert_true(is_running(wide));
}

TEST(a_booking_moves_up_when_a_job_ends_early)
{
    given("SchedulerPolicy=easy\nNodeName=n[1-3] CPUs=2");
    submit("-n2 -w n1 -t 10");
    submit("-n1 -w n2 -t 60");
    struct test_job *early = submit("-n2 -w n3 -t 120"), *pair = submit("-N2 -n4 -t 60");
    assert_int_equal(expected_start(pair), HOUR);
    assert_string_equal(estimate_of(pair, 0)->nodelist, "n[1-2]");
    finish(early);
    assert_int_equal(expected_start(pair), 10 * MINUTE);
    assert_string_equal(estimate_of(pair, 0)->nodelist, "n[1,3]");
}

TEST(a_job_that_overruns_costs_the_next_no_more_than_the_delay)
{
    for (int policy = 0; policy < 2; policy++) {
        given("%s\n" POOL, policy ? "SchedulerPolicy=conservative" : "SchedulerType=backfill");
        struct test_job *late = submit("-n3 -t 10");
        struct test_job *next = submit("-n4 -t 10"), *after = submit("-n1 -t 20");
        world.now = 10 * MINUTE + 30;
        sched_set_time(world.sched, EPOCH + world.now);
        run_pass();
        assert_false(is_running(after));
        finish(late);
        assert_true(is_running(next));
    }
}

TEST(a_job_that_waits_for_a_down_node_or_another_partition_blocks_nobody)
{
    for (int policy = 0; policy < 2; policy++) {
        given("SchedulerPolicy=%s\nNodeName=n[1-3] CPUs=2\n"
              "PartitionName=a Nodes=n[1-2] Default=YES\nPartitionName=b Nodes=n3",
              policy ? "easy" : "fcfs");
        set_up("n2", false);
        struct test_job *stuck = submit("-N2");
        assert_true(is_running(submit("-n2")));
        assert_string_equal(reason_of(stuck), "ReqNodeNotAvail, UnavailableNodes:n2");
        assert_string_equal(reason_of(submit("-n1")), "Resources");
        assert_true(is_running(submit("-p b -n1 -t 10")));
        assert_string_equal(reason_of(submit("-p b -n2 -t 10")), "Resources");
        assert_false(is_running(submit("-p b -n1 -t 11")));
    }
}

/* Small jobs keep n2 and n3 from ever being idle by chance. Returns when the large one starts. */
static seconds start_of_a_large_job_among_small_ones(void)
{
    submit("-x n1 -n3 -t 7");
    struct test_job *large = submit("-x n1 -N2 -n4 -t 10");
    for (seconds time = 0; time < HOUR; time += 2 * MINUTE) {
        run_until(time);
        submit("-x n1 -n1 -t 9");
    }
    return large->started;
}

TEST(a_queue_in_one_partition_starves_nobody_in_another)
{
    given("SchedulerPolicy=easy\nNodeName=n[1-3] CPUs=2\nPartitionName=all Nodes=n[1-3] "
          "Default=YES\nPartitionName=own Nodes=n1 PriorityTier=2");
    submit("-p own -n2 -t 1-0");
    submit("-p own -n2 -t 1-0");
    assert_int_equal(start_of_a_large_job_among_small_ones(), 7 * MINUTE);
}

TEST(jobs_that_wait_on_one_without_a_limit_starve_nobody)
{
    given("SchedulerPolicy=easy\nNodeName=n[1-3] CPUs=2");
    for (int i = 0; i < 40; i++)
        submit("-w n1 -n2");
    assert_int_equal(start_of_a_large_job_among_small_ones(), 7 * MINUTE);
}

TEST(a_booking_of_a_lower_tier_holds_back_no_job)
{
    given("SchedulerPolicy=easy\nNodeName=n[1-2] CPUs=2\nPartitionName=all Nodes=n[1-2] "
          "Default=YES\nPartitionName=own Nodes=n[1-2] PriorityTier=2");
    submit("-w n1 -n2 -t 60");
    submit("-w n2 -n1 -t 10");
    submit("-p own -w n1 -n2 -t 60");
    struct test_job *low = submit("-w n2 -n2 -t 60");
    assert_false(is_running(submit("-n1 -t 20")));
    assert_true(is_running(submit("-p own -n1 -t 20")));
    assert_int_equal(expected_start(low), 20 * MINUTE);
}

TEST(every_waiting_job_gets_an_estimate)
{
    given("SchedulerPolicy=easy\n" POOL);
    for (int i = 0; i < 12000; i++)
        enqueue("-n2 -t 10");
    run_pass();
    for (size_t i = 2; i < world.jobs.count; i++) {
        seconds exact = (seconds)i / 2 * 10 * MINUTE;
        assert_in_range(expected_start(world.jobs.at[i]), exact - (i > 10000 ? 10 * MINUTE : 0),
                        exact);
    }
}

TEST(a_forecast_changes_nothing)
{
    given("SchedulerPolicy=easy\n" POOL);
    submit("-n3 -t 10");
    submit("-n4 -t 10");
    submit("-n4 -t 10");
    const char *options[] = {"-n1 -t 10", "-n1 -t 11", "-n1 -t 11 --nice=-1"};
    const seconds starts[] = {0, 30 * MINUTE, 0};
    for (int i = 0; i < 3; i++) {
        seconds start;
        struct allocation *where =
            sched_forecast(world.sched, &held("%s", options[i])->job, &start);
        assert_non_null(where);
        assert_int_equal(start - EPOCH, starts[i]);
        allocation_destroy(where);
    }
    assert_int_equal(sched_node_use(world.sched, 0).cpu_milli, 3000);
}

TEST(time_min_fills_a_gap)
{
    given("SchedulerPolicy=easy\n" POOL);
    submit("-n2 -t 45");
    struct test_job *wide = submit("-n4 -t 10");
    assert_false(is_running(submit("-t 120 --time-min=46")));
    assert_int_equal(submit("-t 120 --time-min=20")->job.time_limit, 45 * MINUTE);
    run_until(HOUR);
    assert_int_equal(wide->started, 45 * MINUTE);
}

TEST(licences_are_counted_and_booked)
{
    given("SchedulerPolicy=easy\nLicenses=matlab:3\nNodeName=n[1-2] CPUs=8");
    submit("-L matlab:2 -t 10");
    struct test_job *all = submit("-L matlab:3 -t 10"), *slow = submit("-L matlab -t 20");
    assert_string_equal(reason_of(all), "Licenses");
    assert_true(!is_running(slow) && is_running(submit("-L matlab -t 10")));
    run_until(HOUR);
    assert_int_equal(all->started, 10 * MINUTE);
    assert_int_equal(slow->started, 20 * MINUTE);
    assert_contains(refusal("-L matlab:4"), "asked for 4 of matlab, and there are 3");
}

/* ---- adaptive ---- */

TEST(adaptive_favours_a_user_whose_jobs_end_early)
{
    given(POOL);
    for (world.uid = 1; world.uid <= 2; world.uid++)
        sched_recall(world.sched, &held("-t 600")->job, world.uid == 1 ? 9 * HOUR : MINUTE);
    world.uid = 3;
    submit("-n4 -t 10");
    world.uid = 1;
    struct test_job *slow = submit("-n4 -t 600");
    world.uid = 2;
    struct test_job *quick = submit("-n4 -t 600");
    run_until(10 * MINUTE);
    assert_true(is_running(quick) && !is_running(slow));
    assert_int_equal(quick->job.time_limit, 10 * HOUR);
}

TEST(adaptive_lets_nothing_overtake_an_overdue_job)
{
    given(POOL);
    submit("-n2 -t 10");
    struct test_job *large = submit("-n4 -t 7-0");
    for (seconds time = 0; !is_running(large) && time < 4 * DAY; time += 5 * MINUTE) {
        run_until(time);
        submit("-n2 -t 10");
    }
    assert_in_range(large->started, HOUR, 3 * DAY + 10 * MINUTE);
}

TEST(adaptive_is_less_patient_where_jobs_are_short)
{
    given(POOL);
    sched_recall(world.sched, &held("-t 600")->job, 10 * MINUTE);
    submit("-n4 -t 10");
    struct test_job *large = submit("-n4 -t 1-0");
    for (seconds time = 5 * MINUTE; time < 2 * HOUR; time += 10 * MINUTE) {
        run_until(time);
        submit("-n4 -t 10");
    }
    assert_int_equal(large->started, HOUR);
}

TEST(adaptive_lets_a_nice_job_give_way_for_three_days_and_no_longer)
{
    given(POOL);
    submit("-n4 -t 60");
    struct test_job *modest = submit("-n4 -t 1 --nice=100");
    for (seconds time = 30 * MINUTE; time < 4 * DAY; time += HOUR) {
        run_until(time);
        submit("-n4 -t 60");
    }
    assert_int_equal(modest->started, 3 * DAY);
}

/* ---- Reservations ---- */

static const char *reserve(struct reservation reservation, const char *nodes, uint32_t count)
{
    struct error err = {0};
    reservation.start_time += EPOCH;
    reservation.end_time += EPOCH;
    reservation.users = reservation.users ? reservation.users : "root";
    reservation.accounts = "";
    assert_int_equal(cluster_select_nodes(world.cluster, nodes, &reservation.nodes, &err), 0);
    if (sched_fit_reservation(world.sched, &reservation, count, &err) == 0)
        sched_set_reservation(world.sched, &reservation);
    bitset_free(&reservation.nodes);
    run_pass();
    return arena_strdup(&world.arena, err.message);
}

TEST(no_job_runs_into_maintenance)
{
    given(POOL);
    reserve((struct reservation){"down", HOUR, 2 * HOUR, .maintenance = true}, "ALL", 0);
    struct test_job *slow = submit("-t 61");
    assert_true(is_running(submit("-t 60")));
    assert_string_equal(reason_of(slow), "ReqNodeNotAvail, Reserved for maintenance");
    assert_int_equal(expected_start(slow), 2 * HOUR);
    run_until(DAY);
    assert_int_equal(slow->started, 2 * HOUR);
}

TEST(no_start_is_promised_to_a_job_that_outlasts_the_gaps_of_a_recurring_reservation)
{
    given(POOL);
    reserve((struct reservation){"nightly", HOUR, 2 * HOUR, .period = DAY}, "ALL", 0);
    assert_int_equal(expected_start(submit("-t 23:00:00")), 2 * HOUR);
    assert_int_equal(world.warnings.lines.count, 0);
    struct test_job *slow = submit("-t 23:01:00");
    assert_int_equal(expected_start(slow), -1);
    assert_int_equal(world.warnings.lines.count, 1);
    seconds start;
    assert_null(sched_forecast(world.sched, &held("-t 2-0")->job, &start));
}

TEST(a_job_that_waits_for_maintenance_leaves_the_booking_to_the_next)
{
    given("SchedulerPolicy=easy\n" POOL);
    reserve((struct reservation){"down", DAY, 2 * DAY, .maintenance = true}, "ALL", 0);
    submit("-n2 -t 10");
    submit("-n4 -t 3-0");
    struct test_job *wide = submit("-n4 -t 10");
    assert_false(is_running(submit("-n1 -t 20")));
    assert_string_equal(reason_of(wide), "Resources");
}

TEST(a_trial_is_held_up_by_a_job_in_a_reservation_only_on_its_nodes)
{
    given("SchedulerPolicy=fcfs\nNodeName=n[1-3] CPUs=4");
    reserve((struct reservation){"course", 0, DAY, .users = "u1"}, "n1", 0);
    submit("--reservation=course --exclusive -t 60");
    assert_false(is_running(submit("--reservation=course -t 60")));
    submit("-w n2 --exclusive -t 60");
    struct test_job *wide = submit("-N2 -t 60"), *narrow = held("-N1 -t 60");
    struct inquiry *inquiry = inquiry_open(world.sched, &wide->job);
    assert_int_equal(inquiry_try(inquiry, &narrow->job, AFRESH).start, EPOCH);
    inquiry_close(inquiry);
    finish(wide);
    assert_true(is_running(submit("-N1 -t 60")));
}

TEST(a_reservation_is_for_its_users_while_it_lasts)
{
    given("NodeName=n[1-2] CPUs=4");
    submit("-n1 -w n1 -t 90");
    struct reservation course = {"course", HOUR, 2 * HOUR, .users = "u1,u3"};
    assert_contains(reserve(course, "n1", 0), "Requested nodes are busy");
    assert_contains(reserve(course, "ALL", 2), "asked for 2 nodes, and 1 are up and free");
    assert_string_equal(reserve(course, "ALL", 1), "");
    assert_contains(reserve((struct reservation){"other", .end_time = DAY}, "n2", 0),
                    "n2 is in course");

    struct test_job *inside = submit("--reservation=course -t 600");
    assert_string_equal(reason_of(inside), "Reservation");
    assert_int_equal(expected_start(inside), HOUR);
    assert_contains(refusal("--reservation=course -N2"), "does not fit on those nodes");
    assert_contains(refusal("--reservation=nope"), "Requested reservation is invalid");
    world.uid = 2;
    assert_contains(refusal("--reservation=course"), "Access denied");
    struct test_job *outside = submit("-w n2 -t 90");

    assert_string_equal(reason_of(outside), "ReqNodeNotAvail, Reserved for other jobs");

    run_until(HOUR);
    assert_string_equal(nodes_of(inside), "n2");
    assert_int_equal(inside->job.time_limit, HOUR);
    assert_false(is_running(outside));
    sched_remove_reservation(world.sched, "course");
    run_pass();
    assert_true(is_running(outside));
}

/* ---- Placement policies ---- */

static double prefer_the_most_free_memory(const struct berth_candidate *candidate)
{
    assert_string_equal(candidate->resources[1]->kind, "memory");
    assert_in_range(candidate->resources[1]->wanted, 100, 500);
    return -(double)candidate->resources[1]->free;
}

static const char *choice_of(const char *policy, berth_placement_function *plugin)
{
    given("PlacementPolicy=%s\nNodeName=n[1-3] CPUs=8 RealMemory=1000\n"
          "NodeName=n4 CPUs=8 RealMemory=9000",
          policy);
    world.cluster->partitions.at[0]->placement_plugin = plugin;
    world_restart();
    submit("-w n1 -c2 --mem=500");
    submit("-w n2 -c6 --mem=500");
    submit("-w n4 -c4 --mem=500");
    return nodes_of(submit("-c1 --mem=100"));
}

TEST(each_placement_policy_has_its_own_choice)
{
    assert_string_equal(choice_of("first", NULL), "n1");
    assert_string_equal(choice_of("pack", NULL), "n2");
    assert_string_equal(choice_of("fragment", NULL), "n2");
    assert_string_equal(choice_of("dominant", NULL), "n3");
    assert_string_equal(choice_of("first", prefer_the_most_free_memory), "n4");
}
