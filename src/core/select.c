#include "core/select.h"

#include "core/array.h"
#include "core/jobs.h"

static void add(slot_vec *found, job_id from, struct entry *entry)
{
    if (entry && entry->job.id >= from)
        vec_push(found, (struct slot){entry->job.id, entry});
}

static struct task_set tasks_named(const JobRef *ref)
{
    struct task_set tasks = {0};
    struct error ignored; /* malformed text names no task */
    task_set_parse(&tasks, ref->tasks, JOB_ID_MOST, NULL, &ignored);
    return tasks;
}

static bool holds_any(const struct entry *entry, const struct task_set *tasks)
{
    if (!job_is_bundle(entry))
        return task_set_has(tasks, entry->array_task);
    task_each (task, &entry->member->tasks)
        if (task_set_has(tasks, task))
            return true;
    return false;
}

void select_named(const struct core *core, const JobRef *ref, job_id from, slot_vec *found)
{
    const struct array *array = array_find(core, ref->id);
    /* A step belongs to one task, so there the array's id is that of its last task. */
    if (!array || (ref->has_step && !*ref->tasks)) {
        if (!*ref->tasks)
            add(found, from, job_find(core, ref->id));
        return;
    }

    struct task_set tasks = tasks_named(ref);
    if (task_set_count(&tasks) == 1)
        add(found, from, array_find_task(array, tasks.ranges.at[0].first));
    else
        list_each (member, &array->all, struct member, all)
            if (!*ref->tasks || holds_any(member->entry, &tasks))
                add(found, from, member->entry);
    task_set_free(&tasks);
}

static int compare_slots(const void *a, const void *b)
{
    return COMPARE(((const struct slot *)a)->id, ((const struct slot *)b)->id);
}

void select_sort(slot_vec *slots)
{
    vec_sort(slots, compare_slots);
    size_t kept = 0;
    vec_each (slot, slots)
        if (!kept || slots->at[kept - 1].id != slot->id)
            slots->at[kept++] = *slot;
    slots->count = kept;
}

bool select_may_match(const struct job_matcher *matcher, const struct entry *entry)
{
    bool completing = entry->run && !job_is_running(entry);
    return job_state_matches(matcher, entry->state, completing) &&
           job_may_match(matcher, entry->job.owner->uid, entry->spec->name);
}

struct entry *select_isolate(struct core *core, const JobRef *ref, struct entry *entry)
{
    if (!ref || !*ref->tasks || !job_is_bundle(entry) || !job_is_waiting(entry))
        return entry;
    struct task_set named = tasks_named(ref), part = {0};
    if (task_set_count(&named) == 1)
        return array_split(core, entry, &named);
    vec_each (range, &entry->member->tasks.ranges)
        vec_push(&part.ranges, *range);
    task_set_intersect(&part, &named);
    task_set_free(&named);
    return array_split(core, entry, &part);
}
