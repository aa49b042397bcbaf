#include "core/depend.h"

#include "base/text.h"
#include "core/array.h"
#include "core/jobs.h"
#include "core/outbox.h"
#include "core/past_starts.h"
#include "core/watch.h"

/* How far a job, a task or a whole array has come. */
struct progress {
    bool started, ended, failed, retired;
    seconds start_time;
};

static struct progress progress_of_entry(const struct entry *entry)
{
    return (struct progress){
        .started = !job_is_waiting(entry),
        .ended = entry->ending != NULL,
        .failed = entry->ending && entry->state != JOB_STATE__COMPLETED,
        .start_time = entry->job.start_time,
    };
}

static struct progress progress_of_array(const struct core *core, const struct array *array)
{
    struct progress progress = {.started = !array->waiting, .ended = !array->unfinished};
    progress.failed =
        bitset_has(&core->failed, array->id) || bitset_next(&array->failed, 0) != BITSET_END;
    /* The task that keeps the array's own id is the last to start. */
    const struct entry *last = job_find(core, array->id);
    progress.start_time = last ? last->job.start_time : 0;
    return progress;
}

/* Of an array that has left memory, only whether all of it completed is known. */
static struct progress progress_of(const struct core *core, job_id id, uint32_t task)
{
    const struct array *array = array_find(core, id);
    if (array && task == ANY_TASK)
        return progress_of_array(core, array);
    const struct entry *entry = array ? array_find_task(array, task) : job_find(core, id);
    if (entry)
        return progress_of_entry(entry);
    bool failed = bitset_has(&core->failed, id) || (array && bitset_has(&array->failed, task));
    return (struct progress){.started = true, .ended = true, .failed = failed, .retired = true};
}

static bool is_namesake(const struct entry *entry, const struct entry *other)
{
    return other && !other->ending && other->job.owner->uid == entry->job.owner->uid &&
           text_equal(other->spec->name, entry->spec->name) &&
           !(entry->member && other->member && entry->member->array == other->member->array);
}

static job_id submission_of(const struct entry *entry)
{
    return entry->member ? entry->member->array->id : entry->job.id;
}

/* A job of the same name and user that came earlier or runs now. The nearest earlier one is
 * preferred, so that in a long chain each job watches only the one before it. */
static const struct entry *find_namesake(const struct core *core, const struct entry *entry)
{
    size_t own = job_slot(core, entry->job.id), count = core->slots.count;
    for (size_t back = 1; back < count; back++) {
        const struct entry *other = core->slots.at[(own + count - back) % count].entry;
        if (is_namesake(entry, other) &&
            (other->run || submission_of(other) < submission_of(entry)))
            return other;
    }
    return NULL;
}

static enum verdict check_singleton(struct core *core, const struct entry *entry)
{
    /* Unlike other conditions it can cease to be met, so it is not judged until the release. */
    if (entry->hold)
        return VERDICT_WAITING;
    const struct entry *namesake = find_namesake(core, entry);
    if (!namesake)
        return VERDICT_MET;
    watch_add_dependent(core, namesake->job.id, entry->job.id);
    return VERDICT_WAITING;
}

/* `start_time` is 0 if the target has left memory. */
static enum verdict check_delay(struct core *core, const struct condition *condition,
                                seconds start_time, seconds *wakeup)
{
    if (!start_time)
        start_time = past_start_find(core, condition);
    if (!start_time || start_time + condition->delay <= core->now)
        return VERDICT_MET;
    past_start_keep(core, condition, start_time);
    *wakeup = MIN(*wakeup, start_time + condition->delay);
    return VERDICT_WAITING;
}

static enum verdict check_condition(struct core *core, const struct entry *entry,
                                    const struct condition *condition, seconds *wakeup)
{
    if (condition->kind == SINGLETON)
        return check_singleton(core, entry);

    bool corresponds = condition->kind == AFTER_CORRESPONDING && entry->member;
    bool own_task = corresponds && !job_is_bundle(entry);
    struct progress target =
        progress_of(core, condition->job, own_task ? entry->array_task : condition->task);
    /* Less is known of it now than when the condition was judged. */
    if (condition->failed && target.retired)
        return VERDICT_NEVER;
    switch (condition->kind) {
    case AFTER:
        return target.started ? check_delay(core, condition, target.start_time, wakeup)
                              : VERDICT_WAITING;
    case AFTER_ANY:
        return target.ended ? VERDICT_MET : VERDICT_WAITING;
    case AFTER_NOT_OK:
        return !target.ended ? VERDICT_WAITING : target.failed ? VERDICT_MET : VERDICT_NEVER;
    default:
        return !target.ended ? VERDICT_WAITING : target.failed ? VERDICT_NEVER : VERDICT_MET;
    }
}

enum verdict depend_check(struct core *core, struct entry *entry, seconds *wakeup)
{
    struct dependency *dependency = entry->dependency;
    if (!dependency)
        return VERDICT_MET;

