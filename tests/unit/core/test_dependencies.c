#include "world.h"

#define assert_runs(record) assert_int_equal((record)->state, JOB_STATE__RUNNING)
#define assert_waits(record, why) assert_int_equal((record)->reason, REASON__##why)

static job_id submit_array(struct world *world, const char *tasks, const char *dependency)
{
    JobSpec *spec = new_spec(world);
    spec->array = tasks;
    spec->dependency = dependency;
    return submit(world, ALICE, spec);
}

TEST(each_kind_after_success_and_after_failure)
{
    for (uint32_t code = 0; code < 2; code++) {
        struct world *world = world_create();
        submit(world, ALICE, new_spec(world));
        job_id ok = submit_after(world, "afterok:1"), not_ok = submit_after(world, "afternotok:1");
        job_id any = submit_after(world, "afterany:1");
        assert_runs(job(world, submit_after(world, "after:1")));
        assert_string_equal(job(world, any)->dependency, "afterany:1(unfulfilled)");

        script_exits(world, "1", code);
        assert_runs(job(world, any));
        assert_runs(job(world, code ? not_ok : ok));
        assert_waits(job(world, code ? ok : not_ok), DEPENDENCY_NEVER);
        world_destroy(world);
    }
}

TEST(a_comma_needs_all_and_a_question_mark_any)
{
    struct world *world = world_create();
    submit(world, ALICE, new_spec(world));
    submit(world, ALICE, new_spec(world));
    job_id all = submit_after(world, "afterany:1,afterok:2");
    job_id any = submit_after(world, "afterok:1?afterok:2");
    script_exits(world, "1", 1);
    world_restart(world);
    say_hello(world, 0, new_hello(world));
    say_hello(world, 1, new_hello(world));
    assert_string_equal(job(world, all)->dependency, "afterok:2(unfulfilled)");
    assert_waits(job(world, any), DEPENDENCY);

    script_exits(world, "2", 0);
    assert_runs(job(world, all));
    assert_runs(job(world, any));
    world_destroy(world);
}

TEST(after_with_a_delay_counts_from_the_start)
{
    struct world *world = world_create();
    submit(world, ALICE, new_spec(world));
    job_id id = submit_after(world, "after:1+2");
    world_pass(world, 119);
    assert_waits(job(world, id), DEPENDENCY);
    world_pass(world, 1);
    assert_runs(job(world, id));
    world_destroy(world);
}

TEST(a_delay_outlasts_its_job_and_a_restart)
{
    struct world *world = world_create();
    submit(world, ALICE, new_spec(world));
    job_id later = submit_after(world, "after:1+60"), sooner = submit_after(world, "after:1+30");
    script_exits(world, "1", 0);
    world_pass(world, 20 * MINUTE);
    world_restart(world);
    say_hello(world, 0, new_hello(world));
    world_pass(world, 10 * MINUTE - 1);
    assert_waits(job(world, sooner), DEPENDENCY);
    world_pass(world, 1);
    assert_runs(job(world, sooner));
    world_reconfigure(world);
    world_pass(world, 30 * MINUTE - 1);
    assert_waits(job(world, later), DEPENDENCY);
    world_pass(world, 1);
    assert_runs(job(world, later));
    world_destroy(world);
}

TEST(singletons_of_one_user_run_in_turn)
{
    struct world *world = world_create();
    JobSpec *spec = new_spec(world);
    spec->dependency = "singleton";
    for (int i = 0; i < 3; i++)
        submit(world, ALICE, spec);
    assert_runs(job(world, submit(world, BOB, spec)));
    act(world, ALICE, ACT__VERB__CANCEL, "2");
    assert_waits(job(world, 3), DEPENDENCY);
    script_exits(world, "1", 0);
    assert_runs(job(world, 3));
    world_destroy(world);
}

TEST(an_array_counts_as_a_whole_or_task_by_task)
{
    struct world *world = world_create();
    submit_array(world, "0-2", "");
    job_id whole = submit_after(world, "afterok:1"), one = submit_after(world, "afterok:1_1");
    assert_int_equal(submit_array(world, "0-2", "aftercorr:1"), 6);

    script_exits(world, "1_1", 0);
    assert_runs(job(world, one));
    assert_runs(job_named(world, "6_1"));
    assert_string_equal(job_named(world, "6_0")->array_tasks, "0,2");
    script_exits(world, "1_0", 3);
    script_exits(world, "1_2", 0);
    assert_waits(job_named(world, "6_0"), DEPENDENCY_NEVER);
    assert_runs(job_named(world, "6_2"));
    assert_waits(job(world, whole), DEPENDENCY_NEVER);
    world_destroy(world);
}

TEST(a_job_that_is_long_gone_is_still_known_to_have_failed)
{
    struct world *world = world_create();
    submit(world, ALICE, new_spec(world));
    submit(world, ALICE, new_spec(world));
    script_exits(world, "1", 0);
    script_exits(world, "2", 1);
    world_pass(world, HOUR);
    for (int restarts = 0; restarts < 2; restarts++) {
        assert_runs(job(world, submit_after(world, "afterok:1")));
        assert_waits(job(world, submit_after(world, "afterok:2")), DEPENDENCY_NEVER);
        world_restart(world);
        say_hello(world, 0, new_hello(world));
    }
    world_destroy(world);
}

TEST(a_requeued_job_has_not_ended)
{
    struct world *world = world_create();
    submit(world, ALICE, new_spec(world));
    job_id id = submit_after(world, "afterany:1");
    act(world, ALICE, ACT__VERB__REQUEUE, "1");
    script_exits(world, "1", 1);
    assert_int_equal(job(world, 1)->attempt, 1);
    assert_waits(job(world, id), DEPENDENCY);
    world_destroy(world);
}

TEST(unknown_jobs_and_cycles_are_refused)
{
    struct world *world = world_create();
    JobSpec *spec = new_spec(world);
    spec->dependency = "afterok:9";
    assert_contains(ask(world, ALICE, submission(world, spec))->error->message, "no job 9");

    submit(world, ALICE, new_spec(world));
    submit_after(world, "afterok:1");
    submit_after(world, "afterok:2");
    assert_contains(update(world, ALICE, "2", "Dependency", "afterok:3"), "Circular");
    assert_string_equal(job(world, 2)->dependency, "afterok:1(unfulfilled)");
    assert_string_equal(update(world, ALICE, "3", "Dependency", ""), "");
    assert_runs(job(world, 3));
    world_destroy(world);
}

TEST(a_long_chain_dies_with_its_first_link)
{
    struct world *world = world_create();
    JobSpec *spec = new_spec(world);
    job_id last = submit(world, ALICE, spec);
    spec->kill_on_invalid_dependency = true;
    while (last < 20000) {
        spec->dependency = arena_printf(&world->arena, "afterok:%u", last);
        last = submit(world, ALICE, spec);
    }
    script_exits(world, "1", 1);
    assert_int_equal(job(world, last)->state, JOB_STATE__CANCELLED);
    world_destroy(world);
}

TEST(a_singleton_stops_waiting_for_a_job_that_is_renamed)
{
    struct world *world = world_create();
    submit(world, ALICE, new_spec(world));
    job_id second = submit_after(world, "singleton");
    assert_int_equal(job(world, second)->reason, REASON__DEPENDENCY);
    assert_string_equal(update(world, ALICE, "1", "Name", "another"), "");
    assert_int_equal(job(world, second)->state, JOB_STATE__RUNNING);
    world_destroy(world);
}
