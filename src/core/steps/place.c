#include "core/steps/place.h"

#include "base/hostlist.h"
#include "core/steps/refusal.h"
#include "core/steps/site.h"
#include "sched/constraint.h"

static uint64_t less(uint64_t amount, uint64_t taken)
{
    return amount - MIN(amount, taken);
}

static void subtract_held(struct site *site, const StepSpec *spec, const NodeGrant *held)
{
    struct bitset cpus = {0};
    bitset_parse(&cpus, held->cpu_ids, UINT32_MAX);
    bitset_subtract(&site->free_cpus, &cpus);
    bitset_free(&cpus);

    NodeGrant *free = site->free;
    site->is_shared = true;
    free->cpu_milli = less(free->cpu_milli, held->cpu_milli);
    if (spec->part->memory_per)
        free->memory_mib = less(free->memory_mib, held->memory_mib);
    for (size_t i = 0; i < held->n_devices; i++) {
        const DeviceGrant *taken = held->devices[i];
        for (size_t j = 0; j < free->n_devices && asks_for_kind(spec->part, taken->kind); j++) {
            DeviceGrant *device = free->devices[j];
            if (device->number == taken->number && text_equal(device->kind, taken->kind))
                device->milli = less(device->milli, taken->milli);
        }
    }
}

static void subtract_step(const struct map *sites, const StepRecord *record)
{
    bool is_mixed = record->n_component_grants;
    NodeGrant **grants = is_mixed ? record->component_grants : record->grants;
    for (size_t i = 0; i < (is_mixed ? record->n_component_grants : record->n_grants); i++) {
        const StepSpec *spec = record->spec;
        for (size_t k = 0; k < record->spec->n_followers; k++)
            if (record->spec->followers[k]->job_part == grants[i]->part)
                spec = record->spec->followers[k];
        struct site *site = map_get_text(sites, grants[i]->node);
        if (site && site->whole->part == grants[i]->part && !spec->overlap)
            subtract_held(site, spec, grants[i]);
    }
}

static void subtract_steps(struct placing *placing, const struct entry *entry)
{
    struct map by_name = {0};
    vec_each (site, &placing->sites)
        map_put_text(&by_name, site->whole->node, site);
    vec_each (step, &entry->run->steps)
        subtract_step(&by_name, (*step)->record);
    map_free(&by_name);
}

/* An arbitrary distribution names a node once for each of its tasks. */
static int count_mentions(struct placing *placing, struct error *err)
{
    struct map by_name = {0};
    string_vec names = {0};
    vec_each (site, &placing->sites) {
        site->mentions = 0;
        map_put_text(&by_name, site->whole->node, site);
    }
    int result =
        hostlist_expand(placing->arena, placing->ask->nodelist, HOSTLIST_MOST_NAMES, &names, err);
    for (size_t i = 0; i < names.count && result == 0; i++) {
        struct site *site = map_get_text(&by_name, names.at[i]);
        if (site)
            site->mentions++;
        else
            result = fail(err, ERR_INVALID,
                          "an arbitrary distribution takes the names of nodes, and %s is not one",
                          names.at[i]);
    }
    vec_free(&names);
    map_free(&by_name);
    return result;
}

static int find_sites(struct core *core, const struct entry *entry, uint32_t part,
                      struct placing *placing, struct error *err)
{
    struct bitset named = {0}, excluded = {0};
    struct constraint constraint = {0};
    const Part *ask = placing->ask;
    int result = 0;
    /* The step of a lone srun has the job's own constraint, which has been met. */
    bool constrained = *ask->constraint && entry->spec->form != JOB_SPEC__FORM__ONE_STEP;
    if (constrained && constraint_resolve(&constraint, core->cluster, ask->constraint, err) < 0)
        result = fail_within(err, "Invalid feature specification");
    else if (constraint.choices.count || constraint.quotas.count)
        result = fail(err, ERR_UNSUPPORTED, "a step's --constraint cannot have counts or brackets");
    else if ((*ask->nodelist &&
              cluster_select_nodes(core->cluster, ask->nodelist, &named, err) < 0) ||
             (*ask->exclude &&
              cluster_select_nodes(core->cluster, ask->exclude, &excluded, err) < 0))
        result = -1;