    size_t total = dependency->conditions.count, kept = 0, failed = 0;
    vec_each (condition, &dependency->conditions) {
        enum verdict verdict = check_condition(core, entry, condition, wakeup);
        if (verdict == VERDICT_MET || condition->failed != (verdict == VERDICT_NEVER))
            job_changed(core, entry);
        condition->failed = verdict == VERDICT_NEVER;
        failed += condition->failed;
        if (verdict != VERDICT_MET)
            dependency->conditions.at[kept++] = *condition;
    }
    dependency->conditions.count = kept;

    if (dependency->any ? kept < total : kept == 0) {
        depend_clear(entry);
        return VERDICT_MET;
    }
    return (dependency->any ? failed == kept : failed > 0) ? VERDICT_NEVER : VERDICT_WAITING;
}

void depend_watch_targets(struct core *core, const struct entry *entry)
{
    if (!entry->dependency)
        return;
    vec_each (condition, &entry->dependency->conditions) {
        if (condition->kind == SINGLETON)
            continue;
        const struct entry *target = job_find(core, condition->job);
        if (target || array_find(core, condition->job))
            watch_add_dependent(core, target ? target->job.id : condition->job, entry->job.id);
    }
}

void depend_set(struct core *core, struct entry *entry, const char *text)
{
    depend_clear(entry);
    struct dependency parsed = {0};
    struct error ignored;
    if (!*text || dependency_parse(&parsed, text, &ignored) < 0 || !parsed.conditions.count)
        return;
    entry->dependency = xmemdup(&parsed, sizeof parsed);
    depend_watch_targets(core, entry);
}

void depend_inherit(struct core *core, struct entry *entry, const struct entry *sibling)
{
    if (!sibling->dependency)
        return;
    entry->dependency = NEW(struct dependency);
    entry->dependency->any = sibling->dependency->any;
    vec_each (condition, &sibling->dependency->conditions)
        vec_push(&entry->dependency->conditions, *condition);
    depend_watch_targets(core, entry);
}

void depend_clear(struct entry *entry)
{
    if (entry->dependency)
        dependency_free(entry->dependency);
    free(entry->dependency);
    entry->dependency = NULL;
}

/* Whether the bundle waits, task by task, for an array in which `task` has ended. */
static bool counterpart_ended(const struct core *core, const struct entry *bundle, uint32_t task)
{
    vec_each (condition, &bundle->dependency->conditions)
        if (condition->kind == AFTER_CORRESPONDING && array_find(core, condition->job) &&
            progress_of(core, condition->job, task).ended)
            return true;
    return false;
}

void depend_split_ready(struct core *core, struct entry *entry)
{
    if (!entry->dependency || !job_is_bundle(entry))
        return;
    VEC(uint32_t) ready = {0};
    task_each (task, &entry->member->tasks)
        if (counterpart_ended(core, entry, task))
            vec_push(&ready, task);
    vec_each (task, &ready)
        array_split_task(core, entry, *task);
    vec_free(&ready);
}

void depend_notice(struct core *core, struct entry *dependent, const struct entry *target)
{
    vec_push(&core->to_review, dependent->job.id);
    if (!target->ending || !target->member || !job_is_bundle(dependent))
        return;
    if (job_is_bundle(target))
        depend_split_ready(core, dependent);
    else if (task_set_has(&dependent->member->tasks, target->array_task) &&
             counterpart_ended(core, dependent, target->array_task))
        array_split_task(core, dependent, target->array_task);
}

/* Whether following conditions from `start` comes back to `entry`. */
static bool leads_to(const struct core *core, const struct dependency *start,
                     const struct entry *entry)
{
    VEC(const struct dependency *) open = {0};
    struct bitset seen = {0};
    bool found = false;
    vec_push(&open, start);
    while (open.count && !found) {
        const struct dependency *dependency = vec_pop(&open);
        vec_each (condition, &dependency->conditions) {
            const struct array *array = array_find(core, condition->job);
            const struct entry *next = array && condition->task != ANY_TASK
                                           ? array_find_task(array, condition->task)
                                           : job_find(core, condition->job);
            found |= next == entry ||
                     (condition->task == ANY_TASK && array && array->id == submission_of(entry));
            if (next && next->dependency && !bitset_has(&seen, next->job.id)) {
                bitset_add(&seen, next->job.id);
                vec_push(&open, next->dependency);
            }
        }
    }
    vec_free(&open);
    bitset_free(&seen);
    return found;
}

int depend_validate(struct core *core, const struct entry *entry, const char *text,
                    struct error *err)
{
    struct dependency dependency = {0};
    int result = dependency_parse(&dependency, text, err);
    vec_each (condition, &dependency.conditions)
        if (condition->job >= core->counters.next_job_id)
            result = fail(err, ERR_INVALID, "Job dependency problem: there has been no job %u",
                          condition->job);
    if (result == 0 && entry && leads_to(core, &dependency, entry))
        result = fail(err, ERR_INVALID, "Circular job dependency: job %u would wait for itself",
                      entry->job.id);
    dependency_free(&dependency);
    return result;
}
