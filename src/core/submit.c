#include "core/submit.h"

#include <inttypes.h>

#include "core/admit.h"
#include "core/array.h"
#include "core/budgets.h"
#include "core/depend.h"
#include "core/describe.h"
#include "core/filter.h"
#include "core/hooks/mail.h"
#include "core/jobs.h"
#include "core/outbox.h"
#include "core/pods/pods.h"
#include "core/replicas.h"
#include "core/submit_keys.h"
#include "core/watch.h"

enum {
    MOST_SPEC_BYTES = 4 << 20,
    MOST_PAYLOAD_BYTES = 32 << 20, /* whatever the site allows, a launch must fit in a frame */
    MOST_PARTS = 128,
};

int submit_check_sizes(const struct core *core, const void *spec, const Payload *payload,
                       struct error *err)
{
    const struct limits *limits = &settings_of(core)->limits;
    const struct {
        const char *what;
        uint64_t bytes, most;
        const char *key;
    } sizes[] = {
        {"the script", payload->script.len, limits->script_bytes,
         " (SchedulerParameters=max_script_size)"},
        {"the environment", payload->environment.len, limits->environment_bytes,
         " (MaxEnvironmentSize)"},
        {"the script with its environment", payload->script.len + payload->environment.len,
         MOST_PAYLOAD_BYTES, ""},
        {"the command line", protobuf_c_message_get_packed_size(spec), MOST_SPEC_BYTES, ""},
    };
    for (size_t i = 0; i < ARRAY_LEN(sizes); i++)
        if (sizes[i].bytes > sizes[i].most)
            return fail(err, ERR_LIMIT, "%s has %" PRIu64 " bytes, and the limit is %" PRIu64 "%s",
                        sizes[i].what, sizes[i].bytes, sizes[i].most, sizes[i].key);
    return 0;
}

static int check_form(const JobSpec *spec, const Payload *payload, struct error *err)
{
    bool is_batch = spec->form == JOB_SPEC__FORM__BATCH;
    if (!spec->n_parts || spec->n_parts > MOST_PARTS)
        return fail(err, ERR_LIMIT, "a job has from 1 to %d parts, not %zu", MOST_PARTS,
                    spec->n_parts);
    if (is_batch && (!payload->script.len || !spec->process))
        return fail(err, ERR_INVALID, "Batch script is empty!");
    if (*spec->array && (!is_batch || spec->n_parts > 1))
        return fail(err, ERR_INVALID, "only a batch job of one part can be an array");
    return pods_check_absent(spec, err);
}

static int check_room(const struct core *core, uint64_t parts, uint64_t tasks, struct error *err)
{
    uint64_t most = settings_of(core)->limits.queued_jobs;
    if (core->unfinished_jobs + MAX(tasks, (uint64_t)1) > most)
        return fail(err, ERR_LIMIT,
                    "the queue has %zu jobs and array tasks, and its limit is %" PRIu64
                    " (MaxJobCount)",
                    core->unfinished_jobs, most);
    /* Ids are never reused. */
    if (core->counters.next_job_id + parts + tasks > JOB_ID_MOST)
        return fail(err, ERR_LIMIT, "job ids have run out at %d", JOB_ID_MOST);
    return 0;
}

static JobRecord *forecast(struct core *core, const struct owner *owner, const JobSpec *spec)
{
    struct job job = admit_stand_in(core, owner, spec);
    JobRecord *record = MESSAGE_NEW(&core->scratch, job_record);
    record->id = job.id;
    sched_adopt(core->sched, &job, spec);
    job.allocation = sched_forecast(core->sched, &job, &record->start_time);
    record->start_time = job.allocation ? MAX(record->start_time, spec->begin) : 0;
    describe_allocation(core, &job, (uint32_t)spec->n_parts, record, &core->scratch);
    allocation_destroy(job.allocation);
    job.allocation = NULL;
    sched_forget(core->sched, &job);
    return record;
}

/* A hold that the filter added is an operator's. */
static JobRecord__Hold hold_of(const JobSpec *asked, const JobSpec *spec)
{
    if (!spec->hold)
        return JOB_RECORD__HOLD__NOT_HELD;
    return asked->hold ? JOB_RECORD__HOLD__BY_USER : JOB_RECORD__HOLD__BY_OPERATOR;
}

