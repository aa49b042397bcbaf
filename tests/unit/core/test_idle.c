/* IdleReclaim and PlacementPolicy=load, on samples that the tests make up. */
#include "world.h"

#include "base/sizes.h"
#include "core/measured/series.h"
#include "model/job.h"

enum {
    INTERVAL = 30,
    WINDOW = 10 * MINUTE,
    NOTICE = WINDOW / 4,
    UNREADABLE = -1,
};

/* What each node's agent finds. */
struct scene {
    struct world *world;
    int gpu_percent[2][2];
    uint64_t cpu_milli[2]; /* of the node, and of the script of job 1 */
    uint64_t cpu_us[2];
    bool is_silent[2];
};

static void send_sample(struct scene *scene, int node)
{
    struct world *world = scene->world;
    struct arena *arena = &world->arena;
    Sample *sample = MESSAGE_NEW(arena, sample);
    sample->node = MESSAGE_NEW(arena, node_use);
    sample->node->span_ms = (uint64_t)INTERVAL * 1000;
    sample->node->cpu_milli = scene->cpu_milli[node];
    for (uint32_t number = 0; number < 2; number++) {
        int percent = scene->gpu_percent[node][number];
        GpuSample *gpu = MESSAGE_NEW(arena, gpu_sample);
        gpu->number = number;
        gpu->measured_ms = percent == UNREADABLE ? 0 : sample->node->span_ms;
        gpu->busy_ms = gpu->measured_ms * (uint64_t)MAX(percent, 0) / 100;
        MESSAGE_APPEND(arena, sample->node, gpus, gpu);
    }
    scene->cpu_us[node] += scene->cpu_milli[node] * sample->node->span_ms;
    for (job_id id = 1; id <= 4; id++) { /* the controller passes over those that are not there */
        StepKey key = step_key(id, 0, STEP_SCRIPT);
        StepSample *step = MESSAGE_NEW(arena, step_sample);
        step->key = arena_memdup(arena, &key, sizeof key);
        step->usage = MESSAGE_NEW(arena, usage);
        step->usage->user_cpu_us = id == 1 ? scene->cpu_us[node] : 0;
        MESSAGE_APPEND(arena, sample, steps, step);
    }
    core_sample(world->core, node ? "n2" : "n1", sample);
}

static void pass(struct scene *scene, seconds time)
{
    for (; time > 0; time -= INTERVAL) {
        world_pass(scene->world, INTERVAL);
        for (int node = 0; node < 2; node++)
            if (!scene->is_silent[node])
                send_sample(scene, node);
        world_pass(scene->world, 0);
    }
}

static JobSpec *sized_spec(struct world *world, uint32_t nodes, uint64_t gpus_per_node)
{
    JobSpec *spec = new_spec(world);
    DeviceAsk *gpus = MESSAGE_NEW(&world->arena, device_ask);
    gpus->kind = "gpu";
    gpus->milli = gpus_per_node * MILLI;
    MESSAGE_APPEND(&world->arena, spec->parts[0], devices, gpus);
    spec->parts[0]->min_nodes = spec->parts[0]->max_nodes = nodes;
    return spec;
}

static job_id submit_sized(struct world *world, uint32_t nodes, uint64_t gpus_per_node)
{
    return submit(world, ALICE, sized_spec(world, nodes, gpus_per_node));
}

/* Job 1 holds all four GPUs, and has had its first samples, which cover time before its start. */
static struct scene scene_under(const char *rule)
{
    struct scene scene = {.world = world_create()};
    const char *command =
        arena_printf(&scene.world->arena, "modify qos normal set IdleReclaim=%s", rule);
    assert_string_equal(manage(scene.world, ROOT, command), "");
    submit_sized(scene.world, 2, 2);
    pass(&scene, INTERVAL);
    return scene;
}

