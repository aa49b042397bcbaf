/* Rules about the set of nodes, and the packing of jobs that have none. */
#include "world.h"

#define NODE "CPUs=32 RealMemory=1000 Gres=gpu:4"

/* Zone a has the racks r1 (n1-n4) and r2 (n5-n8), and zone b has r3 (n9-n12). */
static void given_racks(const char *more)
{
    given("TopologyLevels=zone,rack\n"
          "NodeName=n[1-4] " NODE " Labels=zone:a,rack:r1\n"
          "NodeName=n[5-8] " NODE " Labels=zone:a,rack:r2\n"
          "NodeName=n[9-12] " NODE " Labels=zone:b,rack:r3\n%s",
          more);
}

static struct test_job *block(const char *nodes, int minutes)
{
    return submit("-w %s --exclusive -t%d", nodes, minutes);
}

TEST(four_gpus_split_over_two_racks_do_not_serve_a_job_for_one_rack)
{
    given("TopologyLevels=rack\nNodeName=a[1-2] CPUs=8 Gres=gpu:2 Labels=rack:r1\n"
          "NodeName=b[1-2] CPUs=8 Gres=gpu:2 Labels=rack:r2");
    block("a1", 20);
    block("b1", 10);
    struct test_job *job = submit("-G4 --within=rack -t5");
    assert_string_equal(reason_of(job), "Resources");
    assert_int_equal(expected_start(job), 10 * MINUTE);
    assert_string_equal(nodes_of(submit("-G4 -t5")), "a2,b2");
    run_until(10 * MINUTE);
    assert_string_equal(nodes_of(job), "b[1-2]");
}

TEST(a_job_takes_the_tightest_domain_that_holds_it)
{
    given_racks("");
    block("n5", 60);
    block("n[9-10]", 60);
    assert_string_equal(nodes_of(submit("-N2 --exclusive --within=rack")), "n[11-12]");
    assert_string_equal(nodes_of(submit("-N2 --exclusive --within=zone")), "n[6-7]");
}

TEST(levels_need_not_nest)
{
    given("NodeName=n1 Labels=rack:r1,power:p1\nNodeName=n2 Labels=rack:r1,power:p2\n"
          "NodeName=n3 Labels=rack:r2,power:p1\nNodeName=n[4-5] Labels=rack:r2,power:p2");
    assert_string_equal(nodes_of(submit("-N2 --within=rack,power")), "n[4-5]");
    assert_contains(refusal("-N3 --within=rack,power"), "--within=rack with --within=power");
}

TEST(a_node_without_the_label_is_in_no_domain)
{
    given("TopologyLevels=rack\nNodeName=bare[1-2]\nNodeName=n[1-2] Labels=rack:r1\n"
          "PartitionName=all Nodes=ALL Default=YES\nPartitionName=bare Nodes=bare[1-2]");
    block("n1", 10);
    struct test_job *job = submit("-N2 -t5 --within=rack");
    assert_int_equal(expected_start(job), 10 * MINUTE);
    assert_string_equal(nodes_of(submit("-t5 --within=rack")), "n2");
    assert_contains(refusal("-p bare --within=rack"), "has a label for rack");
    assert_contains(refusal("-w bare1 --within=rack"), "names a node in no rack");
    assert_contains(refusal("-N3 --within=rack"),
                    "--within=rack leaves out the nodes that are in no rack: bare[1-2]");
    assert_true(is_running(submit("-p bare -N2 --prefer-within=rack@10")));

    given(
        "TopologyLevels=rack\nNodeName=bare\nNodeName=a Labels=rack:r1\nNodeName=b Labels=rack:r2");
    assert_contains(refusal("-N2 --within=rack"), "can give it 1; --within=rack leaves out");
}

TEST(a_job_waits_for_a_domain_that_is_down_only_if_no_other_will_do)
{
    given("NodeName=a[1-3] Labels=switch:s1\nNodeName=b[1-2] Labels=switch:s2\n"
          "NodeName=c[1-2] Labels=switch:s3");
    for (int i = 1; i <= 3; i++)
        set_up(arena_printf(&world.arena, "a%d", i), false);
    struct test_job *large = submit("-N3 -t5 --within=switch");
    assert_string_equal(reason_of(large), "ReqNodeNotAvail, UnavailableNodes:a[1-3]");
    assert_string_equal(nodes_of(submit("-N2 --within=switch")), "b[1-2]");
    for (int i = 1; i <= 3; i++)
        set_up(arena_printf(&world.arena, "a%d", i), true);
    assert_string_equal(nodes_of(large), "a[1-3]");
}

