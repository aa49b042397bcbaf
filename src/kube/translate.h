/* Kubernetes' objects as the controller's messages (wire/kube.proto). A message lives in the arena,
 * and borrows its strings from the object and the catalog. */
#pragma once

#include "kube/catalog.h"
#include "model/message.h"
#include "wire/kube.pb-c.h"

struct translation {
    struct arena *arena;
    struct catalog *catalog;
    const json_t *object;
    /* The results. Only a pod that is on no node can be said to have an obstacle. */
    KubePod *pod;
    const char *obstacle; /* a sentence about the first thing that cannot be honoured, or NULL */
    bool used_catalog;    /* so the results may change when that does */
};

void translate_pod(struct translation *translation);
NEVER_NULL KubeNode *translate_node(struct arena *arena, const json_t *object);
NEVER_NULL KubeNamespace *translate_namespace(struct arena *arena, const json_t *object);

/* The parts of translate_pod(), each in a file of its own. */
PRINTF(2, 3) void translation_obstruct(struct translation *translation, const char *format, ...);
void translate_requests(struct translation *translation);
void translate_rules(struct translation *translation);
void translate_volumes(struct translation *translation);
void translate_wishes(struct translation *translation);

NEVER_NULL PodAmounts *translate_allocatable(struct arena *arena, const json_t *amounts);
NEVER_NULL PodTaint *translate_taint(struct arena *arena, const json_t *taint);
NEVER_NULL PodNodeTerm *translate_node_term(struct translation *translation, const json_t *term);

/* The annotation in which a pod that Berth has placed carries its job's id. */
#define JOB_ANNOTATION "berth/job"
