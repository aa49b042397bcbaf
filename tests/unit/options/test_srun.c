/* srun alone, and inside a job whose variables it inherits. */
#include "parse.h"

#define IN_JOB "SLURM_JOB_ID=7 SLURM_JOB_NAME=script SLURM_JOB_NUM_NODES=4 SLURM_NTASKS=8 "
#define TWO_EACH IN_JOB "SLURM_NTASKS_PER_NODE=2 "

TEST(alone_it_asks_for_a_job_of_one_step)
{
    StepSpec *step = srun("-lu -n2 -t5 -I --mpi=pmi2 /bin/echo -n --help");
    assert_int_equal(parsed.job->form, JOB_SPEC__FORM__ONE_STEP);
    assert_int_equal(parsed.job->parts[0]->tasks, 2);
    assert_int_equal(parsed.job->time_limit, 5 * MINUTE);
    assert_string_equal(parsed.job->name, "echo");
    assert_string_equal(step->process->command, "/bin/echo");
    assert_int_equal(step->process->n_arguments, 2);
    assert_true(step->label && parsed.flags.unbuffered && !parsed.flags.help);
    assert_int_equal(parsed.flags.immediate, 1);
    assert_int_equal(parsed.flags.job_id, 0);
    assert_contains(srun_refusal("-n2"), "No command");
}

TEST(flags_beat_the_jobs_counts)
{
    const struct {
        const char *line;
        uint32_t nodes, tasks, tasks_per_node;
    } cases[] = {
        {IN_JOB "x", 4, 8, 0},
        {IN_JOB "-n1 x", 1, 1, 0},
        {IN_JOB "-N2 x", 2, 0, 0},
        {IN_JOB "-N4 x", 4, 8, 0},
        {"SLURM_NTASKS=8 -N2 -w n1 x", 2, 8, 0},
        {IN_JOB "--ntasks-per-node=1 x", 4, 0, 1},
        {IN_JOB "-n4 --ntasks-per-node=2 x", 2, 4, 2},
        {IN_JOB "-w n2 x", 0, 0, 0},
        {IN_JOB "--jobid=9 x", 0, 0, 0},
        {TWO_EACH "x", 4, 8, 2},
        {TWO_EACH "-N1 x", 1, 0, 2},
        {TWO_EACH "-n3 x", 3, 3, 0},
        /* As Open MPI and MPICH start their daemons. */
        {TWO_EACH
         "--ntasks-per-node=1 --kill-on-bad-exit --nodes=3 --nodelist=n[2-4] --ntasks=3 orted",
         3, 3, 1},
        {TWO_EACH "-N 4 -n 4 --input none hydra_pmi_proxy", 4, 4, 0},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        const Part *part = srun(cases[i].line)->part;
        if (part->min_nodes != cases[i].nodes || part->tasks != cases[i].tasks ||
            part->tasks_per_node != cases[i].tasks_per_node || *warnings())
            fail_msg("%s: %u nodes, %u tasks, %u each; %s", cases[i].line, part->min_nodes,
                     part->tasks, part->tasks_per_node, warnings());
    }
}

TEST(flags_beat_the_jobs_gpus_and_memory)
{
    assert_string_equal(devices(srun(IN_JOB "SLURM_GPUS_PER_TASK=1 -n2 x")->part), "gpu:1/task");
    assert_string_equal(devices(srun(IN_JOB "SLURM_GPUS_PER_NODE=8 -G1 x")->part), "gpu:1/job");
    assert_string_equal(devices(srun(IN_JOB "SLURM_GPUS=16 -N1 x")->part), "");
    assert_string_equal(devices(srun(IN_JOB "SLURM_GPUS=16 --gres=none x")->part), "gpu:0/node");
    const Part *part =
        srun(IN_JOB "SLURM_MEM_PER_NODE=9 SLURM_MEM_PER_GPU=1 --mem-per-cpu=5 x")->part;
    assert_int_equal(part->memory_per, PART__MEMORY_PER__CPU);
    assert_int_equal(part->memory_mib, 5);
}

TEST(a_step_has_its_own_name_limit_and_share)
{
    StepSpec *step = srun(IN_JOB "-t2 -c2 -p gpu ./train");
    assert_int_equal(parsed.flags.job_id, 7);
    assert_string_equal(step->name, "train");
    assert_int_equal(step->time_limit, 2 * MINUTE);
    assert_true(step->exact);
    assert_string_equal(warnings(), "--partition has no effect inside job 7");
    assert_true(srun(IN_JOB "--exclusive x")->exact);
    assert_false(srun(IN_JOB "SLURM_KILL_BAD_EXIT=1 --kill-on-bad-exit=0 x")->kill_on_bad_exit);
    assert_contains(srun_refusal(IN_JOB "--within=rack x"), "--within places a job");
    assert_contains(srun_refusal("-r1 x"), "only inside a job");
}

TEST(colons_and_groups_give_several_steps)
{
    srun("-n1 -l server --port 1 : -n4 : -n2 client");
    assert_int_equal(parsed.job->n_parts, 3);
    assert_int_equal(parsed.steps.count, 3);
    assert_int_equal(parsed.steps.at[0]->process->n_arguments, 2);
    assert_string_equal(parsed.steps.at[1]->process->command, "client");
    assert_int_equal(parsed.steps.at[1]->part->tasks, 4);
    assert_int_equal(parsed.steps.at[2]->job_part, 2);
    assert_true(parsed.steps.at[2]->label);

    assert_int_equal(srun(IN_JOB "--het-group=1,3 x")->part->tasks, 0);
    assert_int_equal(parsed.steps.at[1]->job_part, 3);
}
