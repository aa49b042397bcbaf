#include "shepherd/gpus.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/sizes.h"
#include "base/text.h"

enum {
    MOST_CPUS = 1 << 20
};

/* A binder picks positions in `gpus`, so its choice does not depend on which GPUs the job got. */
struct binding {
    const struct step *step;
    uint32_t task;
    VEC(size_t) gpus;
    struct bitset *chosen;
};

typedef bool binder(const struct binding *binding, const char *argument);

static const DeviceInfo *find_device(const struct step *step, const char *kind, size_t number)
{
    const NodeInfo *node = step->charge->node;
    for (size_t i = 0; i < node->n_devices; i++)
        if (node->devices[i]->number == number && text_equal(node->devices[i]->kind, kind))
            return node->devices[i];
    return NULL;
}

void grant_devices(const struct step *step, const NodeGrant *grant, const char *kind,
                   struct bitset *numbers)
{
    for (size_t i = 0; i < grant->n_devices; i++) {
        if (!text_equal(grant->devices[i]->kind, kind))
            continue;
        const DeviceInfo *device = find_device(step, kind, grant->devices[i]->number);
        if (!device || !device->is_pool)
            bitset_add(numbers, grant->devices[i]->number);
    }
}

void grant_device_names(const struct step *step, const NodeGrant *grant, const char *kind,
                        struct buf *out)
{
    for (size_t i = 0; i < grant->n_devices; i++) {
        const DeviceInfo *device = find_device(step, kind, grant->devices[i]->number);
        if (text_equal(grant->devices[i]->kind, kind) && device && *device->name) {
            buf_separate(out, ",");
            buf_puts(out, device->name);
        }
    }
}

static void choose(const struct binding *binding, size_t position)
{
    bitset_add(binding->chosen, binding->gpus.at[position % binding->gpus.count]);
}

static bool bind_all(const struct binding *binding, const char *argument)
{
    for (size_t i = 0; i < binding->gpus.count; i++)
        choose(binding, i);
    return !*argument;
}

static bool bind_per_task(const struct binding *binding, const char *argument)
{
    uint64_t each;
    if (!text_to_number(argument, UINT16_MAX, &each) || !each)
        return false;
    for (uint64_t i = 0; i < each; i++)
        choose(binding, binding->task * each + i);
    return true;
}

static bool bind_single(const struct binding *binding, const char *argument)
{
    uint64_t tasks_each;
    if (!text_to_number(argument, UINT32_MAX, &tasks_each) || !tasks_each)
        return false;
    choose(binding, binding->task / tasks_each);
    return true;
}

/* The cores of the task's even share of the step's CPUs. */
static void task_cores(const struct step *step, uint32_t task, struct bitset *cores)
{
    const NodeInfo *node = step->charge->node;
    size_t cpus_each = MAX(node->cpus / MAX(node->sockets * node->cores_per_socket, 1U), 1U);
    struct bitset cpus = {0};
    bitset_parse(&cpus, step->grant->cpu_ids, MOST_CPUS);

    size_t count = bitset_count(&cpus), position = 0;
    size_t first = task * count / step->task_count, end = (task + 1) * count / step->task_count;
    bitset_each (cpu, &cpus) {
        if (position == first || (position > first && position < end))
            bitset_add(cores, cpu / cpus_each);
        position++;
    }
    bitset_free(&cpus);
}

static bool bind_closest(const struct binding *binding, const char *argument)
{
    struct bitset cores = {0}, near = {0};
    task_cores(binding->step, binding->task, &cores);
    for (size_t i = 0; i < binding->gpus.count; i++) {
        const DeviceInfo *device = find_device(binding->step, "gpu", binding->gpus.at[i]);
        bitset_clear(&near);
        if (device && bitset_parse(&near, device->cores, MOST_CPUS) &&
            bitset_overlaps(&near, &cores))
            choose(binding, i);
    }
    bitset_free(&near);
    bitset_free(&cores);
    return bitset_count(binding->chosen) ? !*argument : bind_all(binding, argument);
}

static bool scan_value(const char **at, int base, uint64_t *value)
{
    char *end;
    if (!isxdigit((unsigned char)**at))
        return false;
    *value = strtoull(*at, &end, base);
    bool found = end != *at;
    *at = end;
    return found;
}

