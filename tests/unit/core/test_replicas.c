/* Services. n1 and n2 are each a zone, of four CPUs. */
#include "trial.h"

#include "base/text.h"
#include "model/topology.h"

static void label_zones(struct cluster *cluster)
{
    vec_push(&cluster->settings.topology_levels, "zone");
    vec_each (node, &cluster->nodes)
        vec_push(&(*node)->labels, (struct label){.key = "zone", .value = (*node)->name});
    topology_survey(cluster);
}

static struct world *zones_create(void)
{
    struct world *world = world_create();
    world->adapt = label_zones;
    world_reconfigure(world);
    return world;
}

static JobSpec *service(struct world *world, uint32_t replicas)
{
    JobSpec *spec = new_spec(world);
    spec->replicas = replicas;
    return spec;
}

static JobSpec *with_rule(struct world *world, JobSpec *spec, Rule__Kind kind)
{
    Rule *rule = MESSAGE_NEW(&world->arena, rule);
    rule->kind = kind;
    rule->level = "zone";
    MESSAGE_APPEND(&world->arena, spec->parts[0], rules, rule);
    return spec;
}

static JobSpec *ruled(struct world *world, uint32_t replicas, Rule__Kind kind)
{
    return with_rule(world, service(world, replicas), kind);
}

static job_id occupy(struct world *world, const char *node, uint32_t cpus, seconds time_limit)
{
    JobSpec *spec = new_spec(world);
    spec->parts[0]->nodelist = node;
    spec->parts[0]->tasks = cpus;
    spec->time_limit = time_limit;
    return submit(world, BOB, spec);
}

static const JobRecord *replica(struct world *world, job_id id, uint32_t number)
{
    return job_named(world, arena_printf(&world->arena, "%u_%u", id, number));
}

/* A character for each replica: the number of its node, or - if it does not run. */
static const char *places(struct world *world, job_id id, uint32_t count)
{
    char *text = ARENA_ARRAY(&world->arena, char, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        const JobRecord *record = replica(world, id, i);
        text[i] = *(record->state == JOB_STATE__RUNNING ? record->parts[0]->nodelist + 1 : "-");
    }
    return text;
}

TEST(a_crash_loop_backs_off_even_across_a_restart_and_a_steady_run_forgives_it)
{
    struct world *world = world_create();
    submit(world, ALICE, service(world, 1));
    for (seconds delay = 0; delay <= 8; delay = delay ? 2 * delay : 1) {
        script_exits(world, "1_0", 1);
        assert_int_equal(job(world, 1)->reason, delay ? REASON__BEGIN_TIME : REASON__NONE);
        assert_int_equal(job(world, 1)->start_time, world->now + delay);
        world_pass(world, delay);
        assert_int_equal(job(world, 1)->state, JOB_STATE__RUNNING);
    }
    script_exits(world, "1_0", 1);
    world_restart(world);
    say_hello(world, 0, new_hello(world));
    world_pass(world, 15);
    assert_int_equal(job(world, 1)->reason, REASON__BEGIN_TIME);
    world_pass(world, 1 + 10 * MINUTE);
    world_pass(world, 10 * MINUTE);
    script_exits(world, "1_0", 1);
    assert_int_equal(job(world, 1)->state, JOB_STATE__RUNNING);
    assert_int_equal(job(world, 1)->crashes, 1);
    world_destroy(world);
}

TEST(a_clean_exit_a_time_limit_and_no_requeue_each_end_a_replica_for_good)
{
    struct world *world = world_create();
    submit(world, ALICE, service(world, 3));
    script_exits(world, "1_0", 0);
    report_end(world, 0, step_key(2, 0, STEP_SCRIPT), STEP_RESULT__CAUSE__TIME_LIMIT, 0);
    assert_string_equal(update(world, ALICE, "1_2", "Requeue", "0"), "");
    script_exits(world, "1_2", 1);
    assert_int_equal(replica(world, 1, 0)->state, JOB_STATE__COMPLETED);
    assert_int_equal(replica(world, 1, 1)->state, JOB_STATE__TIMEOUT);
    assert_int_equal(replica(world, 1, 2)->state, JOB_STATE__FAILED);
    world_destroy(world);
}

