/* Kubernetes' rules about where a pod may go, and where it would rather. */
#include "bridge.h"

#include "base/text.h"

#define IN POD_REQUIREMENT__TEST__IN

/* Zone z1 has k1 and k2, z2 has k3, and k4 is in none. Each has 8 GPUs. */
static struct bridge *with_zones(void)
{
    struct bridge *bridge = bridge_create(TWO_TEAMS);
    add_node(bridge, "k1", 8, ZONE "=z1,gen=9");
    add_node(bridge, "k2", 8, ZONE "=z1,gen=10");
    add_node(bridge, "k3", 8, ZONE "=z2,gen=11");
    add_node(bridge, "k4", 8, "");
    bridge_sync(bridge);
    return bridge;
}

static PodRequirement *requirement(struct bridge *bridge, const char *key,
                                   PodRequirement__Test test, const char *value)
{
    PodRequirement *made = MESSAGE_NEW(bridge->arena, pod_requirement);
    made->key = key;
    made->test = test;
    made->of_name = text_equal(key, "metadata.name");
    if (*value)
        MESSAGE_APPEND(bridge->arena, made, values, value);
    return made;
}

static PodSelector *selector(struct bridge *bridge, const char *key, const char *value)
{
    PodSelector *made = MESSAGE_NEW(bridge->arena, pod_selector);
    MESSAGE_APPEND(bridge->arena, made, all, requirement(bridge, key, IN, value));
    return made;
}

static void want_node(struct bridge *bridge, struct fake_pod *pod, uint32_t weight,
                      PodRequirement *wanted)
{
    PodNodeTerm *term = MESSAGE_NEW(bridge->arena, pod_node_term);
    term->weight = weight;
    MESSAGE_APPEND(bridge->arena, term, all, wanted);
    MESSAGE_APPEND(bridge->arena, pod->report.rules, node_terms, term);
}

static PodTerm *near(struct bridge *bridge, struct fake_pod *pod, const char *app, const char *key)
{
    PodTerm *term = MESSAGE_NEW(bridge->arena, pod_term);
    term->selector = selector(bridge, "app", app);
    term->topology_key = key;
    MESSAGE_APPEND(bridge->arena, pod->report.rules, terms, term);
    return term;
}

static PodTerm *apart(struct bridge *bridge, struct fake_pod *pod, const char *app, const char *key)
{
    PodTerm *term = near(bridge, pod, app, key);
    term->is_anti = true;
    return term;
}

static PodSpread *spread(struct bridge *bridge, struct fake_pod *pod, const char *key)
{
    PodSpread *rule = MESSAGE_NEW(bridge->arena, pod_spread);
    rule->selector = selector(bridge, "app", "web");
    rule->topology_key = key;
    rule->max_skew = 1;
    MESSAGE_APPEND(bridge->arena, pod->report.rules, spreads, rule);
    return rule;
}

static PodTaint *taint(struct bridge *bridge, const char *key, PodTaint__Effect effect)
{
    PodTaint *made = MESSAGE_NEW(bridge->arena, pod_taint);
    made->key = key;
    made->value = "yes";
    made->effect = effect;
    return made;
}

static struct fake_pod *put_on(struct bridge *bridge, const char *name, const char *labels,
                               const char *node)
{
    struct fake_pod *pod = add_pod(bridge, name, 0, labels);
    pod->report.node = node;
    return pod;
}

static size_t count_on(const struct bridge *bridge, const char *nodes)
{
    size_t count = 0;
    vec_each (pod, &bridge->pods)
        count += *(*pod)->report.node && text_list_has(nodes, (*pod)->report.node);
    return count;
}

/* ---- Nodes ---- */

