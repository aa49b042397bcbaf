/* From pods to the spec of their job. Pods that ask for the same are the tasks of one part. */
#include "core/pods/state.h"

#include "base/sizes.h"
#include "base/text.h"

enum {
    MOST_PARTS = 128
};

/* ---- Parts ---- */

static void ask_for(Part *part, const char *kind, uint64_t count, struct arena *arena)
{
    DeviceAsk *ask = MESSAGE_NEW(arena, device_ask);
    ask->kind = kind;
    ask->per = DEVICE_ASK__PER__TASK;
    ask->milli = count * MILLI;
    MESSAGE_APPEND(arena, part, devices, ask);
}

/* With no members yet. */
static Part *part_for(struct core *core, const KubePod *report)
{
    struct arena *arena = &core->scratch;
    const PodAmounts *asked = report->requests;
    Part *part = MESSAGE_NEW(arena, part);
    part->cpu_milli_per_task = asked->cpu_milli;
    part->memory_mib = mib_rounded_up(asked->memory_bytes);
    part->memory_per = part->memory_mib ? PART__MEMORY_PER__NODE : PART__MEMORY_PER__UNSET;
    part->tmp_mib = mib_rounded_up(asked->storage_bytes);
    if (asked->gpus)
        ask_for(part, "gpu", asked->gpus, arena);
    ask_for(part, POD_DEVICE, 1, arena);
    part->pods = MESSAGE_NEW(arena, pod_part);
    part->pods->namespace_name = report->namespace_name;
    part->pods->rules = report->rules;
    if (*report->group && *report->within)
        part->pods->within = mirror_key_of(core->cluster->mirror, report->within);
    return part;
}

static PodLabels labels_of(const KubePod *report)
{
    PodLabels labels = POD_LABELS__INIT;
    labels.all = report->labels;
    labels.n_all = report->n_labels;
    return labels;
}

static uint64_t hash_of(const void *message)
{
    struct buf packed = {0};
    message_pack_onto(&packed, message);
    uint64_t hash = hash_bytes(buf_text(&packed), packed.length);
    buf_free(&packed);
    return hash;
}

static struct place place_in(const Part *part, const PodLabels *labels)
{
    Part ask = *part;
    PodPart pods = *part->pods;
    ask.partitions = "";
    ask.tasks = 0;
    ask.pods = &pods;
    pods.n_members = 0;
    struct place place = {NULL, hash_of(&ask), hash_of(labels), POD_AMOUNTS__INIT};
    place.amounts.cpu_milli = part->cpu_milli_per_task;
    place.amounts.memory_bytes = MIN(part->memory_mib, UINT64_MAX >> 20) << 20;
    return place;
}

struct place place_of_member(const Part *part, size_t member)
{
    return place_in(part, part->pods->members[member]);
}

struct place place_of_report(struct core *core, const KubePod *report)
{
    PodLabels labels = labels_of(report);
    return place_in(part_for(core, report), &labels);
}

PodLabels *spec_labels_at(const JobSpec *spec, size_t place)
{
    Part *const *part = spec->parts;
    for (; place >= (*part)->pods->n_members; part++)
        place -= (*part)->pods->n_members;
    return (*part)->pods->members[place];
}

/* ---- Sorting pods into parts ---- */

static void note_keys(const PodSelector *selector, struct map *keys)
{
    for (size_t i = 0; selector && i < selector->n_all; i++)
        map_put_text(keys, selector->all[i]->key, selector->all[i]);
}

static void list_selected_keys(const report_vec *reports, struct map *keys)
{
    vec_each (report, reports) {
        const PodRules *rules = (*report)->rules;
        for (size_t i = 0; i < rules->n_terms; i++)
            note_keys(rules->terms[i]->selector, keys);
        for (size_t i = 0; i < rules->n_spreads; i++)
            note_keys(rules->spreads[i]->selector, keys);
    }
}

