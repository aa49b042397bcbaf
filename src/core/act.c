#include "core/act.h"

#include <signal.h>

#include "core/admit.h"
#include "core/describe.h"
#include "core/filter.h"
#include "core/finish.h"
#include "core/hold.h"
#include "core/jobs.h"
#include "core/notify.h"
#include "core/orders.h"
#include "core/outbox.h"
#include "core/pods/pods.h"
#include "core/roster/rights.h"
#include "core/run.h"
#include "core/select.h"
#include "core/steps/step.h"
#include "core/suspend.h"
#include "core/top.h"
#include "core/update.h"
#include "wire/job_ref.h"

enum {
    MOST_REFUSALS = 1000
};

/* `ref` is how the job was named, or NULL if only a filter chose it. */
typedef int verb(struct core *core, struct call *call, struct entry *entry, const JobRef *ref,
                 struct error *err);

static int refuse_finished(struct error *err)
{
    return fail(err, ERR_FINISHED, "Job has already finished");
}

static struct step *find_named_step(const struct entry *entry, const JobRef *ref, struct error *err)
{
    StepKey key = run_script_key(entry);
    key.step = ref->step;
    struct step *step = step_find(entry, &key);
    if (!step)
        error_set(err, ERR_FINISHED, "Job/step already completing or completed");
    return step;
}

static bool names_step(const JobRef *ref)
{
    return ref && ref->has_step && ref->step != STEP_SCRIPT;
}

static int cancel(struct core *core, struct call *call, struct entry *entry, const JobRef *ref,
                  struct error *err)
{
    if (names_step(ref)) {
        struct step *step = find_named_step(entry, ref, err);
        if (step)
            step_stop(core, step, JOB_STATE__CANCELLED, "");
        return step ? 0 : -1;
    }
    if (entry->ending)
        return refuse_finished(err);
    finish_cancel(core, select_isolate(core, ref, entry), call->origin->caller->uid);
    return 0;
}

/* A signal is not stored, so one that cannot be delivered now is refused. */
static int check_reachable(const struct core *core, const struct entry *entry, struct error *err)
{
    vec_each (grant, &entry->job.allocation->grants) {
        const struct host *host = core->hosts.at[grant->node];
        if (!host->link && !host->record->down)
            return fail(err, ERR_BUSY, "node %s is not responding, so no signal was sent",
                        host->node->name);
    }
    return 0;
}

static int send_signal(struct core *core, struct call *call, struct entry *entry, const JobRef *ref,
                       struct error *err)
{
    const Act *act = call->request->act;
    Act__Target target =
        ref && ref->has_step && !names_step(ref) ? ACT__TARGET__SCRIPT_SHELL : act->target;
    if (act->signal == SIGKILL && !names_step(ref) &&
        (job_is_waiting(entry) || target == ACT__TARGET__STEPS))
        return cancel(core, call, entry, ref, err);
    if (job_is_waiting(entry))
        return fail(err, ERR_STATE, "Job is pending execution");
    if (!entry->run)
        return refuse_finished(err);
    if (check_reachable(core, entry, err) < 0)
        return -1;

    if (names_step(ref)) {
        struct step *step = find_named_step(entry, ref, err);
        if (step)
            step_signal(core, step, act->signal);
        return step ? 0 : -1;
    }
    if (target != ACT__TARGET__STEPS && entry->run->script_running)
        order_signal(core, run_first_host(core, entry), run_script_key(entry), act->signal,
                     target == ACT__TARGET__SCRIPT_SHELL);
    if (target != ACT__TARGET__SCRIPT_SHELL)
        vec_each (step, &entry->run->steps)
            step_signal(core, *step, act->signal);
    return 0;
}

/* To the site's filter, as in Slurm, a hold or a release is an update of the job's priority. It may
 * refuse that, or add to it. */
static int change_hold(struct core *core, struct call *call, struct entry *entry, const JobRef *ref,
                       JobRecord__Hold hold, struct error *err)
{
    if (filter_is_due(core)) {
        filter_add_job(core, call, entry, 0);
        return 0;
    }
    const FilteredUpdate *added = core->filtered ? filter_find_update(core, entry, 0, err) : NULL;
    if (core->filtered && !added)
        return -1;
    entry = select_isolate(core, ref, entry);
    if (added && (added->n_assignments || *added->admin_comment) &&
        update_job(core, call, entry, NULL, err) < 0)
        return -1;
    hold_set(core, entry, hold);
    return 0;
}

