/* What Kubernetes' selectors, terms and taints mean. */
#pragma once

#include <stdbool.h>

#include "model/pod.pb-c.h"

/* With its namespace after it, the user of a pod's job. */
#define POD_USER_PREFIX "kube:"

/* Sorted by key. */
struct pod_labels {
    PodLabel *const *at;
    size_t count;
};

/* Of a message that has the field `labels`. */
#define LABELS_OF(message) ((struct pod_labels){(message)->labels, (message)->n_labels})

void pod_labels_sort(PodLabel **labels, size_t count);
/* The value, or NULL. */
const char *pod_label(struct pod_labels labels, const char *key);
/* A NULL selector matches nothing. */
bool pod_selector_matches(const PodSelector *selector, struct pod_labels labels);

/* By nodeSelector and the required node affinity. */
bool pod_wants_node(const PodRules *rules, const KubeNode *node);
/* The sum of the weights of the preferred node terms that match. */
uint32_t pod_liking_for_node(const PodRules *rules, const KubeNode *node);
/* The first taint that keeps the pod off, or NULL. Being unschedulable is a taint. */
const PodTaint *pod_barring_taint(const PodRules *rules, const KubeNode *node);
/* How many PreferNoSchedule taints it does not tolerate. */
uint32_t pod_count_soft_taints(const PodRules *rules, const KubeNode *node);

bool pod_ports_clash(const PodLook *a, const PodLook *b);
