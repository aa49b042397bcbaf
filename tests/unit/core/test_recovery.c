/* Crashes, lost messages and lost nodes. */
#include "world.h"

static job_id submit_on_n1(struct world *world, JobSpec__Requeue requeue)
{
    JobSpec *spec = new_spec(world);
    spec->parts[0]->nodelist = "n1";
    spec->requeue = requeue;
    return submit(world, ALICE, spec);
}

static Hello *hello_running(struct world *world, StepKey key)
{
    Hello *hello = new_hello(world);
    MESSAGE_APPEND(&world->arena, hello, running, arena_memdup(&world->arena, &key, sizeof key));
    return hello;
}

TEST(a_launch_is_sent_again_only_if_the_node_does_not_hold_it)
{
    struct world *world = world_create();
    submit_on_n1(world, JOB_SPEC__REQUEUE__YES);
    submit_on_n1(world, JOB_SPEC__REQUEUE__YES);
    assert_string_equal(take_orders(world, 0), "launch 1.0,launch 2.0");

    world_restart(world);
    say_hello(world, 0, hello_running(world, step_key(1, 0, STEP_SCRIPT)));
    assert_string_equal(take_orders(world, 0), "launch 2.0");
    world_destroy(world);
}

TEST(a_result_from_while_the_controller_was_down_keeps_its_code_and_time)
{
    struct world *world = world_create();
    job_id id = submit_on_n1(world, JOB_SPEC__REQUEUE__YES);
    world->now += 100;
    world_restart(world);

    StepKey key = step_key(id, 0, STEP_SCRIPT);
    StepResult result = STEP_RESULT__INIT;
    result.key = &key;
    result.exit_code = 7;
    result.end_time = START + 40;
    Hello *hello = new_hello(world);
    MESSAGE_APPEND(&world->arena, hello, ended, &result);
    say_hello(world, 0, hello);

    assert_string_equal(take_orders(world, 0), "forget 1.0");
    assert_int_equal(job(world, id)->state, JOB_STATE__FAILED);
    assert_int_equal(job(world, id)->exit_code, 7);
    assert_int_equal(job(world, id)->end_time, START + 40);
    world_destroy(world);
}

TEST(a_retry_gets_the_same_job_even_after_a_restart)
{
    struct world *world = world_create();
    Request *request = submission(world, new_spec(world));
    request->token = (ProtobufCBinaryData){16, (uint8_t *)"0123456789abcdef"};
    assert_int_equal(ask(world, ALICE, request)->submitted->id, 1);
    assert_int_equal(ask(world, ALICE, request)->submitted->id, 1);
    world_restart(world);
    assert_int_equal(ask(world, ALICE, request)->submitted->id, 1);
    assert_int_equal(ask(world, BOB, request)->submitted->id, 2);
    world_destroy(world);
}

TEST(a_cancel_that_the_node_missed_is_sent_again)
{
    struct world *world = world_create();
    job_id id = submit_on_n1(world, JOB_SPEC__REQUEUE__YES);
    cut_link(world, 0);
    assert_string_equal(act(world, ALICE, ACT__VERB__CANCEL, "1"), "");
    world_restart(world);
    assert_true(job(world, id)->completing);

    say_hello(world, 0, hello_running(world, step_key(id, 0, STEP_SCRIPT)));
    assert_string_equal(take_orders(world, 0), "terminate 1.0");
    report_end(world, 0, step_key(id, 0, STEP_SCRIPT), STEP_RESULT__CAUSE__TERMINATED, 0);
    assert_int_equal(job(world, id)->state, JOB_STATE__CANCELLED);
    assert_int_equal(job(world, id)->cancelled_by, ALICE);
    world_destroy(world);
}

TEST(a_silent_node_loses_its_jobs_and_gets_none_until_the_stale_one_is_dead)
{
    struct world *world = world_create();
    job_id again = submit_on_n1(world, JOB_SPEC__REQUEUE__YES);
    job_id once = submit_on_n1(world, JOB_SPEC__REQUEUE__NO);
    cut_link(world, 0);
    world_pass(world, 300);
    assert_int_equal(job(world, again)->state, JOB_STATE__RUNNING);
    world_pass(world, 1);
    assert_int_equal(job(world, again)->state, JOB_STATE__PENDING);
    assert_int_equal(job(world, once)->state, JOB_STATE__NODE_FAIL);

    say_hello(world, 0, hello_running(world, step_key(again, 0, STEP_SCRIPT)));
    assert_string_equal(take_orders(world, 0), "kill 1.0");
    report_end(world, 0, step_key(again, 0, STEP_SCRIPT), STEP_RESULT__CAUSE__TERMINATED, 0);
    assert_string_equal(take_orders(world, 0), "forget 1.0,launch 1.1");
    world_destroy(world);
}

