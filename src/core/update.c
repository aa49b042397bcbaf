#include "core/update.h"

#include "base/text.h"
#include "core/admit.h"
#include "core/array.h"
#include "core/budgets.h"
#include "core/depend.h"
#include "core/filter.h"
#include "core/hold.h"
#include "core/hooks/hooks.h"
#include "core/hooks/mail.h"
#include "core/jobs.h"
#include "core/outbox.h"
#include "core/run.h"
#include "core/select.h"
#include "core/submit.h"
#include "core/suspend.h"
#include "core/watch.h"
#include "options/update.h"

enum {
    MOST_NICE = INT32_MAX - 2
};

/* The job as it would be. */
struct draft {
    struct spec_update update;
    const JobSpec *before;
    seconds suspended_for,
        old_limit; /* the one in force, though the job may have left it to its partition */
    bool new_limit, new_dependency, new_throttle, new_hold;
    uint32_t throttle;
};

static int set_end_time(struct draft *draft, const struct entry *entry, const char *value,
                        struct error *err)
{
    seconds end, now = draft->update.now;
    if (!entry->run)
        return fail(err, ERR_STATE, "Job is not running: set TimeLimit or Deadline instead");
    if (moment_parse(value, now, MOMENT_FUTURE, &end, err) < 0)
        return -1;
    if (end < now)
        return fail(err, ERR_INVALID, "EndTime is in the past");
    draft->update.spec->time_limit =
        MAX(end - entry->job.start_time - draft->suspended_for, (seconds)1);
    draft->new_limit = true;
    return 0;
}

static int set_throttle(struct draft *draft, const struct entry *entry, const char *value,
                        struct error *err)
{
    uint64_t throttle;
    if (!entry->member)
        return fail(err, ERR_INVALID, "ArrayTaskThrottle needs an array");
    if (!text_to_number(value, UINT32_MAX, &throttle))
        return fail(err, ERR_INVALID, "ArrayTaskThrottle needs a number, not '%s'", value);
    draft->throttle = (uint32_t)throttle;
    draft->new_throttle = true;
    return 0;
}

static int assign(struct draft *draft, const struct entry *entry, const Assignment *assignment,
                  struct error *err)
{
    const char *key = assignment->key, *value = assignment->value;
    if (text_equal_nocase(key, "EndTime"))
        return set_end_time(draft, entry, value, err);
    if (text_equal_nocase(key, "ArrayTaskThrottle"))
        return set_throttle(draft, entry, value, err);

    /* TimeLimit=+10 counts from the limit in force, which any other key must leave unset. */
    JobSpec *spec = draft->update.spec;
    seconds asked = spec->time_limit, base = draft->new_limit ? asked : draft->old_limit;
    const char *dependency = spec->dependency;
    spec->time_limit = base;
    spec->dependency = NULL;
    spec->hold = false;
    int result = spec_update_apply(&draft->update, key, value, err);
    if (spec->hold) { /* Priority=0 */
        draft->new_hold = true;
        spec->priority = draft->before->priority;
    }
    spec->hold = draft->before->hold;
    if (spec->time_limit != base)
        draft->new_limit = true;
    else
        spec->time_limit = asked;
    if (spec->dependency)
        draft->new_dependency = true;
    else
        spec->dependency = dependency;
    return result;
}

static bool changes_access(const JobSpec *spec, const JobSpec *before)
{
    for (size_t i = 0; i < spec->n_parts; i++)
        if (!text_equal(spec->parts[i]->partitions, before->parts[i]->partitions))
            return true;
    return !text_equal(spec->account, before->account) || !text_equal(spec->qos, before->qos);
}

static int check_draft(struct core *core, struct call *call, const struct entry *entry,
                       struct draft *draft, struct error *err)
{
    static const Payload no_payload = PAYLOAD__INIT;
    JobSpec *spec = draft->update.spec;
    bool new_access = changes_access(spec, draft->before);
    if (submit_check_sizes(core, spec, &no_payload, err) < 0 ||
        admit_fields(call, spec, draft->before, err) < 0)
        return -1;
    if ((!text_equal(spec->mail_user, draft->before->mail_user) ||
         !text_equal(spec->mail_types, draft->before->mail_types)) &&
        mail_admit(core, call, spec, err) < 0)
        return -1;
    if (draft->new_limit && spec->time_limit > draft->old_limit && call->role < ROLE_OPERATOR)
        return fail(err, ERR_DENIED,
                    "Access/permission denied: only an operator may raise a time limit");
    if (spec->form != JOB_SPEC__FORM__BATCH && spec->requeue == JOB_SPEC__REQUEUE__YES)
        return fail(err, ERR_STATE, "Only batch jobs are accepted or processed");
    if (!job_is_waiting(entry))
        return draft->update.needs_waiting || draft->new_dependency || new_access
                   ? fail(err, ERR_STATE, "Job is no longer pending execution")
                   : 0;

