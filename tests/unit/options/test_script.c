/* Job scripts as people write them. */
#include "parse.h"

TEST(directives_take_quotes_comments_and_several_options)
{
    JobSpec *job = sbatch("", "#SBATCH -N2 --time 1-0\t-J 'a #1' # --mem=1G\n"
                              "\n  # a remark, that's all\n"
                              "#SBATCH--comment=\"say \\\"hi\\\"\"'!'#cut\n"
                              "#SBATCH\n"
                              "#SLURM -A old");
    assert_int_equal(job->parts[0]->max_nodes, 2);
    assert_int_equal(job->parts[0]->memory_per, PART__MEMORY_PER__UNSET);
    assert_int_equal(job->time_limit, DAY);
    assert_string_equal(job->name, "a #1");
    assert_string_equal(job->comment, "say \"hi\"!");
    assert_string_equal(job->account, "old");
    assert_string_equal(warnings(), "");
}

TEST(flags_beat_variables_which_beat_directives)
{
    const char *directives = "#SBATCH -J directive -A directive -q directive -t 5 -t 6";
    JobSpec *job = sbatch("SBATCH_JOB_NAME=variable SBATCH_ACCOUNT=variable -J flag", directives);
    assert_string_equal(job->name, "flag");
    assert_string_equal(job->account, "variable");
    assert_string_equal(job->qos, "directive");
    assert_int_equal(job->time_limit, 6 * MINUTE);
}

TEST(a_flag_replaces_a_rival_directive)
{
    const Part *part =
        sbatch("--mem-per-cpu=2G -c4", "#SBATCH --mem=9G --cpus-per-gpu=2")->parts[0];
    assert_int_equal(part->memory_per, PART__MEMORY_PER__CPU);
    assert_int_equal(part->memory_mib, 2048);
    assert_int_equal(part->cpus_per_gpu, 0);
}

