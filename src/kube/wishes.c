/* What a pod asks for by labels and annotations: a group, a time limit and `within`. */
#include "base/text.h"
#include "base/times.h"
#include "kube/translate.h"

#define PREFIX "berth/"
#define GROUP PREFIX "group"
#define GROUP_SIZE PREFIX "group-size"
#define TIME_LIMIT PREFIX "time-limit"
#define WITHIN PREFIX "within"

/* The first that names a group counts. Its size is beside the name, or else in a PodGroup. */
static const struct convention {
    const char *name, *size;
    enum shelf shelf; /* SHELVES for none */
} conventions[] = {
    {GROUP, GROUP_SIZE, SHELVES},
    {"scheduling.x-k8s.io/pod-group", GROUP_SIZE, SHELF_POD_GROUPS},
    {"pod-group.scheduling.sigs.k8s.io/name", "pod-group.scheduling.sigs.k8s.io/min-available",
     SHELVES},
    {"kueue.x-k8s.io/pod-group-name", "kueue.x-k8s.io/pod-group-total-count", SHELVES},
    {"scheduling.k8s.io/group-name", GROUP_SIZE, SHELF_VOLCANO_GROUPS},
    {"gang.scheduling.koordinator.sh/name", "gang.scheduling.koordinator.sh/min-available",
     SHELVES},
};

static const char *const places[] = {"metadata.annotations", "metadata.labels"};

/* "" if the pod has neither an annotation nor a label of that key. */
static const char *wish(const struct translation *translation, const char *key)
{
    const char *value = "";
    for (size_t i = 0; i < ARRAY_LEN(places) && !*value; i++)
        value = doc_member(doc_at(translation->object, places[i]), key);
    return value;
}

static void refuse_unknown(struct translation *translation, const char *key)
{
    static const char *const known[] = {GROUP, GROUP_SIZE, TIME_LIMIT, WITHIN, JOB_ANNOTATION};
    if (text_starts_with(key, PREFIX) && !text_is_among(key, known, ARRAY_LEN(known)))
        translation_obstruct(translation,
                             "Berth does not know %s: it reads " GROUP ", " GROUP_SIZE
                             ", " TIME_LIMIT " and " WITHIN,
                             key);
}

static void read_group_size(struct translation *translation, const struct convention *convention)
{
    KubePod *pod = translation->pod;
    const char *key = *wish(translation, convention->size) ? convention->size : GROUP_SIZE;
    const char *given = wish(translation, key);
    uint64_t size = 0;
    if (*given) {
        if (!text_to_number(given, INT32_MAX, &size) || !size)
            translation_obstruct(translation, "%s is \"%s\", and must be a number of pods", key,
                                 given);
    } else if (convention->shelf == SHELVES) {
        translation_obstruct(translation, "its group %s has no size: give each pod %s", pod->group,
                             convention->size);
    } else {
        translation->used_catalog = true;
        const json_t *group =
            catalog_find(translation->catalog, convention->shelf, pod->namespace_name, pod->group);
        if (!group)
            translation_obstruct(translation,
                                 "its group %s has no size: create that PodGroup, or give each "
                                 "pod " GROUP_SIZE,
                                 pod->group);
        if (doc_has(group, "spec.networkTopology"))
            translation_obstruct(translation,
                                 "Berth cannot honour the networkTopology of the PodGroup %s: give "
                                 "each pod " WITHIN,
                                 pod->group);
        size = (uint64_t)MAX(json_integer_value(doc_at(group, "spec.minMember")), 1);
    }
    pod->group_size = (uint32_t)size;
}

static void read_group(struct translation *translation)
{
    for (size_t i = 0; i < ARRAY_LEN(conventions); i++) {
        translation->pod->group = wish(translation, conventions[i].name);
        if (*translation->pod->group) {
            read_group_size(translation, &conventions[i]);
            return;
        }
    }
    if (*wish(translation, GROUP_SIZE))
        translation_obstruct(translation, "it has " GROUP_SIZE ", and no " GROUP);
}

/* As Kubernetes' tools write it: 90s, 45m, 1h30m. Days too. */
static bool scan_units(const char *text, seconds *total)
{
    static const char units[] = "dhms";
    static const seconds worth[] = {DAY, HOUR, MINUTE, 1};
    for (*total = 0; *text; text++) {
        uint64_t count;
        if (!scan_number(&text, &count) || count > INT32_MAX || !*text || !strchr(units, *text))
            return false;
        *total = MIN(*total + (seconds)count * worth[strchr(units, *text) - units], FOREVER);
    }
    return true;
}

static void read_time_limit(struct translation *translation)
{
    const char *given = text_trim(arena_strdup(translation->arena, wish(translation, TIME_LIMIT)));
    seconds limit;
    struct error err;
    if (scan_units(given, &limit) || duration_parse(given, &limit, &err) == 0)
        translation->pod->time_limit = limit;
    else
        translation_obstruct(
            translation, TIME_LIMIT " is \"%s\", and must be like 1h30m, or 1:30:00 as for sbatch",
            given);
}

void translate_wishes(struct translation *translation)
{
    for (size_t i = 0; i < ARRAY_LEN(places); i++)
        doc_each_member (key, value, doc_at(translation->object, places[i]))
            refuse_unknown(translation, key);
    read_group(translation);
    read_time_limit(translation);
    translation->pod->within = wish(translation, WITHIN);
}
