#include "kube/mirror.h"

#include "base/list.h"
#include "base/map.h"
#include "kube/translate.h"
#include "kube/watch.h"

enum {
    MOST_REPORT_ITEMS = 2000,
    MOST_REPORT_BYTES = 8 << 20,
    REVIEW_INTERVAL_MS = 500,
};

/* In the order in which a controller is best told of them. */
enum kind {
    NAMESPACES,
    NODES,
    PODS,
    KINDS,
};

static const struct source {
    const char *path;
    enum kind kind; /* KINDS for what goes in the catalog */
    enum shelf shelf;
    bool is_optional;
} sources[] = {
    {"/api/v1/namespaces", .kind = NAMESPACES},
    {"/api/v1/nodes", .kind = NODES},
    {"/api/v1/pods", .kind = PODS},
    {"/api/v1/persistentvolumeclaims", KINDS, SHELF_CLAIMS, false},
    {"/api/v1/persistentvolumes", KINDS, SHELF_VOLUMES, false},
    {"/apis/storage.k8s.io/v1/csinodes", KINDS, SHELF_CSI_NODES, false},
    {"/apis/scheduling.x-k8s.io/v1alpha1/podgroups", KINDS, SHELF_POD_GROUPS, true},
    {"/apis/scheduling.volcano.sh/v1beta1/podgroups", KINDS, SHELF_VOLCANO_GROUPS, true},
};

struct item {
    enum kind kind;
    char *key;                  /* a pod's uid, or else the name */
    ProtobufCBinaryData packed; /* empty if the controller is not to know of it */
    seconds created;
    uint64_t arrival;
    struct link change;
    bool is_reported; /* the controller was last told that it exists */
    bool is_deleted;  /* it is kept only to be reported */
    bool is_unlisted; /* the list that is under way has not had it yet */

    json_t *waiting;       /* of a pod that waits for Berth */
    struct link dependent; /* if it is to be reviewed when the catalog changes */
    bool is_promised;
};

struct follower {
    struct watch watch;
    struct mirror *mirror;
    const struct source *source;
};

struct mirror {
    struct mirror_spec spec;
    struct follower followers[ARRAY_LEN(sources)];
    struct map items[KINDS];
    struct list changes, dependents;
    uint64_t arrivals;
    struct catalog catalog;
    bool needs_review;
    int64_t reviewed_ms;
    struct arena scratch;
};

typedef VEC(struct item *) item_vec;

static void item_free(struct item *item)
{
    link_remove(&item->change);
    link_remove(&item->dependent);
    json_decref(item->waiting);
    free(item->packed.data);
    free(item->key);
    free(item);
}

static void forget(struct mirror *mirror, struct item *item)
{
    map_remove(&mirror->items[item->kind], item->key, strlen(item->key));
    item_free(item);
}

/* `message` is NULL to withdraw the item. */
static void set_message(struct mirror *mirror, struct item *item, const void *message)
{
    ProtobufCBinaryData packed =
        message ? message_pack(&mirror->scratch, message) : (ProtobufCBinaryData){0};
    if (packed.len == item->packed.len &&
        (!packed.len || memcmp(packed.data, item->packed.data, packed.len) == 0))
        return;
    free(item->packed.data);
    item->packed =
        (ProtobufCBinaryData){packed.len, message ? xmemdup(packed.data, packed.len) : NULL};
    if (!message && !item->is_reported)
        link_remove(&item->change);
    else if (!link_is_listed(&item->change))
        list_append(&mirror->changes, &item->change);
}

static void set_waiting(struct item *item, json_t *object)
{
    json_t *before = item->waiting;
    json_object_del(doc_at(object, "metadata"), "managedFields");
    item->waiting = json_incref(object);
    json_decref(before);
    link_remove(&item->dependent);
}

/* Returns whether the pod has ended. */
static bool take_pod(struct mirror *mirror, struct item *item, json_t *object)
{
    struct translation translation = {
        .arena = &mirror->scratch, .catalog = &mirror->catalog, .object = object};
    translate_pod(&translation);
    const KubePod *pod = translation.pod;
    bool is_ours = doc_text_is(object, "spec.schedulerName", mirror->spec.scheduler_name);
    bool has_ended = pod->phase != KUBE_POD__PHASE__LIVE;
    bool waits = is_ours && !has_ended && !*pod->node && !pod->is_terminating &&
                 !doc_has(object, "spec.schedulingGates");
    set_waiting(item, waits ? object : NULL);
    if (!waits) {
        set_message(mirror, item, (has_ended ? is_ours : *pod->node) ? pod : NULL);
        return has_ended;
    }
    if (translation.used_catalog)
        list_append(&mirror->dependents, &item->dependent);
    if (item->is_promised)
        return false;
    bool was_withheld = !item->packed.len;
    set_message(mirror, item, translation.obstacle ? NULL : pod);
    if (translation.obstacle || was_withheld)
        mirror->spec.on_obstacle(mirror->spec.context, item->key, translation.obstacle);
    return false;
}

