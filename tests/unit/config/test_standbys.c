/* The controllers, and StateStore. */
#include "unit.h"

#include "site.h"

#define CLUSTER "ClusterName=lab\nNodeName=n1 RealMemory=9\nPartitionName=p Nodes=n1 Default=YES\n"
#define HOSTS "SlurmctldHost=a(10.0.0.1)\nSlurmctldHost=b\n"
#define LOCAL "StateStore=etcd://localhost\n"

static const struct standby_settings *load(const char *text)
{
    const struct cluster *cluster = site_load(text);
    assert_non_null(cluster);
    assert_string_equal(site_warnings(), "");
    return &cluster->settings.standby;
}

TEST(endpoints_have_a_default_port_and_keys_a_default_prefix)
{
    const struct standby_settings *standby =
        load(CLUSTER HOSTS "StateStoreCA=/ca\nStateStore=etcd://e1,e2:12379,[fd00::3]\n");
    assert_int_equal(standby->etcd.endpoints.count, 3);
    assert_string_equal(standby->etcd.endpoints.at[0], "e1:2379");
    assert_string_equal(standby->etcd.endpoints.at[1], "e2:12379");
    assert_string_equal(standby->etcd.endpoints.at[2], "[fd00::3]:2379");
    assert_string_equal(standby->etcd.prefix, "/berth/lab/");
    assert_int_equal(standby->timeout, 4);

    standby = load(CLUSTER HOSTS "StateStore=etcd://127.0.0.5/our/own/\nSlurmctldTimeout=9\n");
    assert_string_equal(standby->etcd.prefix, "/our/own/lab/");
    assert_int_equal(standby->timeout, 9);
}

TEST(controllers_are_named_in_any_of_slurms_ways)
{
    static const char *const ways[] = {
        CLUSTER LOCAL HOSTS,
        CLUSTER LOCAL "SlurmctldHost=a(10.0.0.1),b\n",
        CLUSTER LOCAL "BackupController=b\nControlMachine=a\nControlAddr=10.0.0.1\n",
    };
    for (size_t i = 0; i < ARRAY_LEN(ways); i++) {
        const struct standby_settings *standby = load(ways[i]);
        assert_int_equal(standby->hosts.count, 2);
        assert_string_equal(standby->hosts.at[0].name, "a");
        assert_string_equal(controller_host_address(&standby->hosts.at[0]), "10.0.0.1");
        assert_string_equal(controller_host_address(&standby->hosts.at[1]), "b");
    }
}

TEST(the_embedded_store_has_one_controller)
{
    const struct cluster *cluster =
        site_load(CLUSTER HOSTS "StateStore=embedded\nSlurmctldTimeout=120\n");
    assert_null(cluster->settings.standby.store);
    assert_int_equal(cluster->settings.standby.hosts.count, 1);
    assert_contains(site_warnings(), "SlurmctldHost=b has no effect: standbys need StateStore");
    assert_contains(site_warnings(), "SlurmctldTimeout has no effect");
}

TEST(slurms_usual_timeout_is_obeyed_with_a_warning)
{
    const struct cluster *cluster = site_load(CLUSTER HOSTS LOCAL "SlurmctldTimeout=120\n");
    assert_int_equal(cluster->settings.standby.timeout, 120);
    assert_contains(site_warnings(), "SlurmctldTimeout=120: commands will fail for that long");
}

TEST(mistakes_are_named)
{
    static const char *const mistakes[][2] = {
        {CLUSTER HOSTS "StateStore=https://e1\n", "neither embedded nor etcd://"},
        {CLUSTER HOSTS "StateStore=etcd:///path\n", "names no host"},
        {CLUSTER HOSTS "StateStore=etcd://localhost:0\n", "not HOST or HOST:PORT"},
        {CLUSTER HOSTS "StateStore=etcd://me:secret@e1\n", "not HOST or HOST:PORT"},
        {CLUSTER HOSTS "StateStore=etcd://[::1\n", "not HOST or HOST:PORT"},
        {CLUSTER HOSTS "StateStore=etcd://localhost,e2\n", "travel to e2 in the clear"},
        {CLUSTER HOSTS LOCAL "StateStoreCA=/ca\nStateStoreKey=/k\n", "a client certificate needs"},
        {CLUSTER HOSTS LOCAL "SlurmctldTimeout=1\n", "SlurmctldTimeout"},
        {CLUSTER HOSTS LOCAL "SlurmctldHost=a\n", "a is named twice"},
        {CLUSTER HOSTS LOCAL "SlurmctldHost=c(10.0.0.3\n", "neither NAME nor NAME(ADDRESS)"},
        {CLUSTER LOCAL "SlurmctldHost=a\n", "two or more SlurmctldHost"},
    };
    for (size_t i = 0; i < ARRAY_LEN(mistakes); i++) {
        assert_null(site_load(mistakes[i][0]));
        assert_contains(site_errors(), mistakes[i][1]);
    }
}
