#include "sched/pods/looks.h"

#include "base/text.h"
#include "model/message.h"
#include "sched/fleet.h"
#include "sched/pods/strangers.h"

struct podland *podland_of(struct fleet *fleet)
{
    if (!fleet->podland) {
        fleet->podland = NEW(struct podland);
        fleet->podland->cluster = fleet->cluster;
        fleet->podland->node_count = fleet->count;
        fleet->podland->lowest_priority = INT64_MAX;
        fleet->podland->highest_priority = INT64_MIN;
    }
    return fleet->podland;
}

void podland_destroy(struct podland *land)
{
    if (!land)
        return;
    strangers_free(land);
    map_each (entry, &land->levels) {
        struct pod_level *level = entry->value;
        free(level->key);
        free(level->of_node);
        free(level);
    }
    map_free(&land->levels);
    map_free(&land->looks);
    free(land);
}

const struct pod_level *pod_level_of(struct podland *land, const char *key)
{
    struct pod_level *level = map_get_text(&land->levels, key);
    if (level)
        return level;
    level = NEW(struct pod_level);
    *level = (struct pod_level){xstrdup(key), NEW_ARRAY(uint32_t, land->cluster->nodes.count), 1};
    struct map firsts = {0}; /* value to the number of the first node that has it */
    vec_each (node, &land->cluster->nodes) {
        const KubeNode *from = (*node)->mirrored;
        if (!from || from->is_gone)
            continue;
        const char *value =
            text_equal(key, LEVEL_HOST) ? from->name : pod_label(LABELS_OF(from), key);
        if (!value)
            continue;
        uint32_t *own = &level->of_node[(*node)->index], *first = map_get_text(&firsts, value);
        *own = first ? *first : level->count++;
        if (!first)
            map_put_text(&firsts, value, own);
    }
    map_free(&firsts);
    map_put_text(&land->levels, level->key, level);
    return level;
}

static void read_look(struct look *look, const PodLook *pod)
{
    const struct mirror *mirror = look->land->cluster->mirror;
    const PodLabels *around =
        mirror ? map_get_text(&mirror->namespaces, pod->namespace_name) : NULL;
    if (around)
        look->namespace_labels = (struct pod_labels){around->all, around->n_all};
    look->pod = message_copy(&look->arena, pod);
    look->levels = ARENA_ARRAY(&look->arena, const struct pod_level *, pod->n_terms);
    for (size_t i = 0; i < pod->n_terms; i++) {
        look->levels[i] = pod_level_of(look->land, pod->terms[i]->topology_key);
        look->shuns |= pod->terms[i]->is_anti && !pod->terms[i]->weight;
    }
}

struct look *look_intern(struct podland *land, const PodLook *pod)
{
    struct buf key = {0};
    buf_putc(&key, '.'); /* a key is never empty */
    message_pack_onto(&key, pod);
    struct look *look = map_get(&land->looks, key.data, key.length);
    if (look) {
        buf_free(&key);
    } else {
        look = NEW(struct look);
        look->land = land;
        look->key = key;
        read_look(look, pod);
        map_put(&land->looks, key.data, key.length, look);
    }
    look->references++;
    return look;
}

void look_release(struct look *look)
{
    if (--look->references)
        return;
    map_remove(&look->land->looks, look->key.data, look->key.length);
    buf_free(&look->key);
    arena_free(&look->arena);
    free(look);
}

static bool are_neighbours(const struct look *a, const struct look *b)
{
    return text_equal(a->pod->namespace_name, b->pod->namespace_name);
}

bool look_selects(const struct look *owner, const PodTerm *term, const struct look *other)
{
    bool is_in_scope =
        term->n_namespaces || term->namespace_selector
            ? text_is_among(other->pod->namespace_name, term->namespaces, term->n_namespaces) ||
                  pod_selector_matches(term->namespace_selector, other->namespace_labels)
            : are_neighbours(owner, other);
    return is_in_scope && pod_selector_matches(term->selector, LABELS_OF(other->pod));
}

bool look_counts(const struct look *owner, const PodSpread *spread, const struct look *other)
{
    return !other->pod->is_terminating && are_neighbours(owner, other) &&
           pod_selector_matches(spread->selector, LABELS_OF(other->pod));
}
