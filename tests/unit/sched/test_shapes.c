/* Slurm's ways of asking, and what each is given. */
#include "world.h"

#define FOUR_NODES                                                                                 \
    "DefMemPerCPU=1024\n"                                                                          \
    "NodeName=n[1,3] CPUs=32 RealMemory=256000 TmpDisk=1000 Gres=gpu:a100:8 Feature=a100,ib\n"     \
    "NodeName=n[2,4] CPUs=32 RealMemory=256000 TmpDisk=1000 Gres=gpu:h100:8 Feature=h100,ib\n"

#define THREADED "NodeName=n1 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=16000\n"

struct row {
    const char *options, *tasks, *cpus, *gpus, *mem;
};

static void check_rows(const char *conf, const struct row *rows, size_t count)
{
    for (const struct row *row = rows; row < rows + count; row++) {
        given("%s", conf);
        struct test_job *job = submit("%s", row->options);
        const char *format = "%s: tasks %s, cpus %s, gpus %s, mem %s";
        assert_string_equal(arena_printf(&world.arena, format, row->options, each(job, "tasks"),
                                         each(job, "cpus"), each(job, "gpus"), each(job, "mem")),
                            arena_printf(&world.arena, format, row->options, row->tasks, row->cpus,
                                         row->gpus, row->mem));
    }
}

TEST(each_way_of_asking_gets_what_it_means)
{
    static const struct row rows[] = {
        {"", "1", "1", "0", "1024"},
        {"-n4 -c2", "4", "8", "0", "8192"},
        {"-n40", "32,8", "32,8", "0,0", "32768,8192"},
        {"-N2 -n5", "3,2", "3,2", "0,0", "3072,2048"},
        {"-N3", "1,1,1", "1,1,1", "0,0,0", "1024,1024,1024"},
        {"-N2-8 --mem=5", "1,1,1,1", "1,1,1,1", "0,0,0,0", "5,5,5,5"},
        {"-N2-4 -n3 --mem=5", "1,1,1", "1,1,1", "0,0,0", "5,5,5"},
        {"-n8 --ntasks-per-node=4 --mem=5", "4,4", "4,4", "0,0", "5,5"},
        {"-n6 --spread-job --mem=5", "2,2,1,1", "2,2,1,1", "0,0,0,0", "5,5,5,5"},
        {"--mincpus=6 --mem-per-cpu=10", "1", "6", "0", "60"},
        {"--mem=0", "1", "1", "0", "256000"},
        {"--exclusive --mem=7", "1", "32", "8", "7"},
        {"-n100 -O -c2", "100", "2", "0", "2048"},
        {"-N2 --gres=gpu:2 --mem-per-gpu=100", "1,1", "1,1", "2,2", "200,200"},
        {"--gpus=4 --cpus-per-gpu=6 --mem=5", "1", "24", "4", "5"},
        {"--gpus=12 --mem=5", "1,1", "1,1", "8,4", "5,5"},
        {"--gpus=12 -N2 -n2 --mem=5", "1,1", "1,1", "6,6", "5,5"},
        {"--gpus=8 --gpus-per-node=4 --mem=5", "1,1", "1,1", "4,4", "5,5"},
        {"--gpus=6 --gpus-per-task=2 --mem=5", "3", "3", "6", "5"},
        {"-n10 --gpus-per-task=1 --mem=5", "8,2", "8,2", "8,2", "5,5"},
        {"--gpus-per-socket=2 --sockets-per-node=2 --mem=5", "1", "1", "4", "5"},
        {"--gpus=2 --ntasks-per-gpu=3 --mem=5", "6", "6", "2", "5"},
        {"-n8 --ntasks-per-gpu=4 --mem=5", "8", "8", "2", "5"},
        {"--gres=gpu:3 --ntasks-per-gpu=2 --mem=5", "6", "6", "3", "5"},
        {"--gres=gpu:0 --mem=5", "1", "1", "0", "5"},
        {"-w n[2-3] --mem=5", "1,1", "1,1", "0,0", "5,5"},
    };
    check_rows(FOUR_NODES, rows, ARRAY_LEN(rows));
}