TEST(a_replica_books_the_zone_that_the_spread_needs)
{
    struct world *world = zones_create();
    job_id blocker = occupy(world, "n2", 4, HOUR);
    job_id id = submit(world, ALICE, ruled(world, 4, RULE__KIND__ACROSS));
    assert_string_equal(places(world, id, 4), "1---");
    assert_string_equal(replica(world, id, 1)->parts[0]->nodelist, "n2");
    assert_int_equal(replica(world, id, 1)->start_time, START + HOUR);
    assert_int_equal(replica(world, id, 2)->reason, REASON__PRIORITY);

    world_reconfigure(world);
    assert_string_equal(places(world, id, 4), "1---");
    script_exits(world, arena_printf(&world->arena, "%u", blocker), 0);
    assert_string_equal(places(world, id, 4), "1212");
    world_destroy(world);
}

TEST(a_held_replica_passes_on_its_turn)
{
    struct world *world = zones_create();
    occupy(world, "n2", 4, HOUR);
    submit(world, ALICE, ruled(world, 3, RULE__KIND__ACROSS));
    act(world, ALICE, ACT__VERB__HOLD, "2_1");
    script_exits(world, "1", 0);
    assert_string_equal(places(world, 2, 3), "1-2");
    world_destroy(world);
}

TEST(replicas_within_a_zone_begin_where_they_all_fit_and_stay_there)
{
    struct world *world = zones_create();
    occupy(world, "n1", 2, HOUR);
    job_id id = submit(world, ALICE, ruled(world, 3, RULE__KIND__WITHIN));
    assert_string_equal(places(world, id, 3), "222");

    act(world, ALICE, ACT__VERB__HOLD, "2_0");
    script_exits(world, "2_0", 1);
    occupy(world, "n2", 2, HOUR);
    act(world, ALICE, ACT__VERB__RELEASE, "2_0");
    assert_string_equal(places(world, id, 3), "-22");
    world_destroy(world);
}

TEST(only_a_replacement_relaxes_and_only_when_it_must)
{
    struct world *world = zones_create();
    occupy(world, "n2", 3, HOUR);
    JobSpec *spec = ruled(world, 4, RULE__KIND__ACROSS);
    spec->relax_on_failure = true;
    submit(world, ALICE, spec);
    assert_string_equal(places(world, 2, 4), "211-");

    script_exits(world, "2_0", 1);
    assert_string_equal(places(world, 2, 4), "211-");
    assert_string_equal(replica(world, 2, 0)->relaxed, "");

    act(world, ALICE, ACT__VERB__CANCEL, "2_3");
    act(world, ALICE, ACT__VERB__HOLD, "2_0");
    script_exits(world, "2_0", 1);
    occupy(world, "n2", 1, HOUR);
    world_pass(world, 1);
    act(world, ALICE, ACT__VERB__RELEASE, "2_0");
    assert_string_equal(places(world, 2, 3), "111");
    assert_string_equal(replica(world, 2, 0)->relaxed, "--across=zone");
    world_destroy(world);
}

TEST(a_soft_rule_of_the_group_holds_out_and_then_gives_way)
{
    struct world *world = zones_create();
    occupy(world, "n1", 3, HOUR);
    occupy(world, "n2", 2, HOUR);
    JobSpec *spec = ruled(world, 3, RULE__KIND__WITHIN);
    spec->parts[0]->rules[0]->soft = true;
    spec->parts[0]->rules[0]->wait = MINUTE;
    job_id id = submit(world, ALICE, spec);
    world_pass(world, MINUTE - 1);
    assert_string_equal(places(world, id, 3), "22-");
    world_pass(world, 1);
    assert_string_equal(places(world, id, 3), "221");
    assert_contains(replica(world, id, 2)->relaxed, "--prefer-within=zone");
    world_destroy(world);
}