TEST(rules_that_could_never_hold_are_refused_by_name)
{
    static const char *const cases[][2] = {
        {"--within=row", "--within=row: there is no level row, only zone, rack, host"},
        {"--prefer-within=row@5", "there is no level row"},
        {"-N2 --within=rack --across=rack", "--within=rack contradicts --across=rack"},
        {"-N2 --within=rack --across=zone", "--within=rack contradicts --across=zone"},
        {"-N5 --within=rack", "5 nodes in one rack, and the largest, rack:r1, can give it 4"},
        {"--gpus=2 --within=rack --across=zone", "--within=rack contradicts --across=zone"},
        {"-N5 --gpus=5 --within=rack", "that takes 5 nodes in one rack"},
        {"-G20 --within=rack", "20 GPUs in one rack"},
        {"-N2 --within=host", "--within=host"},
        {"-N10 --across=zone", "--across=zone: its workers cannot be dealt"},
        {"-N2 --across=numa", "numa is within a node"},
        {"-N5 --segment=2", "5 nodes cannot be cut into segments"},
        {"-N1 : -N5 --within=rack", "part 1: "},
        {"-w n[4-5] --within=rack", "--within=rack"},
    };
    given_racks("");
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        assert_contains(refusal("%s", cases[i][0]), cases[i][1]);
    assert_string_equal(refusal("-N4 --within=zone --across=rack"), "");
    assert_string_equal(refusal("-N10 --across=zone:2"), "");
}

TEST(a_range_of_nodes_shrinks_to_stay_in_a_rack)
{
    given_racks("");
    block("n[1-2,5,9-10]", 60);
    assert_string_equal(nodes_of(submit("-N2-4 --exclusive --within=rack")), "n[6-8]");
    assert_string_equal(nodes_of(submit("-N2-4 --exclusive --prefer-within=rack")), "n[3-4]");
}

TEST(workers_are_spread_whether_or_not_nodes_are_named)
{
    given_racks("");
    struct test_job *tasks = submit("-n7 --across=rack");
    assert_string_equal(nodes_of(tasks), "n[1,5,9]");
    assert_string_equal(each(tasks, "tasks"), "3,2,2");
    assert_string_equal(each(submit("-n3 --across=rack:3"), "tasks"), "1,1,1");
    assert_string_equal(each(submit("-G4 --across=zone"), "gpus"), "2,2");

    given_racks("");
    block("n[10-12]", 10);
    struct test_job *strict = submit("-N4 --exclusive -t5 --across=zone");
    assert_int_equal(expected_start(strict), 10 * MINUTE);
    struct test_job *loose = submit("-N4 --exclusive -t5 --prefer-across=zone");
    assert_contains(nodes_of(loose), ",9]");
    assert_string_equal(loose->relaxed, "--prefer-across=zone");
}

TEST(segments_lie_whole_in_their_domains)
{
    given_racks("");
    block("n[1,5,9-11]", 10);
    struct test_job *job = submit("-N6 --exclusive -t5 --segment=2");
    assert_int_equal(expected_start(job), 10 * MINUTE);
    assert_string_equal(nodes_of(submit("-N6 --exclusive -t5 --segment=3")), "n[2-4,6-8]");
}

TEST(each_part_has_its_own_rules)
{
    given_racks("");
    block("n[1,5-6,9-11]", 10);
    assert_string_equal(
        nodes_of(submit("-N2 --exclusive --within=rack : -N3 --exclusive --within=rack")),
        "n[2-4,7-8]");
}

/* ---- Soft rules ---- */

TEST(a_preference_is_held_out_for_and_then_widened_by_one_level)
{
    given_racks("");
    block("n[1-2,5-6,9-10]", 60);
    struct test_job *job = submit("-N4 --exclusive -t120 --prefer-within=rack@10");
    assert_string_equal(reason_of(job), "Resources");
    assert_int_equal(expected_start(job), 10 * MINUTE);
    run_until(HOUR);
    assert_int_equal(job->started, 10 * MINUTE);
    assert_string_equal(nodes_of(job), "n[3-4,7-8]");
    assert_string_equal(job->relaxed, "--prefer-within=rack@00:10:00");
    assert_int_equal(job->topology_wait, 10 * MINUTE);
}

TEST(only_the_time_that_a_job_could_have_run_counts_as_waiting_for_topology)
{
    given_racks("");
    block("n[1-2]", 8);
    block("n[3-4,7-8]", 5);
    block("n[5-6,9-12]", 60);
    struct test_job *job = submit("-N4 --exclusive -t5 --prefer-within=rack@30");
    run_until(9 * MINUTE);
    assert_string_equal(nodes_of(job), "n[1-4]");
    assert_string_equal(job->relaxed, "");
    assert_int_equal(job->topology_wait, 3 * MINUTE);
}

