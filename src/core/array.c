#include "core/array.h"

#include "core/depend.h"
#include "core/jobs.h"
#include "core/outbox.h"
#include "core/queue.h"
#include "core/replicas.h"

struct array *array_find(const struct core *core, job_id id)
{
    return map_get(&core->arrays, &id, sizeof id);
}

struct entry *array_find_task(const struct array *array, uint32_t task)
{
    struct entry *single = map_get(&array->singles, &task, sizeof task);
    if (single)
        return single;
    vec_each (bundle, &array->bundles)
        if (task_set_has(&(*bundle)->member->tasks, task))
            return *bundle;
    return NULL;
}

static void index_member(struct entry *entry)
{
    struct array *array = entry->member->array;
    if (job_is_bundle(entry))
        vec_push(&array->bundles, entry);
    else
        map_put(&array->singles, &entry->array_task, sizeof entry->array_task, entry);
}

static void unindex_member(struct entry *entry)
{
    struct array *array = entry->member->array;
    if (!job_is_bundle(entry)) {
        map_remove(&array->singles, &entry->array_task, sizeof entry->array_task);
        return;
    }
    size_t index = 0;
    while (array->bundles.at[index] != entry)
        index++;
    vec_remove(&array->bundles, index);
}

void array_join(struct core *core, struct entry *entry, job_id id, struct task_set *tasks)
{
    struct array *array = array_find(core, id);
    if (!array) {
        array = NEW(struct array);
        array->id = id;
        map_put(&core->arrays, &array->id, sizeof array->id, array);
    }
    struct member *member = entry->member = NEW(struct member);
    *member = (struct member){.array = array, .entry = entry};
    if (tasks) {
        member->tasks = *tasks;
        *tasks = (struct task_set){0};
    }
    core->unfinished_jobs += job_task_count(entry) - 1;
    index_member(entry);
    list_append(&array->all, &member->all);
    list_append(&array->queued, &member->queued);
    array->members++;
    array->unfinished++;
    array->waiting++;
}

void array_leave(struct core *core, struct entry *entry)
{
    struct member *member = entry->member;
    if (!member)
        return;
    struct array *array = member->array;
    unindex_member(entry);
    link_remove(&member->all);
    link_remove(&member->queued);
    task_set_free(&member->tasks);
    free(member);
    entry->member = NULL;

    if (--array->members)
        return;
    map_remove(&core->arrays, &array->id, sizeof array->id);
    map_free(&array->singles);
    vec_free(&array->bundles);
    bitset_free(&array->failed);
    free(array);
}

static struct entry *add_sibling(struct core *core, struct entry *bundle)
{
    bundle->spec->references++;
    struct entry *entry = job_add(core, job_ids_take(core, 1), bundle->spec, bundle->job.owner);
    entry->job.submit_time = bundle->job.submit_time;
    entry->job.eligible_time = bundle->job.eligible_time;
    entry->job.time_limit = bundle->job.time_limit;
    entry->payload = bundle->payload;
    entry->attempt = bundle->attempt;
    entry->hold = bundle->hold;
    entry->reason = bundle->reason;
    sched_adopt_like(core->sched, &entry->job, &bundle->job);
    queue_count(core, bundle);
    depend_inherit(core, entry, bundle);
    vec_push(&core->to_review, entry->job.id);
    job_changed(core, entry);
    job_changed(core, bundle);
    return entry;
}

struct entry *array_split_task(struct core *core, struct entry *bundle, uint32_t task)
{
    struct task_set *rest = &bundle->member->tasks;
    if (rest->ranges.count == 1 && rest->ranges.at[0].first == rest->ranges.at[0].last) {
        unindex_member(bundle);
        task_set_free(rest);
        bundle->array_task = task;
        index_member(bundle);
        job_changed(core, bundle);
        return bundle;
    }
    task_set_remove(rest, task);
    core->unfinished_jobs--;
    struct entry *single = add_sibling(core, bundle);
    single->array_task = task;
    array_join(core, single, bundle->member->array->id, NULL);
    return single;
}

struct entry *array_split(struct core *core, struct entry *bundle, struct task_set *tasks)
{
    struct entry *part = bundle;
    uint32_t count = task_set_count(tasks);
    if (count == 1) {
        part = array_split_task(core, bundle, tasks->ranges.at[0].first);
    } else if (count < task_set_count(&bundle->member->tasks)) {
        task_set_subtract(&bundle->member->tasks, tasks);
        core->unfinished_jobs -= count;
        part = add_sibling(core, bundle);
        array_join(core, part, bundle->member->array->id, tasks);
    }
    task_set_free(tasks);
    return part;
}

static bool array_is_full(const struct array *array)
{
    return array->throttle && array->running >= array->throttle;
}

bool array_has_room_for(const struct entry *entry)
{
    const struct array *array = entry->member->array;
    if (array_is_full(array))
        return false;
    if (!array->throttle || !array->preempts || sched_pledged(&entry->job))
        return true;
    uint32_t taken = array->running;
    list_each (member, &array->queued, struct member, queued)
        taken += sched_pledged(&member->entry->job) != NULL;
    return taken < array->throttle;
}

static void review_waiting(struct core *core, struct array *array)
{
    list_each (member, &array->queued, struct member, queued)
        vec_push(&core->to_review, member->entry->job.id);
}

void array_note_pledge(struct core *core, const struct entry *entry)
{
    if (!entry->member)
        return;
    entry->member->array->preempts = true;
    replicas_review(core, entry);
    if (entry->member->array->throttle)
        review_waiting(core, entry->member->array);
}

static void mark_failure(const struct entry *entry, void mark(struct bitset *, size_t))
{
    struct member *member = entry->member;
    if (!job_is_bundle(entry))
        mark(&member->array->failed, entry->array_task);
    else /* the last goes first, so that the set grows once */
        mark(&member->array->failed, vec_last(&member->tasks.ranges).last);
    task_each (task, &member->tasks)
        mark(&member->array->failed, task);
}

void array_note_move(struct core *core, struct entry *entry, enum phase from, enum phase to)
{
    if (!entry->member)
        return;
    struct array *array = entry->member->array;
    bool was_full = array_is_full(array);
    array->waiting += (to == PHASE_WAITING) - (from == PHASE_WAITING);
    array->running += (to == PHASE_RUNNING) - (from == PHASE_RUNNING);
    array->unfinished += (from == PHASE_ENDED) - (to == PHASE_ENDED);

    link_remove(&entry->member->queued);
    if (to == PHASE_WAITING)
        list_append(&array->queued, &entry->member->queued);
    if (from == PHASE_ENDED)
        mark_failure(entry, bitset_remove);
    if (to == PHASE_ENDED && entry->state != JOB_STATE__COMPLETED)
        mark_failure(entry, bitset_add);
    if (array_is_full(array) != was_full || (array->throttle && array->preempts))
        review_waiting(core, array);
    if (from != PHASE_RUNNING)
        replicas_review(core, entry);
}

void array_set_throttle(struct core *core, struct array *array, uint32_t throttle)
{
    array->throttle = throttle;
    review_waiting(core, array);
    list_each (member, &array->all, struct member, all)
        if (!member->entry->ending)
            job_changed(core, member->entry);
}
