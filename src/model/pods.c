#include "model/pods.h"

#include "base/text.h"

/* ---- Selectors ---- */

static int compare_labels(const void *a, const void *b)
{
    return strcmp((*(PodLabel *const *)a)->key, (*(PodLabel *const *)b)->key);
}

void pod_labels_sort(PodLabel **labels, size_t count)
{
    if (count > 1)
        qsort(labels, count, sizeof(PodLabel *), compare_labels);
}

const char *pod_label(struct pod_labels labels, const char *key)
{
    for (size_t low = 0, high = labels.count; low < high;) {
        size_t middle = (low + high) / 2;
        int order = strcmp(labels.at[middle]->key, key);
        if (!order)
            return labels.at[middle]->value;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static bool read_integer(const char *text, int64_t *integer)
{
    bool is_negative = *text == '-';
    uint64_t size;
    if (!text_to_number(text + (is_negative || *text == '+'), INT64_MAX, &size))
        return false;
    *integer = is_negative ? -(int64_t)size : (int64_t)size;
    return true;
}

/* `value` is NULL if there is no such label. */
static bool is_met(const PodRequirement *requirement, const char *value)
{
    int64_t own, bound;
    switch (requirement->test) {
    case POD_REQUIREMENT__TEST__IN:
        return value && text_is_among(value, requirement->values, requirement->n_values);
    case POD_REQUIREMENT__TEST__NOT_IN:
        return !value || !text_is_among(value, requirement->values, requirement->n_values);
    case POD_REQUIREMENT__TEST__EXISTS:
        return value;
    case POD_REQUIREMENT__TEST__DOES_NOT_EXIST:
        return !value;
    case POD_REQUIREMENT__TEST__GT:
    case POD_REQUIREMENT__TEST__LT:
        return value && requirement->n_values == 1 && read_integer(value, &own) &&
               read_integer(requirement->values[0], &bound) &&
               (requirement->test == POD_REQUIREMENT__TEST__GT ? own > bound : own < bound);
    default:
        return false;
    }
}

bool pod_selector_matches(const PodSelector *selector, struct pod_labels labels)
{
    for (size_t i = 0; selector && i < selector->n_all; i++)
        if (!is_met(selector->all[i], pod_label(labels, selector->all[i]->key)))
            return false;
    return selector;
}

/* ---- Nodes ---- */

static bool term_matches(const PodNodeTerm *term, const KubeNode *node)
{
    for (size_t i = 0; i < term->n_all; i++) {
        const PodRequirement *requirement = term->all[i];
        if (!is_met(requirement, requirement->of_name
                                     ? node->name
                                     : pod_label(LABELS_OF(node), requirement->key)))
            return false;
    }
    return term->n_all;
}

bool pod_wants_node(const PodRules *rules, const KubeNode *node)
{
    if (rules->node_selector && !pod_selector_matches(rules->node_selector, LABELS_OF(node)))
        return false;
    bool requires_any = false;
    for (size_t i = 0; i < rules->n_node_terms; i++) {
        const PodNodeTerm *term = rules->node_terms[i];
        if (!term->weight && term_matches(term, node))
            return true;
        requires_any |= !term->weight;
    }
    return !requires_any;
}

uint32_t pod_liking_for_node(const PodRules *rules, const KubeNode *node)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < rules->n_node_terms; i++)
        if (rules->node_terms[i]->weight && term_matches(rules->node_terms[i], node))
            sum += rules->node_terms[i]->weight;
    return sum;
}

static bool is_tolerated(const PodRules *rules, const PodTaint *taint)
{
    for (size_t i = 0; i < rules->n_tolerations; i++) {
        const PodTaint *toleration = rules->tolerations[i];
        if ((!toleration->effect || toleration->effect == taint->effect) &&
            (!*toleration->key || text_equal(toleration->key, taint->key)) &&
            (toleration->any_value || text_equal(toleration->value, taint->value)))
            return true;
    }
    return false;
}

static bool is_soft(const PodTaint *taint)
{
    return taint->effect == POD_TAINT__EFFECT__PREFER_NO_SCHEDULE;
}

const PodTaint *pod_barring_taint(const PodRules *rules, const KubeNode *node)
{
    static const PodTaint cordon = {
        .base = PROTOBUF_C_MESSAGE_INIT(&pod_taint__descriptor),
        .key = "node.kubernetes.io/unschedulable",
        .value = "",
        .effect = POD_TAINT__EFFECT__NO_SCHEDULE,
    };
    if (node->unschedulable && !is_tolerated(rules, &cordon))
        return &cordon;
    for (size_t i = 0; i < node->n_taints; i++)
        if (!is_soft(node->taints[i]) && !is_tolerated(rules, node->taints[i]))
            return node->taints[i];
    return NULL;
}

uint32_t pod_count_soft_taints(const PodRules *rules, const KubeNode *node)
{
    uint32_t count = 0;
    for (size_t i = 0; i < node->n_taints; i++)
        count += is_soft(node->taints[i]) && !is_tolerated(rules, node->taints[i]);
    return count;
}

/* ---- Ports ---- */

static bool is_everywhere(const PodPort *port)
{
    return !*port->address || text_equal(port->address, "0.0.0.0");
}

static bool are_one_port(const PodPort *a, const PodPort *b)
{
    return a->port == b->port &&
           text_equal(*a->protocol ? a->protocol : "TCP", *b->protocol ? b->protocol : "TCP") &&
           (is_everywhere(a) || is_everywhere(b) || text_equal(a->address, b->address));
}

bool pod_ports_clash(const PodLook *a, const PodLook *b)
{
    for (size_t i = 0; i < a->n_ports; i++)
        for (size_t j = 0; j < b->n_ports; j++)
            if (are_one_port(a->ports[i], b->ports[j]))
                return true;
    return false;
}