static const char *stage_of(const struct scene *scene)
{
    const Idleness *idleness = job(scene->world, 1)->idleness;
    return !idleness ? ""
                     : protobuf_c_enum_descriptor_get_value(&idleness__stage__descriptor,
                                                            (int)idleness->stage)
                           ->name;
}

static void idle_until_lent(struct scene *scene)
{
    pass(scene, WINDOW - INTERVAL);
    assert_string_equal(stage_of(scene), "");
    pass(scene, INTERVAL);
    assert_string_equal(stage_of(scene), "WARNED");
    pass(scene, NOTICE);
    assert_string_equal(stage_of(scene), "WARNED");
    pass(scene, INTERVAL);
    assert_string_equal(stage_of(scene), "LENT");
}

TEST(hours_of_work_do_not_hide_a_window_of_idleness)
{
    struct scene scene = scene_under("gpu:5%@10:00:requeue");
    struct world *world = scene.world;
    job_id waiter = submit_sized(world, 2, 2);
    scene.gpu_percent[0][0] = 100;
    pass(&scene, 3 * (seconds)HOUR);
    scene.gpu_percent[0][0] = 1;
    pass(&scene, WINDOW - INTERVAL);
    assert_string_equal(stage_of(&scene), "");
    pass(&scene, INTERVAL + NOTICE + INTERVAL);
    assert_int_equal(job(world, 1)->state, JOB_STATE__REQUEUED);

    world_restart(world);
    assert_string_equal(stage_of(&scene), "RECLAIMED");
    for (int node = 0; node < 2; node++)
        say_hello(world, node, new_hello(world));
    report_end(world, 0, step_key(1, 0, STEP_SCRIPT), STEP_RESULT__CAUSE__TERMINATED, 0);
    assert_int_equal(job(world, waiter)->state, JOB_STATE__RUNNING);
    assert_int_equal(job(world, 1)->reason, REASON__BEGIN_TIME);
    world_destroy(world);
}

TEST(a_job_that_is_requeued_for_idleness_keeps_its_hold)
{
    struct scene scene = scene_under("gpu:5%@10:00:requeue");
    struct world *world = scene.world;
    assert_string_equal(act(world, OLIVE, ACT__VERB__HOLD, "1"), "");
    pass(&scene, WINDOW + NOTICE + INTERVAL);
    report_end(world, 0, step_key(1, 0, STEP_SCRIPT), STEP_RESULT__CAUSE__TERMINATED, 0);
    assert_int_equal(job(world, 1)->attempt, 1);
    assert_int_equal(job(world, 1)->reason, REASON__HELD_ADMIN);
    world_destroy(world);
}

TEST(one_busy_gpu_keeps_the_job_and_the_others_count_as_waste)
{
    struct scene scene = scene_under("gpu:5%@10:00:cancel");
    scene.gpu_percent[1][1] = 6;
    pass(&scene, HOUR);
    assert_string_equal(stage_of(&scene), "");
    const GpuUse *use = job(scene.world, 1)->gpu_use;
    assert_int_equal(use->measured_ms, 4 * HOUR * 1000);
    assert_int_equal(use->idle_ms, 3 * HOUR * 1000);
    world_destroy(scene.world);
}

TEST(what_is_not_measured_is_not_idle)
{
    struct scene scene = scene_under("gpu:5%@10:00:lend");
    pass(&scene, WINDOW - INTERVAL);
    scene.gpu_percent[1][0] = UNREADABLE;
    pass(&scene, HOUR);
    scene.gpu_percent[1][0] = 0;
    idle_until_lent(&scene);

    scene.is_silent[1] = true;
    pass(&scene, 4 * (seconds)INTERVAL);
    assert_string_equal(stage_of(&scene), "");
    submit_sized(scene.world, 1, 1);
    assert_int_equal(job(scene.world, 1)->preempted_by, 0);
    world_destroy(scene.world);
}

