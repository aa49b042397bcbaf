#include "core/drill.h"

#include "base/text.h"
#include "core/jobs.h"
#include "core/list.h"
#include "core/nodes.h"
#include "core/replicas.h"

#define VOLUME_KEY "volume"

enum {
    /* Anyone may ask, and the controller serves nobody else meanwhile. */
    MOST_WORK_US = 250000,
    JOB_US = 20,
    SERVICE_NS_PER_NODE = 200,
};

struct drill {
    struct core *core;
    struct bitset nodes;
    string_vec volumes;
    struct sketch *sketch;
    struct bitset lost; /* ids */
    int64_t work_us;    /* beside the sketch's */
    DrillReport *report;
};

/* ---- What fails ---- */

static int refuse_domain(const struct topology *topology, const char *key, const char *name,
                         struct error *err)
{
    const struct level *level = topology_find_level(topology, key);
    struct suggestion near = {.typed = name};
    struct buf known = {0};
    if (!level) {
        vec_each (each, &topology->levels)
            buf_printf(&known, "%s, ", (*each)->name);
        error_set(err, ERR_NOT_FOUND, "there is no level or label %s, only %sand " VOLUME_KEY, key,
                  buf_text(&known));
        buf_free(&known);
        return -1;
    }
    vec_each (domain, &level->domains) {
        suggestion_offer(&near, (*domain)->name);
        buf_separate(&known, ", ");
        buf_puts(&known, (*domain)->name);
    }
    if (level->domains.count <= 8)
        error_set(err, ERR_NOT_FOUND, "there is no %s, only %s", name, buf_text(&known));
    else
        error_set(err, ERR_NOT_FOUND, "there is no %s: did you mean %s?", name,
                  near.best ? near.best : level->domains.at[0]->name);
    buf_free(&known);
    return -1;
}

static int add_failure(struct drill *drill, const char *name, struct error *err)
{
    const struct cluster *cluster = drill->core->cluster;
    char *key = arena_strdup(&drill->core->scratch, name), *value = strchr(key, ':');
    if (!value || value == key || !value[1])
        return fail(err, ERR_INVALID,
                    "'%s' is not KEY:NAME, such as zone:a, host:n1 or volume:home", name);
    *value++ = '\0';
    if (text_equal(key, VOLUME_KEY)) {
        vec_push(&drill->volumes, value);
        return cluster_find_volume(cluster, value) ? 0 : cluster_refuse_volume(cluster, value, err);
    }
    const struct domain *domain = topology_find_domain(&cluster->topology, name);
    vec_each (group, &cluster->switches)
        if (!domain && text_equal(key, LEVEL_SWITCH) && text_equal(group->name, value))
            return fail(err, ERR_INVALID,
                        "%s is no domain: it is above all the nodes, or another switch has "
                        "the same ones; name the switches below it",
                        name);
    if (!domain)
        return refuse_domain(&cluster->topology, key, name, err);
    vec_each (node, &domain->nodes)
        bitset_add(&drill->nodes, *node);
    return 0;
}

/* ---- Who is lost ---- */

static bool loses_a_volume(const struct drill *drill, const JobSpec *spec)
{
    for (size_t part = 0; part < spec->n_parts; part++)
        for (size_t i = 0; i < spec->parts[part]->n_volumes; i++)
            if (text_is_among(spec->parts[part]->volumes[i]->name, drill->volumes.at,
                              drill->volumes.count))
                return true;
    return false;
}

static bool is_lost(const struct drill *drill, const struct entry *entry)
{
    const struct allocation *allocation = entry->job.allocation;
    bool loses_a_node = false;
    vec_each (grant, &allocation->grants)
        loses_a_node |= bitset_has(&drill->nodes, grant->node);
    if (!loses_a_node && !drill->volumes.count)
        return false;
    struct arena arena = {0};
    const JobSpec *spec = spec_unpack(entry->spec, &arena);
    bool lost = loses_a_volume(drill, spec) || (loses_a_node && !spec->no_kill) ||
                bitset_has(&drill->nodes, allocation->grants.at[0].node);
    arena_free(&arena);
    return lost;
}

/* What a lost job held on nodes that survive is free for any replacement. */
static void find_losses(struct drill *drill)
{
    sketch_lose_nodes(drill->sketch, &drill->nodes);
    vec_each (slot, &drill->core->slots) {
        if (slot->entry && job_is_running(slot->entry) && is_lost(drill, slot->entry)) {
            bitset_add(&drill->lost, slot->id);
            sketch_release(drill->sketch, &slot->entry->job);
        }
    }
}

/* ---- Who is replaced ---- */

static DrilledJob *add_row(struct drill *drill, const struct entry *entry, job_id id)
{
    struct arena *arena = &drill->core->scratch;
    DrilledJob *row = MESSAGE_NEW(arena, drilled_job);
    row->id = id;
    row->label = entry->member && !entry->spec->replicas
                     ? arena_printf(arena, "%u_%u", entry->member->array->id, entry->array_task)
                     : arena_printf(arena, "%u", id);
    row->name = entry->spec->name;
    row->user = entry->job.owner->user;
    MESSAGE_APPEND(arena, drill->report, jobs, row);
    return row;
}

/* The outcome, if it is known without looking for room; otherwise REPLACED. */
static DrilledJob__Outcome foregone(const struct drill *drill, const DrilledJob *row,
                                    const JobSpec *spec)
{
    if (!row->lost)
        return DRILLED_JOB__OUTCOME__UNHARMED;
    if (loses_a_volume(drill, spec))
        return DRILLED_JOB__OUTCOME__NO_VOLUME;
    if (spec->requeue != JOB_SPEC__REQUEUE__YES)
        return DRILLED_JOB__OUTCOME__NOT_REQUEUED;
    if (drill->work_us + sketch_work(drill->sketch) > MOST_WORK_US)
        return DRILLED_JOB__OUTCOME__UNTRIED;
    return DRILLED_JOB__OUTCOME__REPLACED;
}