TEST(threaded_nodes_give_whole_cores)
{
    static const struct row rows[] = {
        {"-n3 --mem-per-cpu=100", "3", "4", "0", "400"},
        {"-n3 --mem-per-cpu=100 --threads-per-core=1", "3", "6", "0", "300"},
        {"-n3 --ntasks-per-core=1 --mem=5", "3", "6", "0", "5"},
        {"-n2 -c3 --ntasks-per-core=1 --mem=5", "2", "8", "0", "5"},
    };
    check_rows("SelectTypeParameters=CR_Core_Memory\n" THREADED, rows, ARRAY_LEN(rows));
    given("SelectTypeParameters=CR_CPU_Memory\n" THREADED);
    assert_string_equal(grants_of(submit("-n3")), "n1 tasks=3 cpus=0-2 mem=0");
    assert_string_equal(grants_of(submit("-n1")), "n1 tasks=1 cpus=3 mem=0");
    assert_string_equal(grants_of(submit("-n6")), "n1 tasks=6 cpus=8-13 mem=0");
}

TEST(tasks_per_socket_spread_over_the_sockets)
{
    given("NodeName=n1 Sockets=2 CoresPerSocket=4 RealMemory=16000");
    assert_string_equal(grants_of(submit("-n4 --ntasks-per-socket=2")),
                        "n1 tasks=4 cpus=0-1,4-5 mem=0");
    assert_contains(refusal("-n5 --ntasks-per-socket=2"), "2 tasks on a socket at most");
}

TEST(a_partition_has_defaults_and_maxima)
{
    static const struct row rows[] = {
        {"--gres=gpu:2", "1", "8", "2", "6000"},
        {"--gres=gpu:2 -c3", "1", "3", "2", "6000"},
        {"-n2", "2", "2", "0", "1000"},
        {"--mem=7000", "1", "4", "0", "7000"},
        {"--mem-per-cpu=4000 -n2", "2", "4", "0", "8000"},
    };
    check_rows("NodeName=n1 CPUs=32 RealMemory=64000 Gres=gpu:4\n"
               "PartitionName=p Nodes=n1 Default=YES DefCpuPerGPU=4 DefMemPerGPU=3000 "
               "DefMemPerCPU=500 MaxMemPerCPU=2000",
               rows, ARRAY_LEN(rows));
}

TEST(max_cpus_per_node_counts_all_jobs_of_the_partition)
{
    given("NodeName=n1 CPUs=8\nPartitionName=cpu Nodes=n1 Default=YES MaxCPUsPerNode=6\n"
          "PartitionName=gpu Nodes=n1");
    assert_true(is_running(submit("-c4")));
    assert_false(is_running(submit("-c3")));
    assert_true(is_running(submit("-c2 -p gpu --nice=-1")));
}

TEST(memory_that_is_unscheduled_or_unknown_holds_nobody_back)
{
    given("SelectTypeParameters=CR_Core\nNodeName=n1 CPUs=4 RealMemory=1000");
    assert_true(is_running(submit("--mem=800")) && is_running(submit("--mem=800")));
    assert_contains(refusal("--mem=2000"), "and the most is 1000M (n1)");
    given("NodeName=n1 CPUs=4");
    assert_true(is_running(submit("--mem=64G")) && is_running(submit("--mem=64G")));
}

TEST(gpus_come_with_the_cores_nearest_them)
{
    given_files("NodeName=n1 Sockets=2 CoresPerSocket=8 RealMemory=1000 Gres=gpu:4\n"
                "PartitionName=p Nodes=n1 Default=YES\n",
                "Name=gpu File=/dev/nvidia[0-1] Cores=8-15\n"
                "Name=gpu File=/dev/nvidia[2-3] Cores=0-7\n");
    assert_string_equal(grants_of(submit("-G1 -c2")), "n1 tasks=1 cpus=8-9 mem=0 gpu0");
    assert_string_equal(grants_of(submit("-G2 -c4")), "n1 tasks=1 cpus=0-3 mem=0 gpu2 gpu3");
}

TEST(types_kinds_pools_and_shares)
{
    given_files("GresTypes=gpu,fpga,bandwidth,shard\n"
                "NodeName=n1 CPUs=32 Gres=gpu:a100:2,gpu:l40s:2,fpga:1,bandwidth:10000,shard:16\n"
                "PartitionName=p Nodes=n1 Default=YES\n",
                NULL);
    struct test_job *job = submit("--gres=gpu:1,gpu:a100:2,fpga,bandwidth:6000");
    assert_contains(grants_of(job), "bandwidth0:6000000 fpga0 gpu0 gpu1 gpu2");
    struct test_job *second = submit("--gres=bandwidth:5000");
    assert_false(is_running(second));
    finish(second);
    assert_contains(grants_of(submit("--gpus=0.25")), "gpu3:250");
    assert_contains(grants_of(submit("--gres=shard:3")), "gpu3:750");
    assert_false(is_running(submit("--gres=shard:1")));
    assert_contains(refusal("--gres=shard:5"), "asked for 5 shard on a node, and the most is 4");
}

