/* Volumes, bandwidth and tags: what binds jobs on different nodes to each other. */
#include "sched/commons/snags.h"
#include "sched/scheduler.h"
#include "world.h"

/* Three racks of two nodes, the first two in one zone; and a node with no label. */
#define RACKS                                                                                      \
    "TopologyLevels=zone,rack\nPlacementPolicy=first\n"                                            \
    "NodeName=DEFAULT CPUs=4 RealMemory=4096\n"                                                    \
    "NodeName=n[1-2] Labels=zone:a,rack:r1\n"                                                      \
    "NodeName=n[3-4] Labels=zone:a,rack:r2\n"                                                      \
    "NodeName=n[5-6] Labels=zone:b,rack:r3\n"                                                      \
    "NodeName=n7\n"
#define UPLINKS                                                                                    \
    "DomainName=rack:r1 Bandwidth=100G\nDomainName=rack:r2 Bandwidth=100G\n"                       \
    "DomainName=rack:r3 Bandwidth=100G\n"
#define BACKFILL "SchedulerType=sched/backfill\n"
#define TIERS                                                                                      \
    "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\n"                                    \
    "PartitionName=low Nodes=ALL Default=YES PriorityTier=1\n"                                     \
    "PartitionName=high Nodes=ALL PriorityTier=2 PreemptMode=OFF\n"

/* What keeps the job from starting now, in sentences. */
static const char *snags_of(const struct test_job *job)
{
    struct ticket *ticket = job->job.ticket;
    struct demand *demand = ticket->request->demands.at[0];
    struct view view = attempt_view(world.sched, ticket, demand);
    view.span = (struct span){PRESENT, world.sched->now + 1};
    snag_vec snags = {0};
    snags_find(world.sched, &view, demand, &snags);
    struct buf text = {0};
    vec_each (snag, &snags) {
        buf_separate(&text, ". ");
        snag_format(snag, &text);
    }
    snags_free(&snags);
    return arena_take(&world.arena, &text);
}

/* ---- Volumes ---- */

TEST(a_volume_on_one_host_keeps_its_jobs_there)
{
    given(RACKS "VolumeName=scratch Nodes=n4\n");
    struct test_job *first = submit("--volume=scratch -c4 -t10");
    struct test_job *second = submit("--volume=scratch -t10");
    assert_string_equal(nodes_of(first), "n4");
    assert_string_equal(reason_of(second), "Resources");
    assert_int_equal(expected_start(second), 10 * MINUTE);
    finish(first);
    assert_string_equal(nodes_of(second), "n4");

    set_up("n4", false);
    assert_string_equal(reason_of(submit("--volume=scratch")),
                        "ReqNodeNotAvail, UnavailableNodes:n4");
}

TEST(what_a_volume_could_never_serve_is_refused)
{
    given(RACKS "VolumeName=scratch Nodes=n4\nVolumeName=data Nodes=n[1-3] Bandwidth=10G\n");
    assert_contains(refusal("--volume=scrach"), "no volume scrach; did you mean scratch?");
    assert_contains(refusal("--volume=scratch -N2"), "volume scratch is reached only from n4");
    assert_contains(refusal("--volume=scratch -w n1"), "volume scratch is reached only from n4");
    assert_contains(refusal("--volume=scratch,data"), "volume data is reached only from n[1-3]");
    assert_contains(refusal("--volume=data:1G,data:2G"), "names data twice");
    assert_contains(refusal("--volume=data:4G -N3"),
                    "--volume=data:4G needs 12G of volume data, which has 10G");
    assert_contains(refusal("--volume=data:6G : --volume=data:6G"), "needs 12G of volume data");
    assert_string_equal(refusal("--volume=data:5G -N2"), "");
}

TEST(a_volume_is_charged_for_each_node)
{
    given(RACKS BACKFILL "VolumeName=data Nodes=ALL Bandwidth=10G\n");
    struct test_job *first = submit("--volume=data:2G -N2 -t10");
    struct test_job *ranged = submit("--volume=data:2G -N2-6 -t20");
    assert_string_equal(each(ranged, "tasks"), "1,1,1");

    struct test_job *third = submit("--volume=data:4G -t10");
    assert_string_equal(reason_of(third), "Resources");
    assert_string_equal(snags_of(third), "--volume=data:4G needs 4G of volume data, which has 0 "
                                         "free of 10G; it is used by jobs 1, 2");
    assert_int_equal(expected_start(third), 10 * MINUTE);
    assert_true(is_running(submit("--volume=data")));
    finish(first);
    assert_true(is_running(third));
}