TEST(each_operator_allows_the_nodes_that_it_should)
{
    static const struct {
        const char *key;
        PodRequirement__Test test;
        const char *value, *nodes;
        size_t count;
    } cases[] = {
        {ZONE, IN, "z1", "k1,k2", 2},
        {ZONE, POD_REQUIREMENT__TEST__NOT_IN, "z1", "k3,k4", 2},
        {ZONE, POD_REQUIREMENT__TEST__EXISTS, "", "k1,k2,k3", 3},
        {ZONE, POD_REQUIREMENT__TEST__DOES_NOT_EXIST, "", "k4", 1},
        {"gen", POD_REQUIREMENT__TEST__GT, "9", "k2,k3", 2},
        {"gen", POD_REQUIREMENT__TEST__LT, "10", "k1", 1},
        {ZONE, POD_REQUIREMENT__TEST__GT, "-1", "", 0},
        {"metadata.name", IN, "k3", "k3", 1},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct bridge *bridge = with_zones();
        for (int k = 0; k < 4; k++)
            want_node(bridge, add_pod(bridge, "a/pod", 8, ""), 0,
                      requirement(bridge, cases[i].key, cases[i].test, cases[i].value));
        bridge_sync(bridge);
        assert_int_equal(count_on(bridge, cases[i].nodes), cases[i].count);
        assert_int_equal(count_on(bridge, "k1,k2,k3,k4"), cases[i].count);
        bridge_destroy(bridge);
    }
}

TEST(any_required_term_will_do_with_the_selector_and_weights_add_up)
{
    struct bridge *bridge = with_zones();
    struct fake_pod *pod = add_pod(bridge, "a/both", 1, ""),
                    *picky = add_pod(bridge, "a/picky", 1, "");
    pod->report.rules->node_selector = selector(bridge, ZONE, "z1");
    want_node(bridge, pod, 0, requirement(bridge, "gen", IN, "11"));
    want_node(bridge, pod, 0, requirement(bridge, "gen", IN, "10"));
    want_node(bridge, picky, 50, requirement(bridge, ZONE, IN, "z1"));
    want_node(bridge, picky, 30, requirement(bridge, ZONE, IN, "z2"));
    want_node(bridge, picky, 30, requirement(bridge, "gen", IN, "11"));
    bridge_sync(bridge);
    assert_on(pod, "k2");
    assert_on(picky, "k3");
    bridge_destroy(bridge);
}

TEST(taints_keep_off_all_but_those_that_tolerate_them)
{
    struct bridge *bridge = with_zones();
    KubeNode **nodes = bridge->nodes.at;
    MESSAGE_APPEND(bridge->arena, nodes[0], taints,
                   taint(bridge, "shy", POD_TAINT__EFFECT__PREFER_NO_SCHEDULE));
    MESSAGE_APPEND(bridge->arena, nodes[1], taints,
                   taint(bridge, "own", POD_TAINT__EFFECT__NO_SCHEDULE));
    nodes[2]->unschedulable = true;
    bridge_sync(bridge);
    struct fake_pod *pods[5];
    for (size_t i = 0; i < ARRAY_LEN(pods); i++) {
        pods[i] = add_pod(bridge, "a/pod", 8, "");
        PodTaint *toleration =
            taint(bridge, i == 4 ? "" : "own",
                  i == 2 ? POD_TAINT__EFFECT__NO_EXECUTE : POD_TAINT__EFFECT__ANY);
        toleration->any_value = i == 4;
        if (i >= 2)
            MESSAGE_APPEND(bridge->arena, pods[i]->report.rules, tolerations, toleration);
        bridge_sync(bridge);
    }
    assert_on(pods[0], "k4");
    assert_on(pods[1], "k1");
    assert_waits(pods[2]);
    assert_contains(pods[2]->note, "2 have a taint that it does not tolerate (own=yes)");
    assert_on(pods[3], "k2");
    assert_on(pods[4], "k3");
    bridge_destroy(bridge);
}

TEST(a_host_port_serves_one_pod_on_a_node)
{
    struct bridge *bridge = with_zones();
    PodPort port = POD_PORT__INIT, other = POD_PORT__INIT;
    port.port = other.port = 80;
    other.protocol = "UDP";
    struct fake_pod *last = put_on(bridge, "other/proxy", "", "k1");
    for (int i = 0; i < 5; i++) {
        last = i ? add_pod(bridge, "a/web", 0, "") : last;
        MESSAGE_APPEND(bridge->arena, last->report.rules, ports, &port);
    }
    bridge_sync(bridge);
    bridge_pass(bridge, 2);
    assert_waits(last);
    assert_contains(last->note, "4 have its host port in use");
    struct fake_pod *udp = add_pod(bridge, "a/udp", 0, "");
    MESSAGE_APPEND(bridge->arena, udp->report.rules, ports, &other);
    bridge_sync(bridge);
    assert_string_not_equal(udp->report.node, "");
    bridge_destroy(bridge);
}

