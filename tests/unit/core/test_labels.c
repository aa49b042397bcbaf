/* What agents discover, and how the scheduler comes to know it. */
#include "core/world.h"

#include "core/state.h"

static void report(struct world *world, int node, const char *fact)
{
    Hello *hello = new_hello(world);
    hello->facts = &fact;
    hello->n_facts = 1;
    say_hello(world, node, hello);
}

static const struct label *label_of(const struct world *world, int node, const char *key)
{
    return node_find_label(core_cluster(world->core)->nodes.at[node], key);
}

static void label_as_a100(struct cluster *cluster)
{
    vec_each (node, &cluster->nodes)
        node_add_label(*node, (struct label){.key = "gpu", .value = "a100"});
    topology_survey(cluster);
}

TEST(many_reports_make_few_schedulers)
{
    struct world *world = world_create();
    report(world, 0, "arch:x86_64");
    world_pass(world, 1);
    assert_string_equal(label_of(world, 0, "arch")->value, "x86_64");

    seconds made = world->core->sched_since;
    for (int i = 0; i < 100; i++)
        report(world, 1, i % 2 ? "arch:aarch64" : "arch:ppc64le");
    world_pass(world, 1);
    assert_int_equal(world->core->sched_since, made);
    world_pass(world, 5);
    assert_string_equal(label_of(world, 1, "arch")->value, "aarch64");

    made = world->core->sched_since;
    report(world, 1, "arch:aarch64");
    world_pass(world, 60);
    assert_int_equal(world->core->sched_since, made);
    world_destroy(world);
}

TEST(no_job_is_placed_by_a_label_that_is_known_to_be_false)
{
    struct world *world = world_create();
    world->adapt = label_as_a100;
    world_reconfigure(world);
    report(world, 1, "gpu:a100");
    world_pass(world, 1);
    report(world, 0, "gpu:v100");

    JobSpec *spec = new_spec(world);
    spec->parts[0]->constraint = "gpu:a100";
    assert_string_equal(job(world, submit(world, ALICE, spec))->parts[0]->nodelist, "n2");
    world_pass(world, 5);
    assert_true(node_match_label(core_cluster(world->core)->nodes.at[0], "gpu:a100")->overridden);
    spec->parts[0]->constraint = "gpu:v100";
    assert_string_equal(job(world, submit(world, ALICE, spec))->parts[0]->nodelist, "n1");
    world_destroy(world);
}

TEST(a_fact_and_its_time_outlast_a_restart_and_a_reconfiguration)
{
    struct world *world = world_create();
    report(world, 0, "gpu:v100");
    report(world, 1, "not a label");
    world_pass(world, 100);
    world_restart(world);
    assert_int_equal(label_of(world, 0, "gpu")->time, START);
    report(world, 0, "gpu:v100");
    world_reconfigure(world);
    assert_int_equal(label_of(world, 0, "gpu")->time, START);
    assert_int_equal(core_cluster(world->core)->nodes.at[1]->labels.count, 0);
    world_destroy(world);
}