TEST(suspended_time_is_not_idle_however_short_it_is)
{
    for (seconds length = 0; length <= HOUR; length += HOUR) {
        struct scene scene = scene_under("gpu:5%@10:00:lend");
        idle_until_lent(&scene);
        uint64_t idle_ms = job(scene.world, 1)->gpu_use->idle_ms;
        assert_string_equal(act(scene.world, OLIVE, ACT__VERB__SUSPEND, "1"), "");
        assert_string_equal(stage_of(&scene), "");
        pass(&scene, length);
        assert_string_equal(act(scene.world, OLIVE, ACT__VERB__RESUME, "1"), "");
        pass(&scene, INTERVAL); /* this sample has some of the suspension in it */
        assert_int_equal(job(scene.world, 1)->gpu_use->idle_ms, idle_ms);
        idle_until_lent(&scene);
        world_destroy(scene.world);
    }
}

static void with_prolog(struct cluster *cluster)
{
    cluster->settings.hooks.prolog = "/prolog";
}

static void end_hooks(struct world *world, int node)
{
    for (size_t i = 0; i < world->orders[node].count; i++) {
        const Order *order = world->orders[node].at[i];
        if (order->body_case == ORDER__BODY_LAUNCH && order->launch->hook)
            report_end(world, node, *order->launch->key, STEP_RESULT__CAUSE__EXITED, 0);
    }
}

TEST(a_slow_prolog_is_not_held_against_the_job)
{
    struct scene scene = {.world = world_create()};
    scene.world->adapt = with_prolog;
    world_reconfigure(scene.world);
    assert_string_equal(
        manage(scene.world, ROOT, "modify qos normal set IdleReclaim=gpu:5%@10:00:lend"), "");
    submit_sized(scene.world, 2, 2);
    pass(&scene, 2 * (seconds)WINDOW);
    assert_int_equal(job(scene.world, 1)->reason, REASON__PROLOG);
    for (int node = 0; node < 2; node++)
        end_hooks(scene.world, node);
    pass(&scene, INTERVAL);
    idle_until_lent(&scene);
    world_destroy(scene.world);
}

TEST(a_loan_ends_with_work_or_a_restart_and_outlasts_a_reconfiguration)
{
    struct scene scene = scene_under("gpu:5%@10:00:lend");
    struct world *world = scene.world;
    idle_until_lent(&scene);
    scene.gpu_percent[0][1] = 5;
    pass(&scene, INTERVAL);
    job_id waiter = submit_sized(world, 1, 1);
    assert_int_equal(job(world, 1)->preempted_by, 0);
    assert_string_equal(act(world, ALICE, ACT__VERB__HOLD, "2"), "");

    scene.gpu_percent[0][1] = 0;
    pass(&scene, WINDOW + NOTICE + INTERVAL);
    assert_string_equal(stage_of(&scene), "LENT");
    world_restart(world);
    for (int node = 0; node < 2; node++)
        say_hello(world, node, new_hello(world));
    pass(&scene, INTERVAL);
    idle_until_lent(&scene);

    world_reconfigure(world);
    submit(world, BOB, new_spec(world)); /* which needs no GPU */
    assert_int_equal(job(world, 1)->preempted_by, 0);
    assert_string_equal(act(world, ALICE, ACT__VERB__RELEASE, "2"), "");
    assert_int_equal(job(world, 1)->preempted_by, waiter);
    world_destroy(world);
}

static void preempt_by_qos(struct cluster *cluster)
{
    cluster->settings.preempt.type = PREEMPT_BY_QOS;
    cluster->settings.preempt.mode = "REQUEUE";
}

