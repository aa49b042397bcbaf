/* A copy of the job with options added. They are parsed as sbatch would parse them, and the result
 * is admitted as a submission would be. */
#include "base/text.h"
#include "core/admit.h"
#include "core/budgets.h"
#include "core/jobs.h"
#include "core/replicas.h"
#include "core/why/case.h"
#include "options/update.h"

static const char *value_of(const struct pull *pull)
{
    return pull->lever->values[pull->setting];
}

static JobSpec *parse_options(struct job_case *job, const struct pull *pulls, size_t count)
{
    struct spec_update update = {admit_draft(job->spec, job->arena), 0, job->arena,
                                 .now = job->core->now};
    struct error ignored;
    for (size_t i = 0; i < count; i++) {
        const struct pull *pull = &pulls[i];
        update.part = pull->lever->part;
        if (spec_update_option(&update, pull->lever->option, value_of(pull), &ignored) < 0)
            return NULL;
    }
    return update.spec;
}

static bool changes_access(const struct pull *pulls, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_list_has("partition,qos", pulls[i].lever->option))
            return true;
    return false;
}

/* Only the owner's own request tells which groups they are in. */
static bool may_enter(struct job_case *job, JobSpec *spec)
{
    const struct owner *owner = job->entry->job.owner;
    Caller caller = CALLER__INIT;
    caller.uid = owner->uid;
    caller.user = owner->user;
    struct origin origin = {.caller = &caller};
    struct call call = {&origin, .role = ROLE_USER};
    if (job->call->origin->caller->uid == owner->uid)
        call = (struct call){job->call->origin, .role = job->call->role};
    struct error ignored;
    int result = admit_partitions(job->core, &call, owner->user, spec, &ignored);
    warnings_free(&call.warnings);
    return result == 0;
}

JobSpec *stand_in_spec(struct job_case *job, const struct pull *pulls, size_t count)
{
    const struct entry *entry = job->entry;
    JobSpec *spec = parse_options(job, pulls, count);
    uint32_t tasks = job_task_count(entry);
    struct error ignored;
    job->answer->trials++;
    if (!spec || (spec->time_limit && spec->time_min > spec->time_limit))
        return NULL;
    if (changes_access(pulls, count) &&
        (!may_enter(job, spec) ||
         budgets_admit(job->core, entry->job.owner, spec, tasks, &entry->job, &ignored) < 0))
        return NULL;
    struct job stand_in;
    stand_in_adopt(job, spec, AFRESH, &stand_in); /* so that the survey is paid for */
    int result = admit_job(job->core, entry->job.owner, spec, false, NULL, &ignored);
    sched_forget(job->core->sched, &stand_in);
    return result == 0 ? spec : NULL;
}

void stand_in_adopt(struct job_case *job, const JobSpec *spec, enum arrival arrival,
                    struct job *stand_in)
{
    const struct job *own = &job->entry->job;
    *stand_in = admit_stand_in(job->core, own->owner, spec);
    if (arrival == IN_PLACE) {
        stand_in->id = own->id;
        stand_in->is_rerun = own->is_rerun;
        stand_in->may_break_rules = own->may_break_rules;
        stand_in->submit_time = own->submit_time;
        if (!job->entry->reason)
            stand_in->eligible_time = own->eligible_time;
        spec = replicas_confine(job->core, job->entry, spec, job->arena);
    }
    inquiry_adopt(job->inquiry, stand_in, spec);
}

/* ---- Spelling ---- */

static void spell_options(struct job_case *job, const struct pull *pull, Remedy *remedy)
{
    const struct lever *lever = pull->lever;
    MESSAGE_APPEND(job->arena, remedy, options,
                   arena_printf(job->arena, "--%s=%s", lever->option, value_of(pull)));
    remedy->part = MAX(remedy->part, lever->part);
}

static void spell_command(struct job_case *job, const struct pull *pulls, size_t count,
                          Remedy *remedy)
{
    struct arena *arena = job->arena;
    struct spec_update update = {admit_draft(job->spec, arena), remedy->part, arena,
                                 .now = job->core->now};
    const char *name = case_name(job, job->entry);
    MESSAGE_APPEND(arena, remedy, command, "scontrol");
    MESSAGE_APPEND(arena, remedy, command, "update");
    MESSAGE_APPEND(arena, remedy, command,
                   job->spec->n_parts > 1 ? arena_printf(arena, "JobId=%s+%u", name, remedy->part)
                                          : arena_printf(arena, "JobId=%s", name));
    struct error ignored;
    bool is_same = true;
    for (const struct pull *pull = pulls; is_same && pull < pulls + count; pull++) {
        const struct lever *lever = pull->lever;
        const char *value =
            arena_printf(arena, "%s%s", lever->key_prefix ? lever->key_prefix : "", value_of(pull));
        is_same = lever->key && spec_update_apply(&update, lever->key, value, &ignored) == 0;
        if (is_same)
            MESSAGE_APPEND(arena, remedy, command, arena_printf(arena, "%s=%s", lever->key, value));
    }
    if (!is_same || !message_equal(update.spec, parse_options(job, pulls, count)))
        remedy->n_command = 0;
}

void stand_in_spell(struct job_case *job, const struct pull *pulls, size_t count, Remedy *remedy)
{
    for (size_t i = 0; i < count; i++)
        spell_options(job, &pulls[i], remedy);
    /* A --begin that has passed may have been typed as a time from now. */
    if (job->spec->begin && job->spec->begin <= job->core->now && job->spec->n_parts == 1)
        MESSAGE_APPEND(job->arena, remedy, options, "--begin=now");
    spell_command(job, pulls, count, remedy);
}
