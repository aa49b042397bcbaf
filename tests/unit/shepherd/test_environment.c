#include "unit.h"

#include "fixture.h"
#include "model/message.h"
#include "shepherd/environment.h"

#define INHERITED(text) text, sizeof text

static struct environment describe(struct fixture *fixture, uint32_t task, const char *inherited,
                                   size_t length)
{
    struct environment environment = {.arena = &fixture->arena};
    struct error err;
    assert_int_equal(environment_describe_task(&environment, fixture_open(fixture), task, &err), 0);
    environment_inherit(&environment, inherited, length);
    return environment;
}

static const char *value(const struct environment *environment, const char *name)
{
    const char *found = environment_find(environment, name);
    return found ? found : "(unset)";
}

TEST(counts_are_run_length_coded)
{
    struct fixture fixture;
    fixture_script(&fixture);
    Layout *layout = fixture.launch->job_layouts[0];
    MESSAGE_APPEND(&fixture.arena, layout, tasks, 2);
    MESSAGE_APPEND(&fixture.arena, layout, cpus, 4);
    MESSAGE_APPEND(&fixture.arena, layout, tasks, 1);
    MESSAGE_APPEND(&fixture.arena, layout, cpus, 1);
    struct environment environment = describe(&fixture, 0, INHERITED(""));
    /* The job gave no count of tasks, so it has room for one on each CPU. */
    assert_string_equal(value(&environment, "SLURM_TASKS_PER_NODE"), "4(x3),1");
    assert_string_equal(value(&environment, "SLURM_NTASKS"), "(unset)");
    environment_free(&environment);
    fixture_close(&fixture);
}

TEST(an_outer_jobs_variables_are_dropped_and_the_users_are_kept)
{
    struct fixture fixture;
    fixture_script(&fixture);
    fixture.launch->job_grant->n_devices = 0;
    struct environment environment = describe(
        &fixture, 0,
        INHERITED("SLURM_JOB_ID=1\0SLURM_STEP_ID=3\0SLURM_NTASKS=9\0SLURM_ARRAY_TASK_ID=2\0"
                  "CUDA_VISIBLE_DEVICES=0\0SLURM_NODELIST_HET_GROUP_1=n9\0MARK=0\0"
                  "SLURM_TIME_FORMAT=%s\0EMPTY=\0junk\0=x\0LINES=a\nb=c"));
    static const char *const expected[][2] = {
        {"SLURM_JOB_ID", "7"},
        {"SLURM_STEP_ID", "(unset)"},
        {"SLURM_NTASKS", "(unset)"},
        {"SLURM_ARRAY_TASK_ID", "(unset)"},
        {"CUDA_VISIBLE_DEVICES", "(unset)"},
        {"SLURM_NODELIST_HET_GROUP_1", "(unset)"},
        {"MARK", "1"},
        {"SLURM_TIME_FORMAT", "%s"},
        {"EMPTY", ""},
        {"junk", "(unset)"},
        {"LINES", "a\nb=c"},
    };
    for (size_t i = 0; i < ARRAY_LEN(expected); i++)
        assert_string_equal(value(&environment, expected[i][0]), expected[i][1]);
    environment_free(&environment);
    fixture_close(&fixture);
}

TEST(a_steps_request_comes_before_the_jobs)
{
    struct fixture fixture;
    fixture_step(&fixture);
    Part *job = fixture.spec->parts[0], *step = fixture.launch->step->part;
    job->memory_per = PART__MEMORY_PER__NODE;
    job->memory_mib = 4096;
    job->cpu_milli_per_task = 2000;
    step->memory_per = PART__MEMORY_PER__CPU;
    step->memory_mib = 100;
    step->distribution = "cyclic";

    struct environment environment = describe(&fixture, 1, INHERITED("SLURM_MEM_PER_NODE=4096"));
    assert_string_equal(value(&environment, "SLURM_MEM_PER_CPU"), "100");
    assert_string_equal(value(&environment, "SLURM_MEM_PER_NODE"), "(unset)");
    assert_string_equal(value(&environment, "SLURM_CPUS_PER_TASK"), "2");
    assert_string_equal(value(&environment, "SLURM_NTASKS"), "4");
    assert_string_equal(value(&environment, "SLURM_GTIDS"), "1,3");
    assert_string_equal(value(&environment, "SLURM_PROCID"), "3");
    assert_string_equal(value(&environment, "SLURM_LOCALID"), "1");
    environment_free(&environment);
    fixture_close(&fixture);
}

TEST(each_part_of_a_heterogeneous_job_is_described)
{
    struct fixture fixture;
    fixture_script(&fixture);
    Layout *second = message_copy(&fixture.arena, fixture.launch->job_layouts[0]);
    second->nodelist = "n[3-4]";
    MESSAGE_APPEND(&fixture.arena, fixture.launch, job_layouts, second);
    MESSAGE_APPEND(&fixture.arena, fixture.spec, parts, MESSAGE_NEW(&fixture.arena, part));

    struct environment environment = describe(&fixture, 0, INHERITED(""));
    assert_string_equal(value(&environment, "SLURM_HET_SIZE"), "2");
    assert_string_equal(value(&environment, "SLURM_JOB_NODELIST"), "n[1-2]");
    assert_string_equal(value(&environment, "SLURM_JOB_NODELIST_HET_GROUP_1"), "n[3-4]");
    assert_string_equal(value(&environment, "SLURM_JOB_ID_HET_GROUP_1"), "8");
    environment_free(&environment);
    fixture_close(&fixture);
}
