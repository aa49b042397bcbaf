#include "store.h"

#define SET_AT(vec, index, value)                                                                  \
    do {                                                                                           \
        while ((vec)->count <= (index))                                                            \
            vec_push(vec, NULL);                                                                   \
        (vec)->at[index] = (value);                                                                \
    } while (0)

void store_open(struct world *world)
{
    world->store = ARENA_NEW(&world->arena, struct store);
    batch__init(&world->store->header);
}

void store_close(struct world *world)
{
    struct store *store = world->store;
    vec_free(&store->jobs);
    vec_free(&store->ended);
    vec_free(&store->steps);
    vec_free(&store->receipts);
    vec_free(&store->entries);
    vec_free(&store->payloads);
}

/* ---- Rows ---- */

static int compare_keys(const StepKey *a, const StepKey *b)
{
    if (a->job != b->job)
        return COMPARE(a->job, b->job);
    return a->attempt != b->attempt ? COMPARE(a->attempt, b->attempt) : COMPARE(a->step, b->step);
}

const JobRecord *store_job(const struct world *world, job_id id)
{
    return id < world->store->jobs.count ? world->store->jobs.at[id] : NULL;
}

const StepRecord *store_step(const struct world *world, const StepKey *key)
{
    vec_each (step, &world->store->steps)
        if (compare_keys((*step)->key, key) == 0)
            return *step;
    return NULL;
}

const Payload *store_payload(const struct world *world, uint64_t id)
{
    return id < world->store->payloads.count ? world->store->payloads.at[id] : NULL;
}

const Entry *store_entry(const struct world *world, const char *family, const char *name)
{
    vec_each (entry, &world->store->entries)
        if (text_equal((*entry)->family, family) && text_equal((*entry)->name, name))
            return *entry;
    return NULL;
}

/* ---- Commits ---- */

static void put_step(struct store *store, const StepRecord *step)
{
    size_t place = 0;
    while (place < store->steps.count && compare_keys(store->steps.at[place]->key, step->key) < 0)
        place++;
    if (place < store->steps.count && compare_keys(store->steps.at[place]->key, step->key) == 0)
        vec_remove(&store->steps, place);
    if (!step->end_time)
        vec_insert(&store->steps, place, step);
}

static void put_entry(struct world *world, const Entry *entry)
{
    struct store *store = world->store;
    const Entry *old = store_entry(world, entry->family, entry->name);
    for (size_t i = 0; i < store->entries.count; i++)
        if (store->entries.at[i] == old)
            vec_remove(&store->entries, i);
    if (entry->value.len)
        vec_push(&store->entries, entry);
}

static void put_counters(struct store *store, const Batch *batch)
{
    store->header.counters = batch->counters;
    store->header.sequence = batch->sequence;
    store->header.epoch = batch->epoch;
    seconds until = batch->counters->receipts_expired_until;
    while (until != store->receipts_expired_until && store->receipts.count &&
           store->receipts.at[0]->time <= until)
        vec_remove(&store->receipts, 0);
    store->receipts_expired_until = until;
}

void store_put(struct world *world, const Batch *batch)
{
    struct store *store = world->store;
    put_counters(store, batch);
    for (size_t i = 0; i < batch->n_jobs; i++) {
        SET_AT(&store->jobs, batch->jobs[i]->id, batch->jobs[i]);
        if (batch->jobs[i]->end_time)
            vec_push(&store->ended, batch->jobs[i]);
    }
    for (size_t i = 0; i < batch->n_steps; i++)
        put_step(store, batch->steps[i]);
    for (size_t i = 0; i < batch->n_nodes; i++)
        store->nodes[node_named(batch->nodes[i]->name)] = batch->nodes[i];
    for (size_t i = 0; i < batch->n_receipts; i++)
        vec_push(&store->receipts, batch->receipts[i]);
    for (size_t i = 0; i < batch->n_entries; i++)
        put_entry(world, batch->entries[i]);
    for (size_t i = 0; i < batch->n_payloads; i++) {
        const Payload *payload = batch->payloads[i];
        EXPECT(world, !store_payload(world, payload->id), "payload %ju is stored twice",
               payload->id);
        SET_AT(&store->payloads, payload->id, payload);
    }
}

void store_release_payloads(struct world *world, const Batch *batch)
{
    for (size_t i = 0; i < batch->n_released_payloads; i++)
        SET_AT(&world->store->payloads, batch->released_payloads[i], NULL);
}

/* ---- Loading ---- */

/* Gives the core a batch of one row. */
#define LOAD(core, field, row)                                                                     \
    do {                                                                                           \
        Batch one = BATCH__INIT;                                                                   \
        one.field = (__typeof__(one.field))&(row);                                                 \
        one.n_##field = 1;                                                                         \
        core_restore(core, &one);                                                                  \
    } while (0)

static bool is_history(const struct store *store, const JobRecord *job)
{
    const Counters *counters = store->header.counters;
    return counters && job->end_time && job->end_time <= counters->jobs_retired_until;
}

void store_load(struct world *world, struct core *core)
{
    struct store *store = world->store;
    store->receipts_expired_until = 0;
    if (store->header.counters)
        core_restore(core, &store->header);
    vec_each (job, &store->jobs) {
        if (*job && is_history(store, *job) && (*job)->state != JOB_STATE__COMPLETED) {
            core_restore_failure(core, (*job)->array_id ? (*job)->array_id : (*job)->id);
            core_restore_failure(core, (*job)->id);
        }
    }
    vec_each (entry, &store->entries)
        LOAD(core, entries, *entry);
    for (int node = 0; node < NODES; node++)
        if (store->nodes[node])
            LOAD(core, nodes, store->nodes[node]);
    vec_each (receipt, &store->receipts)
        LOAD(core, receipts, *receipt);
    vec_each (job, &store->jobs)
        if (*job && !is_history(store, *job))
            LOAD(core, jobs, *job);
    vec_each (step, &store->steps)
        LOAD(core, steps, *step);
    vec_each (job, &store->ended)
        core_restore_run(core, *job);
    core_restore_done(core);
}