/* One item of a list such as 0*4,1*4. */
static bool scan_item(const char **at, int base, uint64_t *value, uint64_t *repeats)
{
    *repeats = 1;
    return scan_value(at, base, value) && (!scan_char(at, '*') || scan_number(at, repeats)) &&
           *repeats > 0;
}

/* The task's entry in the list, which starts again at its end. */
static bool list_entry(const char *list, int base, uint64_t task, uint64_t *entry)
{
    uint64_t repeats;
    for (const char *at = list; scan_item(&at, base, entry, &repeats); task -= repeats) {
        if (*at && !scan_char(&at, ','))
            return false;
        if (task < repeats)
            return true;
        if (!*at)
            at = list;
    }
    return false;
}

static bool bind_map(const struct binding *binding, const char *argument)
{
    uint64_t position = 0;
    if (!list_entry(argument, 10, binding->task, &position) || position >= binding->gpus.count)
        return false;
    choose(binding, position);
    return true;
}

static bool bind_mask(const struct binding *binding, const char *argument)
{
    uint64_t mask = 0;
    if (!list_entry(argument, 16, binding->task, &mask))
        return false;
    for (size_t i = 0; i < MIN(binding->gpus.count, (size_t)64); i++)
        if (mask >> i & 1)
            choose(binding, i);
    return bitset_count(binding->chosen) > 0;
}

static const struct {
    const char *prefix;
    binder *bind;
} binders[] = {
    {"none", bind_all},           {"closest", bind_closest}, {"single:", bind_single},
    {"per_task:", bind_per_task}, {"map_gpu:", bind_map},    {"mask_gpu:", bind_mask},
};

static const DeviceAsk *gpu_ask(const Part *part)
{
    const DeviceAsk *found = NULL;
    for (size_t i = 0; part && i < part->n_devices; i++)
        if (text_equal(part->devices[i]->kind, "gpu") &&
            (!found || part->devices[i]->per == DEVICE_ASK__PER__TASK))
            found = part->devices[i];
    return found;
}

/* The step's own words come before the job's. To free(). */
static char *binding_text(const struct step *step)
{
    if (!step->request)
        return xstrdup("none");
    if (*step->process->gpu_bind)
        return xstrdup(step->process->gpu_bind);
    if (step->spec->process && *step->spec->process->gpu_bind)
        return xstrdup(step->spec->process->gpu_bind);

    const Part *own = step->request->part;
    const Part *part = own && (gpu_ask(own) || own->tasks_per_gpu) ? own : step->job_part;
    const DeviceAsk *ask = gpu_ask(part);
    if (ask && ask->per == DEVICE_ASK__PER__TASK)
        return xasprintf("per_task:%" PRIu64, MAX(ask->milli / MILLI, (uint64_t)1));
    return part->tasks_per_gpu ? xasprintf("single:%u", part->tasks_per_gpu) : xstrdup("none");
}

static bool apply(const struct binding *binding, const char *text)
{
    if (scan_word_nocase(&text, "verbose") && !scan_char(&text, ',') && !*text)
        return bind_all(binding, "");
    for (size_t i = 0; i < ARRAY_LEN(binders); i++)
        if (scan_word_nocase(&text, binders[i].prefix))
            return binders[i].bind(binding, text);
    return false;
}

int gpus_of_task(const struct step *step, uint32_t task, struct bitset *numbers, struct error *err)
{
    struct binding binding = {.step = step, .task = task, .chosen = numbers};
    struct bitset granted = {0};
    grant_devices(step, step->grant, "gpu", &granted);
    bitset_each (number, &granted)
        vec_push(&binding.gpus, number);
    bitset_free(&granted);
    if (!binding.gpus.count)
        return 0;

    char *text = binding_text(step);
    int result = 0;
    if (!apply(&binding, text))
        result = fail(err, ERR_INVALID,
                      "--gpu-bind=%s does not fit the step's %zu GPUs on %s, which count from 0",
                      text, binding.gpus.count, step->charge->node->record->name);
    free(text);
    vec_free(&binding.gpus);
    return result;
}
