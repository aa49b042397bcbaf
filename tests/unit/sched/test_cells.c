/* Within a node: links, NUMA domains, and devices that are out of service. */
#include "sched/world.h"

#include "base/text.h"

/* Two sockets of 4 cores. GPUs 0 and 2 are one island, across the sockets, and 1 and 3 another. */
#define CROSSED                                                                                    \
    "Name=gpu Cores=0-3 Links=-1,0,2,0\n"                                                          \
    "Name=gpu Cores=0-3 Links=0,-1,0,4\n"                                                          \
    "Name=gpu Cores=4-7 Links=2,0,-1,0\n"                                                          \
    "Name=gpu Cores=4-7 Links=0,4,0,-1\n"

/* An island on each socket. */
#define PAIRED                                                                                     \
    "Name=gpu Cores=0-3 Links=-1,2,0,0\n"                                                          \
    "Name=gpu Cores=0-3 Links=2,-1,0,0\n"                                                          \
    "Name=gpu Cores=4-7 Links=0,0,-1,2\n"                                                          \
    "Name=gpu Cores=4-7 Links=0,0,2,-1\n"

static void given_node(const char *settings, const char *gres)
{
    char *conf = xasprintf("SchedulerType=sched/backfill\nDefMemPerCPU=1\n"
                           "NodeName=n1 Sockets=2 CoresPerSocket=4 RealMemory=100 Gres=gpu:4%s\n"
                           "PartitionName=main Nodes=ALL Default=YES\n%s",
                           strstr(gres, "nic") ? ",nic:1" : "", settings);
    given_files(conf, gres);
    free(conf);
}

static void drain(const char *devices)
{
    struct bitset set = {0};
    assert_true(bitset_parse(&set, devices, 64));
    sched_set_drained(world.sched, 0, &set);
    bitset_free(&set);
    run_pass();
}

TEST(a_pair_is_the_most_strongly_linked_that_is_free_with_cores_beside_each)
{
    given_node("", CROSSED);
    assert_string_equal(grants_of(submit("-G2 -c2")), "n1 tasks=1 cpus=0,4 mem=2 gpu1 gpu3");
    assert_string_equal(grants_of(submit("-G2 -c2")), "n1 tasks=1 cpus=1,5 mem=2 gpu0 gpu2");
}

TEST(single_gpus_break_the_weakest_pair_and_then_use_it_up)
{
    given_node("", CROSSED);
    assert_contains(grants_of(submit("-G1")), "gpu0");
    assert_contains(grants_of(submit("-G1")), "gpu2");
    assert_contains(grants_of(submit("-G2")), "gpu1 gpu3");
}

TEST(of_equal_pairs_a_job_gets_the_one_with_free_cores_or_a_nic)
{
    given_node("", PAIRED);
    submit("-c3");
    assert_string_equal(grants_of(submit("-G2 -c4")), "n1 tasks=1 cpus=4-7 mem=4 gpu2 gpu3");
    given_node("", PAIRED "Name=nic Cores=4-7\n");
    assert_string_equal(grants_of(submit("--gres=gpu:2,nic:1")),
                        "n1 tasks=1 cpus=4 mem=1 gpu2 gpu3 nic0");
}

TEST(a_numa_domain_and_an_island_are_independent)
{
    given_node("", CROSSED);
    struct test_job *job = submit("-G2 -c4 --within=numa");
    assert_string_equal(grants_of(job), "n1 tasks=1 cpus=0-3 mem=4 gpu0 gpu1");
    struct test_job *linked = submit("-G2 --within=island");
    assert_string_equal(reason_of(linked), "Resources");
    finish(job);
    assert_contains(grants_of(linked), "gpu1 gpu3");
    assert_contains(refusal("--gres=gpu:2 --within=numa,island"), "one of n1 has 4 CPUs, 1 gpu");
}

TEST(what_no_domain_could_hold_is_refused)
{
    given_node("", PAIRED);
    assert_contains(refusal("--gres=gpu:3 --within=island"),
                    "--within=island needs 1 CPUs, 3 gpu in one link island, and no node has that: "
                    "one of n1 has 4 CPUs, 2 gpu");
    assert_contains(refusal("-c5 --within=numa"), "--within=numa needs 5 CPUs in one NUMA domain");
    assert_contains(refusal("--exclusive --within=numa"), "as it takes whole nodes");
    assert_contains(refusal("--gres=gpu:5 --within=numa"), "the most is 4");

    given("NodeName=n1 Sockets=2 CoresPerSocket=4 RealMemory=100 Gres=gpu:4");
    assert_contains(refusal("--within=numa"), "those of n1 are not known: give it Hwloc=");
    assert_contains(refusal("-G2 --within=island"), "or Links= in gres.conf");
    assert_string_equal(refusal("-G1 --within=island"), "");
}

