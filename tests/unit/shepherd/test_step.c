/* Ranks, files, GPUs and deadlines: what a shepherd works out from its charge. */
#include "unit.h"

#include "fixture.h"
#include "model/message.h"
#include "model/ranks.h"
#include "shepherd/gpus.h"
#include "shepherd/timing.h"

static struct buf text;

/* The ranks of three nodes that have 3, 1 and 2 tasks. */
static const char *deal(const char *distribution)
{
    static const uint32_t tasks[] = {3, 1, 2};
    static struct error err;
    struct distribution how;
    uint32_t ranks[3];
    if (distribution_parse(distribution, &how, &err) < 0)
        return err.message;
    buf_clear(&text);
    for (size_t node = 0; node < ARRAY_LEN(tasks); node++) {
        ranks_of_node(tasks, ARRAY_LEN(tasks), how.plane, node, ranks);
        buf_separate(&text, " ");
        for (size_t i = 0; i < tasks[node]; i++)
            buf_put_number(&text, ranks[i], 0);
    }
    return buf_text(&text);
}

TEST(ranks_follow_the_distribution)
{
    assert_string_equal(deal(""), "012 3 45");
    assert_string_equal(deal("block:cyclic"), "012 3 45");
    assert_string_equal(deal("*:block,Pack"), "012 3 45");
    assert_string_equal(deal("cyclic"), "035 1 24");
    assert_string_equal(deal("plane=2"), "015 2 34");
    assert_contains(deal("fcyclic"), "--distribution=fcyclic");
    assert_contains(deal("plane=0"), "--distribution=plane=0");
}

/* What each of the node's two tasks is shown. */
static const char *shown(struct fixture *fixture)
{
    static struct error err;
    const struct step *step = fixture_open(fixture);
    buf_clear(&text);
    for (uint32_t task = 0; task < step->task_count; task++) {
        struct bitset gpus = {0};
        if (gpus_of_task(step, task, &gpus, &err) < 0)
            return err.message;
        buf_separate(&text, " ");
        bitset_format(&gpus, &text);
        bitset_free(&gpus);
    }
    return buf_text(&text);
}

TEST(gpu_bind_picks_among_the_steps_own_gpus)
{
    static const char *const cases[][2] = {
        {"", "2-5 2-5"},          {"none", "2-5 2-5"},
        {"closest", "2-3 4-5"},   {"per_task:2", "2-3 4-5"},
        {"single:1", "2 4"},      {"verbose,single:2", "2 4"},
        {"map_gpu:3,0", "5 2"},   {"map_gpu:1", "3 3"},
        {"map_gpu:1*2,0", "3 3"}, {"mask_gpu:0x9,6", "2,5 3-4"},
    };
    struct fixture fixture;
    fixture_step(&fixture);
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        fixture.launch->step->process->gpu_bind = cases[i][0];
        assert_string_equal(shown(&fixture), cases[i][1]);
    }

    static const char *const bad[] = {"map_gpu:", "map_gpu:0*0", "single:0", "near"};
    for (size_t i = 0; i < ARRAY_LEN(bad); i++) {
        fixture.launch->step->process->gpu_bind = bad[i];
        assert_contains(shown(&fixture), "Invalid --gpu-bind specification");
    }
    fixture.launch->step->process->gpu_bind = "map_gpu:4";
    assert_contains(shown(&fixture), "does not fit the step's 4 GPUs on n2");
    fixture_close(&fixture);
}

TEST(gpus_per_task_binds_unless_the_step_says_otherwise)
{
    struct fixture fixture;
    fixture_step(&fixture);
    fixture_ask_gpus(&fixture, fixture.spec->parts[0], DEVICE_ASK__PER__TASK, 2);
    assert_string_equal(shown(&fixture), "2-3 4-5");
    fixture_ask_gpus(&fixture, fixture.launch->step->part, DEVICE_ASK__PER__NODE, 4);
    assert_string_equal(shown(&fixture), "2-5 2-5");
    fixture_close(&fixture);
}

TEST(a_file_is_emptied_once_and_only_on_the_first_attempt)
{
    struct fixture fixture;
    fixture_step(&fixture);
    struct arena *arena = &fixture.arena;
    Process *process = fixture.launch->step->process;
    process->output = "%N.log";
    process->error = "%t.err";
    const struct step *step = fixture_open(&fixture);
    assert_string_equal(step_destination(step, 1, 1, arena).path, "/home/n2.log");
    assert_string_equal(step_destination(step, 1, 2, arena).path, "/home/3.err");
    assert_true(step_truncates(step, 0, "/home/n2.log", arena));
    assert_false(step_truncates(step, 1, "/home/n2.log", arena));
    assert_true(step_truncates(step, 1, "/home/3.err", arena));

    fixture.launch->job->attempt = 1;
    assert_false(step_truncates(step, 0, "/home/n2.log", arena));
    process->open_mode = PROCESS__OPEN_MODE__TRUNCATE;
    assert_true(step_truncates(step, 0, "/home/n2.log", arena));
    fixture_close(&fixture);
}

static struct timing time_with_warning(struct fixture *fixture, seconds lead, bool script_only)
{
    fixture->spec->warning = MESSAGE_NEW(&fixture->arena, time_warning);
    fixture->spec->warning->signal = 10;
    fixture->spec->warning->lead = lead;
    fixture->spec->warning->script_only = script_only;
    struct timing timing;
    timing_start(&timing, fixture_open(fixture), 0);
    return timing;
}

TEST(a_new_limit_moves_the_warning_and_only_a_later_one_repeats_it)
{
    struct fixture fixture;
    fixture_script(&fixture);
    struct timing timing = time_with_warning(&fixture, 90, true);
    assert_int_equal(timing_deadline(&timing), 600000);
    assert_int_equal(timing_warning(&timing), 510000);

    timing.warned = true;
    timing_move(&timing, 91, 510000);
    assert_int_equal(timing_warning(&timing), NEVER);
    timing_move(&timing, 300, 520000);
    assert_int_equal(timing_warning(&timing), 730000);
    timing_move(&timing, FOREVER, 520000);
    assert_int_equal(timing_deadline(&timing), NEVER);
    assert_int_equal(timing_warning(&timing), NEVER);
    fixture_close(&fixture);
}

TEST(a_warning_reaches_only_its_target_and_never_at_the_very_start)
{
    struct fixture fixture;
    fixture_step(&fixture);
    struct timing timing = time_with_warning(&fixture, 90, true);
    assert_int_equal(timing_warning(&timing), NEVER);
    timing = time_with_warning(&fixture, 900, false);
    assert_int_equal(timing_warning(&timing), 10000);

    fixture.launch->time_left = 60;
    timing = time_with_warning(&fixture, 90, false);
    assert_int_equal(timing_warning(&timing), NEVER);
    fixture_close(&fixture);
}

TEST(a_steps_own_limit_does_not_bring_the_jobs_warning_forward)
{
    struct fixture fixture;
    fixture_step(&fixture);
    fixture.launch->step->time_limit = 120;
    struct timing timing = time_with_warning(&fixture, 90, false);
    assert_int_equal(timing_deadline(&timing), 120000);
    assert_int_equal(timing_warning(&timing), 510000);
    fixture_close(&fixture);
}