TEST(equal_jobs_give_way_each_in_its_own_time)
{
    given_racks("");
    block("n[1-3,5-7,9-12]", 600);
    struct test_job *first = submit("-N2 --exclusive -t1 --prefer-within=rack@10");
    run_until(5 * MINUTE);
    struct test_job *second = submit("-N2 --exclusive -t1 --prefer-within=rack@10");
    struct test_job *hard = submit("-N2 --exclusive -t1 --within=rack");
    run_until(HOUR);
    assert_int_equal(first->started, 10 * MINUTE);
    assert_int_equal(second->started, 15 * MINUTE);
    assert_int_equal(hard->started, -1);
}

TEST(only_the_rule_that_cannot_be_met_is_relaxed)
{
    given_racks("");
    block("n[5-12]", 60);
    struct test_job *job = submit("-n4 --prefer-within=rack --prefer-across=zone");
    assert_string_equal(job->relaxed, "--prefer-across=zone");
}

TEST(nobody_holds_out_for_what_could_never_be)
{
    given_racks("");
    struct test_job *job = submit("-N6 --prefer-within=rack@60");
    assert_contains(world.warnings.lines.at[0], "will not wait");
    assert_string_equal(nodes_of(job), "n[1-6]");
}

TEST(a_preference_that_contradicts_a_rule_gives_way_in_every_partition)
{
    given_racks("PartitionName=one Nodes=n[1-4] Default=YES\nPartitionName=two Nodes=n[5-12]");
    block("n[1-4]", 60);
    struct test_job *job = submit("-p one,two -N2 --within=rack --prefer-across=rack@10");
    assert_string_equal(nodes_of(job), "n[5-6]");
    job = submit("-p one,two --apart=db@rack --prefer-near=db@rack@10");
    assert_string_equal(job->relaxed, "--prefer-near=db@rack@00:10:00");
}

TEST(a_job_that_may_break_its_rules_does_so_only_if_it_must)
{
    given_racks("");
    block("n[1-3,5-7,9-12]", 60);
    struct test_job *job = held("-N2 --within=rack");
    sched_forget(world.sched, &job->job);
    job->job.may_break_rules = true;
    sched_adopt(world.sched, &job->job, job->spec);
    sched_enqueue(world.sched, &job->job);
    run_pass();
    assert_string_equal(nodes_of(job), "n[4,8]");
    assert_string_equal(job->relaxed, "--within=rack");
}

TEST(a_forecast_allows_for_patience)
{
    given_racks("");
    block("n[1-3,5-7,9-12]", 60);
    for (int minutes = 10; minutes < 100; minutes += 80) {
        seconds start;
        struct test_job *job = held("-N2 --exclusive -t5 --prefer-within=rack@%d", minutes);
        allocation_destroy(sched_forecast(world.sched, &job->job, &start));
        assert_int_equal(start - EPOCH, MIN(minutes, 60) * MINUTE);
    }
}

/* Three switches of four nodes, whose names alternate between them. */
static void given_switches(const char *more)
{
    given("NodeName=n[1,4,7,10] " NODE " Labels=switch:s1\n"
          "NodeName=n[2,5,8,11] " NODE " Labels=switch:s2\n"
          "NodeName=n[3,6,9,12] " NODE " Labels=switch:s3\n%s",
          more);
}

TEST(the_wait_for_few_switches_is_capped_by_the_site)
{
    static const struct {
        const char *option;
        int minutes;
    } cases[] = {{"2", 20}, {"2@5", 5}, {"2@60", 20}, {"2@0", 0}, {"3", 0}};
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        given_switches("SchedulerParameters=max_switch_wait=1200");
        block("n[1-6]", 600);
        struct test_job *job = submit("-N5 --exclusive -t600 --switches=%s", cases[i].option);
        run_until(HOUR);
        assert_int_equal(job->started, cases[i].minutes * MINUTE);
        assert_string_equal(job->relaxed, *cases[i].option == '2' ? "--switches=2" : "");
    }
}

/* ---- Jobs with no rule ---- */

TEST(small_jobs_leave_whole_racks_for_large_ones)
{
    given_switches("");
    for (int i = 0; i < 12; i++)
        assert_string_equal(nodes_of(submit("-G1")), ((const char *[]){"n1", "n4", "n7"})[i / 4]);
    assert_string_equal(nodes_of(submit("-N4 --gres=gpu:4 --switches=1")), "n[2,5,8,11]");
    assert_string_equal(nodes_of(submit("-N4 --gres=gpu:4 --switches=1")), "n[3,6,9,12]");
}

