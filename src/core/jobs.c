#include "core/jobs.h"

#include <assert.h>

#include "base/text.h"
#include "core/array.h"
#include "core/depend.h"
#include "core/finish.h"
#include "core/nodes.h"
#include "core/outbox.h"
#include "core/queue.h"
#include "core/request.h"
#include "core/run.h"
#include "core/suspend.h"
#include "core/watch.h"

/* The key is the two ids and then the two names, which the owner points into. */
struct interned_owner {
    struct owner owner;
    char key[];
};

const struct owner *owner_intern(struct core *core, uid_t uid, gid_t gid, const char *user,
                                 const char *account)
{
    uint32_t ids[] = {uid, gid};
    struct buf key = {0};
    account = text_lower(&core->scratch, account); /* a stored job may have it as it was typed */
    buf_add(&key, ids, sizeof ids);
    buf_add(&key, user, strlen(user) + 1);
    buf_add(&key, account, strlen(account) + 1);

    struct interned_owner *known = map_get(&core->owners, key.data, key.length);
    if (!known) {
        known = xmalloc(sizeof *known + key.length);
        const char *names = (char *)memcpy(known->key, key.data, key.length) + sizeof ids;
        known->owner = (struct owner){uid, gid, names, names + strlen(user) + 1};
        map_put(&core->owners, known->key, key.length, known);
    }
    buf_free(&key);
    return &known->owner;
}

/* A job has one timer, and its state says what that is for. */
static void on_job_timer(struct core *core, struct timer *timer)
{
    struct entry *entry = CONTAINER_OF(timer, struct entry, timer);
    if (suspend_extend(core, entry))
        return;
    if (entry->ending)
        job_retire(core, entry);
    else if (job_is_running(entry) && run_stop_time(core, entry) == entry->run->eviction.deadline)
        finish_preempt(core, entry);
    else if (job_is_running(entry))
        finish_job(core, entry, JOB_STATE__TIMEOUT, REASON__TIME_LIMIT);
    else if (entry->run)
        hosts_give_up_on(core, entry);
    else
        queue_review(core, entry);
}

struct entry *job_add(struct core *core, job_id id, struct spec *spec, const struct owner *owner)
{
    assert(!core->slots.count || vec_last(&core->slots).id < id);
    struct entry *entry = NEW(struct entry);
    entry->job = (struct job){.id = id, .owner = owner};
    entry->spec = spec;
    entry->timer.fire = on_job_timer;
    vec_push(&core->slots, (struct slot){id, entry});
    core->unfinished_jobs++;
    return entry;
}

job_id job_ids_take(struct core *core, uint32_t count)
{
    job_id first = core->counters.next_job_id;
    core->counters.next_job_id += count;
    return first;
}

static void entry_destroy(struct core *core, struct entry *entry)
{
    if (entry->run)
        run_destroy(core, entry);
    if (entry->job.ticket) {
        sched_dequeue(core->sched, &entry->job);
        sched_forget(core->sched, &entry->job);
    }
    depend_clear(entry);
    array_leave(core, entry);
    timer_set(core, &entry->timer, FOREVER);
    link_remove(&entry->changed);
    spec_release(entry->spec);
    free(entry->ending);
    free(entry);
}

static void compact_slots(struct core *core)
{
    size_t kept = 0;
    vec_each (slot, &core->slots)
        if (slot->entry)
            core->slots.at[kept++] = *slot;
    core->slots.count = kept;
    core->retired_slots = 0;
}

void job_retire(struct core *core, struct entry *entry)
{
    const struct array *array = entry->member ? entry->member->array : NULL;
    if (entry->state != JOB_STATE__COMPLETED)
        bitset_add(&core->failed, entry->job.id);
    if (!array || array->members == 1) {
        outbox_release_payload(core, entry->payload);
        if (array && bitset_count(&array->failed) > 0)
            bitset_add(&core->failed, array->id);
        watch_drop(core, array ? array->id : entry->job.id);
    }
    if (array && array->id != entry->job.id)
        watch_drop(core, entry->job.id);
    batch_of(core);
    core->counters.jobs_retired_until = MAX(core->counters.jobs_retired_until, entry->ending->time);

    core->slots.at[job_slot(core, entry->job.id)].entry = NULL;
    entry_destroy(core, entry);
    if (++core->retired_slots > core->slots.count / 8)
        compact_slots(core);
}

void jobs_free(struct core *core)
{
    vec_each (slot, &core->slots)
        if (slot->entry)
            entry_destroy(core, slot->entry);
    map_each (known, &core->owners)
        free(known->value);
    vec_free(&core->slots);
    map_free(&core->owners);
    spec_models_free(core);
    map_free(&core->arrays);
    bitset_free(&core->failed);
}

size_t job_slot(const struct core *core, job_id id)
{
    size_t low = 0, high = core->slots.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (core->slots.at[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct entry *job_find(const struct core *core, job_id id)
{
    size_t after = id < UINT32_MAX ? job_slot(core, id + 1) : 0;
    struct entry *entry = after ? core->slots.at[after - 1].entry : NULL;
    return entry && id - entry->job.id < entry->spec->parts ? entry : NULL;
}

int job_refuse_access(const struct entry *entry, struct error *err)
{
    return fail(err, ERR_DENIED, "Access/permission denied: job %u belongs to %s", entry->job.id,
                entry->job.owner->user);
}

int job_check_owner(const struct core *core, const struct call *call, const struct entry *entry,
                    struct error *err)
{
    if (entry->job.owner->uid != call->origin->caller->uid)
        return job_refuse_access(entry, err);
    if (call->role != ROLE_UNVOUCHED)
        return 0;
    const struct node *node = cluster_find_agents_node(core->cluster, call->origin->host);
    if (node && entry->run && allocation_has_node(entry->job.allocation, node->index))
        return 0;
    return refuse_unvouched(call, err);
}

int job_check_access(const struct core *core, const struct call *call, const struct entry *entry,
                     struct error *err)
{
    return call->role >= ROLE_OPERATOR ? 0 : job_check_owner(core, call, entry, err);
}