/* ---- Affinity ---- */

TEST(anti_affinity_holds_both_ways_until_the_other_has_gone)
{
    struct bridge *bridge = with_zones();
    bridge->nodes.at[3]->is_gone = true;
    struct fake_pod *hermit = put_on(bridge, "a/hermit", "", "k1");
    apart(bridge, hermit, "web", ZONE);
    struct fake_pod *web = add_pod(bridge, "a/web", 1, "app=web");
    bridge_sync(bridge);
    assert_on(web, "k3");

    struct fake_pod *second = add_pod(bridge, "a/second", 1, "app=web");
    struct fake_pod *abroad = add_pod(bridge, "b/abroad", 8, "app=web");
    apart(bridge, second, "web", ZONE);
    bridge_sync(bridge);
    bridge_pass(bridge, 2);
    assert_true(text_list_has("k1,k2", abroad->report.node));
    assert_contains(second->note, "1 breaks its pod anti-affinity; 1 breaks another pod's");
    end_pod(bridge, hermit, KUBE_POD__PHASE__GONE);
    assert_true(text_list_has("k1,k2", second->report.node));
    bridge_destroy(bridge);
}

TEST(a_term_reaches_the_namespaces_that_it_names_or_selects)
{
    struct bridge *bridge = with_zones();
    add_namespace(bridge, "data", "tier=store");
    put_on(bridge, "data/db", "app=db", "k3");
    struct fake_pod *own = add_pod(bridge, "a/own", 1, ""),
                    *named = add_pod(bridge, "a/named", 1, "");
    struct fake_pod *selects = add_pod(bridge, "a/selects", 1, "");
    near(bridge, own, "db", ZONE);
    PodTerm *term = near(bridge, named, "db", ZONE);
    MESSAGE_APPEND(bridge->arena, term, namespaces, "data");
    near(bridge, selects, "db", ZONE)->namespace_selector = selector(bridge, "tier", "store");
    bridge_sync(bridge);
    assert_waits(own);
    assert_on(named, "k3");
    assert_on(selects, "k3");

    set_labels(bridge, &named->report.labels, &named->report.n_labels, "app=db");
    bridge_sync(bridge);
    assert_on(own, "k3");
    bridge_destroy(bridge);
}

TEST(a_group_that_is_near_itself_finds_the_zone_that_holds_it)
{
    struct bridge *bridge = with_zones();
    struct fake_pod *pods = add_group(bridge, "a/train", 2, 2, 8);
    for (size_t i = 0; i < 2; i++) {
        set_labels(bridge, &pods[i].report.labels, &pods[i].report.n_labels,
                   i ? "app=train,index=1" : "app=train,index=0");
        near(bridge, &pods[i], "train", ZONE);
        want_node(bridge, &pods[i], 10, requirement(bridge, ZONE, IN, "z2"));
    }
    bridge_sync(bridge);
    assert_int_equal(count_on(bridge, "k1,k2"), 2);
    assert_int_equal(job_of(bridge, pods)->n_parts, 1);
    bridge_destroy(bridge);
}

TEST(preferred_terms_outweigh_packing)
{
    struct bridge *bridge = with_zones();
    put_on(bridge, "a/db", "app=db", "k3");
    put_on(bridge, "a/noisy", "app=noisy", "k1")->report.requests->gpus = 7;
    struct fake_pod *fond = add_pod(bridge, "a/fond", 1, ""),
                    *shy = add_pod(bridge, "a/shy", 1, "");
    near(bridge, fond, "db", HOSTNAME)->weight = 1;
    apart(bridge, shy, "noisy", ZONE)->weight = 1;
    bridge_sync(bridge);
    assert_on(fond, "k3");
    assert_true(text_list_has("k3,k4", shy->report.node));
    bridge_destroy(bridge);
}

