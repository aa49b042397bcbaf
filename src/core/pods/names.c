/* What selectors of pods can read: the labels of namespaces, and which keys of pods' labels. Like
 * nodes, these reach the cluster when the scheduler is made anew. */
#include "core/pods/state.h"

/* ---- Namespaces, which matter only for their labels ---- */

static void namespace_destroy(struct kube_namespace *known)
{
    if (known)
        arena_free(&known->arena);
    free(known);
}

static void drop_namespace(struct core *core, const char *name)
{
    namespace_destroy(map_remove(&core->pods->namespaces, name, strlen(name)));
}

void names_take_namespace(struct core *core, const KubeNamespace *reported)
{
    struct pods *pods = core->pods;
    KubeNamespace *space = message_copy(&core->scratch, reported);
    pod_labels_sort(space->labels, space->n_labels);
    struct kube_namespace *known = map_get_text(&pods->namespaces, space->name);
    if (!known || !message_equal(known->space, space)) {
        drop_namespace(core, space->name);
        if (space->is_gone)
            return;
        known = NEW(struct kube_namespace);
        known->space = message_copy(&known->arena, space);
        map_put_text(&pods->namespaces, known->space->name, known);
        pods->namespaces_are_outdated = true;
        mirror_outdate(core);
    }
    known->listing = pods->listing;
}

void names_drop_unlisted(struct core *core)
{
    string_vec unlisted = {0};
    map_each (entry, &core->pods->namespaces)
        if (((struct kube_namespace *)entry->value)->listing != core->pods->listing)
            vec_push(&unlisted, entry->key);
    vec_each (name, &unlisted)
        drop_namespace(core, *name);
    vec_free(&unlisted);
}

/* ---- The keys of pods' labels ---- */

static void take_selector(struct pods *pods, const PodSelector *selector)
{
    for (size_t i = 0; selector && i < selector->n_all; i++) {
        if (map_get_text(&pods->read_keys, selector->all[i]->key))
            continue;
        char *key = xstrdup(selector->all[i]->key);
        map_put_text(&pods->read_keys, key, key);
        pods->mirror_is_outdated = pods->keys_are_outdated = true;
    }
}

void names_take_rules(struct core *core, const PodRules *rules)
{
    for (size_t i = 0; i < rules->n_terms; i++)
        take_selector(core->pods, rules->terms[i]->selector);
    for (size_t i = 0; i < rules->n_spreads; i++)
        take_selector(core->pods, rules->spreads[i]->selector);
}

/* ---- Both ---- */

void names_furnish(const struct pods *pods, struct cluster *cluster)
{
    map_each (entry, &pods->read_keys)
        mirror_add_read_key(cluster, entry->value);
    map_each (entry, &pods->namespaces) {
        const KubeNamespace *space = ((const struct kube_namespace *)entry->value)->space;
        PodLabels labels = POD_LABELS__INIT;
        labels.all = space->labels;
        labels.n_all = space->n_labels;
        mirror_add_namespace(cluster, space->name, &labels);
    }
}

void names_forget(struct core *core)
{
    struct pods *pods = core->pods;
    map_each (entry, &pods->namespaces)
        namespace_destroy(entry->value);
    map_each (entry, &pods->read_keys)
        free(entry->value);
    map_free(&pods->read_keys);
    map_free(&pods->namespaces);
}
