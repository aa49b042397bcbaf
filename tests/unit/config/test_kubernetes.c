/* NamespaceName rows, and the keys that go with them. */
#include "unit.h"

#include "site.h"

#include "model/mirror.h"

#define VISION "NamespaceName=vision,vision-dev Account=vision\n"

TEST(a_site_without_namespaces_has_no_mirror)
{
    assert_null(site_load(NODES PARTITION)->mirror);
}

TEST(namespaces_are_enough_for_a_site)
{
    const struct mirror *mirror =
        site_load(VISION "NamespaceName=speech Account=talk QOS=high\n"
                         "KubernetesLevels=rack:example.com/rack,pod:example.com/pod\n")
            ->mirror;
    assert_string_equal(site_warnings(), "");
    assert_string_equal(mirror->partition->name, "kube");
    const struct namespace_row *row = map_get_text(&mirror->rows, "speech");
    assert_string_equal(row->account, "talk");
    assert_string_equal(row->qos, "high");
    assert_non_null(map_get_text(&mirror->rows, "vision-dev"));
    assert_string_equal(mirror_key_of(mirror, "rack"), "example.com/rack");
    assert_string_equal(mirror_key_of(mirror, "zone"), "topology.kubernetes.io/zone");
}

TEST(the_partition_of_pods_may_have_a_row_of_its_own)
{
    const struct cluster *cluster = site_load(
        NODES PARTITION VISION "KubernetesPartition=pods\nPartitionName=pods MaxTime=60\n");
    assert_string_equal(site_warnings(), "");
    assert_int_equal(cluster->mirror->partition->max_time, HOUR);
}

TEST(mistakes_are_named)
{
    static const char *const cases[][2] = {
        {"NamespaceName=vision\n", "needs a name and an account"},
        {"NamespaceName=Vision Account=a\n", "'Vision' is no name of a namespace"},
        {VISION "NamespaceName=vision Account=b\n",
         "slurm.conf:2: namespace vision is mapped twice"},
        {VISION "KubernetesLevels=rack\n", "KubernetesLevels has 'rack'"},
        {VISION "KubernetesLevels=host:name\n", "a level above host"},
        {NODES PARTITION VISION "KubernetesPartition=p\n", "partition p is for pods"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        assert_null(site_load(cases[i][0]));
        assert_contains(site_errors(), cases[i][1]);
    }
}