static job_id accept_job(struct core *core, const struct owner *owner, JobSpec *spec,
                         const Payload *payload, JobRecord__Hold hold, struct task_set *tasks,
                         uint32_t throttle)
{
    job_id id = job_ids_take(core, (uint32_t)spec->n_parts);
    struct spec *kept = spec_condense(core, owner->uid, spec_create(spec));
    struct entry *entry = job_add(core, id, kept, owner);
    entry->job.submit_time = core->now;
    entry->job.time_limit = spec->time_limit;
    entry->hold = hold;
    sched_adopt(core->sched, &entry->job, spec);
    if (spec->form == JOB_SPEC__FORM__BATCH)
        entry->payload = outbox_put_payload(core, payload);
    else if (!job_is_pods(entry))
        watch_expect_client(core, entry);
    if (tasks->ranges.count) {
        array_join(core, entry, id, tasks);
        entry->member->array->throttle = throttle;
    }
    core->statistics.jobs_submitted++;
    vec_push(&core->to_review, id);
    job_changed(core, entry);
    depend_set(core, entry, spec->dependency);
    replicas_split(core, entry);
    depend_split_ready(core, entry);
    return id;
}

struct entry *submit_own(struct core *core, const struct owner *owner, JobSpec *spec,
                         struct error *err)
{
    if (check_room(core, spec->n_parts, 0, err) < 0)
        return NULL;
    return job_find(
        core, accept_job(core, owner, spec, NULL, hold_of(spec, spec), &(struct task_set){0}, 0));
}

/* The priority and the nice value that the filter gave, which need no operator. */
static const JobSpec *granted_by_filter(struct core *core, const JobSpec *asked,
                                        const JobSpec *spec)
{
    JobSpec *granted = MESSAGE_NEW(&core->scratch, job_spec);
    granted->priority = spec->priority != asked->priority ? spec->priority : 0;
    granted->nice = spec->nice != asked->nice ? spec->nice : 0;
    return granted;
}

static int submit_anew(struct core *core, struct call *call, struct error *err)
{
    static const Payload no_payload = PAYLOAD__INIT;
    const Submit *submit = call->request->submit;
    const FilterAnswer *filtered = core->filtered;
    const JobSpec *wanted = filtered ? filtered->spec : submit->spec;
    const Payload *payload = filtered && filtered->payload ? filtered->payload
                             : submit->payload             ? submit->payload
                                                           : &no_payload;
    const Caller *caller = call->origin->caller;
    if (filter_check(core, err) < 0)
        return -1;
    if (!wanted)
        return fail(err, ERR_INVALID, "the request describes no job");
    if (submit_check_sizes(core, wanted, payload, err) < 0 ||
        check_form(wanted, payload, err) < 0 ||
        replicas_check_form(wanted, &call->warnings, err) < 0)
        return -1;
    if (filter_is_due(core))
        return filter_ask(core, call);

    JobSpec *spec = admit_draft(wanted, &core->scratch);
    if (!filtered)
        spec->admin_comment = "";
    if (spec->form != JOB_SPEC__FORM__BATCH)
        spec->requeue = JOB_SPEC__REQUEUE__NO;
    else if (spec->requeue == JOB_SPEC__REQUEUE__DEFAULT)
        spec->requeue = settings_of(core)->requeue_by_default || spec->replicas
                            ? JOB_SPEC__REQUEUE__YES
                            : JOB_SPEC__REQUEUE__NO;

    if (admit_fields(call, spec, granted_by_filter(core, submit->spec, spec), err) < 0 ||
        mail_admit(core, call, spec, err) < 0 ||
        admit_partitions(core, call, caller->user, spec, err) < 0 ||
        depend_validate(core, NULL, spec->dependency, err) < 0)
        return -1;
    const struct owner *owner =
        owner_intern(core, caller->uid, caller->gid, caller->user, spec->account);
    if (admit_job(core, owner, spec, spec->hold && !submit->test_only, &call->warnings, err) < 0)
        return -1;

    struct task_set tasks = {0};
    uint32_t throttle = 0;
    uint64_t array_size = settings_of(core)->limits.array_size;
    if (*spec->array && task_set_parse(&tasks, spec->array, array_size, &throttle, err) < 0)
        return -1;
    if (spec->replicas)
        vec_push(&tasks.ranges, (struct task_range){0, spec->replicas - 1, 1});
    int result = check_room(core, spec->n_parts, task_set_count(&tasks), err);
    if (result == 0)
        result = budgets_admit(core, owner, spec, MAX(task_set_count(&tasks), 1), NULL, err);
    if (result == 0) {
        Submitted *submitted = call->reply->submitted = MESSAGE_NEW(&core->scratch, submitted);
        submitted->cluster = settings_of(core)->cluster_name;
        if (submit->test_only) {
            submitted->forecast = forecast(core, owner, spec);
            submitted->id = submitted->forecast->id;
        } else {
            submitted->id = accept_job(core, owner, spec, payload, hold_of(submit->spec, spec),
                                       &tasks, throttle);
        }
    }
    task_set_free(&tasks);
    return result;
}

int handle_submit(struct core *core, struct call *call, struct error *err)
{
    int replayed = submit_key_replay(core, call, err);
    if (replayed)
        return MIN(replayed, 0);
    if (submit_anew(core, call, err) < 0)
        return -1;
    if (call->reply->submitted)
        submit_key_keep(core, call);
    return 0;
}
