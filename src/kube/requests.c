/* What a pod takes of its node, reckoned as the kubelet does when it admits the pod. */
#include "base/text.h"
#include "kube/quantity.h"
#include "kube/translate.h"

enum resource {
    CPU,
    MEMORY,
    STORAGE,
    GPUS,
    PODS,
    RESOURCES,
};

static const char *const names[RESOURCES] = {"cpu", "memory", "ephemeral-storage", "nvidia.com/gpu",
                                             "pods"};

struct amounts {
    uint64_t of[RESOURCES];
};

static struct amounts sum(struct amounts a, struct amounts b)
{
    for (int i = 0; i < RESOURCES; i++)
        a.of[i] = MIN(a.of[i] + b.of[i], MOST_QUANTITY);
    return a;
}

static struct amounts larger(struct amounts a, struct amounts b)
{
    for (int i = 0; i < RESOURCES; i++)
        a.of[i] = MAX(a.of[i], b.of[i]);
    return a;
}

/* `translation` is NULL for a node, which may well have things that nobody is given. */
static struct amounts read_amounts(struct translation *translation, const json_t *list)
{
    struct amounts amounts = {0};
    doc_each_member (name, quantity, (json_t *)list) {
        int resource = 0;
        while (resource < RESOURCES && !text_equal(name, names[resource]))
            resource++;
        uint64_t amount = 0;
        struct error err;
        if (quantity_parse(doc_string(quantity), resource == CPU ? IN_THOUSANDTHS : IN_UNITS,
                           &amount, &err) < 0 &&
            translation)
            translation_obstruct(translation, "its request for %s: %s", name, err.message);
        if (resource < RESOURCES)
            amounts.of[resource] = amount;
        else if (amount && translation)
            translation_obstruct(translation,
                                 "Berth cannot honour a request for %s: it counts cpu, memory, "
                                 "ephemeral-storage and nvidia.com/gpu",
                                 name);
    }
    return amounts;
}

/* While a container is being resized, it holds the larger of its old and new sizes. */
static struct amounts container_requests(struct translation *translation, const json_t *container,
                                         const char *statuses)
{
    struct amounts amounts = read_amounts(translation, doc_at(container, "resources.requests"));
    doc_each (status, doc_at(translation->object, statuses)) {
        if (!doc_text_is(status, "name", doc_text(container, "name")))
            continue;
        amounts = larger(amounts, read_amounts(translation, doc_at(status, "resources.requests")));
        amounts = larger(amounts, read_amounts(translation, doc_at(status, "allocatedResources")));
    }
    return amounts;
}

static PodAmounts *as_message(struct arena *arena, struct amounts amounts)
{
    PodAmounts *message = MESSAGE_NEW(arena, pod_amounts);
    message->cpu_milli = amounts.of[CPU];
    message->memory_bytes = amounts.of[MEMORY];
    message->storage_bytes = amounts.of[STORAGE];
    message->gpus = (uint32_t)MIN(amounts.of[GPUS], INT32_MAX);
    message->pods = (uint32_t)MIN(amounts.of[PODS], INT32_MAX);
    return message;
}

PodAmounts *translate_allocatable(struct arena *arena, const json_t *amounts)
{
    return as_message(arena, read_amounts(NULL, amounts));
}

void translate_requests(struct translation *translation)
{
    const json_t *spec = doc_at(translation->object, "spec");
    /* Init containers run in turn, each beside the sidecars that were started before it. */
    struct amounts running = {0}, peak = {0};
    doc_each (container, doc_at(spec, "initContainers")) {
        struct amounts together = sum(
            running, container_requests(translation, container, "status.initContainerStatuses"));
        peak = larger(peak, together);
        if (doc_text_is(container, "restartPolicy", "Always"))
            running = together;
    }
    doc_each (container, doc_at(spec, "containers"))
        running =
            sum(running, container_requests(translation, container, "status.containerStatuses"));
    peak = larger(peak, running);

    const json_t *whole = doc_at(spec, "resources.requests");
    struct amounts of_whole = read_amounts(translation, whole);
    for (int i = 0; i < RESOURCES; i++)
        if (json_object_get(whole, names[i]))
            peak.of[i] = of_whole.of[i];
    peak = sum(peak, read_amounts(translation, doc_at(spec, "overhead")));
    translation->pod->requests = as_message(translation->arena, peak);
}
