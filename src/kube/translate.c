#include "kube/translate.h"

#include "base/text.h"
#include "model/pods.h"

void translation_obstruct(struct translation *translation, const char *format, ...)
{
    if (translation->obstacle || *translation->pod->node)
        return;
    va_list args;
    va_start(args, format);
    translation->obstacle = arena_vprintf(translation->arena, format, args);
    va_end(args);
}

static PodLabel **labels_of(struct arena *arena, const json_t *object, size_t *count)
{
    json_t *given = doc_at(object, "metadata.labels");
    PodLabel **labels = ARENA_ARRAY(arena, PodLabel *, json_object_size(given));
    *count = 0;
    doc_each_member (key, value, given) {
        PodLabel *label = labels[(*count)++] = MESSAGE_NEW(arena, pod_label);
        label->key = key;
        label->value = doc_string(value);
    }
    pod_labels_sort(labels, *count);
    return labels;
}

KubeNamespace *translate_namespace(struct arena *arena, const json_t *object)
{
    KubeNamespace *namespace = MESSAGE_NEW(arena, kube_namespace);
    namespace->name = doc_text(object, "metadata.name");
    namespace->labels = labels_of(arena, object, &namespace->n_labels);
    return namespace;
}

KubeNode *translate_node(struct arena *arena, const json_t *object)
{
    KubeNode *node = MESSAGE_NEW(arena, kube_node);
    node->name = doc_text(object, "metadata.name");
    node->labels = labels_of(arena, object, &node->n_labels);
    node->unschedulable = json_is_true(doc_at(object, "spec.unschedulable"));
    node->allocatable = translate_allocatable(arena, doc_at(object, "status.allocatable"));
    doc_each (taint, doc_at(object, "spec.taints"))
        MESSAGE_APPEND(arena, node, taints, translate_taint(arena, taint));
    return node;
}

static uint32_t highest_exit_code(const json_t *object)
{
    static const char *const lists[] = {"status.initContainerStatuses", "status.containerStatuses"};
    json_int_t highest = 0;
    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        doc_each (status, doc_at(object, lists[i]))
            highest = MAX(highest, json_integer_value(doc_at(status, "state.terminated.exitCode")));
    return (uint32_t)highest;
}

static void refuse_other_constraints(struct translation *translation)
{
    static const struct {
        const char *path, *meaning;
    } refused[] = {
        {"spec.resourceClaims", "resource claims (ask for nvidia.com/gpu by count)"},
        {"spec.schedulingGroup", "a schedulingGroup (label its group with berth/group)"},
        {"spec.workloadRef", "a workloadRef (label its group with berth/group)"},
    };
    for (size_t i = 0; i < ARRAY_LEN(refused); i++)
        if (doc_has(translation->object, refused[i].path))
            translation_obstruct(translation, "Berth cannot honour %s", refused[i].meaning);
}

void translate_pod(struct translation *translation)
{
    const json_t *object = translation->object;
    KubePod *pod = translation->pod = MESSAGE_NEW(translation->arena, kube_pod);
    pod->uid = doc_text(object, "metadata.uid");
    pod->namespace_name = doc_text(object, "metadata.namespace");
    pod->name = doc_text(object, "metadata.name");
    pod->node = doc_text(object, "spec.nodeName");
    pod->is_terminating = doc_has(object, "metadata.deletionTimestamp");
    if (doc_text_is(object, "status.phase", "Succeeded")) {
        pod->phase = KUBE_POD__PHASE__SUCCEEDED;
    } else if (doc_text_is(object, "status.phase", "Failed")) {
        pod->phase = KUBE_POD__PHASE__FAILED;
        pod->exit_code = highest_exit_code(object);
    } else {
        pod->labels = labels_of(translation->arena, object, &pod->n_labels);
        refuse_other_constraints(translation);
        translate_requests(translation);
        translate_rules(translation);
        translate_wishes(translation);
        if (!*pod->node)
            translate_volumes(translation);
    }
}
