#include "unit.h"

#include "site.h"

static struct cluster *load(const char *topology)
{
    return site_load(NODES PARTITION, "topology.conf", topology);
}

TEST(a_switch_has_every_node_below_it)
{
    const struct cluster *cluster = load(
        "SwitchName=top Switches=s[1-2]\nSwitchName=s1 Nodes=n[1,3]\nSwitchName=s2 Nodes=n[2,4]\n"
        "BlockName=b Nodes=n[1-4]\nBlockSizes=4\n");
    assert_string_equal(site_names(cluster, &cluster->switches.at[0].nodes), "n[1-4]");
    assert_true(cluster->switches.at[1].height == 0 && cluster->switches.at[0].height == 1);
    assert_int_equal(cluster->blocks.count, 1);
    assert_string_equal(site_warnings(), "");
}

TEST(an_untidy_tree_starts_with_its_nodes_listed)
{
    assert_non_null(load("SwitchName=s1 Nodes=n[1-2],x[1-2]\nSwitchName=s2 Nodes=n[2-3]\n"));
    assert_contains(site_warnings(),
                    ":1: these nodes are not in slurm.conf, and are left out: x[1-2]");
    assert_contains(site_warnings(), ":2: these nodes of s2 are under another switch too: n2");
    assert_contains(site_warnings(), "under no switch: n4");
    assert_contains(site_warnings(), "no common root: s1 does not reach n3");
}

TEST(a_broken_tree_is_refused)
{
    static const char *const mistakes[][2] = {
        {"SwitchName=s01 Nodes=n1\nSwitchName=top Switches=s1",
         "topology.conf:2: top has the child s1, which is not defined; did you mean s01?"},
        {"SwitchName=a Switches=b\nSwitchName=b Switches=a", "switch a is below itself"},
        {"SwitchName=a Nodes=n1\nSwitchName=a Nodes=n2", "defined twice, on line 1 and line 2"},
        {"SwitchName=\"a Nodes=n1\"", "'a Nodes=n1' cannot name a switch"},
        {"SwitchName=a\nNodes=n1", ":2: Nodes belongs to the row above"},
    };
    for (size_t i = 0; i < ARRAY_LEN(mistakes); i++) {
        assert_null(load(mistakes[i][0]));
        assert_contains(site_errors(), mistakes[i][1]);
    }
}

static const char *domain_of(const struct cluster *cluster, size_t level, uint32_t node)
{
    const struct domain *domain = cluster->topology.levels.at[level]->of_node[node];
    return domain ? domain->name : "";
}

TEST(labels_and_switches_make_a_ladder_of_levels)
{
    const struct cluster *cluster =
        site_load("TopologyLevels=zone,rack\n"
                  "NodeName=n[1-2] Labels=zone:a,rack:r1,power:p1\n"
                  "NodeName=n3 Labels=zone:a,rack:r2\nNodeName=n4 Labels=zone:b,rack:r3\n"
                  "NodeName=n5\n" PARTITION,
                  "topology.conf", "SwitchName=s1 Nodes=n[1-3]\nSwitchName=s2 Nodes=n[4-5]\n");
    const char *of_n2[] = {"zone:a", "switch:s1", "rack:r1", "host:n2", "power:p1"};
    const char *of_n5[] = {"", "switch:s2", "", "host:n5", ""};
    assert_int_equal(cluster->topology.levels.count, ARRAY_LEN(of_n2));
    assert_int_equal(cluster->topology.ladder, 4);
    for (size_t level = 0; level < ARRAY_LEN(of_n2); level++) {
        assert_string_equal(domain_of(cluster, level, 1), of_n2[level]);
        assert_string_equal(domain_of(cluster, level, 4), of_n5[level]);
    }
    assert_int_equal(topology_find_domain(&cluster->topology, "zone:a")->nodes.count, 3);
}