    /* Nodes beyond those that are named are used only to make up a count. */
    bool only_named = *ask->nodelist && ask->min_nodes <= bitset_count(&named);
    uint32_t position = 0;
    vec_each (grant, &entry->job.allocation->grants) {
        if (grant->part != part || position++ < placing->spec->relative ||
            bitset_has(&excluded, grant->node) || core->hosts.at[grant->node]->record->down ||
            (only_named && !bitset_has(&named, grant->node)) ||
            (constrained && !bitset_has(&constraint.nodes, grant->node)))
            continue;
        struct site site = {.node = core->cluster->nodes.at[grant->node],
                            .mentions = bitset_has(&named, grant->node),
                            .whole = grant_to_record(grant, core->cluster, placing->arena),
                            .free = grant_to_record(grant, core->cluster, placing->arena)};
        bitset_copy(&site.free_cpus, &grant->cpu_ids);
        vec_push(&placing->sites, site);
        placing->named += site.mentions;
    }
    if (result == 0 && (!placing->sites.count || placing->named < bitset_count(&named)))
        result = fail(err, ERR_IMPOSSIBLE,
                      "Requested node configuration is not available: the step asks for nodes "
                      "that job %u does not have",
                      entry->job.id);
    constraint_free(&constraint);
    bitset_free(&named);
    bitset_free(&excluded);
    return result;
}

/* 1 if it fits, 0 if not. */
static int try_place(struct core *core, const struct entry *entry, uint32_t part,
                     bool beside_others, StepRecord *record, struct error *err)
{
    struct placing placing = {
        .spec = record->spec, .ask = record->spec->part, .arena = &core->scratch};
    int result = distribution_parse(placing.ask->distribution, &placing.how, err);
    if (result == 0)
        result = find_sites(core, entry, part, &placing, err);
    if (result == 0 && placing.how.is_arbitrary)
        result = count_mentions(&placing, err);
    if (result == 0) {
        if (beside_others)
            subtract_steps(&placing, entry);
        result = placing_spread(&placing) && placing_grant(&placing, record);
    }
    vec_each (site, &placing.sites)
        bitset_free(&site->free_cpus);
    vec_free(&placing.sites);
    return result;
}

/* Into how many shards the job's GPUs divide, or 0. */
static uint32_t shards_per_gpu(const struct core *core, const struct entry *entry)
{
    uint32_t most = 0;
    vec_each (grant, &entry->job.allocation->grants)
        vec_each (share, &grant->devices)
            most =
                MAX(most, core->cluster->nodes.at[grant->node]->devices.at[share->device].shards);
    return most;
}

/* A job holds shards as a share of a GPU, so its steps ask for them as that too. */
static StepSpec *shards_as_shares(struct core *core, const struct entry *entry, StepSpec *spec)
{
    uint32_t shards = asks_for_kind(spec->part, "shard") ? shards_per_gpu(core, entry) : 0;
    if (!shards)
        return spec;
    spec = message_copy(&core->scratch, spec);
    for (size_t i = 0; i < spec->part->n_devices; i++) {
        DeviceAsk *ask = spec->part->devices[i];
        if (text_equal(ask->kind, "shard")) {
            ask->kind = "gpu";
            ask->milli /= shards;
        }
    }
    return spec;
}

int step_place(struct core *core, const struct entry *entry, uint32_t part, StepRecord *record,
               struct error *err)
{
    if (part >= entry->spec->parts)
        return fail(err, ERR_INVALID, "job %u has no part %u", entry->job.id, part);
    record->spec = shards_as_shares(core, entry, record->spec);
    int fits = try_place(core, entry, part, !record->spec->overlap, record, err);
    if (fits)
        return fits < 0 ? -1 : 0;
    if (try_place(core, entry, part, false, record, err) > 0)
        return fail(err, ERR_BUSY, "Requested nodes are busy");
    return step_refuse(core, entry, part, record->spec->part, err);
}