static void label_zones_twice(struct cluster *cluster)
{
    vec_each (node, &cluster->nodes)
        vec_push(&(*node)->labels, (struct label){.key = "zone2", .value = (*node)->name});
    label_zones(cluster);
}

TEST(a_broken_rule_is_named_though_another_begins_like_it)
{
    struct world *world = world_create();
    world->adapt = label_zones_twice;
    world_reconfigure(world);
    JobSpec *spec = with_rule(world, ruled(world, 5, RULE__KIND__WITHIN), RULE__KIND__WITHIN);
    Rule **rules = spec->parts[0]->rules;
    rules[0]->level = "zone2";
    rules[0]->soft = rules[1]->soft = true;
    job_id id = submit(world, ALICE, spec);
    assert_string_equal(replica(world, id, 4)->relaxed,
                        "--prefer-within=zone2 --prefer-within=zone");
    world_destroy(world);
}

TEST(a_replica_of_two_nodes_lies_in_one_zone)
{
    struct world *world = zones_create();
    JobSpec *spec = ruled(world, 2, RULE__KIND__ACROSS);
    spec->parts[0]->min_nodes = 2;
    const Reply *reply = ask(world, ALICE, submission(world, spec));
    assert_non_null(reply->error);
    assert_contains(reply->error->message, "zone");
    world_destroy(world);
}

/* ---- Under random faults ---- */

static void begin_with_zones(struct trial *trial)
{
    trial->world->adapt = label_zones;
    world_reconfigure(trial->world);
}

static uid_t make_a_service(struct trial *trial, JobSpec *spec)
{
    if (spec->form != JOB_SPEC__FORM__BATCH || spec->n_parts > 1 || spec->parts[0]->min_nodes > 1)
        return ALICE;
    spec->array = "";
    spec->parts[0]->tasks = 1;
    spec->replicas = 1 + below(trial, 4);
    spec->relax_on_failure = one_in(trial, 4);
    with_rule(trial->world, spec, one_in(trial, 2) ? RULE__KIND__WITHIN : RULE__KIND__ACROSS);
    return ALICE;
}

/* Over two zones, no start leaves more than half of the replicas, rounded up, in one. */
static void check_rules(struct trial *trial)
{
    struct arena *arena = &trial->world->arena;
    const Reply *all = list_all(trial->world);
    for (size_t i = 0; i < all->n_jobs; i++) {
        const JobRecord *one = all->jobs[i];
        const JobSpec *spec = MESSAGE_UNPACK(arena, job_spec, one->spec.data, one->spec.len);
        if (!spec->replicas || spec->relax_on_failure || one->state != JOB_STATE__RUNNING)
            continue;
        uint32_t here = 0, elsewhere = 0;
        for (size_t j = 0; j < all->n_jobs; j++) {
            const JobRecord *other = all->jobs[j];
            if (other->array_id == one->array_id && other->state == JOB_STATE__RUNNING)
                ++*(text_equal(other->span, one->span) ? &here : &elsewhere);
        }
        bool is_within = spec->parts[0]->rules[0]->kind == RULE__KIND__WITHIN;
        expect(trial, is_within ? !elsewhere : here <= (spec->replicas + 1) / 2);
        expect(trial, !*one->relaxed);
    }
}

/* Some scripts always fail, and would be replaced for ever. */
static void stop_replacing(struct trial *trial)
{
    const Reply *all = list_all(trial->world);
    for (size_t i = 0; i < all->n_jobs; i++)
        update(trial->world, ROOT, TEXT(trial, "%u", all->jobs[i]->id), "Requeue", "0");
}

TEST(no_fault_breaks_a_rule_of_the_group_or_leaves_a_replica_waiting_for_good)
{
    run_trials(&(struct theme){.seeds = 25,
                               .turns = 150,
                               .begin = begin_with_zones,
                               .dress = make_a_service,
                               .check = check_rules,
                               .relent = stop_replacing});
}