TEST(constraints_choose_the_nodes)
{
    static const char *const rows[][2] = {
        {"-C h100", "n2"},
        {"-C !a100&ib -N2", "n[2,4]"},
        {"-C (a100|h100)&ib -N4", "n[1-4]"},
        {"-C [a100|h100] -N2", "n[1,3]"},
        {"-C [a100|h100] -N2 -x n1", "n[2,4]"},
        {"-C [a100*1&h100*2]", "n[1-2,4]"},
        {"-C [ib*1&a100*2]", "n[1-3]"},
        {"-C h100*2 -N3", "n[1-2,4]"},
        {"--prefer=h100", "n2"},
        {"--prefer=h100 -N3", "n[1-2,4]"},
        {"--gres=gpu:h100:1 -N2", "n[2,4]"},
        {"--contiguous -N2 -x n2", "n[3-4]"},
        {"-w n4 -N2", "n[1,4]"},
    };
    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        given(FOUR_NODES);
        assert_string_equal(nodes_of(submit("%s", rows[i][0])), rows[i][1]);
    }
}

TEST(light_nodes_go_first_unless_they_are_too_small)
{
    given("NodeName=big CPUs=16 Weight=9\nNodeName=small[1-2] CPUs=4 Weight=1");
    assert_string_equal(nodes_of(submit("-n1")), "small1");
    assert_string_equal(nodes_of(submit("-N2 -n12")), "big,small2");
}

TEST(exclusive_user_shares_with_that_user_alone)
{
    given("NodeName=n1 CPUs=8");
    struct test_job *first = submit("--exclusive=user");
    world.uid = 2;
    struct test_job *stranger = submit("-t 10");
    world.uid = 1;
    struct test_job *second = submit("-t 10");
    assert_true(is_running(first) && is_running(second) && !is_running(stranger));
    finish(first);
    assert_true(is_running(stranger));
    assert_false(is_running(submit("--exclusive=user")));
}

TEST(a_refusal_says_what_was_asked_and_what_exists)
{
    static const char *const rows[][2] = {
        {"--gres=gpu:9", "Requested node configuration is not available: asked for 9 gpu on a "
                         "node, and the most is 8 (n[1-4])"},
        {"--gres=gpu:A100:1", "the types of gpu are: a100, h100; did you mean a100?"},
        {"--gres=gpus:1", "no node has gpus, and the kinds are: gpu; did you mean gpu?"},
        {"-c33", "asked for 33 CPUs on a node, and the most is 32 (n[1-4])"},
        {"--mem=1T", "asked for 1T of memory on a node, and the most is 250G"},
        {"--tmp=2000", "asked for 2000M of temporary disk"},
        {"-N5", "asked for 5 nodes, and the most that partition main can give this job is 4"},
        {"-n129", "asked for 129 tasks, and the most that partition main can give this job is 128"},
        {"-N2 --gpus=17", "asked for 17 gpu, and the most"},
        {"-N3 --gpus=2", "the job needs 3 nodes, and asks for only 2 GPUs"},
        {"-C a10", "Invalid feature specification: no node has the feature a10; did you mean a100"},
        {"-C a100&", "expected a feature at the end"},
        {"-C (a100", "expected ')'"},
        {"-C [a100&h100]", "brackets hold either"},
        {"-C a100&h100", "no node of partition main is left by --constraint=a100&h100"},
        {"-C [a100|h100] -N3", "too few have the features asked for"},
        {"-C a100 --gres=gpu:h100:1", "asked for 1 gpu:h100 on a node, and the most is 0 (n[1,3])"},
        {"--contiguous -N3 -x n2", "too few are contiguous"},
        {"-w n9", "Invalid node name specified: there is no node n9"},
        {"-w n1 -C h100", "names n1, which is ruled out by --constraint=h100"},
        {"-L matlab", "Invalid license specification: there is no licence matlab"},
        {"-p nowhere", "invalid partition specified: nowhere"},
        {"-N3 --exclusive : -N2 --exclusive", "each part of the job, but not all of them at once"},
    };
    given(FOUR_NODES);
    for (size_t i = 0; i < ARRAY_LEN(rows); i++)
        assert_contains(refusal("%s", rows[i][0]), rows[i][1]);

    char deep[200] = "";
    memset(deep, '(', 100);
    assert_contains(refusal("-C %sib", deep), "nested more than 64 deep");
}

