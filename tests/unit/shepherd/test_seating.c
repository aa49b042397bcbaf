/* Which CPUs each task gets, on a node of two sockets, two cores each and two threads each. */
#include "unit.h"

#include "fixture.h"
#include "model/message.h"
#include "shepherd/seating.h"

struct scenario {
    uint32_t tasks, cpus_each;
    const char *distribution, *cpu_bind, *expected;
    const char *granted; /* or all */
    uint32_t threads_used;
};

/* As Linux numbers them: the first thread of every core, and then the second. */
static uint32_t host_cpus[] = {0, 4, 1, 5, 2, 6, 3, 7};

static const char *seat(const struct scenario *scenario, bool is_real)
{
    static struct buf text;
    static struct error err;
    struct fixture fixture;
    fixture_step(&fixture);
    Launch *launch = fixture.launch;
    fixture.charge->node->cpus = 8;
    fixture.charge->node->threads_per_core = 2;
    fixture.charge->host_cpus = host_cpus;
    fixture.charge->n_host_cpus = is_real ? ARRAY_LEN(host_cpus) : 0;
    launch->step_grant->cpu_ids = scenario->granted ? scenario->granted : "0-7";
    launch->step_layout->tasks[1] = scenario->tasks;
    launch->step->part->cpu_milli_per_task = scenario->cpus_each * UINT64_C(1000);
    launch->step->part->threads_per_core = scenario->threads_used;
    launch->step->part->distribution = scenario->distribution;
    launch->step->process->cpu_bind = scenario->cpu_bind;
    launch->job->spec = message_pack(&fixture.arena, fixture.spec);

    buf_clear(&text);
    if (step_open(&fixture.step, fixture.charge, "MARK=1", &fixture.arena, &err) < 0) {
        buf_puts(&text, err.message);
    } else {
        const struct seating *seating = step_seen_by(&fixture.step, 0)->seating;
        for (uint32_t task = 0; seating->cpus && task < scenario->tasks; task++) {
            buf_separate(&text, " ");
            buf_puts(&text, bitset_text(&seating->cpus[task], &fixture.arena));
        }
    }
    fixture_close(&fixture);
    return buf_text(&text);
}

static void check(const struct scenario *scenarios, size_t count, bool is_real)
{
    for (size_t i = 0; i < count; i++)
        assert_string_equal(seat(&scenarios[i], is_real), scenarios[i].expected);
}

TEST(tasks_are_bound_unasked_only_where_they_fit_exactly)
{
    static const struct scenario scenarios[] = {
        {8, 0, "", "", .expected = "0 4 2 6 1 5 3 7"},
        {4, 0, "", "", .expected = "0-1 4-5 2-3 6-7"},
        {2, 0, "", "", .expected = "0-3 4-7"},
        {4, 2, "", "", .expected = "0-1 4-5 2-3 6-7"},
        {3, 0, "", "", .expected = ""},
        {8, 0, "", "none", .expected = ""},
        {2, 2, "", "", .expected = "0,2 4,6", .threads_used = 1},
    };
    check(scenarios, ARRAY_LEN(scenarios), false);
}

TEST(the_distribution_orders_sockets_and_cores)
{
    static const struct scenario scenarios[] = {
        {4, 0, "block:block", "threads", .expected = "0 1 2 3"},
        {4, 0, "block:block:cyclic", "threads", .expected = "0 2 1 3"},
        {4, 0, "block:cyclic:block", "threads", .expected = "0 4 1 5"},
        {2, 2, "block:fcyclic", "threads", .expected = "0,4 2,6"},
        {2, 2, "*:block:fcyclic", "threads", .expected = "0,2 1,3"},
        {3, 0, "block:block", "cores", .expected = "0-1 2-3 4-5"},
        {3, 0, "", "sockets", .expected = "0-3 4-7 0-3"},
        {3, 0, "", "q,ldoms", .expected = "1-3 4 1-3", .granted = "1-4"},
        {3, 0, "", "threads", .expected = "2 3 2", .granted = "2-3"},
        {3, 0, "", "rank", .expected = "0 1 2"},
    };
    check(scenarios, ARRAY_LEN(scenarios), false);
}

TEST(maps_and_masks_use_the_kernels_numbers)
{
    static const struct scenario scenarios[] = {
        {2, 0, "", "cores", .expected = "0,4 2,6"},
        {5, 0, "", "map_cpu:7*2,0x1,verbose", .expected = "7 7 1 7 7"},
        {2, 0, "", "mask_cpu:0x11,c", .expected = "0,4 2-3"},
        {1, 0, "", "mask_cpu:ff", .expected = "0,4", .granted = "0-1"},
    };
    check(scenarios, ARRAY_LEN(scenarios), true);
    struct scenario outside = {1, 0, "", "map_cpu:1", .granted = "0-1"};
    assert_contains(seat(&outside, true), "does not fit the step's CPUs 0,4 on n2");
}

TEST(domains_can_be_ranked_mapped_and_masked)
{
    static const struct scenario scenarios[] = {
        {3, 0, "", "rank_ldom", .expected = "0-3 4-7 0-3"},
        {2, 0, "", "map_ldom:1,0", .expected = "4-7 0-3"},
        {2, 0, "", "mask_ldom:3,2", .expected = "0-7 4-7"},
    };
    check(scenarios, ARRAY_LEN(scenarios), false);
}
