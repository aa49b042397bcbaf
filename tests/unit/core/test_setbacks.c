/* Faults that come together: a lost commit, a clock that is set, nodes that fail again and again.
 */
#include "world.h"

static void reboot_n1(struct world *world, unsigned boot)
{
    Hello *hello = new_hello(world);
    hello->boot_id = arena_printf(&world->arena, "boot %u", boot);
    say_hello(world, 0, hello);
}

TEST(a_job_that_keeps_losing_its_node_is_held_until_an_operator_releases_it)
{
    struct world *world = world_create();
    JobSpec *spec = new_spec(world);
    spec->parts[0]->nodelist = "n1";
    job_id id = submit(world, ALICE, spec);
    assert_string_equal(act(world, ALICE, ACT__VERB__REQUEUE, "1"), ""); /* which does not count */
    script_exits(world, "1", 0);

    unsigned boots = 0;
    for (int round = 0; round < 2; round++) {
        for (int failures = 0; failures <= 5; failures++) {
            assert_int_equal(job(world, id)->state, JOB_STATE__RUNNING);
            world_restart(world);
            reboot_n1(world, ++boots);
        }
        assert_int_equal(job(world, id)->state, JOB_STATE__PENDING);
        assert_int_equal(job(world, id)->reason, REASON__HELD_MAX_REQUEUE);
        assert_non_null(strstr(act(world, ALICE, ACT__VERB__RELEASE, "1"), "held by an operator"));
        assert_string_equal(act(world, OLIVE, ACT__VERB__RELEASE, "1"), "");
    }
    world_destroy(world);
}

static void update_partition(struct world *world, const char *name, const char *key,
                             const char *value)
{
    Assignment *assignment = MESSAGE_NEW(&world->arena, assignment);
    assignment->key = key;
    assignment->value = value;
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_UPDATE_PARTITION;
    request.update_partition = MESSAGE_NEW(&world->arena, update_partition);
    request.update_partition->name = name;
    MESSAGE_APPEND(&world->arena, request.update_partition, assignments, assignment);
    assert_null(ask(world, ROOT, &request)->error);
}

TEST(an_update_of_a_partition_whose_commit_fails_is_undone)
{
    struct world *world = world_create();
    update_partition(world, "main", "MaxTime", "10");
    size_t committed = world->stored.count;
    update_partition(world, "main", "State", "DOWN");
    update_partition(world, "main", "Nodes", "n1");
    update_partition(world, "main", "Default", "NO");

    world->stored.count = committed;
    world->core = core_create(core_dismantle(world->core), &(struct core_options){0}, world->now);
    stored_restore(&world->stored, world->core, &world->arena);
    const struct partition *partition = core_cluster(world->core)->default_partition;
    assert_non_null(partition);
    assert_int_equal(partition->state, PARTITION_UP);
    assert_int_equal(bitset_count(&partition->nodes), 2);
    assert_int_equal(partition->max_time, 10 * MINUTE);
    world_destroy(world);
}

TEST(nodes_added_to_a_partition_in_turn_outlast_a_restart)
{
    struct world *world = world_create();
    const char *const changes[] = {"-n1", "-n2", "+n2", "+n1", "-n2"};
    const char *const outcomes[] = {"1", "", "1", "0-1", "0"};
    for (size_t i = 0; i < ARRAY_LEN(changes); i++) {
        update_partition(world, "main", "Nodes", changes[i]);
        world_restart(world);
        const struct partition *partition = core_cluster(world->core)->default_partition;
        assert_string_equal(bitset_text(&partition->nodes, &world->arena), outcomes[i]);
    }
    world_destroy(world);
}

static void add_partitions(struct cluster *cluster)
{
    cluster_add_partition(cluster, "a");
    cluster_add_partition(cluster, "b");
}

TEST(the_default_partition_outlasts_a_restart)
{
    struct world *world = world_create();
    world->adapt = add_partitions;
    world_reconfigure(world);
    update_partition(world, "a", "Default", "YES");
    update_partition(world, "b", "Default", "YES");
    update_partition(world, "a", "MaxTime", "10");
    world_restart(world);
    assert_string_equal(core_cluster(world->core)->default_partition->name, "b");

    update_partition(world, "b", "Default", "NO");
    world_restart(world);
    assert_null(core_cluster(world->core)->default_partition);
    world_destroy(world);
}

TEST(a_retry_gets_the_same_job_after_the_clock_is_set_forward)
{
    struct world *world = world_create();
    Request *request = submission(world, new_spec(world));
    request->token = (ProtobufCBinaryData){16, (uint8_t *)"0123456789abcdef"};
    assert_int_equal(ask(world, ALICE, request)->submitted->id, 1);
    core_skip_time(world->core, HOUR);
    world_pass(world, HOUR);
    assert_int_equal(ask(world, ALICE, request)->submitted->id, 1);

    world_pass(world, HOUR);
    assert_int_equal(ask(world, ALICE, request)->submitted->id, 2);
    world_destroy(world);
}

static void with_prolog(struct cluster *cluster)
{
    cluster->settings.hooks.prolog = "/prolog";
}

TEST(a_prolog_on_a_node_that_was_removed_does_not_hold_up_the_next_attempt)
{
    struct world *world = world_create();
    world->adapt = with_prolog;
    world_restart(world);
    say_hello(world, 1, new_hello(world));
    job_id id = submit(world, ALICE, new_spec(world));
    assert_int_equal(job(world, id)->reason, REASON__PROLOG);

    world->lacks_n2 = true;
    world_restart(world);
    say_hello(world, 0, new_hello(world));
    report_end(world, 0, *vec_last(&world->orders[0])->launch->key, STEP_RESULT__CAUSE__EXITED, 0);
    assert_int_equal(job(world, id)->attempt, 1);
    assert_true(job(world, id)->script_running);
    world_destroy(world);
}

TEST(a_job_that_is_cancelled_and_requeued_still_waits_for_its_dependency)
{
    struct world *world = world_create();
    submit(world, ALICE, new_spec(world));
    job_id id = submit_after(world, "afterok:1");
    assert_string_equal(act(world, ALICE, ACT__VERB__CANCEL, "2"), "");
    assert_string_equal(act(world, ALICE, ACT__VERB__REQUEUE, "2"), "");
    assert_int_equal(job(world, id)->reason, REASON__DEPENDENCY);
    script_exits(world, "1", 0);
    assert_int_equal(job(world, id)->state, JOB_STATE__RUNNING);
    world_destroy(world);
}

TEST(a_replica_that_is_cancelled_past_its_limit_is_not_replaced_for_an_earlier_crash)
{
    struct world *world = world_create();
    JobSpec *spec = new_spec(world);
    spec->replicas = 1;
    spec->time_limit = MINUTE;
    spec->parts[0]->nodelist = "n1";
    job_id id = submit(world, ALICE, spec);
    StepKey key = step_key(id, 0, STEP_SCRIPT);
    StepResult crash = STEP_RESULT__INIT;
    crash.key = &key;
    crash.exit_code = 1;
    crash.end_time = world->now + 1;

    while (job(world, id)->state == JOB_STATE__RUNNING)
        world_pass(world, 1);
    assert_int_equal(job(world, id)->state, JOB_STATE__TIMEOUT);
    assert_string_equal(act(world, ALICE, ACT__VERB__CANCEL, "1"), "");
    core_step_ended(world->core, "n1", &crash);
    world_pass(world, 1);
    assert_int_equal(job(world, id)->state, JOB_STATE__FAILED);
    assert_int_equal(job(world, id)->attempt, 0);
    world_destroy(world);
}
