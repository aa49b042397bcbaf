#include "core/interactive.h"

#include "core/finish.h"
#include "core/jobs.h"
#include "core/pods/pods.h"
#include "core/run.h"
#include "core/select.h"
#include "core/steps/step.h"
#include "wire/job_variables.h"
#include "wire/master_variables.h"

static struct entry *find_own_job(struct core *core, const struct call *call, job_id id,
                                  struct error *err)
{
    struct entry *entry = job_find(core, id);
    if (!entry)
        (void)fail_no_such_job(err);
    return entry && job_check_owner(core, call, entry, err) == 0 ? entry : NULL;
}

/* The keys in the routes let their holder type at the tasks, which is more than an operator may. */
int handle_locate_step(struct core *core, struct call *call, struct error *err)
{
    const JobRef *ref = call->request->locate_step;
    slot_vec named = {0};
    select_named(core, ref, 0, &named);
    const struct entry *entry = named.count == 1 ? named.at[0].entry : NULL;
    vec_free(&named);
    if (!entry)
        return fail_no_such_job(err);
    if (call->role < ROLE_ADMIN && job_check_owner(core, call, entry, err) < 0)
        return -1;
    if (job_is_waiting(entry))
        return fail(err, ERR_STATE, "Job is pending execution");

    StepKey key = run_script_key(entry);
    key.step = ref->step;
    const struct step *step = step_find(entry, &key);
    if (!step && entry->run && ref->step >= entry->run->next_step)
        return fail(err, ERR_NOT_FOUND, "the job has no such step: see `squeue --steps`");
    if (!step)
        return fail(err, ERR_FINISHED, "Job/step already completing or completed");
    call->reply->step_started = step_describe_routes(core, step);
    return 0;
}

static ProtobufCBinaryData describe_allocation(struct core *core, struct entry *entry)
{
    struct environment env = {.arena = &core->scratch};
    const struct job_view view = {
        .launch = run_prepare_launch(core, entry),
        .spec = spec_unpack(entry->spec, &core->scratch),
        .cluster = settings_of(core)->cluster_name,
        .threads_per_core = run_first_host(core, entry)->node->threads_per_core,
    };
    job_variables_describe(&env, &view);
    master_variables_describe(&env, view.launch, (ProtobufCBinaryData){0});

    struct buf block = {0};
    vec_each (variable, &env.variables)
        buf_add(&block, *variable, strlen(*variable) + 1);
    environment_free(&env);
    size_t length = block.length;
    ProtobufCBinaryData copy = {length, arena_memdup(&core->scratch, block.data, length)};
    buf_free(&block);
    return copy;
}

int handle_enter_job(struct core *core, struct call *call, struct error *err)
{
    struct entry *entry = find_own_job(core, call, call->request->enter_job->id, err);
    if (!entry || pods_check_entry(entry, err) < 0)
        return -1;
    if (!job_is_running(entry))
        return fail(err, ERR_FINISHED, "Job allocation %u has been revoked", entry->job.id);
    const struct settings *settings = settings_of(core);
    Admission *admission = call->reply->admission = MESSAGE_NEW(&core->scratch, admission);
    admission->environment = describe_allocation(core, entry);
    if (settings->use_interactive_step)
        admission->interactive_options = settings->interactive_step_options;
    return 0;
}

int handle_release(struct core *core, struct call *call, struct error *err)
{
    const Release *release = call->request->release;
    struct entry *entry = find_own_job(core, call, release->job, err);
    if (!entry)
        return -1;
    if (entry->spec->form != JOB_SPEC__FORM__ALLOCATION)
        return fail(err, ERR_STATE, "job %u is not salloc's: use scancel", entry->job.id);
    if (!job_is_running(entry)) {
        finish_job(core, entry, JOB_STATE__CANCELLED, REASON__NONE);
        return 0;
    }

    entry->run->exit_code = release->exit_code;
    entry->run->exit_signal = release->exit_signal;
    if (release->exit_signal)
        finish_job(core, entry, JOB_STATE__FAILED, REASON__RAISED_SIGNAL);
    else if (release->exit_code)
        finish_job(core, entry, JOB_STATE__FAILED, REASON__NON_ZERO_EXIT);
    else
        finish_job(core, entry, JOB_STATE__COMPLETED, REASON__NONE);
    return 0;
}