TEST(silence_counts_from_the_controllers_own_start)
{
    struct world *world = world_create();
    job_id id = submit_on_n1(world, JOB_SPEC__REQUEUE__NO);
    world->now += DAY;
    world_restart(world);
    world_pass(world, 299);
    assert_int_equal(job(world, id)->state, JOB_STATE__RUNNING);
    world_destroy(world);
}

TEST(a_reboot_fails_the_attempt_and_never_repeats_it)
{
    struct world *world = world_create();
    job_id once = submit_on_n1(world, JOB_SPEC__REQUEUE__NO);
    submit_on_n1(world, JOB_SPEC__REQUEUE__YES);
    world_restart(world);
    Hello *hello = new_hello(world);
    hello->boot_id = "second boot";
    say_hello(world, 0, hello);
    assert_string_equal(take_orders(world, 0), "launch 2.1");
    assert_int_equal(job(world, once)->state, JOB_STATE__NODE_FAIL);
    world_destroy(world);
}

TEST(a_node_cannot_report_on_another_nodes_job)
{
    struct world *world = world_create();
    job_id id = submit_on_n1(world, JOB_SPEC__REQUEUE__YES);
    report_end(world, 1, step_key(id, 0, STEP_SCRIPT), STEP_RESULT__CAUSE__EXITED, 0);
    assert_int_equal(job(world, id)->state, JOB_STATE__RUNNING);
    world_destroy(world);
}

TEST(a_frozen_core_answers_questions_and_refuses_changes_with_the_cause)
{
    struct world *world = world_create();
    job_id id = submit_on_n1(world, JOB_SPEC__REQUEUE__YES);
    take_orders(world, 0);
    core_freeze(world->core, "disk is full");
    assert_contains(act(world, ALICE, ACT__VERB__CANCEL, "1"), "disk is full");
    report_end(world, 0, step_key(id, 0, STEP_SCRIPT), STEP_RESULT__CAUSE__EXITED, 0);
    assert_string_equal(take_orders(world, 0), "");
    assert_int_equal(job(world, id)->state, JOB_STATE__RUNNING);
    world_destroy(world);
}

TEST(an_array_goes_on_where_it_was)
{
    struct world *world = world_create();
    JobSpec *spec = new_spec(world);
    spec->array = "0-9%2";
    spec->parts[0]->nodelist = "n1";
    submit(world, ALICE, spec);
    script_exits(world, "1_0", 0);
    world_restart(world);
    say_hello(world, 0, new_hello(world));

    assert_int_equal(job_named(world, "1_0")->state, JOB_STATE__COMPLETED);
    assert_int_equal(job_named(world, "1_2")->state, JOB_STATE__RUNNING);
    assert_string_equal(job_named(world, "1_3")->array_tasks, "3-9");
    assert_int_equal(job_named(world, "1_3")->reason, REASON__ARRAY_TASK_LIMIT);
    world_destroy(world);
}

static void assert_ends_after_outage(seconds ran, StepResult__Cause cause, JobState expected)
{
    struct world *world = world_create();
    JobSpec *spec = new_spec(world);
    spec->parts[0]->nodelist = "n1";
    spec->time_limit = MINUTE;
    job_id id = submit(world, ALICE, spec);
    world->now += 2 * MINUTE;
    world_restart(world);

    StepKey key = step_key(id, 0, STEP_SCRIPT);
    StepResult result = STEP_RESULT__INIT;
    result.key = &key;
    result.cause = cause;
    result.end_time = START + ran;
    Hello *hello = new_hello(world);
    MESSAGE_APPEND(&world->arena, hello, ended, &result);
    say_hello(world, 0, hello);
    assert_int_equal(job(world, id)->state, expected);
    world_destroy(world);
}

TEST(a_job_that_ended_within_its_limit_is_no_timeout_however_late_that_is_learnt)
{
    assert_ends_after_outage(59, STEP_RESULT__CAUSE__EXITED, JOB_STATE__COMPLETED);
    assert_ends_after_outage(60, STEP_RESULT__CAUSE__TIME_LIMIT, JOB_STATE__TIMEOUT);
    assert_ends_after_outage(62, STEP_RESULT__CAUSE__EXITED, JOB_STATE__TIMEOUT);
}

TEST(time_in_which_nobody_listened_is_no_silence)
{
    struct world *world = world_create();
    job_id id = submit_on_n1(world, JOB_SPEC__REQUEUE__NO);
    cut_link(world, 0);
    core_skip_time(world->core, HOUR);
    world_pass(world, HOUR + 300);
    assert_int_equal(job(world, id)->state, JOB_STATE__RUNNING);
    world_pass(world, 1);
    assert_int_equal(job(world, id)->state, JOB_STATE__NODE_FAIL);
    world_destroy(world);
}

