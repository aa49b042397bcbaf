#include "core/steps/whole.h"

#include "base/hostlist.h"
#include "base/sizes.h"
#include "base/text.h"
#include "core/run.h"
#include "core/steps/place.h"
#include "core/steps/step.h"

static void add_device(struct arena *arena, NodeGrant *sum, DeviceGrant *device)
{
    for (size_t i = 0; i < sum->n_devices; i++)
        if (sum->devices[i]->number == device->number &&
            text_equal(sum->devices[i]->kind, device->kind)) {
            sum->devices[i]->milli += device->milli;
            return;
        }
    MESSAGE_APPEND(arena, sum, devices, arena_memdup(arena, device, sizeof *device));
}

/* Parts may share a node. `sums` has the record's grants by their nodes' names. */
static void add_grant(struct arena *arena, StepRecord *record, struct map *sums,
                      const NodeGrant *grant)
{
    NodeGrant *sum = map_get_text(sums, grant->node);
    if (sum) {
        struct bitset cpus = {0};
        bitset_parse(&cpus, sum->cpu_ids, UINT32_MAX);
        bitset_parse(&cpus, grant->cpu_ids, UINT32_MAX);
        sum->cpu_ids = bitset_text(&cpus, arena);
        bitset_free(&cpus);
        sum->tasks += grant->tasks;
        sum->cpu_milli += grant->cpu_milli;
        sum->memory_mib += grant->memory_mib;
        sum->tmp_mib += grant->tmp_mib;
    } else {
        sum = arena_memdup(arena, grant, sizeof *grant);
        sum->n_devices = 0;
        map_put_text(sums, sum->node, sum);
        MESSAGE_APPEND(arena, record, grants, sum);
    }
    for (size_t i = 0; i < grant->n_devices; i++)
        add_device(arena, sum, grant->devices[i]);
}

static int check_followers(const StepSpec *spec, struct error *err)
{
    uint32_t last = spec->job_part;
    for (size_t i = 0; i < spec->n_followers; i++) {
        const StepSpec *follower = spec->followers[i];
        if (!follower->part || !follower->process || follower->n_followers ||
            follower->job_part <= last)
            return fail(err, ERR_INVALID, "each component of a step needs a later part of the job");
        last = follower->job_part;
    }
    return 0;
}

/* A component that can never fit is reported before one that has only to wait. */
static int place_components(struct core *core, const struct entry *entry, StepRecord *record,
                            struct error *err)
{
    struct arena *arena = &core->scratch;
    if (check_followers(record->spec, err) < 0)
        return -1;
    record->spec = message_copy(arena, record->spec);
    size_t count = record->spec->n_followers + 1;
    bool is_busy = false;
    for (size_t k = 0; k < count; k++) {
        StepSpec **spec = k ? &record->spec->followers[k - 1] : &record->spec;
        StepRecord component = STEP_RECORD__INIT;
        component.spec = *spec;
        if (step_place(core, entry, (*spec)->job_part, &component, err) < 0) {
            if (err->code != ERR_BUSY)
                return fail_within(err, "het-group %u", (*spec)->job_part);
            is_busy = true;
            continue;
        }
        *spec = component.spec;
        for (size_t i = 0; i < component.n_grants; i++)
            MESSAGE_APPEND(arena, record, component_grants, component.grants[i]);
    }
    if (is_busy)
        return fail(err, ERR_BUSY, "Requested nodes are busy");

    struct map sums = {0};
    for (size_t i = 0; i < record->n_component_grants; i++)
        add_grant(arena, record, &sums, record->component_grants[i]);
    map_free(&sums);
    return 0;
}

/* The nodes that a copy must keep to. NULL for all. */
static int find_targets(struct core *core, const struct entry *entry, const StepSpec *spec,
                        const char **nodelist, struct error *err)
{
    *nodelist = *spec->part->nodelist ? spec->part->nodelist : NULL;
    if (!spec->copy->to_step)
        return 0;
    StepKey key = run_script_key(entry);
    key.step = spec->copy->step;
    const struct step *step = step_find(entry, &key);
    if (key.step == STEP_SCRIPT)
        *nodelist = run_first_host(core, entry)->node->name;
    else if (step)
        *nodelist = step->record->nodelist;
    else
        return fail(err, ERR_NOT_FOUND, "step %u.%u is not running: see `squeue --steps`", key.job,
                    key.step);
    return 0;
}