static void add_nodes(struct bitset *nodes, const struct allocation *allocation)
{
    vec_each (grant, &allocation->grants)
        bitset_add(nodes, grant->node);
}

/* Frees the set. */
static const char *take_names(const struct drill *drill, struct bitset *nodes)
{
    const char *names = nodes_text(drill->core, nodes);
    bitset_free(nodes);
    return names;
}

static void replace(struct drill *drill, struct spread *spread, DrilledJob *row)
{
    struct arena *arena = &drill->core->scratch;
    struct bitset nodes = {0};
    for (; row->replacements < row->lost; row->replacements++) {
        struct buf broken = {0};
        const struct allocation *allocation = spread_rehearse(spread, drill->sketch, &broken);
        if (!allocation)
            break;
        add_nodes(&nodes, allocation);
        if (broken.length > strlen(row->rules))
            row->rules = arena_strdup(arena, buf_text(&broken));
        buf_free(&broken);
    }
    row->nodes = take_names(drill, &nodes);

    uint32_t missing = row->lost - row->replacements;
    const char *hold = missing && spread_has_room(spread, drill->sketch, missing)
                           ? spread_find_hold(spread, drill->sketch, arena).rule
                           : NULL;
    if (missing) {
        row->outcome = hold ? DRILLED_JOB__OUTCOME__HELD_BY_RULES : DRILLED_JOB__OUTCOME__NO_ROOM;
        row->rules = hold ? hold : "";
    } else if (*row->rules) {
        row->outcome = DRILLED_JOB__OUTCOME__REPLACED_BY_RELAXING;
    }
}

static bool survives(const struct drill *drill, const struct entry *entry)
{
    return job_is_running(entry) && !bitset_has(&drill->lost, entry->job.id);
}

static void drill_service(struct drill *drill, const struct entry *any)
{
    struct core *core = drill->core;
    const struct array *array = any->member->array;
    const JobSpec *spec = spec_unpack(any->spec, &core->scratch);
    DrilledJob *row = add_row(drill, any, array->id);
    row->is_service = true;
    row->replicas = spec->replicas;
    row->needed = MAX(spec->min_replicas, 1);
    list_each (member, &array->all, struct member, all) {
        row->surviving += survives(drill, member->entry);
        row->lost += bitset_has(&drill->lost, member->entry->job.id);
    }
    row->outcome = foregone(drill, row, spec);
    if (row->outcome != DRILLED_JOB__OUTCOME__REPLACED)
        return;

    struct spread *spread = spread_create(core->sched, any->job.owner, spec, array->unfinished,
                                          (struct leeway){spec->relax_on_failure, FOREVER});
    list_each (member, &array->all, struct member, all)
        if (survives(drill, member->entry))
            spread_add(spread, member->entry->job.allocation);
    replace(drill, spread, row);
    spread_destroy(spread);
    drill->work_us += SERVICE_NS_PER_NODE * (int64_t)core->hosts.count / 1000;
}

static void drill_plain_job(struct drill *drill, const struct entry *entry)
{
    struct arena arena = {0};
    DrilledJob *row = add_row(drill, entry, entry->job.id);
    row->replicas = row->needed = row->lost = 1;
    row->outcome = foregone(drill, row, spec_unpack(entry->spec, &arena));
    arena_free(&arena);
    if (row->outcome != DRILLED_JOB__OUTCOME__REPLACED)
        return;

    drill->work_us += JOB_US;
    const struct allocation *allocation = sketch_place(drill->sketch, &entry->job, NULL);
    struct bitset nodes = {0};
    if (allocation)
        add_nodes(&nodes, allocation);
    else
        row->outcome = DRILLED_JOB__OUTCOME__NO_ROOM;
    row->replacements = allocation != NULL;
    row->nodes = take_names(drill, &nodes);
}

/* Services take the room first, oldest first, and then plain jobs. */
static void run(struct drill *drill)
{
    struct core *core = drill->core;
    struct bitset drilled = {0};
    drill->sketch = sketch_present(core->sched);
    find_losses(drill);
    vec_each (slot, &core->slots) {
        const struct entry *entry = slot->entry;
        if (entry && entry->spec->replicas && job_is_running(entry) &&
            !bitset_has(&drilled, entry->member->array->id)) {
            bitset_add(&drilled, entry->member->array->id);
            drill_service(drill, entry);
        }
    }
    bitset_each (id, &drill->lost) {
        const struct entry *entry = job_find(core, (job_id)id);
        if (!entry->spec->replicas)
            drill_plain_job(drill, entry);
    }
    sketch_destroy(drill->sketch);
    bitset_free(&drilled);
}

int handle_drill(struct core *core, struct call *call, struct error *err)
{
    const Drill *asked = call->request->drill;
    struct drill drill = {core, .report = MESSAGE_NEW(&core->scratch, drill_report)};
    int result = asked->n_failures ? 0 : fail(err, ERR_INVALID, "name what fails, such as zone:a");
    for (size_t i = 0; result == 0 && i < asked->n_failures; i++)
        result = add_failure(&drill, asked->failures[i], err);
    if (result == 0)
        run(&drill);
    drill.report->node_count = (uint32_t)bitset_count(&drill.nodes);
    drill.report->nodes = take_names(&drill, &drill.nodes);
    call->reply->drill = drill.report;
    vec_free(&drill.volumes);
    bitset_free(&drill.lost);
    return result < 0 ? -1 : handle_ping(core, call, err);
}
