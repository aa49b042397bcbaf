/* A pod's volumes. One that every node can mount is no constraint, and a bound one that only some
 * can becomes a node affinity. Berth neither provisions volumes nor counts attachments. */
#include "base/text.h"
#include "kube/translate.h"

enum {
    MOST_NODE_TERMS = 256
};

/* Kinds that any number of nodes mount without attaching a disk. */
static const char *const unattached[] = {
    "azureFile", "cephfs",     "configMap", "csi",       "downwardAPI",
    "emptyDir",  "flexVolume", "gitRepo",   "glusterfs", "hostPath",
    "image",     "local",      "nfs",       "projected", "secret",
};

static bool is_unattached(const json_t *source)
{
    for (size_t i = 0; i < ARRAY_LEN(unattached); i++)
        if (doc_at(source, unattached[i]))
            return true;
    return false;
}

/* A term with no requirements matches no node, and so must its conjunction with another. */
static PodNodeTerm *both(struct arena *arena, const PodNodeTerm *a, const PodNodeTerm *b)
{
    PodNodeTerm *term = MESSAGE_NEW(arena, pod_node_term);
    for (size_t i = 0; a->n_all && b->n_all && i < a->n_all + b->n_all; i++)
        MESSAGE_APPEND(arena, term, all, i < a->n_all ? a->all[i] : b->all[i - a->n_all]);
    return term;
}

/* One of the pod's required terms must match, and now one of `given` as well. */
static void require_also(struct translation *translation, json_t *given, const char *claim)
{
    struct arena *arena = translation->arena;
    PodRules *rules = translation->pod->rules, before = *rules;
    for (size_t i = 0; i < rules->n_spreads; i++)
        if (!rules->spreads[i]->is_soft && !rules->spreads[i]->ignores_node_affinity)
            translation_obstruct(translation,
                                 "Berth cannot honour a required topology spread together with the "
                                 "claim %s, whose volume is tied to some nodes",
                                 claim);
    if (MAX(before.n_node_terms, 1U) * json_array_size(given) > MOST_NODE_TERMS) {
        translation_obstruct(translation, "its volumes' node affinities make more than %d terms",
                             MOST_NODE_TERMS);
        return;
    }
    rules->node_terms = NULL;
    rules->n_node_terms = 0;
    bool had_required = false;
    for (size_t i = 0; i < before.n_node_terms; i++) {
        PodNodeTerm *own = before.node_terms[i];
        had_required |= !own->weight;
        if (own->weight)
            MESSAGE_APPEND(arena, rules, node_terms, own);
        doc_each (item, own->weight ? NULL : given)
            MESSAGE_APPEND(arena, rules, node_terms,
                           both(arena, own, translate_node_term(translation, item)));
    }
    doc_each (item, had_required ? NULL : given)
        MESSAGE_APPEND(arena, rules, node_terms, translate_node_term(translation, item));
}

static bool has_zone_label(const json_t *volume)
{
    doc_each_member (key, value, doc_at(volume, "metadata.labels"))
        if (text_starts_with(key, "topology.kubernetes.io/") ||
            text_starts_with(key, "failure-domain.beta.kubernetes.io/"))
            return true;
    return false;
}

static void follow_volume(struct translation *translation, const json_t *volume, const char *claim)
{
    json_t *terms = doc_at(volume, "spec.nodeAffinity.required.nodeSelectorTerms");
    if (!is_unattached(doc_at(volume, "spec")) ||
        catalog_limits_driver(translation->catalog, doc_text(volume, "spec.csi.driver")))
        translation_obstruct(translation,
                             "Berth cannot honour the claim %s: a node takes only so many volumes "
                             "of its kind, and Berth does not count them",
                             claim);
    else if (terms)
        require_also(translation, terms, claim);
    else if (has_zone_label(volume))
        translation_obstruct(
            translation,
            "Berth cannot honour the claim %s, whose volume is tied to a zone by a "
            "label: give the volume a nodeAffinity",
            claim);
}

static void follow_claim(struct translation *translation, const char *name)
{
    translation->used_catalog = true;
    const json_t *claim =
        catalog_find(translation->catalog, SHELF_CLAIMS, translation->pod->namespace_name, name);
    const json_t *volume =
        catalog_find(translation->catalog, SHELF_VOLUMES, "", doc_text(claim, "spec.volumeName"));
    if (!claim)
        translation_obstruct(translation, "its claim %s does not exist", name);
    else if (doc_has(claim, "metadata.deletionTimestamp"))
        translation_obstruct(translation, "its claim %s is being deleted", name);
    else if (doc_lists(doc_at(claim, "spec.accessModes"), "ReadWriteOncePod"))
        translation_obstruct(translation, "Berth cannot honour ReadWriteOncePod, of the claim %s",
                             name);
    else if (!volume || !doc_text_is(claim, "status.phase", "Bound"))
        translation_obstruct(translation,
                             "its claim %s is not bound to a volume, and Berth cannot honour "
                             "WaitForFirstConsumer: the claim must be bound first",
                             name);
    else
        follow_volume(translation, volume, name);
}

void translate_volumes(struct translation *translation)
{
    doc_each (volume, doc_at(translation->object, "spec.volumes")) {
        const char *name = doc_text(volume, "name");
        if (doc_at(volume, "persistentVolumeClaim"))
            follow_claim(translation, doc_text(volume, "persistentVolumeClaim.claimName"));
        else if (doc_at(volume, "ephemeral"))
            follow_claim(translation,
                         arena_printf(translation->arena, "%s-%s", translation->pod->name, name));
        else if (!is_unattached(volume))
            translation_obstruct(translation,
                                 "Berth cannot honour the volume %s, a disk that must be attached "
                                 "to the node",
                                 name);
    }
}
