/* Where a pod may go, and beside what: selectors, affinities, spread, tolerations and ports. */
#include "base/text.h"
#include "kube/translate.h"

static const char *const tests[] = {
    [POD_REQUIREMENT__TEST__IN] = "In",
    [POD_REQUIREMENT__TEST__NOT_IN] = "NotIn",
    [POD_REQUIREMENT__TEST__EXISTS] = "Exists",
    [POD_REQUIREMENT__TEST__DOES_NOT_EXIST] = "DoesNotExist",
    [POD_REQUIREMENT__TEST__GT] = "Gt",
    [POD_REQUIREMENT__TEST__LT] = "Lt",
};

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED "preferredDuringSchedulingIgnoredDuringExecution"

static uint32_t number_at(const json_t *object, const char *path)
{
    return (uint32_t)json_integer_value(doc_at(object, path));
}

static PodRequirement *equality(struct arena *arena, const char *key, const char *value)
{
    PodRequirement *requirement = MESSAGE_NEW(arena, pod_requirement);
    requirement->key = key;
    MESSAGE_APPEND(arena, requirement, values, value);
    return requirement;
}

static PodRequirement *expression(struct translation *translation, const json_t *given)
{
    PodRequirement *requirement = MESSAGE_NEW(translation->arena, pod_requirement);
    requirement->key = doc_text(given, "key");
    doc_each (value, doc_at(given, "values"))
        MESSAGE_APPEND(translation->arena, requirement, values, doc_string(value));
    for (size_t test = 0; test < ARRAY_LEN(tests); test++) {
        if (doc_text_is(given, "operator", tests[test])) {
            requirement->test = (PodRequirement__Test)test;
            return requirement;
        }
    }
    translation_obstruct(translation, "Berth cannot honour the operator \"%s\", used on %s",
                         doc_text(given, "operator"), requirement->key);
    return requirement;
}

static PodSelector *equalities(struct arena *arena, json_t *labels)
{
    PodSelector *selector = MESSAGE_NEW(arena, pod_selector);
    doc_each_member (key, value, labels)
        MESSAGE_APPEND(arena, selector, all, equality(arena, key, doc_string(value)));
    return selector;
}

static PodSelector *label_selector(struct translation *translation, const json_t *given)
{
    if (!given)
        return NULL;
    PodSelector *selector = equalities(translation->arena, doc_at(given, "matchLabels"));
    doc_each (item, doc_at(given, "matchExpressions"))
        MESSAGE_APPEND(translation->arena, selector, all, expression(translation, item));
    return selector;
}

PodNodeTerm *translate_node_term(struct translation *translation, const json_t *given)
{
    PodNodeTerm *term = MESSAGE_NEW(translation->arena, pod_node_term);
    doc_each (item, doc_at(given, "matchExpressions"))
        MESSAGE_APPEND(translation->arena, term, all, expression(translation, item));
    doc_each (item, doc_at(given, "matchFields")) {
        PodRequirement *requirement = expression(translation, item);
        requirement->of_name = true;
        if (!text_equal(requirement->key, "metadata.name"))
            translation_obstruct(translation, "Berth cannot honour matchFields on %s",
                                 requirement->key);
        MESSAGE_APPEND(translation->arena, term, all, requirement);
    }
    return term;
}

static void add_node_affinity(struct translation *translation, PodRules *rules, const json_t *given)
{
    doc_each (item, doc_at(given, REQUIRED ".nodeSelectorTerms"))
        MESSAGE_APPEND(translation->arena, rules, node_terms,
                       translate_node_term(translation, item));
    doc_each (item, doc_at(given, PREFERRED)) {
        PodNodeTerm *term = translate_node_term(translation, doc_at(item, "preference"));
        term->weight = MAX(number_at(item, "weight"), 1U);
        MESSAGE_APPEND(translation->arena, rules, node_terms, term);
    }
}

/* The API server has merged matchLabelKeys and mismatchLabelKeys into the selector. */
static PodTerm *pod_term(struct translation *translation, const json_t *given, bool is_anti,
                         uint32_t weight)
{
    PodTerm *term = MESSAGE_NEW(translation->arena, pod_term);
    term->is_anti = is_anti;
    term->weight = weight;
    term->selector = label_selector(translation, doc_at(given, "labelSelector"));
    term->topology_key = doc_text(given, "topologyKey");
    term->namespace_selector = label_selector(translation, doc_at(given, "namespaceSelector"));
    doc_each (name, doc_at(given, "namespaces"))
        MESSAGE_APPEND(translation->arena, term, namespaces, doc_string(name));
    return term;
}