TEST(tasks_crowd_onto_as_few_nodes_as_a_volume_can_feed)
{
    given(RACKS "VolumeName=data Nodes=ALL Bandwidth=10G\n");
    assert_string_equal(each(submit("--volume=data:5G -n6 --spread-job -t10"), "tasks"), "3,3");
    assert_contains(refusal("--volume=data:5G -n9"), "needs 15G of volume data");
}

TEST(backfill_leaves_a_booking_its_share_of_a_volume)
{
    given(RACKS BACKFILL "VolumeName=data Nodes=ALL Bandwidth=10G\n");
    submit("--volume=data:5G -t10");
    struct test_job *greedy = submit("--volume=data:10G -t10");
    assert_false(is_running(submit("--volume=data:1G -t11")));
    assert_true(is_running(submit("--volume=data:1G -t10")));
    run_until(10 * MINUTE);
    assert_true(is_running(greedy));
}

/* ---- Bandwidth ---- */

TEST(the_bandwidth_of_a_node_is_shared_out)
{
    given("PlacementPolicy=first\n"
          "NodeName=n1 CPUs=8 RealMemory=9 Bandwidth=100G MemoryBandwidth=1T\n"
          "NodeName=n2 CPUs=8 RealMemory=9 Bandwidth=25G MemoryBandwidth=2T\n");
    struct test_job *first = submit("--bandwidth=80G -t10");
    assert_string_equal(nodes_of(submit("--bandwidth=25G -t20")), "n2");
    struct test_job *third = submit("--bandwidth=25G -t10");
    assert_int_equal(expected_start(third), 10 * MINUTE);
    assert_string_equal(nodes_of(submit("--mem-bandwidth=600G")), "n1");
    assert_string_equal(nodes_of(submit("--mem-bandwidth=600G")), "n2");
    finish(first);
    assert_string_equal(nodes_of(third), "n1");
    assert_contains(refusal("--bandwidth=200G"),
                    "asked for 200G of bandwidth on a node, and the most is 100G (n1)");
    assert_contains(refusal("--mem-bandwidth=3T"), "3T of memory bandwidth");
}

TEST(two_jobs_whose_bandwidth_would_overfill_an_uplink_run_in_turn)
{
    given(RACKS UPLINKS);
    struct test_job *first = submit("-N4 -w n[1-4] --bandwidth=40G -t10");
    struct test_job *second = submit("-N4 -w n[1-4] --bandwidth=40G -t10");
    assert_true(is_running(first));
    assert_string_equal(reason_of(second), "Resources");
    assert_contains(snags_of(second), "--bandwidth=40G needs 80G of the uplink of rack:r1, which "
                                      "has 20G free of 100G; it is used by job 1");
    assert_int_equal(expected_start(second), 10 * MINUTE);
    assert_string_equal(nodes_of(submit("-N2 --bandwidth=400G")), "n[1-2]");
    finish(first);
    assert_true(is_running(second));
}

TEST(a_job_goes_round_a_full_uplink)
{
    given(RACKS UPLINKS);
    submit("-w n[1,7] -N2 -c4 --bandwidth=100G");
    assert_string_equal(nodes_of(submit("-N4 --bandwidth=50G")), "n[3-6]");
    assert_false(is_running(submit("-N2 -w n2 -x n1 --bandwidth=1G")));
}

TEST(the_parts_of_a_job_share_its_uplinks)
{
    given(RACKS UPLINKS);
    assert_contains(refusal("-w n1 --bandwidth=200G : -w n3 --bandwidth=200G"),
                    "needs 200G of the uplink of rack:r1, which has 100G");
    assert_string_equal(nodes_of(submit("-w n3 -c4 --bandwidth=200G : -c4 --bandwidth=200G")),
                        "n[3-4]");
}

TEST(traffic_that_no_uplink_could_carry_is_refused)
{
    given(RACKS UPLINKS);
    assert_contains(refusal("-N3 -w n[1-3] --bandwidth=200G"),
                    "--bandwidth=200G needs 200G of the uplink of rack:r1, which has 100G");
    assert_contains(refusal("-N3 --bandwidth=200G"), "and no other nodes do better");
    assert_string_equal(refusal("-N3 --bandwidth=100G"), "");
}

/* ---- Tags ---- */

TEST(a_job_waits_for_one_to_be_near)
{
    static const char *const policies[] = {"adaptive", "easy", "conservative", "fcfs"};
    for (size_t i = 0; i < ARRAY_LEN(policies); i++) {
        given(RACKS "SchedulerPolicy=%s\n", policies[i]);
        struct test_job *client = submit("--near=db@rack -c4 -t10");
        assert_string_equal(reason_of(client), "Resources");
        assert_contains(snags_of(client), "waits for a job with --tag=db");
        assert_string_equal(nodes_of(submit("--tag=db -w n5 -t60")), "n5");
        assert_string_equal(nodes_of(client), "n6");

        struct test_job *second = submit("--near=db@rack -c4 -t10");
        assert_contains(snags_of(second),
                        "in a rack that runs that tag, which is carried by job 2");
        assert_int_equal(expected_start(second), 10 * MINUTE);
        run_until(10 * MINUTE);
        assert_string_equal(nodes_of(second), "n6");
    }
}