TEST(a_lent_job_does_not_at_once_preempt_its_borrower)
{
    struct scene scene = scene_under("gpu:5%@10:00:lend");
    struct world *world = scene.world;
    world->adapt = preempt_by_qos;
    world_reconfigure(world);
    assert_string_equal(manage(world, ROOT, "add qos spare"), "");
    assert_string_equal(manage(world, ROOT, "modify qos normal set Preempt=spare"), "");
    idle_until_lent(&scene);
    JobSpec *spec = sized_spec(world, 1, 1);
    spec->qos = "spare";
    job_id borrower = submit(world, BOB, spec);
    report_end(world, 0, step_key(1, 0, STEP_SCRIPT), STEP_RESULT__CAUSE__TERMINATED, 0);
    pass(&scene, NOTICE);
    assert_int_equal(job(world, borrower)->state, JOB_STATE__RUNNING);
    world_destroy(world);
}

TEST(a_job_that_already_waits_takes_what_is_lent)
{
    struct scene scene = scene_under("gpu:5%@10:00:lend");
    job_id waiter = submit_sized(scene.world, 1, 1);
    idle_until_lent(&scene);
    assert_int_equal(job(scene.world, 1)->preempted_by, waiter);
    world_destroy(scene.world);
}

TEST(cpus_are_judged_by_the_busiest_node)
{
    struct scene scene = scene_under("cpu:10%@10:00:cancel,gpu:5%@10:00:warn");
    scene.cpu_milli[0] = 110;
    pass(&scene, HOUR);
    assert_string_equal(job(scene.world, 1)->idleness->rule, "gpu:5%@10:00:warn");
    scene.cpu_milli[0] = 0;
    pass(&scene, WINDOW);
    assert_int_equal(job(scene.world, 1)->state, JOB_STATE__CANCELLED);
    assert_string_equal(job(scene.world, 1)->idleness->rule, "cpu:10%@10:00:cancel");
    world_destroy(scene.world);
}

TEST(samples_are_seldom_stored)
{
    struct scene scene = scene_under("none");
    size_t before = scene.world->stored.count;
    pass(&scene, HOUR);
    assert_in_range(scene.world->stored.count - before, 1, 4 + HOUR / (5 * MINUTE));
    world_restart(scene.world);
    assert_true(job(scene.world, 1)->gpu_use->idle_ms >= 4 * 45 * MINUTE * 1000);
    world_destroy(scene.world);
}

static void place_by_load(struct cluster *cluster)
{
    cluster->default_partition->placement_policy = "load";
    cluster->default_partition->default_memory.mib = 1;
}

static const char *place_one(struct world *world)
{
    return job(world, submit(world, ALICE, new_spec(world)))->parts[0]->nodelist;
}

TEST(a_burst_goes_to_the_quieter_node_only_until_it_would_be_as_busy)
{
    struct scene scene = {.world = world_create(), .cpu_milli = {1500, 0}};
    struct world *world = scene.world;
    world->adapt = place_by_load;
    world_reconfigure(world);
    pass(&scene, INTERVAL);
    assert_string_equal(place_one(world), "n2");
    assert_string_equal(place_one(world), "n2");
    assert_string_equal(place_one(world), "n1");

    /* The next sample has seen too little of them. Later they turn out to use nothing. */
    pass(&scene, INTERVAL);
    assert_string_equal(place_one(world), "n2");
    pass(&scene, 2 * (seconds)INTERVAL);
    assert_string_equal(place_one(world), "n2");
    world_destroy(world);
}

TEST(a_series_stays_small_and_keeps_its_mean)
{
    struct series series = {0};
    for (int i = 0; i < 10000; i++)
        series_add(&series, (struct point){i, 1000, .cpu_milli = i < 2500 ? 1000 : 0});
    assert_in_range(series.points.count, SERIES_MOST_POINTS / 2, SERIES_MOST_POINTS);
    double cpu_ms = 0;
    vec_each (point, &series.points)
        cpu_ms += point->cpu_milli / 1000 * (double)point->span_ms;
    assert_in_range(cpu_ms, 2499000, 2501000);
    assert_int_equal(vec_last(&series.points).time, 9999);
    vec_free(&series.points);
}
