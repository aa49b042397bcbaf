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
