#include "unit.h"

#include "base/text.h"
#include "kube/translate.h"

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED "preferredDuringSchedulingIgnoredDuringExecution"
#define WANTS(requests) "{'resources': {'requests': {" requests "}}}"
#define SIDECAR(requests) "{'restartPolicy': 'Always', 'resources': {'requests': {" requests "}}}"
#define IN(key) "{'matchExpressions': [{'key': '" key "', 'operator': 'In', 'values': ['x']}]}"
#define CLAIMS "'volumes': [{'persistentVolumeClaim': {'claimName': 'c'}}]"

static struct arena arena;
static struct catalog catalog;
static VEC(json_t *) documents;

/* JSON with single quotes. */
static json_t *parse(const char *text)
{
    char *copy = arena_strdup(&arena, text);
    for (char *quote; (quote = strchr(copy, '\''));)
        *quote = '"';
    json_error_t problem;
    json_t *document = json_loads(copy, 0, &problem);
    if (!document)
        fail_msg("%s: %s", copy, problem.text);
    vec_push(&documents, document);
    return document;
}

static struct translation translated(const char *metadata, const char *spec, const char *status)
{
    struct translation translation = {
        .arena = &arena,
        .catalog = &catalog,
        .object = parse(arena_printf(&arena, "{'metadata': {%s}, 'spec': {%s}, 'status': {%s}}",
                                     metadata, spec, status))};
    translate_pod(&translation);
    return translation;
}

static const KubePod *pod(const char *metadata, const char *spec)
{
    struct translation translation = translated(metadata, spec, "");
    if (translation.obstacle)
        fail_msg("%s", translation.obstacle);
    return translation.pod;
}

static const char *obstacle(const char *metadata, const char *spec)
{
    const char *text = translated(metadata, spec, "").obstacle;
    return text ? text : "(none)";
}

TEST(an_init_container_runs_beside_the_sidecars_before_it)
{
    /* clang-format off */
    const PodAmounts *requests = pod("",
        "'initContainers': [" SIDECAR("'cpu': '1', 'memory': '1'") ","
                              WANTS("'cpu': '5', 'memory': '2'") ","
                              SIDECAR("'cpu': '2', 'memory': '4'") "],"
        "'containers': [" WANTS("'cpu': '1', 'memory': '8', 'nvidia.com/gpu': '1'") ","
                          WANTS("'ephemeral-storage': '1k', 'nvidia.com/gpu': '2'") "],"
        "'overhead': {'cpu': '250m'}")->requests;
    /* clang-format on */
    assert_int_equal(requests->cpu_milli, 6250);
    assert_int_equal(requests->memory_bytes, 13);
    assert_int_equal(requests->storage_bytes, 1000);
    assert_int_equal(requests->gpus, 3);
}

TEST(what_the_whole_pod_requests_replaces_its_containers_sum)
{
    const PodAmounts *requests =
        pod("", "'resources': {'requests': {'cpu': '4'}}, 'overhead': {'cpu': '1'},"
                "'containers': [" WANTS("'cpu': '1', 'memory': '7'") "]")
            ->requests;
    assert_int_equal(requests->cpu_milli, 5000);
    assert_int_equal(requests->memory_bytes, 7);
}

TEST(a_placed_pod_counts_at_its_larger_size_whatever_else_it_asks)
{
    struct translation translation =
        translated("",
                   "'nodeName': 'a', 'containers': [{'name': 'm', 'resources': {'requests': "
                   "{'cpu': '1', 'example.com/fpga': '1'}}}]",
                   "'containerStatuses': [{'name': 'm', 'allocatedResources': {'cpu': '3'}}]");
    assert_null(translation.obstacle);
    assert_int_equal(translation.pod->requests->cpu_milli, 3000);
}

TEST(rules_keep_their_meaning)
{
    const KubePod *read = pod(
        "'labels': {'z': '1', 'rev': '7', 'A': '2'}",
        "'priority': -5, 'preemptionPolicy': 'Never', 'affinity': {'podAntiAffinity': {'" PREFERRED
        "': [{'weight': 9, 'podAffinityTerm': {'topologyKey': 'k', 'namespaceSelector': {}}}]}},"
        "'topologySpreadConstraints': [{'maxSkew': 2, 'labelSelector': {}, 'matchLabelKeys': "
        "['rev', 'absent'], 'whenUnsatisfiable': 'ScheduleAnyway', 'nodeTaintsPolicy': 'Honor'}],"
        "'tolerations': [{'operator': 'Exists'}],"
        "'initContainers': [{'ports': [{'hostPort': 1}]}],"
        "'containers': [{'ports': [{'containerPort': 2}, {'hostPort': 3, 'protocol': 'UDP'}]}]");
    assert_string_equal(read->labels[0]->key, "A");
    assert_string_equal(read->labels[2]->key, "z");
    const PodRules *rules = read->rules;
    assert_true(rules->priority == -5 && rules->never_preempts && !rules->node_selector);
    const PodTerm *term = rules->terms[0];
    assert_true(term->is_anti && term->weight == 9 && !term->selector && term->namespace_selector);
    const PodSpread *spread = rules->spreads[0];
    assert_true(spread->is_soft && spread->honours_taints && spread->selector->n_all == 1);
    assert_string_equal(spread->selector->all[0]->values[0], "7");
    assert_true(rules->tolerations[0]->any_value && !rules->tolerations[0]->effect);
    assert_true(rules->n_ports == 1 && rules->ports[0]->port == 3);
    assert_string_equal(rules->ports[0]->protocol, "UDP");
}