TEST(a_mistake_is_refused_with_its_line_and_its_fix)
{
    const char *cases[][2] = {
        {"--nodes = 2", "write --nodes=2"},
        {"--nodes =2", "write --nodes=2"},
        {"--nodes= 2", "write --nodes=2"},
        {"-p=gpu", "write -pgpu or --partition=gpu"},
        {"-p a, b", "write --partition=a,b"},
        {"--exclusive user", "write --exclusive=user"},
        {"--nice 10", "write --nice=10"},
        {"-mem=4G", "write --mem=4G"},
        {"-J my job", "write --job-name=\"my job\""},
        {"-J my\\ job", "write --job-name=\"my job\""},
        {"-t 5 minutes", "put # before it"},
        {"-J 'open", "not closed"},
        {"--time", "needs a value"},
        {"--hold=yes", "takes no value"},
        {"--node=2", "did you mean --nodes?"},
        {"--gpu=2", "did you mean --gpus?"},
        {"--cpus=2", "did you mean --cpus-per-task?"},
        {"--partiton=a", "did you mean --partition?"},
        {"--pty", "an option of srun"},
        {"--container-image=x", "Pyxis"},
        {"--mem=$MEM", "nothing is expanded"},
        {"\u2014mem=4G", "em-dash"},
        {"--ntasks\u2013per-node=1", "en-dash"},
        {"--array=1\u20135", "en-dash"},
        {"-J a\u00a0--mem=4G", "no-break space"},
        {"--job-name=\u201cx\u201d", "curly quote"},
        {"-C a100\u2019", "curly quote"},
        {"-p gpu\u2013long", "en-dash"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        char *script = xasprintf("#!/bin/sh\n#SBATCH -t 5\n#SBATCH %s\n", cases[i][0]);
        const char *message = sbatch_refusal("job.sh", script);
        assert_contains(message, "job.sh:3: ");
        assert_contains(message, cases[i][1]);
        free(script);
    }
}

TEST(a_name_or_path_may_have_any_letters)
{
    JobSpec *job = sbatch("", "#SBATCH -J Ada\u2019s -o run\u20131.out --comment='a\u00a0b'");
    assert_string_equal(job->name, "Ada\u2019s");
    assert_string_equal(job->process->output, "run\u20131.out");
    assert_string_equal(job->comment, "a\u00a0b");
}

TEST(a_file_that_cannot_run_is_refused_for_its_real_cause)
{
    const char *cases[][2] = {
        {"", "empty"},
        {" \n\n", "empty"},
        {"\xef\xbb\xbf#!/bin/sh\n", "byte order mark"},
        {"\xff\xfe#", "UTF-16"},
        {"\n\n#!/bin/sh\n", "job.sh:3: #! must start the file"},
        {"#SBATCH -t 5\necho\n", "such as #!/bin/bash"},
        {"#!/bin/sh\necho\r\n", "job.sh:2: the script has DOS line breaks"},
        {"#!/bin/sh\recho\r", "end in \\r alone"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        assert_contains(sbatch_refusal("job.sh", cases[i][0]), cases[i][1]);
        assert_int_equal(options_exit_status(&parsed), 1);
    }
}

TEST(an_invisible_character_does_not_end_the_header_in_silence)
{
    assert_contains(sbatch_refusal("", "#!/bin/sh\n\u00a0\n#SBATCH -t 5"),
                    "stdin:2: this line starts with a no-break space");
    assert_contains(sbatch_refusal("", "#!/bin/sh\n\u200b#SBATCH -t 5"), "zero-width space");
    assert_contains(sbatch_refusal("", "#!/bin/sh\n\033[1m#SBATCH -t 5"), "escape code");
}

TEST(a_line_that_is_not_obeyed_draws_a_warning_unless_it_is_commented_out)
{
    const char *cases[][2] = {
        {"##SBATCH -t 5", ""},
        {"# SBATCH -t 5", ""},
        {"# #SBATCH -t 5", ""},
        {"#!SBATCH -t 5", ""},
        {"#match - or not", ""},
        {"#SBATCH -V", "stdin:2: --version has no effect in a directive"},
        {"\t#SBATCH -t 5", "stdin:2: this line is ignored: a directive must start at the margin"},
        {"#sbatch -t 5", "stdin:2: this line is ignored: did you mean #SBATCH?"},
        {"#SBTACH -t 5", "stdin:2: this line is ignored: did you mean #SBATCH?"},
        {"SBATCH -t 5", "stdin:2: this line is ignored: did you mean #SBATCH?"},
        {"cd\n#SBATCH -t 5\n#SBATCH -N2", "stdin:3: this directive and any after it are ignored: "
                                          "they follow the first command, on line 2"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        assert_int_equal(sbatch("", cases[i][0])->time_limit, 0);
        assert_string_equal(warnings(), cases[i][1]);
    }
}

TEST(pbs_lines_fill_in_what_sbatch_lines_leave)
{
    const char *directives = "#SBATCH -J new\n"
                             "#PBS -N old -j oe -V\n"
                             "#PBS -l walltime=7200,nodes=2:ppn=8:fast,mem=4gb\n"
                             "#PBS -k oe\n";
    JobSpec *job = sbatch("", directives);
    assert_string_equal(job->name, "new");
    assert_int_equal(job->time_limit, 2 * HOUR);
    assert_int_equal(job->parts[0]->min_nodes, 2);
    assert_int_equal(job->parts[0]->tasks_per_node, 8);
    assert_int_equal(job->parts[0]->memory_mib, 4096);
    assert_contains(warnings(), "stdin:3: #PBS lines are obeyed");
    assert_contains(warnings(), "stdin:4: the resource 'fast' is ignored");
    assert_contains(warnings(), "stdin:5: '-k oe' is ignored");

    assert_int_equal(sbatch("--ignore-pbs", directives)->time_limit, 0);
    assert_string_equal(warnings(), "");
}

TEST(bsub_lines_likewise)
{
    JobSpec *job = sbatch("", "#BSUB -W 1:30 -n $N\n#BSUB -q long -x\n");
    assert_int_equal(job->time_limit, 90 * MINUTE);
    assert_string_equal(job->parts[0]->partitions, "long");
    assert_int_equal(job->parts[0]->sharing, PART__SHARING__EXCLUSIVE);
    assert_contains(warnings(), "'-n $N' is ignored");
}

TEST(each_component_has_its_own_resources)
{
    JobSpec *job = sbatch("-t 9 : -c2 : -n3 job.sh a : b",
                          "#SBATCH -n16 -p big --mem=3G -x n3 -J first\n"
                          "#SBATCH hetjob\n"
                          "#SBATCH -c8 --gres=gpu:2 --mem-per-cpu=1G -J second\n");
    assert_int_equal(job->n_parts, 3);
    const Part *second = job->parts[1], *third = job->parts[2];
    assert_int_equal(job->parts[0]->tasks, 16);
    assert_int_equal(second->tasks, 0);
    assert_int_equal(second->cpu_milli_per_task, 2000);
    assert_int_equal(second->memory_per, PART__MEMORY_PER__CPU);
    assert_string_equal(second->partitions, "");
    assert_string_equal(devices(second), "gpu:2/node");
    assert_string_equal(devices(third), "");
    assert_string_equal(third->exclude, "n3");
    assert_int_equal(third->memory_mib, 3072);
    assert_int_equal(job->process->n_arguments, 3);
    assert_string_equal(job->name, "first");
    assert_contains(warnings(), "share one --job-name");

    assert_contains(sbatch_refusal("-Aa : -Ab", "#!/bin/sh\n"), "share one --account");
    assert_contains(sbatch_refusal("-t6 : -t5", "#!/bin/sh\n"), "--time=5 cannot be shorter");
}