TEST(no_number_is_too_large_to_be_refused_or_listed)
{
    given(FOUR_NODES);
    random_seed(1);
    for (int round = 0; round < 3000; round++) {
        struct test_job *job = held("--gres=gpu:1");
        Part *part = job->spec->parts[0];
        uint32_t *narrow[] = {
            &part->min_nodes,       &part->max_nodes,        &part->tasks,
            &part->tasks_per_node,  &part->tasks_per_socket, &part->tasks_per_core,
            &part->tasks_per_gpu,   &part->cpus_per_gpu,     &part->min_cpus_per_node,
            &part->sockets_per_node};
        uint64_t *wide[] = {&part->cpu_milli_per_task, &part->memory_mib, &part->tmp_mib,
                            &part->devices[0]->milli};
        for (int i = 0; i < 2; i++)
            *narrow[random_between(0, ARRAY_LEN(narrow) - 1)] = UINT32_MAX >> random_between(0, 31);
        *wide[random_between(0, ARRAY_LEN(wide) - 1)] = UINT64_MAX / 1000 * 1000;
        part->memory_per = random_between(1, 3);
        part->devices[0]->per = random_between(0, 3);
        sched_forget(world.sched, &job->job);
        sched_adopt(world.sched, &job->job, job->spec);

        struct error err;
        assert_int_equal(sched_admit(world.sched, &job->job, NULL, &err), -1);
        assert_true(estimate_of(job, 0)->nodes > 0);
        finish(job);
    }
}

TEST(partition_limits_follow_enforce_part_limits)
{
    const char *conf = "EnforcePartLimits=%s\nNodeName=n[1-4] CPUs=2\n"
                       "PartitionName=short Nodes=ALL MaxTime=30 MaxNodes=2 Default=YES\n"
                       "PartitionName=long Nodes=ALL\nPartitionName=off Nodes=ALL State=DOWN";
    given(conf, "NO");
    assert_string_equal(reason_of(submit("-t 31")), "PartitionTimeLimit");
    assert_contains(world.warnings.lines.at[0], "00:31:00, and partition short allows 00:30:00");
    assert_string_equal(reason_of(submit("-N3")), "PartitionNodeLimit");
    assert_string_equal(reason_of(submit("-n5")), "PartitionNodeLimit");
    assert_string_equal(reason_of(submit("-p off")), "PartitionDown");
    assert_string_equal(nodes_of(submit("-N1-4")), "n[1-2]");
    assert_int_equal(submit("-t 60 --time-min=10")->job.time_limit, 30 * MINUTE);

    given(conf, "ANY");
    assert_contains(refusal("-t 31"), "Requested time limit is invalid");
    struct test_job *job = submit("-t 31 -p short,long");
    assert_string_equal(job->job.allocation->partitions.at[0]->name, "long");

    given(conf, "ALL");
    assert_contains(refusal("-N3 -p long,short"), "partition short allows at most 2");
}

TEST(a_held_job_shows_the_least_that_it_could_get)
{
    static const struct {
        const char *options;
        uint32_t nodes, tasks, cpus, memory_mib;
    } rows[] = {
        {"-c8 --mem=32G --gres=gpu:1", 1, 1, 8, 32768},
        {"-N4 --ntasks-per-node=1 --gpus-per-node=8 -c32 --exclusive --mem=0", 4, 4, 128, 0},
        {"-n8 --gpus-per-task=1 -c4 --mem-per-gpu=12G", 1, 8, 32, 98304},
        {"--gpus=h100:4 --cpus-per-gpu=6 --mem=100G", 1, 1, 24, 102400},
        {"-N2 -n64 --mem-per-cpu=2000", 2, 64, 64, 128000},
        {"-N1-2 --ntasks-per-node=4", 1, 4, 4, 4096},
        {"-n40", 2, 40, 40, 40960},
        {"-N9 -n18", 9, 18, 18, 18432},
    };
    given(FOUR_NODES);
    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        const PartTotals *totals = estimate_of(held("%s", rows[i].options), 0);
        assert_int_equal(totals->nodes, rows[i].nodes);
        assert_int_equal(totals->tasks, rows[i].tasks);
        assert_int_equal(totals->cpu_milli, rows[i].cpus * 1000);
        assert_int_equal(totals->memory_mib, rows[i].memory_mib);
    }
}

TEST(parts_are_placed_alike_in_any_order)
{
    const char *conf = "NodeName=a CPUs=8 Gres=gpu:2\nNodeName=b CPUs=6\nNodeName=c CPUs=4";
    static const char *const orders[] = {"-c6 : -c4 -G1 : -c4 : -c4", "-c4 : -c4 : -c6 : -c4 -G1"};
    for (size_t i = 0; i < ARRAY_LEN(orders); i++) {
        given("%s", conf);
        assert_contains(grants_of(submit("%s", orders[i])), "b tasks=1 cpus=0-5");
    }
}
