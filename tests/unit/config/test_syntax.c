/* However a file was typed or saved, it reads as the clean one does, or the error says why not. */
#include "unit.h"

#include "base/text.h"
#include "site.h"

static void assert_reads_as_clean(const struct cluster *cluster)
{
    assert_string_equal(site_errors(), "");
    assert_string_equal(site_warnings(), "");
    assert_int_equal(cluster->settings.kill_wait, 7);
    assert_int_equal(cluster->nodes.count, 3);
    assert_int_equal(cluster->nodes.at[2]->cpus, 8);
    assert_string_equal(site_names(cluster, &cluster->default_partition->nodes), "a[10-11],b");
}

#define WAIT "KillWait=7\n"
#define HOSTS "NodeName=a[10-11],b CPUs=8 RealMemory=1000\n"

TEST(other_spellings_read_as_the_clean_file)
{
    static const char *const spellings[] = {
        WAIT HOSTS PARTITION,
        "killwait=7\nnodename=a[10-11],b cpus=8 realmemory=1000\npartitionname=p nodes=all "
        "default=yes",
        "KillWait = 7 # why\n\tNodeName\t=\ta[10-11],b\tCPUs =8 RealMemory= 1000#\n" PARTITION,
        WAIT HOSTS "PartitionName=\"p\" Nodes=\"a[10-11],b\" Default='YES'\n",
        WAIT HOSTS "PartitionName=p Nodes='a[10-11], b' Default=YES\n",
        WAIT HOSTS "PartitionName=p Nodes=a[10, 11], b Default=YES\n",
        WAIT HOSTS "PartitionName=p Nodes=a[10-11] ,b, Default=YES\n",
        WAIT HOSTS "PartitionName=p Nodes=a[10-1\\\n1],b \\  # more\n   Default=YES\n",
        WAIT HOSTS "PartitionName=p Nodes=a[10-1\\\n    1],\\\n    b Default=YES\\\n",
        WAIT PARTITION HOSTS,
        WAIT "Prolog=\nNodeName=a[10-11],b Features= CPUs=8 RealMemory=1000\n" PARTITION,
        "KillWait=7\r\nNodeName=a[10-11],b \\\r\n CPUs=8 RealMemory=1000\r\n\r\n" PARTITION "\x1a",
        "KillWait=7\rNodeName=a[10-11],b CPUs=8 RealMemory=1000\r" PARTITION,
        "\xef\xbb\xbf# caf\xe9 – {{ not a template }} \\\n" WAIT HOSTS PARTITION,
    };
    for (size_t i = 0; i < ARRAY_LEN(spellings); i++)
        assert_reads_as_clean(site_load(spellings[i]));
}

TEST(utf16_is_read_in_either_byte_order)
{
    for (int big = 0; big < 2; big++) {
        struct buf wide = {0};
        buf_puts(&wide, big ? "\xfe\xff" : "\xff\xfe");
        for (const char *at = WAIT HOSTS PARTITION; *at; at++)
            buf_add(&wide, (char[]){big ? 0 : *at, big ? *at : 0}, 2);
        assert_reads_as_clean(site_load_bytes(wide.data, wide.length));
        assert_null(site_load_bytes(wide.data + 2, wide.length - 2));
        assert_contains(site_errors(), "NUL bytes");
        buf_free(&wide);
    }
}

TEST(a_reason_keeps_its_blanks_and_marks)
{
    const struct cluster *cluster =
        site_load("NodeName=a State=DOWN Reason=\"fan #2 – it's out\" # \"noted\"\n"
                  "NodeName=b State=DRAIN Reason=ticket\\#7\n");
    assert_string_equal(cluster->nodes.at[0]->start_reason, "fan #2 – it's out");
    assert_string_equal(cluster->nodes.at[1]->start_reason, "ticket#7");
}

TEST(a_list_of_parameters_may_go_on_in_an_indented_line)
{
    const struct cluster *cluster =
        site_load("SchedulerParameters = bf_continue,\\\n   max_script_size=99\n" NODES PARTITION);
    assert_string_equal(site_warnings(), "");
    assert_int_equal(cluster->settings.limits.script_bytes, 99);
}

TEST(includes_are_relative_and_take_the_cluster_name)
{
    assert_reads_as_clean(site_load("ClusterName=x\nINCLUDE \"%c.conf\"\n" PARTITION, "x.conf",
                                    WAIT "include more.conf # why", "more.conf", HOSTS));
}

TEST(each_mistake_draws_one_error_with_its_line_and_cause)
{
    static const char *const mistakes[][2] = {
        {"Include gone.conf\n" PARTITION, "slurm.conf:1: Include: cannot open"},
        {NODES "Include *.conf\n", "slurm.conf:2: Include: *.conf is a pattern"},
        {NODES "Include slurm.conf\n", "includes itself"},
        {"Include %c.conf\n", "%c needs a ClusterName"},
        {"NodeName=n[1–4]\nPartitionName=p Nodes=n1\n", ":1: the value of NodeName has an en-dash"},
        {NODES "PartitionName=p\xc2\xa0Nodes=ALL\n",
         ":2: the value of PartitionName has a no-break"},
        {"ClusterName={{ name }}\nNodeName={{ x }}\n", ":1: this file is a template"},
        {NODES PARTITION "  MaxTime=60\n", ":3: MaxTime belongs to the row above (PartitionName=p"},
        {NODES "KillWait=1\nMaxTime=60\n", ":3: MaxTime belongs on a PartitionName row"},
        {"NodeNmae=a CPUs=2\n", "starts with NodeNmae, where NodeName must be"},
        {"NodeName=a \\\n Reason=bad fan\n", ":2: 'fan' after Reason is not Key=value"},
        {"NodeName=a Reason=\"bad fan\n", ":1: the quote after Reason= is never closed"},
        {"NodeName=a[1 2]\n", "invalid host list"},
        {"my cluster\n" NODES, ":1: 'my' is not Key=value"},
        {"# nothing\n", "slurm.conf: there is no NodeName row"},
    };
    for (size_t i = 0; i < ARRAY_LEN(mistakes); i++) {
        assert_null(site_load(mistakes[i][0]));
        assert_contains(site_errors(), mistakes[i][1]);
        assert_string_equal(strchrnul(site_errors(), '\n'), "");
    }
}

TEST(the_depth_of_includes_has_a_limit_that_a_site_can_move)
{
    assert_null(site_load("MaxIncludeDepth=1\nInclude a\n", "a", "Include b\n", "b", NODES));
    assert_contains(site_errors(), "a:1: Include: files are nested deeper than the limit of 1");
    assert_non_null(site_load("MaxIncludeDepth=2\nInclude a\n", "a", "Include b\n", "b", NODES));
}

TEST(every_error_is_reported_in_line_order)
{
    assert_null(
        site_load("PartitionName=p Nodes=ALL MaxTime=soon\nNodeName=a CPUs=x\nKillWait=-\n"));
    const char *errors = site_errors();
    assert_true(text_starts_with(errors, "slurm.conf:1: MaxTime: "));
    assert_contains(strstr(errors, "\nslurm.conf:2: CPUs: "), "\nslurm.conf:3: KillWait: ");
}

TEST(control_characters_do_not_reach_the_terminal)
{
    assert_null(site_load(NODES "KillWait=\x1b[2J\n"));
    assert_contains(site_errors(), "'\\x1b[2J'");
}