/* The job's own id stands for all of its parts. */
static int place_copy(struct core *core, const struct entry *entry, uint32_t base,
                      StepRecord *record, struct error *err)
{
    struct bitset targets = {0};
    struct map sums = {0};
    const char *nodelist;
    int result = find_targets(core, entry, record->spec, &nodelist, err);
    if (result == 0 && nodelist)
        result = cluster_select_nodes(core->cluster, nodelist, &targets, err);
    vec_each (grant, &entry->job.allocation->grants)
        if ((!base || grant->part == base) && !core->hosts.at[grant->node]->record->down &&
            (!nodelist || bitset_has(&targets, grant->node)))
            add_grant(&core->scratch, record, &sums,
                      grant_to_record(grant, core->cluster, &core->scratch));
    for (size_t i = 0; i < record->n_grants; i++)
        record->grants[i]->tasks = 1;
    map_free(&sums);
    bitset_free(&targets);
    if (result == 0 && !record->n_grants)
        return fail(err, ERR_IMPOSSIBLE, "job %u has none of those nodes", entry->job.id);
    return result;
}

int step_place_whole(struct core *core, const struct entry *entry, uint32_t base,
                     StepRecord *record, struct error *err)
{
    const StepSpec *spec = record->spec;
    if (spec->copy && (spec->n_followers || !spec->overlap))
        return fail(err, ERR_INVALID, "a copy has one component, and overlaps other steps");
    if (spec->copy)
        return place_copy(core, entry, base, record, err);
    if (spec->n_followers)
        return place_components(core, entry, record, err);
    return step_place(core, entry, base + spec->job_part, record, err);
}

Layout *step_layout_of(NodeGrant *const *grants, size_t count, struct arena *arena)
{
    Layout *layout = MESSAGE_NEW(arena, layout);
    const char **names = ARENA_ARRAY(arena, const char *, count);
    for (size_t i = 0; i < count; i++) {
        names[i] = grants[i]->node;
        MESSAGE_APPEND(arena, layout, tasks, grants[i]->tasks);
        MESSAGE_APPEND(arena, layout, cpus, DIV_CEIL(grants[i]->cpu_milli, MILLI));
    }
    struct buf text = {0};
    hostlist_compress(&text, names, count);
    layout->nodelist = arena_take(arena, &text);
    return layout;
}

NodeGrant *step_job_grant(struct core *core, const struct entry *entry, const struct node *node,
                          uint32_t part)
{
    vec_each (grant, &entry->job.allocation->grants)
        if (grant->node == node->index && grant->part == part)
            return grant_to_record(grant, core->cluster, &core->scratch);
    return NULL;
}

void step_list_shares(struct core *core, const StepRecord *record, Launch *launch)
{
    NodeGrant *const *grants = record->component_grants;
    for (size_t first = 0, end = 0; first < record->n_component_grants; first = end) {
        while (end < record->n_component_grants && grants[end]->part == grants[first]->part)
            end++;
        StepShare *share = MESSAGE_NEW(&core->scratch, step_share);
        share->layout = step_layout_of(grants + first, end - first, &core->scratch);
        MESSAGE_APPEND(&core->scratch, launch, shares, share);
    }
}

void step_aim_shares(struct core *core, const struct step *step, const struct node *node,
                     Launch *launch)
{
    struct arena *arena = &core->scratch;
    StepRecord job = STEP_RECORD__INIT;
    struct map sums = {0};
    NodeGrant *const *grant = step->record->component_grants;
    for (size_t k = 0; k < launch->n_shares; k++) {
        StepShare *share = launch->shares[k];
        share->step_grant = share->job_grant = NULL;
        for (size_t i = 0; i < share->layout->n_tasks; i++, grant++)
            if (text_equal((*grant)->node, node->name))
                share->step_grant = *grant;
        const NodeGrant *held =
            share->step_grant ? step_job_grant(core, step->entry, node, share->step_grant->part)
                              : NULL;
        if (held)
            add_grant(arena, &job, &sums, held);
    }
    map_free(&sums);

    /* The components on a node are contained together, and so each sees the devices of all. */
    for (size_t k = 0; k < launch->n_shares && job.n_grants; k++) {
        StepShare *share = launch->shares[k];
        launch->job_grant = job.grants[0];
        if (share->step_grant) {
            share->job_grant = arena_memdup(arena, job.grants[0], sizeof *share->job_grant);
            share->job_grant->part = share->step_grant->part;
        }
    }
}
