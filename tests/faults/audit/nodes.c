/* What really runs: each step once, only after it is stored, and never on what another job's
 * processes are still using. */
#include "audit/audit.h"
#include "describe.h"

#define GBIT UINT64_C(1000000000)

const char *load_add(struct load *load, const NodeGrant *grant)
{
    struct bitset ids = {0};
    uint32_t cpus = 0;
    bool exist = bitset_parse(&ids, grant->cpu_ids, NODE_CPUS);
    bitset_each (cpu, &ids)
        cpus |= 1U << cpu;
    bitset_free(&ids);
    if (!exist || load->cpus & cpus)
        return "a CPU";
    load->cpus |= cpus;
    for (size_t i = 0; i < grant->n_devices; i++)
        if (grant->devices[i]->number >= NODE_GPUS ||
            (load->gpu_milli[grant->devices[i]->number] += grant->devices[i]->milli) > 1000)
            return "a GPU";
    if ((load->memory_mib += grant->memory_mib) > NODE_MIB)
        return "the memory";
    return (load->bandwidth += grant->bandwidth) > NODE_GBITS * GBIT ? "the bandwidth" : NULL;
}

static bool is_same_attempt(struct step_id a, struct step_id b)
{
    return a.job == b.job && a.attempt == b.attempt;
}

/* A job's steps share what it has, so one of each attempt stands for the rest. */
static void check_room(struct world *world, const struct host *host, const Launch *launch)
{
    struct load load = {0};
    load_add(&load, launch->job_grant);
    for (size_t i = 0; i < host->spool.count; i++) {
        const struct shepherd *other = host->spool.at[i];
        bool counts = !other->result && !other->launch->hook &&
                      !is_same_attempt(other->id, step_id_of(launch->key));
        for (size_t k = 0; counts && k < i; k++)
            counts =
                host->spool.at[k]->result || !is_same_attempt(host->spool.at[k]->id, other->id);
        const char *lack = counts ? load_add(&load, other->launch->job_grant) : NULL;
        EXPECT(world, !lack, "%s starts %s on %s that %s still uses", host->name,
               key_text(world, launch->key), lack, key_text(world, other->launch->key));
    }
}

static void check_stored(struct world *world, const struct host *host, const Order *order)
{
    const StepKey *key = order->launch->key;
    const JobRecord *job = store_job(world, key->job);
    /* A launch that comes late may find a later attempt. */
    EXPECT(world,
           job && (job->attempt > key->attempt ||
                   (job->attempt == key->attempt &&
                    world->audit->lives.at[job->id]->nodes >> node_named(host->name) & 1)),
           "%s starts %s, which is not stored as running there", host->name, key_text(world, key));
    const ProtobufCBinaryData *script = order->payload ? &order->payload->script : NULL;
    EXPECT(world,
           script &&
               (key->step != STEP_SCRIPT || (script->len == strlen(job->name) &&
                                             memcmp(script->data, job->name, script->len) == 0)),
           "%s is launched without its own script", key_text(world, key));
}

void audit_launch(struct world *world, const struct host *host, const Order *order)
{
    const Launch *launch = order->launch;
    const char *step = key_text(world, launch->key);
    const char *name =
        arena_printf(&world->arena, "%s%s%s", step, launch->key->step == STEP_SCRIPT ? "" : " on ",
                     launch->key->step == STEP_SCRIPT ? "" : host->name);
    if (launch->hook) /* a hook that a reboot cut short is run again */
        name = arena_printf(&world->arena, "%s, boot %u,", name, host->boots);
    EXPECT(world, !map_get_text(&world->audit->launched, name), "%s starts twice", name);
    map_put_text(&world->audit->launched, name, world);
    if (launch->hook)
        return;
    check_stored(world, host, order);
    check_room(world, host, launch);
}

void audit_result(struct world *world, const StepResult *result)
{
    if (result->key->step != STEP_SCRIPT || result->cause != STEP_RESULT__CAUSE__EXITED ||
        result->exit_code)
        return;
    struct step_id id = step_id_of(result->key);
    map_put(&world->audit->succeeded, arena_memdup(&world->arena, &id, sizeof id), sizeof id,
            world);
}

bool audit_script_succeeded(const struct world *world, const JobRecord *job)
{
    struct step_id id = {job->id, job->attempt, STEP_SCRIPT};
    return map_get(&world->audit->succeeded, &id, sizeof id) != NULL;
}

static bool awaits_result(struct world *world, const struct host *host, const StepKey *key)
{
    const JobRecord *job = store_job(world, key->job);
    if (key->step == STEP_SCRIPT)
        return job && job->attempt == key->attempt && job->script_running;
    const StepRecord *step = store_step(world, key);
    if (!step)
        return false;
    struct bitset unreported = {0};
    bool awaits = false;
    bitset_parse(&unreported, step->unreported, step->n_grants);
    bitset_each (grant, &unreported)
        awaits |= text_equal(step->grants[grant]->node, host->name);
    bitset_free(&unreported);
    return awaits;
}

void audit_erasure(struct world *world, const struct host *host, struct step_id id)
{
    StepKey key = step_key_of(id);
    const struct shepherd *shepherd = shepherd_find(host, id);
    EXPECT(world, !shepherd || shepherd->result, "%s forgets %s, which still runs", host->name,
           key_text(world, &key));
    EXPECT(world, !awaits_result(world, host, &key),
           "%s forgets the result of %s before it is stored", host->name, key_text(world, &key));
}

void audit_vacating(struct world *world, const struct host *host, struct step_id id)
{
    vec_each (shepherd, &host->spool)
        EXPECT(world, (*shepherd)->result || !is_same_attempt((*shepherd)->id, id),
               "%s frees what job %u.%u is using", host->name, id.job, id.attempt);
}