TEST(a_job_for_one_island_is_not_dealt_over_nodes_that_it_did_not_ask_for)
{
    given_files("DefMemPerCPU=1\nNodeName=n[1-2] Sockets=2 CoresPerSocket=4 RealMemory=100 "
                "Gres=gpu:4\nPartitionName=main Nodes=ALL Default=YES\n",
                PAIRED);
    assert_contains(refusal("-G3 --within=island"), "3 gpu in one link island");
    assert_string_equal(refusal("-G4 -N2 --within=island"), "");
    submit("-w n1 --gres=gpu:3");
    submit("-w n2 --gres=gpu:3");
    assert_false(is_running(submit("-G2 --within=island")));
    assert_false(is_running(submit("-n2 --gpus-per-task=1 --within=numa")));
    assert_false(is_running(submit("-G2 --prefer-within=island@10")));
}

TEST(a_booking_keeps_its_domain_from_backfill)
{
    given_node("", PAIRED);
    submit("-c3 -t10");
    submit("-c3 -t30");
    struct test_job *bound = submit("-c4 --within=numa -t10");
    assert_int_equal(expected_start(bound), 600);
    assert_contains(grants_of(submit("-c1 -t60")), "cpus=7 ");
    assert_false(is_running(submit("-c1 -t60")));
    assert_contains(grants_of(submit("-c1 -t10")), "cpus=3 ");
    run_until(600);
    assert_contains(grants_of(bound), "cpus=0-3 ");
}

TEST(a_preemptor_clears_one_domain_and_no_more)
{
    given_node("PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n"
               "PartitionName=high Nodes=ALL PriorityTier=2\n",
               PAIRED);
    struct test_job *jobs[4];
    for (size_t i = 0; i < ARRAY_LEN(jobs); i++)
        jobs[i] = submit("-G1 -c2");
    finish(jobs[0]);
    finish(jobs[3]);
    struct test_job *high = submit("-p high -G2 -c4 --within=numa");
    run_until(60);
    assert_int_equal(!!jobs[1]->preempted_by + !!jobs[2]->preempted_by, 1);
    assert_contains(grants_of(high), jobs[1]->preempted_by ? "cpus=0-3 mem=4 gpu0 gpu1"
                                                           : "cpus=4-7 mem=4 gpu2 gpu3");
}

TEST(a_preference_for_an_island_holds_out_and_then_gives_way)
{
    given_node("", CROSSED);
    submit("-G2 --within=numa -t60");
    struct test_job *patient = submit("-G2 --prefer-within=island@5:00 -t10");
    run_until(299);
    assert_false(is_running(patient));
    run_until(300);
    assert_contains(grants_of(patient), "gpu2 gpu3");
}

TEST(with_one_island_down_jobs_use_the_other_or_wait)
{
    given_node("", PAIRED);
    struct test_job *before = submit("-G1");
    drain("0-1");
    assert_contains(grants_of(before), "gpu0");
    assert_int_equal(sched_node_use(world.sched, 0).device_milli[0], 1000);
    assert_int_equal(sched_node_use(world.sched, 0).device_milli[1], 0);
    finish(before);

    struct test_job *large = submit("-G3 -t5"), *first = submit("-G2 --within=island -t5");
    struct test_job *second = submit("-G2 --within=island -t5");
    assert_string_equal(reason_of(large), "ReqNodeNotAvail, UnavailableNodes:n1");
    assert_contains(grants_of(first), "gpu2 gpu3");
    assert_int_equal(expected_start(second), 300);
    run_until(1000);
    assert_true(second->ended && large->started < 0);
    drain("");
    assert_true(is_running(large));
}

/* ---- At random ---- */

enum {
    ANYWHERE,
    IN_NUMA,
    IN_ISLAND,
};

/* On nodes that are CROSSED, with any NIC on the second socket. The rule is the first part's. */
static void assert_keeps_rule(const struct test_job *job, uint32_t rule)
{
    vec_each (grant, &job->job.allocation->grants) {
        unsigned sockets = 0, islands = 0;
        bitset_each (cpu, &grant->cpu_ids)
            sockets |= 1U << 2 * cpu / world.cluster->nodes.at[grant->node]->cpus;
        vec_each (share, &grant->devices) {
            sockets |= share->device < 2 ? 1 : 2;
            islands |= share->device < 4 ? 1U << share->device % 2 : 0;
        }
        assert_false(!grant->part && rule == IN_NUMA && sockets == 3);
        assert_false(!grant->part && rule == IN_ISLAND && islands == 3);
    }
}