static int hold(struct core *core, struct call *call, struct entry *entry, const JobRef *ref,
                struct error *err)
{
    if (entry->ending)
        return refuse_finished(err);
    return change_hold(core, call, entry, ref, hold_by(call, entry), err);
}

static int release(struct core *core, struct call *call, struct entry *entry, const JobRef *ref,
                   struct error *err)
{
    if (entry->ending)
        return refuse_finished(err);
    if (!entry->hold)
        return 0;
    if (entry->hold == JOB_RECORD__HOLD__BY_OPERATOR && call->role < ROLE_OPERATOR)
        return fail(err, ERR_DENIED, "Access/permission denied: job %u was held by an operator",
                    entry->job.id);
    if (job_is_waiting(entry)) {
        JobSpec *spec = spec_unpack(entry->spec, &core->scratch);
        spec->deadline =
            0; /* one that has passed ends the job, which is no reason to keep it held */
        if (admit_job(core, entry->job.owner, spec, false, &call->warnings, err) < 0)
            return -1;
    }
    return change_hold(core, call, entry, ref, JOB_RECORD__HOLD__NOT_HELD, err);
}

static int requeue(struct core *core, struct call *call, struct entry *entry,
                   UNUSED const JobRef *ref, struct error *err)
{
    if (entry->spec->form != JOB_SPEC__FORM__BATCH)
        return fail(err, ERR_STATE, "Only batch jobs are accepted or processed");
    if (job_is_waiting(entry))
        return fail(err, ERR_STATE, "Job is pending execution");
    if (spec_unpack(entry->spec, &core->scratch)->requeue != JOB_SPEC__REQUEUE__YES)
        return fail(err, ERR_STATE,
                    "Requested operation is presently disabled: the job has Requeue=0");
    if (call->request->act->verb == ACT__VERB__REQUEUE_HELD)
        entry->hold = hold_by(call, entry);
    if (entry->state == JOB_STATE__SUSPENDED) /* or its user could undo the suspension */
        entry->hold = JOB_RECORD__HOLD__BY_OPERATOR;
    finish_requeue(core, entry);
    return 0;
}

static int notify(struct core *core, struct call *call, struct entry *entry,
                  UNUSED const JobRef *ref, struct error *err)
{
    if (job_is_waiting(entry))
        return fail(err, ERR_STATE, "Job is pending execution");
    if (!entry->run)
        return refuse_finished(err);
    if (!notify_job(core, entry, call->request->act->notice))
        return fail(err, ERR_BUSY, "Nothing is there to take the message at present");
    return 0;
}

static int suspend_or_resume(struct core *core, struct call *call, struct entry *entry,
                             const JobRef *ref, struct error *err)
{
    bool suspends = call->request->act->verb == ACT__VERB__SUSPEND;
    if (call->role < ROLE_OPERATOR)
        return fail(err, ERR_DENIED, "Access/permission denied: only an operator may %s a job",
                    suspends ? "suspend" : "resume");
    if (ref && ref->has_step)
        return fail(err, ERR_INVALID, "a job is suspended and resumed whole, so name no step");
    if (job_is_waiting(entry))
        return fail(err, ERR_STATE, "Job is pending execution");
    if (!job_is_running(entry))
        return refuse_finished(err);
    if (suspends == (entry->state == JOB_STATE__SUSPENDED))
        return fail(err, ERR_STATE, suspends ? "Job is not running" : "Job is not suspended");
    (suspends ? suspend_job : suspend_resume)(core, entry);
    return 0;
}

static verb *const verbs[] = {
    [ACT__VERB__SUSPEND] = suspend_or_resume,
    [ACT__VERB__RESUME] = suspend_or_resume,
    [ACT__VERB__CANCEL] = cancel,
    [ACT__VERB__SIGNAL] = send_signal,
    [ACT__VERB__HOLD] = hold,
    [ACT__VERB__HOLD_AS_USER] = hold,
    [ACT__VERB__RELEASE] = release,
    [ACT__VERB__REQUEUE] = requeue,
    [ACT__VERB__REQUEUE_HELD] = requeue,
    [ACT__VERB__UPDATE] = update_job,
    [ACT__VERB__TOP] = top_job,
    [ACT__VERB__NOTIFY] = notify,
};