static void delete_item(struct mirror *mirror, struct item *item, bool keeps_last_word)
{
    item->is_deleted = true;
    set_waiting(item, NULL);
    if (!keeps_last_word)
        set_message(mirror, item, NULL);
    if (!item->is_reported || !link_is_listed(&item->change))
        forget(mirror, item);
}

static struct item *item_for(struct mirror *mirror, enum kind kind, const json_t *object)
{
    const char *key = doc_text(object, kind == PODS ? "metadata.uid" : "metadata.name");
    struct item *item = map_get_text(&mirror->items[kind], key);
    if (!item) {
        item = NEW(struct item);
        item->kind = kind;
        item->key = xstrdup(key);
        item->created = doc_time(object, "metadata.creationTimestamp");
        item->arrival = mirror->arrivals++;
        map_put_text(&mirror->items[kind], item->key, item);
    }
    item->is_deleted = item->is_unlisted = false;
    return item;
}

static void on_object(void *context, json_t *object, bool is_deleted)
{
    const struct follower *follower = context;
    struct mirror *mirror = follower->mirror;
    enum kind kind = follower->source->kind;
    if (kind == KINDS) {
        catalog_put(&mirror->catalog, follower->source->shelf, object, is_deleted);
        mirror->needs_review = true;
        return;
    }
    struct item *item = item_for(mirror, kind, object);
    bool has_ended = false;
    if (kind == PODS)
        has_ended = take_pod(mirror, item, object);
    else if (kind == NODES)
        set_message(mirror, item, translate_node(&mirror->scratch, object));
    else
        set_message(mirror, item, translate_namespace(&mirror->scratch, object));
    if (is_deleted)
        delete_item(mirror, item, has_ended);
    arena_reset(&mirror->scratch);
}

static void review_dependents(struct mirror *mirror)
{
    item_vec items = {0};
    list_each (item, &mirror->dependents, struct item, dependent)
        vec_push(&items, item);
    vec_each (item, &items) {
        take_pod(mirror, *item, (*item)->waiting);
        arena_reset(&mirror->scratch);
    }
    vec_free(&items);
    mirror->needs_review = false;
}

static void on_listing(void *context)
{
    const struct follower *follower = context;
    struct mirror *mirror = follower->mirror;
    if (follower->source->kind == KINDS)
        catalog_begin(&mirror->catalog, follower->source->shelf);
    else
        map_each (entry, &mirror->items[follower->source->kind])
            ((struct item *)entry->value)->is_unlisted = true;
}

static void on_listed(void *context)
{
    const struct follower *follower = context;
    struct mirror *mirror = follower->mirror;
    if (follower->source->kind == KINDS) {
        if (catalog_commit(&mirror->catalog, follower->source->shelf))
            review_dependents(mirror);
        return;
    }
    item_vec missing = {0};
    map_each (entry, &mirror->items[follower->source->kind]) {
        struct item *item = entry->value;
        if (item->is_unlisted && !item->is_deleted)
            vec_push(&missing, item);
    }
    vec_each (item, &missing)
        delete_item(mirror, *item, false);
    vec_free(&missing);
}

struct mirror *mirror_open(struct api *api, const struct mirror_spec *spec)
{
    struct mirror *mirror = NEW(struct mirror);
    mirror->spec = *spec;
    for (size_t i = 0; i < ARRAY_LEN(sources); i++) {
        struct follower *follower = &mirror->followers[i];
        *follower = (struct follower){.mirror = mirror, .source = &sources[i]};
        watch_init(&follower->watch, api,
                   &(struct watch_spec){sources[i].path, sources[i].is_optional, on_object,
                                        on_listing, on_listed, follower});
    }
    return mirror;
}