TEST(a_job_is_booked_beside_a_booking)
{
    given(RACKS BACKFILL);
    submit("-w n3 -c4 -t10");
    submit("--tag=db -w n3 -c4 -t60");
    struct test_job *client = submit("--near=db@rack -t10");
    assert_int_equal(expected_start(client), 10 * MINUTE);
    run_until(10 * MINUTE);
    assert_string_equal(nodes_of(client), "n4");
}

TEST(a_booking_lapses_with_the_job_that_it_was_near)
{
    given(RACKS BACKFILL);
    struct test_job *db = submit("--tag=db -w n3 -t60");
    submit("-w n4 -c4 -t10");
    struct test_job *client = submit("--near=db@rack -c4 -t10");
    assert_int_equal(expected_start(client), 10 * MINUTE);
    submit("-w n3 -t60");
    finish(db);
    assert_int_equal(expected_start(client), -1);
    run_until(HOUR);
    assert_int_equal(client->started, -1);
}

TEST(a_job_with_the_tag_may_be_the_first)
{
    given(RACKS);
    submit("-w n[1-2] -c4 -N2 -t5");
    assert_string_equal(nodes_of(submit("--tag=ring --near=ring@rack -c4 -t60")), "n3");
    run_until(5 * MINUTE);
    assert_string_equal(nodes_of(submit("--tag=ring --near=ring@rack -c4 -t60")), "n4");
    assert_false(is_running(submit("--tag=ring --near=ring@rack -c4 -t60")));
}

TEST(apart_binds_in_both_directions)
{
    given(RACKS);
    submit("--tag=noisy -w n1");
    struct test_job *quiet = submit("--apart=noisy@rack -x n[5-7]");
    assert_string_equal(nodes_of(quiet), "n3");
    struct test_job *late = submit("--tag=noisy -w n4");
    assert_false(is_running(late));
    assert_contains(snags_of(late), "--tag=noisy is kept off the nodes that have room, by the "
                                    "--apart of job 2");
    assert_true(is_running(submit("-w n4")));
    finish(quiet);
    assert_true(is_running(late));
}

TEST(apart_holds_over_the_whole_of_a_booking)
{
    static const char *const pairs[][2] = {{"--tag=x", "--apart=x@rack"},
                                           {"--apart=x@rack", "--tag=x"}};
    for (size_t i = 0; i < ARRAY_LEN(pairs); i++) {
        given(RACKS BACKFILL);
        submit("-w n1 -c4 -t10");
        struct test_job *booked = submit("%s -w n1 -t10", pairs[i][0]);
        struct test_job *longer = submit("%s -w n2 -t11", pairs[i][1]);
        assert_false(is_running(longer));
        assert_int_equal(expected_start(longer), 20 * MINUTE);
        assert_true(is_running(submit("%s -w n2 -t10", pairs[i][1])));
        run_until(HOUR);
        assert_int_equal(booked->started, 10 * MINUTE);
        assert_int_equal(longer->started, 20 * MINUTE);
    }
}

TEST(time_min_takes_the_gap_before_a_booking_that_it_must_be_apart_from)
{
    given(RACKS BACKFILL);
    submit("-w n1 -c4 -t10");
    submit("--tag=x -w n1 -t10");
    struct test_job *job = submit("--apart=x@rack -w n2 -t60 --time-min=5");
    assert_true(is_running(job));
    assert_int_equal(job->job.time_limit, 10 * MINUTE);
}

TEST(ties_combine_with_the_rules_of_topology)
{
    given(RACKS UPLINKS);
    submit("--tag=db -w n1");
    assert_string_equal(nodes_of(submit("-N2 --within=rack --near=db@zone --apart=db@host")),
                        "n[3-4]");
    assert_contains(refusal("-N2 --across=rack --bandwidth=200G"), "of the uplink of rack:");
}

TEST(a_node_without_the_label_is_in_no_domain)
{
    given(RACKS);
    submit("--tag=db -w n7");
    assert_false(is_running(submit("--near=db@rack")));
    assert_string_equal(nodes_of(submit("--near=db@host")), "n7");
    assert_contains(refusal("--apart=web@rack -w n7"),
                    "--apart=web@rack leaves out the nodes that are in no rack");
    assert_contains(refusal("--near=db@rack -w n7"), "leaves out the nodes that are in no rack");
}