static void add_pod_affinity(struct translation *translation, PodRules *rules, const json_t *given,
                             bool is_anti)
{
    doc_each (item, doc_at(given, REQUIRED))
        MESSAGE_APPEND(translation->arena, rules, terms, pod_term(translation, item, is_anti, 0));
    doc_each (item, doc_at(given, PREFERRED))
        MESSAGE_APPEND(translation->arena, rules, terms,
                       pod_term(translation, doc_at(item, "podAffinityTerm"), is_anti,
                                MAX(number_at(item, "weight"), 1U)));
}

static PodSpread *spread_of(struct translation *translation, const json_t *given)
{
    struct arena *arena = translation->arena;
    PodSpread *spread = MESSAGE_NEW(arena, pod_spread);
    spread->max_skew = number_at(given, "maxSkew");
    spread->min_domains = number_at(given, "minDomains");
    spread->topology_key = doc_text(given, "topologyKey");
    spread->is_soft = doc_text_is(given, "whenUnsatisfiable", "ScheduleAnyway");
    spread->ignores_node_affinity = doc_text_is(given, "nodeAffinityPolicy", "Ignore");
    spread->honours_taints = doc_text_is(given, "nodeTaintsPolicy", "Honor");
    spread->selector = label_selector(translation, doc_at(given, "labelSelector"));
    /* Before 1.34 the API server left these for the scheduler to merge. */
    const json_t *labels = doc_at(translation->object, "metadata.labels");
    doc_each (key, doc_at(given, "matchLabelKeys"))
        if (spread->selector && json_object_get(labels, doc_string(key)))
            MESSAGE_APPEND(arena, spread->selector, all,
                           equality(arena, doc_string(key), doc_member(labels, doc_string(key))));
    return spread;
}

PodTaint *translate_taint(struct arena *arena, const json_t *given)
{
    PodTaint *taint = MESSAGE_NEW(arena, pod_taint);
    const char *effect = doc_text(given, "effect");
    taint->key = doc_text(given, "key");
    taint->value = doc_text(given, "value");
    taint->any_value = doc_text_is(given, "operator", "Exists");
    taint->effect = !*effect                                 ? POD_TAINT__EFFECT__ANY
                    : text_equal(effect, "PreferNoSchedule") ? POD_TAINT__EFFECT__PREFER_NO_SCHEDULE
                    : text_equal(effect, "NoExecute")        ? POD_TAINT__EFFECT__NO_EXECUTE
                                                             : POD_TAINT__EFFECT__NO_SCHEDULE;
    return taint;
}

static void add_toleration(struct translation *translation, PodRules *rules, const json_t *given)
{
    static const char *const known[] = {"", "Equal", "Exists"};
    const char *operator_name = doc_text(given, "operator");
    if (!text_is_among(operator_name, known, ARRAY_LEN(known)))
        translation_obstruct(translation, "Berth cannot honour a toleration with the operator %s",
                             operator_name);
    MESSAGE_APPEND(translation->arena, rules, tolerations,
                   translate_taint(translation->arena, given));
}

static void add_ports(struct arena *arena, PodRules *rules, const json_t *container)
{
    doc_each (given, doc_at(container, "ports")) {
        if (!number_at(given, "hostPort"))
            continue;
        PodPort *port = MESSAGE_NEW(arena, pod_port);
        port->port = number_at(given, "hostPort");
        if (!doc_text_is(given, "protocol", "TCP"))
            port->protocol = doc_text(given, "protocol");
        if (!doc_text_is(given, "hostIP", "0.0.0.0"))
            port->address = doc_text(given, "hostIP");
        MESSAGE_APPEND(arena, rules, ports, port);
    }
}

void translate_rules(struct translation *translation)
{
    struct arena *arena = translation->arena;
    const json_t *spec = doc_at(translation->object, "spec");
    PodRules *rules = translation->pod->rules = MESSAGE_NEW(arena, pod_rules);
    rules->priority = (int32_t)json_integer_value(doc_at(spec, "priority"));
    rules->never_preempts = doc_text_is(spec, "preemptionPolicy", "Never");
    if (doc_has(spec, "nodeSelector"))
        rules->node_selector = equalities(arena, doc_at(spec, "nodeSelector"));
    add_node_affinity(translation, rules, doc_at(spec, "affinity.nodeAffinity"));
    add_pod_affinity(translation, rules, doc_at(spec, "affinity.podAffinity"), false);
    add_pod_affinity(translation, rules, doc_at(spec, "affinity.podAntiAffinity"), true);
    doc_each (given, doc_at(spec, "topologySpreadConstraints"))
        MESSAGE_APPEND(arena, rules, spreads, spread_of(translation, given));
    doc_each (given, doc_at(spec, "tolerations"))
        add_toleration(translation, rules, given);
    doc_each (container, doc_at(spec, "initContainers"))
        if (doc_text_is(container, "restartPolicy", "Always"))
            add_ports(arena, rules, container);
    doc_each (container, doc_at(spec, "containers"))
        add_ports(arena, rules, container);
}