void mirror_close(struct mirror *mirror)
{
    for (size_t i = 0; i < ARRAY_LEN(sources); i++)
        watch_free(&mirror->followers[i].watch);
    for (int kind = 0; kind < KINDS; kind++) {
        map_each (entry, &mirror->items[kind])
            item_free(entry->value);
        map_free(&mirror->items[kind]);
    }
    catalog_free(&mirror->catalog);
    arena_free(&mirror->scratch);
    free(mirror);
}

void mirror_tend(struct mirror *mirror, int64_t now_ms)
{
    for (size_t i = 0; i < ARRAY_LEN(sources); i++)
        watch_tend(&mirror->followers[i].watch, now_ms);
    if (mirror->needs_review && now_ms - mirror->reviewed_ms >= REVIEW_INTERVAL_MS) {
        review_dependents(mirror);
        mirror->reviewed_ms = now_ms;
    }
}

/* A PodGroup that cannot be read holds up only its own pods. */
bool mirror_is_current(const struct mirror *mirror)
{
    for (size_t i = 0; i < ARRAY_LEN(sources); i++) {
        const struct watch *watch = &mirror->followers[i].watch;
        if (!watch->is_current && !(sources[i].is_optional && watch->failures))
            return false;
    }
    return true;
}

static int compare_ages(const void *first, const void *second)
{
    const struct item *a = *(struct item *const *)first, *b = *(struct item *const *)second;
    if (a->kind != b->kind)
        return COMPARE(a->kind, b->kind);
    return a->created != b->created ? COMPARE(a->created, b->created)
                                    : COMPARE(a->arrival, b->arrival);
}

void mirror_restate(struct mirror *mirror)
{
    item_vec items = {0};
    for (int kind = 0; kind < KINDS; kind++)
        map_each (entry, &mirror->items[kind])
            if (((struct item *)entry->value)->packed.len)
                vec_push(&items, entry->value);
    vec_sort(&items, compare_ages);
    vec_each (item, &items) {
        link_remove(&(*item)->change);
        list_append(&mirror->changes, &(*item)->change);
    }
    vec_free(&items);
}

bool mirror_has_changes(const struct mirror *mirror)
{
    return !list_is_empty(&mirror->changes);
}

/* An empty message unpacks as one with no fields set, which is then filled in to say "gone". */
static void add_to_report(const struct item *item, KubeReport *report, struct arena *arena)
{
    const uint8_t *data = item->packed.data;
    size_t length = item->packed.len;
    const char *key = arena_strdup(arena, item->key);
    if (item->kind == PODS) {
        KubePod *pod = MESSAGE_UNPACK(arena, kube_pod, data, length);
        pod->uid = key;
        pod->phase = length ? pod->phase : KUBE_POD__PHASE__GONE;
        MESSAGE_APPEND(arena, report, pods, pod);
    } else if (item->kind == NODES) {
        KubeNode *node = MESSAGE_UNPACK(arena, kube_node, data, length);
        node->name = key;
        node->is_gone = !length;
        MESSAGE_APPEND(arena, report, nodes, node);
    } else {
        KubeNamespace *namespace = MESSAGE_UNPACK(arena, kube_namespace, data, length);
        namespace->name = key;
        namespace->is_gone = !length;
        MESSAGE_APPEND(arena, report, namespaces, namespace);
    }
}

void mirror_take_changes(struct mirror *mirror, KubeReport *report, struct arena *arena)
{
    size_t count = 0, bytes = 0;
    list_each (item, &mirror->changes, struct item, change) {
        if (count++ == MOST_REPORT_ITEMS || bytes >= MOST_REPORT_BYTES)
            break;
        bytes += item->packed.len;
        add_to_report(item, report, arena);
        item->is_reported = item->packed.len > 0;
        link_remove(&item->change);
        if (item->is_deleted)
            forget(mirror, item);
    }
}

const json_t *mirror_waiting_pod(const struct mirror *mirror, const char *uid)
{
    const struct item *item = map_get_text(&mirror->items[PODS], uid);
    return item ? item->waiting : NULL;
}

bool mirror_offers(const struct mirror *mirror, const char *uid)
{
    const struct item *item = map_get_text(&mirror->items[PODS], uid);
    return item && item->waiting && item->packed.len;
}

void mirror_promise(struct mirror *mirror, const char *uid, bool is_promised)
{
    struct item *item = map_get_text(&mirror->items[PODS], uid);
    if (!item || item->is_promised == is_promised)
        return;
    item->is_promised = is_promised;
    if (!is_promised && item->waiting) {
        take_pod(mirror, item, item->waiting);
        arena_reset(&mirror->scratch);
    }
}