TEST(tags_belong_to_an_account_or_else_a_user)
{
    given(RACKS);
    static const struct owner others[] = {
        {1000, 1000, "u1000", "elsewhere"}, {1001, 1001, "u1001", ""}, {1002, 1002, "u1002", ""}};
    struct test_job *ours = submit("--tag=db --apart=db@zone -w n1");
    for (size_t i = 0; i < ARRAY_LEN(others); i++) {
        struct test_job *job = held("--tag=db --apart=db@zone -w n1");
        sched_forget(world.sched, &job->job);
        job->job.owner = &others[i];
        sched_adopt(world.sched, &job->job, job->spec);
        sched_enqueue(world.sched, &job->job);
        run_pass();
        assert_true(is_running(job));
    }
    world.uid++;
    struct test_job *colleague = submit("--tag=db --apart=db@zone -w n1");
    assert_false(is_running(colleague));
    finish(ours);
    assert_true(is_running(colleague));
}

TEST(rules_that_contradict_each_other_are_refused)
{
    given(RACKS);
    assert_contains(refusal("--near=db@rack --apart=db@rack"),
                    "--near=db@rack contradicts --apart=db@rack");
    assert_contains(refusal("--near=db@rack --apart=db@zone"),
                    "--near=db@rack contradicts --apart=db@zone");
    assert_string_equal(refusal("--near=db@zone --apart=db@rack"), "");
    assert_string_equal(refusal("--near=db@rack --apart=web@rack"), "");
    assert_contains(refusal("--near=db@row"), "--near=db@row: there is no level row");
    assert_contains(refusal("--apart=db@numa"), "the narrowest level between jobs is host");
}

TEST(soft_rules_hold_out_and_then_give_way)
{
    given(RACKS);
    submit("--tag=db -w n5 -c4 -t60");
    assert_string_equal(nodes_of(submit("--prefer-near=db@rack -c4 -t60")), "n6");
    assert_string_equal(nodes_of(submit("--prefer-apart=db@zone -x n[2-4,7] -t60")), "n1");
    struct test_job *patient = submit("--prefer-near=db@rack@5 -t60");
    assert_false(is_running(patient));
    run_until(10 * MINUTE);
    assert_int_equal(patient->started, 5 * MINUTE);
    assert_true(is_running(submit("--tag=db -w n1")));
}

/* ---- Preemption ---- */

TEST(a_job_preempts_what_it_must_be_apart_from_on_other_nodes)
{
    static const char *const pairs[][2] = {{"--tag=x", "--apart=x@rack"},
                                           {"--apart=x@rack", "--tag=x"}};
    for (size_t i = 0; i < ARRAY_LEN(pairs); i++) {
        given(RACKS TIERS);
        struct test_job *beside = submit("%s -w n2", pairs[i][0]);
        struct test_job *afar = submit("%s -w n3", pairs[i][0]), *plain = submit("-w n1");
        struct test_job *urgent = submit("-p high %s -w n1", pairs[i][1]);
        run_until(MINUTE);
        assert_int_equal(beside->preempted_by, urgent->job.id);
        assert_true(is_running(urgent) && is_running(afar) && is_running(plain));
    }
}

TEST(no_job_is_preempted_where_a_rule_forbids_the_start)
{
    given(RACKS TIERS);
    submit("-p high --tag=x -w n2");
    struct test_job *wrong_rack = submit("-w n1 -c4"), *right_rack = submit("-w n3 -c4");
    struct test_job *urgent = submit("-p high --apart=x@rack -c4 -x n[4-7]");
    run_until(MINUTE);
    assert_string_equal(nodes_of(urgent), "n3");
    assert_true(is_running(wrong_rack) && right_rack->preempted_by);
}

TEST(a_job_spares_the_one_that_it_is_to_be_near)
{
    given(RACKS TIERS);
    struct test_job *db = submit("--tag=db -w n3"), *large = submit("-w n4 -c4");
    struct test_job *urgent = submit("-p high --near=db@rack -c4");
    run_until(MINUTE);
    assert_string_equal(nodes_of(urgent), "n4");
    assert_true(is_running(db) && large->preempted_by);
}

TEST(a_job_preempts_for_an_uplink_or_a_volume)
{
    given(RACKS UPLINKS TIERS "VolumeName=data Nodes=ALL Bandwidth=10G\n");
    struct test_job *talker = submit("-N2 -w n[2,5] --bandwidth=60G");
    struct test_job *modest = submit("-N2 -w n[4,6] --bandwidth=10G --volume=data:1G");
    struct test_job *reader = submit("-w n7 --volume=data:8G");
    struct test_job *urgent = submit("-p high -N2 -w n[1,3] --bandwidth=60G --volume=data:4G");
    run_until(MINUTE);
    assert_true(talker->preempted_by && reader->preempted_by);
    assert_true(is_running(urgent) && is_running(modest));
}