    if ((new_access && admit_partitions(core, call, entry->job.owner->user, spec, err) < 0) ||
        (draft->new_dependency && depend_validate(core, entry, spec->dependency, err) < 0))
        return -1;
    const struct owner *owner = entry->job.owner;
    owner = owner_intern(core, owner->uid, owner->gid, owner->user, spec->account);
    uint32_t tasks = job_task_count(entry);
    if (new_access && budgets_admit(core, owner, spec, tasks, &entry->job, err) < 0)
        return -1;
    bool held = entry->hold || draft->new_hold;
    return admit_job(core, owner, spec, held, &call->warnings, err);
}

static void apply_draft(struct core *core, struct entry *entry, const struct draft *draft)
{
    const JobSpec *spec = draft->update.spec;
    const struct owner *owner = entry->job.owner;
    bool is_renamed = !text_equal(spec->name, draft->before->name);
    spec_release(entry->spec);
    entry->spec = spec_create(spec);
    job_changed(core, entry);
    if (is_renamed) /* singletons wait for it no longer */
        watch_job_moved(core, entry);
    if (draft->new_throttle && draft->throttle != entry->member->array->throttle)
        array_set_throttle(core, entry->member->array, draft->throttle);
    if (entry->run) {
        if (draft->new_limit && job_is_running(entry))
            run_set_time_limit(core, entry, spec->time_limit);
        hooks_job_timed(core, entry);
        return;
    }

    seconds held_out = sched_topology_wait(core->sched, &entry->job);
    sched_dequeue(core->sched, &entry->job);
    sched_forget(core->sched, &entry->job);
    entry->job.owner = owner_intern(core, owner->uid, owner->gid, owner->user, spec->account);
    entry->job.time_limit = spec->time_limit;
    sched_adopt(core->sched, &entry->job, spec);
    sched_add_topology_wait(&entry->job, held_out);
    vec_push(&core->to_review, entry->job.id);
    if (draft->new_dependency) {
        depend_set(core, entry, spec->dependency);
        depend_split_ready(core, entry);
    }
}

void update_add_nice(struct core *core, struct entry *entry, int64_t change)
{
    struct arena arena = {0};
    JobSpec *spec = spec_unpack(entry->spec, &arena);
    spec->nice = (int32_t)MAX(MIN(spec->nice + change, (int64_t)MOST_NICE), -(int64_t)MOST_NICE);
    apply_draft(core, entry, &(struct draft){.update.spec = spec, .before = spec});
    arena_free(&arena);
}

/* The request's assignments, or those that the filter made of them. */
static int assign_all(const struct core *core, const Act *act, struct draft *draft,
                      const struct entry *entry, struct error *err)
{
    Assignment *const *assignments = act->assignments;
    size_t count = act->n_assignments;
    if (core->filtered) {
        const FilteredUpdate *filtered = filter_find_update(core, entry, draft->update.part, err);
        if (!filtered)
            return -1;
        assignments = filtered->assignments;
        count = filtered->n_assignments;
        if (*filtered->admin_comment)
            draft->update.spec->admin_comment = filtered->admin_comment;
    }
    for (size_t i = 0; i < count; i++)
        if (assign(draft, entry, assignments[i], err) < 0)
            return -1;
    return 0;
}

int update_job(struct core *core, struct call *call, struct entry *entry, const JobRef *ref,
               struct error *err)
{
    const Act *act = call->request->act;
    struct arena *arena = &core->scratch;
    uint32_t part = ref && !entry->member ? ref->id - entry->job.id + ref->part : 0;
    if (entry->ending)
        return fail(err, ERR_FINISHED, "Job has already finished");
    if (part >= entry->spec->parts)
        return fail_no_such_job(err);
    if (filter_is_due(core)) {
        filter_add_job(core, call, entry, part);
        return 0;
    }

    struct draft draft = {
        .update = {spec_unpack(entry->spec, arena), part, arena, core->now, false},
        .before = spec_unpack(entry->spec, arena),
        .suspended_for = suspend_total(core, entry),
        .old_limit = entry->job.time_limit
                         ? suspend_own_limit(core, entry)
                         : sched_outlook(core->sched, &entry->job, arena).time_limit,
    };
    if (assign_all(core, act, &draft, entry, err) < 0 ||
        check_draft(core, call, entry, &draft, err) < 0)
        return -1;
    entry = select_isolate(core, ref, entry);
    apply_draft(core, entry, &draft);
    if (draft.new_hold)
        hold_set(core, entry, hold_by(call, entry));
    return 0;
}