TEST(no_rule_is_broken_and_no_booking_is_missed)
{
    static const char *const options[] = {"", "--within=numa", "--within=island"};
    for (uint64_t seed = 1; seed <= 40; seed++) {
        given_node("SchedulerPolicy=conservative\n", CROSSED);
        random_seed(seed);
        struct test_job *jobs[30];
        uint32_t rules[ARRAY_LEN(jobs)];
        seconds promised[ARRAY_LEN(jobs)];
        for (size_t i = 0; i < ARRAY_LEN(jobs); i++) {
            rules[i] = random_between(ANYWHERE, IN_ISLAND);
            uint32_t cpus = random_between(1, rules[i] == IN_NUMA ? 4 : 6);
            uint32_t gpus = random_between(0, 2), minutes = random_between(1, 9);
            jobs[i] = submit("-c%u --gres=gpu:%u -t%u %s", cpus, gpus, minutes, options[rules[i]]);
            promised[i] = is_running(jobs[i]) ? 0 : expected_start(jobs[i]);
        }
        for (seconds time = 0; time <= 30 * 9 * MINUTE; time += MINUTE) {
            run_until(time);
            for (size_t i = 0; i < ARRAY_LEN(jobs); i++)
                if (is_running(jobs[i]))
                    assert_keeps_rule(jobs[i], rules[i]);
        }
        for (size_t i = 0; i < ARRAY_LEN(jobs); i++)
            assert_in_range(jobs[i]->started, 0, promised[i]);
    }
}

#define ANY_OF(options) (options)[random_between(0, ARRAY_LEN(options) - 1)]

/* The world checks that nothing is given twice. */
TEST(jobs_of_every_shape_keep_to_their_cells_and_off_drained_devices_and_all_run)
{
    static const char *const sizes[] = {"",
                                        "-n3",
                                        "-N2",
                                        "-N1-3 -n5",
                                        "-c3",
                                        "-n2 -c2",
                                        "-O -n6",
                                        "-n2 --hint=nomultithread",
                                        "-n4 --ntasks-per-socket=2"};
    static const char *const devices[] = {"",
                                          "-G3",
                                          "--gres=gpu:2",
                                          "--gpus=0.5",
                                          "--gres=nic:1",
                                          "--gres=gpu:1,nic:1",
                                          "--gpus-per-task=1",
                                          "--gres=shard:2",
                                          "--gpus-per-socket=1 --sockets-per-node=2",
                                          "--exclusive"};
    static const char *const rules[] = {"", "--within=numa", "--within=island"};
    static const char *const others[] = {"", "", "", "-p high", "-p high", ": -c2 -G1"};
    for (uint64_t seed = 1; seed <= 30; seed++) {
        given_files("DefMemPerCPU=1\nPreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n"
                    "NodeName=n[1-3] Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=100 "
                    "Gres=gpu:4,nic:1,shard:16\nPartitionName=main Nodes=ALL Default=YES\n"
                    "PartitionName=high Nodes=ALL PriorityTier=2\n",
                    CROSSED "Name=nic Cores=4-7\n");
        random_seed(seed);
        drain("1,3");
        VEC(uint32_t) rule_of = {0};
        VEC(struct test_job *) jobs = {0};
        for (seconds time = 0; time < 40 * MINUTE; time += MINUTE / 2) {
            uint32_t rule = random_between(ANYWHERE, IN_ISLAND), minutes = random_between(1, 9);
            const char *size = ANY_OF(sizes), *device = ANY_OF(devices), *other = ANY_OF(others);
            char *options =
                xasprintf("-t%u %s %s %s %s", minutes, size, device, rules[rule], other);
            if (!*refusal("%s", options)) {
                vec_push(&jobs, submit("%s", options));
                vec_push(&rule_of, rule);
            }
            free(options);
            run_until(time);
            for (size_t i = 0; i < jobs.count; i++)
                if (is_running(jobs.at[i]))
                    assert_keeps_rule(jobs.at[i], rule_of.at[i]);
            assert_int_equal(sched_node_use(world.sched, 0).device_milli[1], 0);
        }
        drain("");
        run_until(DAY);
        vec_each (job, &jobs)
            assert_true((*job)->ended);
        vec_free(&jobs);
        vec_free(&rule_of);
    }
}