static job_id submit_array(struct world *world, const char *tasks, const char *dependency)
{
    JobSpec *spec = new_spec(world);
    spec->array = tasks;
    spec->dependency = dependency;
    spec->requeue = JOB_SPEC__REQUEUE__NO;
    spec->parts[0]->nodelist = "n2";
    return submit(world, ALICE, spec);
}

TEST(a_start_without_the_node_of_an_array_ends_its_tasks_and_tells_their_counterparts)
{
    struct world *world = world_create();
    submit_array(world, "0-5", "");
    assert_int_equal(submit_array(world, "0-5", "aftercorr:1"), 6);
    script_exits(world, "1_0", 1);
    world->lacks_n2 = true;
    world_restart(world);
    assert_int_equal(job_named(world, "1_4")->state, JOB_STATE__NODE_FAIL);
    assert_int_equal(job_named(world, "6_4")->reason, REASON__DEPENDENCY_NEVER);
    assert_int_equal(job_named(world, "6_5")->reason, REASON__DEPENDENCY);
    world_destroy(world);
}

TEST(waiting_for_an_array_tells_of_a_task_that_failed_long_before_a_restart)
{
    struct world *world = world_create();
    StepKey key = step_key(submit_array(world, "0-1", ""), 0, 0);
    script_exits(world, "1_0", 1);
    world_pass(world, HOUR);
    world_restart(world);
    say_hello(world, 1, new_hello(world));
    script_exits(world, "1_1", 0);

    Await await = AWAIT__INIT;
    await.until = AWAIT__UNTIL__JOB_ENDED;
    await.key = &key;
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_AWAIT;
    request.await = &await;
    assert_int_equal(ask(world, ALICE, &request)->jobs[0]->state, JOB_STATE__FAILED);
    world_destroy(world);
}

TEST(a_shorter_min_job_age_leaves_no_script_behind)
{
    struct world *world = world_create();
    submit_on_n1(world, JOB_SPEC__REQUEUE__NO);
    submit_on_n1(world, JOB_SPEC__REQUEUE__NO);
    script_exits(world, "1", 0);
    world->min_job_age = 2;
    world_reconfigure(world);
    world_pass(world, 1);
    script_exits(world, "2", 0);
    world_pass(world, 2);
    world_restart(world);
    world_pass(world, HOUR);

    size_t released = 0;
    vec_each (batch, &world->stored)
        released += (*batch)->n_released_payloads;
    assert_int_equal(released, 2);
    world_destroy(world);
}

TEST(a_job_that_a_clean_shutdown_stopped_is_requeued_and_one_that_had_ended_is_not)
{
    struct world *world = world_create();
    StepKey keys[2];
    StepResult results[2] = {STEP_RESULT__INIT, STEP_RESULT__INIT};
    Hello *hello = new_hello(world);
    hello->boot_id = "second boot";
    for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
        keys[i] = step_key(submit_on_n1(world, JOB_SPEC__REQUEUE__YES), 0, STEP_SCRIPT);
        results[i].key = &keys[i];
        MESSAGE_APPEND(&world->arena, hello, ended, &results[i]);
    }
    results[0].cause = STEP_RESULT__CAUSE__TERMINATED;
    say_hello(world, 0, hello);
    assert_string_equal(take_orders(world, 0), "forget 1.0,forget 2.0,launch 1.1");
    assert_int_equal(job(world, 2)->state, JOB_STATE__COMPLETED);
    world_destroy(world);
}

TEST(a_process_that_will_not_die_holds_its_node_and_not_its_job)
{
    struct world *world = world_create();
    job_id id = submit_on_n1(world, JOB_SPEC__REQUEUE__YES);
    StepKey key = step_key(id, 0, STEP_SCRIPT);
    cut_link(world, 0);
    act(world, ALICE, ACT__VERB__REQUEUE, "1");
    world_pass(world, 80);
    say_hello(world, 0, hello_running(world, key));
    world_pass(world, 10);
    assert_true(job(world, id)->completing);
    assert_string_equal(take_orders(world, 0), "terminate 1.0");

    world_pass(world, 90);
    assert_int_equal(job(world, id)->state, JOB_STATE__PENDING);
    assert_string_equal(take_orders(world, 0), "kill 1.0");
    report_end(world, 0, key, STEP_RESULT__CAUSE__TERMINATED, 0);
    assert_string_equal(take_orders(world, 0), "forget 1.0,launch 1.1");
    world_destroy(world);
}