TEST(groups_are_read_in_each_convention)
{
    catalog_put(&catalog, SHELF_VOLCANO_GROUPS,
                parse("{'metadata': {'name': 'g'}, 'spec': {'minMember': 3}}"), false);
    static const char *const spellings[] = {
        "'labels': {'berth/group': 'g', 'berth/group-size': '3'}",
        "'labels': {'scheduling.x-k8s.io/pod-group': 'g', 'berth/group-size': '3'}",
        "'annotations': {'scheduling.k8s.io/group-name': 'g'}",
        ("'labels': {'kueue.x-k8s.io/pod-group-name': 'g'},"
         "'annotations': {'kueue.x-k8s.io/pod-group-total-count': '3'}"),
    };
    for (size_t i = 0; i < ARRAY_LEN(spellings); i++) {
        assert_string_equal(pod(spellings[i], "")->group, "g");
        assert_int_equal(pod(spellings[i], "")->group_size, 3);
    }
}

TEST(a_time_limit_is_written_as_for_kubectl_or_sbatch)
{
    assert_int_equal(pod("'annotations': {'berth/time-limit': '1h30m'}", "")->time_limit, 5400);
    assert_int_equal(pod("'annotations': {'berth/time-limit': '1:30:00'}", "")->time_limit, 5400);
    assert_int_equal(pod("'annotations': {'berth/time-limit': '90'}", "")->time_limit, 5400);
    assert_int_equal(pod("", "")->time_limit, 0);
}

static void put_volume(const char *fields)
{
    catalog_put(&catalog, SHELF_CLAIMS,
                parse("{'metadata': {'name': 'c'}, 'spec': {'volumeName': 'v'},"
                      "'status': {'phase': 'Bound'}}"),
                false);
    catalog_put(&catalog, SHELF_VOLUMES,
                parse(arena_printf(&arena, "{'metadata': {'name': 'v'}, 'spec': {%s}}", fields)),
                false);
}

TEST(a_volumes_nodes_narrow_each_required_term)
{
    put_volume(
        "'local': {}, 'nodeAffinity': {'required': {'nodeSelectorTerms': [" IN("disk") "]}}");
    const PodRules *rules = pod("", CLAIMS ", 'affinity': {'nodeAffinity': {'" REQUIRED
                                           "': {'nodeSelectorTerms': [" IN("own") ", {}]}}}")
                                ->rules;
    assert_int_equal(rules->n_node_terms, 2);
    assert_string_equal(rules->node_terms[0]->all[0]->key, "own");
    assert_string_equal(rules->node_terms[0]->all[1]->key, "disk");
    assert_int_equal(rules->node_terms[1]->n_all, 0);
}

TEST(a_volume_is_refused_once_its_driver_has_a_limit)
{
    put_volume("'csi': {'driver': 'd'}");
    assert_int_equal(pod("", CLAIMS)->rules->n_node_terms, 0);
    catalog_put(&catalog, SHELF_CSI_NODES,
                parse("{'spec': {'drivers': [{'name': 'd', 'allocatable': {'count': 25}}]}}"),
                false);
    assert_contains(obstacle("", CLAIMS), "only so many");
}

TEST(nothing_is_ignored_in_silence)
{
    assert_contains(obstacle("", "'containers': [" WANTS("'hugepages-2Mi': '4Mi'") "]"),
                    "hugepages");
    assert_contains(obstacle("", "'volumes': [{'name': 'v', 'iscsi': {}}]"), "the volume v");
    assert_contains(obstacle("'name': 'p'", "'volumes': [{'name': 'v', 'ephemeral': {}}]"), "p-v");
    assert_contains(obstacle("", "'schedulingGroup': {'podGroupName': 'g'}"), "schedulingGroup");
    assert_contains(obstacle("", "'tolerations': [{'operator': 'Gt'}]"), "operator Gt");
    assert_contains(obstacle("'labels': {'berth/group': 'g'}", ""), "has no size");
    assert_contains(obstacle("'labels': {'berth/group-size': '2'}", ""), "no berth/group");
    assert_contains(obstacle("'labels': {'berth/group': 'g', 'berth/group-size': '0'}", ""),
                    "\"0\"");
    assert_contains(obstacle("'annotations': {'berth/time-limit': 'soon'}", ""), "\"soon\"");
}