/* Pods of one part may differ only in labels that none of the group's selectors reads. */
static ProtobufCBinaryData kind_of(const Part *part, const KubePod *report, const struct map *keys,
                                   struct arena *arena)
{
    PodLabels *read = MESSAGE_NEW(arena, pod_labels);
    for (size_t i = 0; i < report->n_labels; i++)
        if (map_get_text(keys, report->labels[i]->key))
            MESSAGE_APPEND(arena, read, all, report->labels[i]);
    Part kind = *part;
    PodPart pods = *part->pods;
    kind.pods = &pods;
    pods.members = &read;
    pods.n_members = 1;
    return message_pack(arena, &kind);
}

static void add_parts(struct core *core, const report_vec *reports, JobSpec *spec)
{
    struct arena *arena = &core->scratch;
    struct map keys = {0}, parts = {0};
    Part **part_of = ARENA_ARRAY(arena, Part *, reports->count);
    list_selected_keys(reports, &keys);
    for (size_t i = 0; i < reports->count; i++) {
        Part *part = part_for(core, reports->at[i]);
        ProtobufCBinaryData kind = kind_of(part, reports->at[i], &keys, arena);
        Part *known = map_get(&parts, kind.data, kind.len);
        if (!known) {
            known = part;
            part->partitions = core->cluster->mirror->partition->name;
            map_put(&parts, kind.data, kind.len, part);
            MESSAGE_APPEND(arena, spec, parts, part);
        }
        PodLabels labels = labels_of(reports->at[i]);
        MESSAGE_APPEND(arena, known->pods, members, arena_memdup(arena, &labels, sizeof labels));
        known->tasks++;
        part_of[i] = known;
    }
    for (size_t k = 0; k < MIN(spec->n_parts, (size_t)MOST_PARTS); k++) {
        for (size_t i = 0; i < reports->count; i++) {
            if (part_of[i] != spec->parts[k])
                continue;
            PodName *name = MESSAGE_NEW(arena, pod_name);
            name->uid = reports->at[i]->uid;
            name->name = reports->at[i]->name;
            MESSAGE_APPEND(arena, spec->roll, pods, name);
        }
    }
    map_free(&keys);
    map_free(&parts);
}

/* ---- The whole ---- */

static int check_agreement(const report_vec *reports, struct error *err)
{
    const KubePod *first = reports->at[0];
    vec_each (next, reports) {
        const KubePod *other = *next;
        const char *matter = other->group_size != first->group_size      ? "its size"
                             : other->time_limit != first->time_limit    ? "its time limit"
                             : !text_equal(other->within, first->within) ? "`within`"
                                                                         : NULL;
        if (matter)
            return fail(err, ERR_INVALID, "the pods %s and %s of its group disagree about %s",
                        first->name, other->name, matter);
    }
    if (first->time_limit < 0 || first->time_limit > FOREVER)
        return fail(err, ERR_INVALID, "its time limit is out of range");
    return 0;
}

JobSpec *spec_of_pods(struct core *core, const report_vec *reports, struct error *err)
{
    struct arena *arena = &core->scratch;
    const KubePod *first = reports->at[0];
    if (check_agreement(reports, err) < 0)
        return NULL;
    JobSpec *spec = MESSAGE_NEW(arena, job_spec);
    spec->form = JOB_SPEC__FORM__PODS;
    spec->name = *first->group ? first->group : first->name;
    spec->process = MESSAGE_NEW(arena, process);
    spec->requeue = JOB_SPEC__REQUEUE__NO;
    spec->time_limit = first->time_limit;
    spec->roll = MESSAGE_NEW(arena, pod_roll);
    spec->roll->group = first->group;
    int32_t priority = INT32_MAX;
    vec_each (report, reports)
        priority = MIN(priority, (*report)->rules->priority);
    spec->nice = -MAX(priority, -INT32_MAX);
    add_parts(core, reports, spec);
    if (spec->n_parts <= MOST_PARTS)
        return spec;
    error_set(err, ERR_LIMIT, "its group has %zu kinds of pod, and the limit is %d", spec->n_parts,
              MOST_PARTS);
    return NULL;
}
