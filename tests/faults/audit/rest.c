/* Questions put straight to a core that has stored everything, and what is left at the end. */
#include "audit/audit.h"
#include "client.h"
#include "describe.h"

/* No connection has this number. */
#define INSPECTOR UINT64_MAX

static const Reply *ask(struct world *world, const Request *request)
{
    Caller root = CALLER__INIT;
    root.user = "root";
    core_request(world->controller->core, &(struct origin){INSPECTOR, &root, NULL}, request);
    struct outbox *outbox = core_collect(world->controller->core);
    EXPECT(world, outbox && !outbox->batch && outbox->effects.count == 1,
           "a question changes something");
    const ProtobufCBinaryData *bytes = &outbox->effects.at[0].message;
    const Reply *reply = MESSAGE_UNPACK(&world->scratch, reply, bytes->data, bytes->len);
    outbox_destroy(outbox);
    return reply;
}

static const Reply *list_jobs(struct world *world)
{
    return ask(world, REQUEST(LIST_JOBS, .list_jobs = &(ListJobs)LIST_JOBS__INIT));
}

static bool agree(const JobRecord *a, const JobRecord *b)
{
    return a->attempt == b->attempt && a->state == b->state && a->hold == b->hold &&
           a->completing == b->completing && a->requeue_follows == b->requeue_follows &&
           a->end_time == b->end_time && text_equal(a->array_tasks, b->array_tasks) &&
           text_equal(a->dependency, b->dependency);
}

static void compare_jobs(struct world *world)
{
    const Reply *listing = list_jobs(world);
    size_t unfinished = 0;
    for (size_t i = 0; i < listing->n_jobs; i++) {
        const JobRecord *known = listing->jobs[i], *stored = store_job(world, known->id);
        EXPECT(world, stored && agree(known, stored), "the core has %s, and the store %s",
               job_text(world, known), stored ? job_text(world, stored) : "nothing");
        unfinished += !known->end_time;
    }
    vec_each (stored, &world->store->jobs)
        unfinished -= *stored && !(*stored)->end_time;
    EXPECT(world, !unfinished, "the core has lost a job that is stored");
}

void audit_memory(struct world *world)
{
    if (!controller_is_settled(world))
        return;
    compare_jobs(world);
    vec_each (partition, &core_cluster(world->controller->core)->partitions)
        EXPECT(world,
               ((*partition)->state == PARTITION_UP) ==
                   stored_partition_is_up(world, (*partition)->name),
               "partition %s is %s, which is not what is stored", (*partition)->name,
               partition_state_name((*partition)->state));
}

/* ---- The end ---- */

static bool can_never_follow(const struct world *world, const char *dependency)
{
    const struct submission *target =
        audit_submission_of(world, (job_id)strtoul(strchr(dependency, ':') + 1, NULL, 10));
    return (text_starts_with(dependency, "afterok:") && target->ever_failed) ||
           (text_starts_with(dependency, "afternotok:") && target->ever_completed == target->tasks);
}

bool audit_may_wait_for_good(struct world *world, const JobRecord *job)
{
    const struct submission *submission = audit_submission_of(world, job->id);
    const JobSpec *spec = submission->spec;
    bool may = (job->hold && submission->is_impossible) ||
               (*job->dependency && can_never_follow(world, spec->dependency));
    /* A service may have been accepted when there were more licences. */
    may |= spec->replicas * licenses_of(spec) > world->site->in_force.licenses;
    for (size_t i = 0; i < spec->n_parts; i++) {
        const Part *part = spec->parts[i];
        may |= *part->reservation && !stored_reservation(world);
        for (size_t k = 0; k < part->n_rules; k++)
            may |= part->rules[k]->kind == RULE__KIND__NEAR;
    }
    return may;
}

void audit_fail_stuck(struct world *world, const JobRecord *job)
{
    while (!controller_is_settled(world))
        world_run(world, 1);
    JobRef ref = JOB_REF__INIT;
    ref.id = job->id;
    const Explanation *why = ask(world, REQUEST(EXPLAIN, .explain = &ref))->explanation;
    world_fail(world, "the queue is stuck at %s: %s", job_text(world, job),
               why ? why->summary : "");
}

const char *audit_find_leftover(struct world *world)
{
    for (const struct host *host = world->hosts; host < world->hosts + NODES; host++) {
        if (host->spool.count)
            return TEXT(world, "the claim of %s on %s", step_name_of(host->spool.at[0]->id).text,
                        host->name);
        if (!host->has_agent || host->ledger.entries.count || host->ledger.tenants.count)
            return TEXT(world, "something in the ledger of %s", host->name);
    }
    if (world->store->steps.count)
        return TEXT(world, "step %s", key_text(world, world->store->steps.at[0]->key));
    vec_each (entry, &world->store->entries)
        if (text_equal((*entry)->family, "errand"))
            return TEXT(world, "errand %s", (*entry)->name);
    vec_each (payload, &world->store->payloads)
        if (*payload)
            return TEXT(world, "the script of %.*s", (int)(*payload)->script.len,
                        (*payload)->script.data);
    return NULL;
}