/* ---- Applying a verb to each job ---- */

static void add_refusal(struct core *core, struct call *call, const JobRef *ref, job_id id,
                        const struct error *err)
{
    if (call->reply->n_refusals >= MOST_REFUSALS)
        return;
    struct buf subject = {0};
    if (ref)
        job_ref_format(ref, &subject);
    else
        buf_put_number(&subject, id, 0);
    Refusal *refusal = MESSAGE_NEW(&core->scratch, refusal);
    refusal->code = err->code;
    refusal->message = arena_strdup(&core->scratch, err->message);
    refusal->subject = arena_take(&core->scratch, &subject);
    MESSAGE_APPEND(&core->scratch, call->reply, refusals, refusal);
}

static bool matches(struct core *core, const struct job_matcher *matcher, const struct entry *entry)
{
    if (!select_may_match(matcher, entry))
        return false;
    struct arena arena = {0};
    bool found = job_matches(matcher, describe_job(core, entry, WITH_SPEC, &arena), &arena);
    arena_free(&arena);
    return found;
}

static int apply(struct core *core, struct call *call, struct entry *entry, const JobRef *ref,
                 struct error *err)
{
    if (job_check_access(core, call, entry, err) < 0 && !rights_cover_job(core, call, entry))
        return -1;
    if (pods_check_act(entry, call->request->act, err) < 0)
        return -1;
    return verbs[call->request->act->verb](core, call, entry, ref, err);
}

/* For an array, tasks that are in the wrong state for the verb matter only if all of them are. */
static void apply_to_named(struct core *core, struct call *call, const struct job_matcher *matcher,
                           const JobRef *ref)
{
    slot_vec named = {0};
    select_named(core, ref, 0, &named);
    struct error err, worst = {0};
    bool any_done = false;
    if (!named.count)
        (void)fail_no_such_job(&worst);
    vec_each (slot, &named) {
        if (!matches(core, matcher, slot->entry))
            continue;
        if (apply(core, call, slot->entry, ref, &err) == 0)
            any_done = true;
        else if (!worst.code || worst.code == ERR_FINISHED || worst.code == ERR_STATE)
            worst = err;
    }
    if (worst.code && !(any_done && (worst.code == ERR_FINISHED || worst.code == ERR_STATE)))
        add_refusal(core, call, ref, 0, &worst);
    vec_free(&named);
}

/* Other users' jobs are passed over in silence, unless the filter asks for them. */
static void apply_to_matching(struct core *core, struct call *call,
                              const struct job_matcher *matcher)
{
    for (size_t i = 0, count = core->slots.count; i < count; i++) {
        struct entry *entry = core->slots.at[i].entry;
        struct error err;
        if (!entry || entry->ending || !matches(core, matcher, entry) ||
            apply(core, call, entry, NULL, &err) == 0)
            continue;
        bool foreign = entry->job.owner->uid != call->origin->caller->uid;
        if (err.code != ERR_STATE &&
            (err.code != ERR_DENIED || !foreign || matcher->filter->n_uids))
            add_refusal(core, call, NULL, entry->job.id, &err);
    }
}

int handle_act(struct core *core, struct call *call, struct error *err)
{
    const Act *act = call->request->act;
    if ((size_t)act->verb >= ARRAY_LEN(verbs) || !verbs[act->verb])
        return fail(err, ERR_UNSUPPORTED, "the controller does not know this action");
    if (!act->jobs || !job_filter__get_packed_size(act->jobs))
        return fail(err, ERR_INVALID, "No job identification provided");
    if (filter_check(core, err) < 0)
        return -1;
    if (act->verb == ACT__VERB__SIGNAL && act->signal >= NSIG)
        return fail(err, ERR_INVALID, "there is no signal %u", act->signal);

    struct job_matcher matcher;
    int result = job_matcher_init(&matcher, act->jobs, err);
    for (size_t i = 0; result == 0 && i < act->jobs->n_refs; i++)
        apply_to_named(core, call, &matcher, act->jobs->refs[i]);
    if (result == 0 && !act->jobs->n_refs)
        apply_to_matching(core, call, &matcher);
    job_matcher_free(&matcher);
    return call->question ? filter_ask(core, call) : result;
}