TEST(packing_follows_the_domains_that_are_in_use_on_a_large_cluster_too)
{
    struct buf conf = {0};
    for (int node = 0; node < 200; node++)
        buf_printf(&conf, "NodeName=n%03d " NODE " Labels=rack:r%d\n", node, node % 10);
    given("TopologyLevels=rack\n%s", buf_text(&conf));
    buf_free(&conf);
    block("n197", 60);
    assert_string_equal(nodes_of(submit("-G1")), "n007");
    assert_string_equal(nodes_of(submit("-N3 --exclusive")), "n[017,027,037]");
}

TEST(weights_go_before_packing)
{
    given("TopologyLevels=rack\nNodeName=a[1-4] Weight=9 Labels=rack:r1\n"
          "NodeName=b1 Labels=rack:r2\nNodeName=c[1-2] Labels=rack:r3\nNodeName=d1 Labels=rack:r4");
    block("a1", 60);
    block("c1", 60);
    assert_string_equal(nodes_of(submit("-N2")), "b1,c2");
    assert_string_equal(nodes_of(submit("--within=rack")), "d1");
}

TEST(a_job_too_large_for_a_domain_takes_as_few_as_it_can)
{
    given_switches("");
    block("n[1,4]", 60);
    assert_string_equal(nodes_of(submit("-N6 --exclusive")), "n[2,5,7-8,10-11]");
}

/* ---- With the plan, reservations and preemption ---- */

TEST(small_jobs_cannot_starve_a_job_that_needs_a_whole_rack)
{
    given_racks("");
    for (int i = 0; i < 12; i++)
        submit("-w n%d --exclusive -t%d", i + 1, 10 + 10 * (i % 4) + i / 4);
    struct test_job *job = submit("-N4 --exclusive -t60 --within=rack");
    assert_string_equal(estimate_of(job, 0)->nodelist, "n[1-4]");
    for (int minute = 1; minute <= 40; minute++) {
        for (int i = 0; i < 4; i++)
            enqueue("-G4 -t15 --nice=10");
        run_until(minute * MINUTE);
    }
    assert_int_equal(job->started, 40 * MINUTE);
    assert_string_equal(nodes_of(job), "n[1-4]");
}

TEST(a_booking_moves_to_a_rack_that_empties_early)
{
    given_racks("");
    block("n[1-4]", 30);
    block("n[5-8]", 60);
    struct test_job *early = block("n9", 90);
    block("n10", 10);
    struct test_job *job = submit("-N4 --exclusive -t60 --within=rack");
    assert_int_equal(expected_start(job), 30 * MINUTE);
    finish(early);
    assert_int_equal(expected_start(job), 10 * MINUTE);
}

TEST(rules_hold_inside_a_reservation)
{
    given_racks("");
    struct reservation reservation = {.name = "class",
                                      .start_time = EPOCH,
                                      .end_time = EPOCH + DAY,
                                      .users = "u1000",
                                      .accounts = ""};
    for (size_t node = 2; node < 7; node++)
        bitset_add(&reservation.nodes, node);
    sched_set_reservation(world.sched, &reservation);
    bitset_free(&reservation.nodes);
    world.uid = 1000;
    assert_contains(refusal("-N4 --reservation=class --within=rack"), "reservation class");
    assert_string_equal(nodes_of(submit("-N3 -t5 --reservation=class --within=rack")), "n[5-7]");
    assert_string_equal(each(submit("-n4 -t5 --reservation=class --across=rack"), "tasks"), "2,2");
}

TEST(a_job_for_one_rack_preempts_in_one_rack)
{
    given_switches("PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\n"
                   "PartitionName=shared Nodes=ALL Default=YES\n"
                   "PartitionName=owner Nodes=ALL PriorityTier=2 PreemptMode=OFF");
    for (int node = 4; node <= 12; node++)
        submit("-w n%d --gres=gpu:4 -p %s", node, node == 4 || node == 6 ? "owner" : "shared");
    struct test_job *job = submit("-p owner -N4 --gres=gpu:4 --within=switch");
    run_until(MINUTE);
    assert_string_equal(nodes_of(job), "n[2,5,8,11]");
    for (int node = 4; node <= 12; node++)
        assert_int_equal(world.jobs.at[node - 4]->preempted_by != 0, node % 3 == 2);
}
