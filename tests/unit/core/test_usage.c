/* Usage is neither lost nor counted twice, whatever happens to the controller. */
#include <math.h>

#include "world.h"

static double usage(struct world *world)
{
    Request *request = MESSAGE_NEW(&world->arena, request);
    request->body_case = REQUEST__BODY_LIST_SHARES;
    request->list_shares = MESSAGE_NEW(&world->arena, empty);
    return ask(world, ALICE, request)->shares->associations[0]->raw_usage;
}

/* What is left of one CPU's use between two times, at the default half-life. */
static double decayed(const struct world *world, seconds from, seconds until)
{
    double mean_life = 7.0 * DAY / M_LN2, now = (double)(world->now - START);
    return mean_life *
           (exp(((double)until - now) / mean_life) - exp(((double)from - now) / mean_life));
}

static void be_down_for(struct world *world, seconds time)
{
    world->now += time;
    world_restart(world);
}

TEST(a_running_job_is_charged_once_across_restarts_and_reconfigurations)
{
    struct world *world = world_create();
    submit(world, ALICE, new_spec(world));
    world_pass(world, 10);
    submit(world, ALICE, new_spec(world));
    world_pass(world, 20);
    script_exits(world, "1", 0);
    world_pass(world, 5);
    world_reconfigure(world);
    world_pass(world, 5);
    assert_float_equal(usage(world), decayed(world, 0, 30) + decayed(world, 10, 40), 1e-3);
    for (seconds now = 100; now <= 160; now += 60) {
        be_down_for(world, 60);
        assert_float_equal(usage(world), decayed(world, 0, 30) + decayed(world, 10, now), 1e-3);
    }
    world_destroy(world);
}

TEST(a_job_that_ends_while_the_controller_is_down_is_charged_until_its_end)
{
    struct world *world = world_create();
    submit(world, ALICE, new_spec(world));
    be_down_for(world, 200);
    StepKey key = step_key(1, 0, STEP_SCRIPT);
    StepResult result = STEP_RESULT__INIT;
    result.key = &key;
    result.end_time = START + 50;
    Hello *hello = new_hello(world);
    MESSAGE_APPEND(&world->arena, hello, ended, &result);
    say_hello(world, strcmp(job(world, 1)->parts[0]->nodelist, "n2") == 0, hello);
    assert_float_equal(usage(world), decayed(world, 0, 50), 1e-3);
    be_down_for(world, DAY);
    assert_float_equal(usage(world), decayed(world, 0, 50), 1e-3);
    world_destroy(world);
}

TEST(usage_that_an_operator_has_reset_stays_so)
{
    struct world *world = world_create();
    assert_string_equal(manage(world, ROOT, "add account lab\nadd user 1001 Account=lab"), "");
    submit(world, ALICE, new_spec(world));
    world_pass(world, 100);
    assert_non_null(strstr(manage(world, ALICE, "modify account lab set RawUsage=0"), "denied"));
    assert_string_equal(manage(world, OLIVE, "modify account lab set RawUsage=0"), "");
    assert_float_equal(usage(world), 0, 1e-3);
    be_down_for(world, 60);
    assert_float_equal(usage(world), decayed(world, 100, 160), 1e-3);
    world_destroy(world);
}