TEST(a_preemptor_evicts_the_pod_that_it_cannot_be_beside)
{
    struct bridge *bridge = with_zones();
    struct fake_pod *low = add_pod(bridge, "a/low", 1, "app=noisy");
    low->report.rules->node_selector = selector(bridge, "gen", "9");
    bridge_sync(bridge);
    struct fake_pod *high = add_pod(bridge, "a/high", 1, "");
    high->report.rules->node_selector = selector(bridge, "gen", "10");
    high->report.rules->priority = 1;
    apart(bridge, high, "noisy", ZONE);
    bridge_sync(bridge);
    assert_string_equal(low->evicted_for, "Preempted");
    assert_waits(high);
    end_pod(bridge, low, KUBE_POD__PHASE__GONE);
    assert_on(high, "k2");
    bridge_destroy(bridge);
}

/* ---- Spread ---- */

/* Six pods of a GPU each, after `adapt`. Returns how many went to z1, z2 and none, as digits. */
static size_t spread_six(void (*adapt)(struct bridge *, struct fake_pod *, PodSpread *))
{
    struct bridge *bridge = with_zones();
    for (int i = 0; i < 6; i++) {
        struct fake_pod *pod = add_pod(bridge, "a/web", 1, "app=web");
        PodSpread *rule = spread(bridge, pod, ZONE);
        if (adapt)
            adapt(bridge, pod, rule);
    }
    bridge_sync(bridge);
    size_t digits =
        100 * count_on(bridge, "k1,k2") + 10 * count_on(bridge, "k3") + count_on(bridge, "k4");
    bridge_destroy(bridge);
    return digits;
}

static void fill_z2(struct bridge *bridge, UNUSED struct fake_pod *pod, UNUSED PodSpread *rule)
{
    bridge->nodes.at[2]->allocatable->gpus = 1;
}

static void fill_z2_softly(struct bridge *bridge, struct fake_pod *pod, PodSpread *rule)
{
    fill_z2(bridge, pod, rule);
    rule->is_soft = true;
}

static void ask_for_three(UNUSED struct bridge *bridge, UNUSED struct fake_pod *pod,
                          PodSpread *rule)
{
    rule->min_domains = 3;
}

static void select_z1(struct bridge *bridge, struct fake_pod *pod, UNUSED PodSpread *rule)
{
    pod->report.rules->node_selector = selector(bridge, ZONE, "z1");
}

static void select_z1_and_ignore(struct bridge *bridge, struct fake_pod *pod, PodSpread *rule)
{
    select_z1(bridge, pod, rule);
    rule->ignores_node_affinity = true;
}

static void cordon_z2(struct bridge *bridge, UNUSED struct fake_pod *pod, UNUSED PodSpread *rule)
{
    bridge->nodes.at[2]->unschedulable = true;
}

static void cordon_z2_and_honour(struct bridge *bridge, struct fake_pod *pod, PodSpread *rule)
{
    cordon_z2(bridge, pod, rule);
    rule->honours_taints = true;
}

static void make_a_group(UNUSED struct bridge *bridge, struct fake_pod *pod, UNUSED PodSpread *rule)
{
    pod->report.group = "web";
    pod->report.group_size = 6;
}

TEST(spread_follows_skew_domains_and_the_inclusion_policies)
{
    assert_int_equal(spread_six(NULL), 330);
    assert_int_equal(spread_six(make_a_group), 330);
    assert_int_equal(spread_six(fill_z2), 210);
    assert_int_equal(spread_six(fill_z2_softly), 510);
    assert_int_equal(spread_six(ask_for_three), 110);
    assert_int_equal(spread_six(select_z1), 600);
    assert_int_equal(spread_six(select_z1_and_ignore), 100);
    assert_int_equal(spread_six(cordon_z2), 100);
    assert_int_equal(spread_six(cordon_z2_and_honour), 600);
}

TEST(spread_counts_others_pods_but_not_those_that_terminate)
{
    struct bridge *bridge = with_zones();
    put_on(bridge, "a/old", "app=web", "k1");
    put_on(bridge, "a/dying", "app=web", "k3")->report.is_terminating = true;
    put_on(bridge, "b/abroad", "app=web", "k3");
    struct fake_pod *pod = add_pod(bridge, "a/web", 1, "app=web");
    spread(bridge, pod, ZONE);
    want_node(bridge, pod, 100, requirement(bridge, ZONE, IN, "z1"));
    bridge_sync(bridge);
    assert_on(pod, "k3");
    bridge_destroy(bridge);
}
