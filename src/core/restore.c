/* Rebuilding the core from stored records, under a configuration that may have changed. */
#include "base/text.h"
#include "core/array.h"
#include "core/controllers.h"
#include "core/depend.h"
#include "core/finish.h"
#include "core/hold.h"
#include "core/hooks/hooks.h"
#include "core/jobs.h"
#include "core/labels.h"
#include "core/lessons.h"
#include "core/measured/idle.h"
#include "core/measured/meter.h"
#include "core/metrics.h"
#include "core/nodes.h"
#include "core/outbox.h"
#include "core/partitions.h"
#include "core/past_starts.h"
#include "core/pods/pods.h"
#include "core/preempt.h"
#include "core/receipts.h"
#include "core/reservations.h"
#include "core/roster/accounts.h"
#include "core/run.h"
#include "core/steps/step.h"
#include "core/submit_keys.h"
#include "core/suspend.h"
#include "core/tokens.h"
#include "core/uplinks.h"
#include "core/usage.h"
#include "core/watch.h"

static void note_damage(struct core *core, const char *what)
{
    if (!core->damage)
        core->damage = xstrdup(what);
}

static void restore_node(struct core *core, const NodeRecord *record)
{
    struct host *host = host_find(core, record->name);
    if (!host)
        return;
    /* As in Slurm, a node that the files drain or mark down is so again at each start. */
    NodeRecord draft = *record;
    if (host->node->start != NODE_STARTS_UP && !draft.drain && !draft.down) {
        draft.drain = true;
        draft.reason = host->record->reason;
        draft.reason_user = host->record->reason_user;
        draft.reason_time = host->record->reason_time;
    }
    host_set_record(core, host, &draft);
    link_remove(&host->changed);
    if (record->n_labels || record->sets_features)
        labels_outdate(core);
}

/* The tasks of an array were stored with a copy each, and share one again. */
static struct spec *share_spec(struct core *core, const JobRecord *record, struct spec *spec)
{
    const struct array *array = record->array_id ? array_find(core, record->array_id) : NULL;
    struct spec *known =
        array ? LIST_FIRST_ITEM(&array->all, struct member, all)->entry->spec : NULL;
    if (!known || known->length != spec->length ||
        memcmp(spec_bytes(known, &core->scratch).data, spec->bytes, spec->length) != 0)
        return spec_condense(core, record->uid, spec);
    spec_release(spec);
    known->references++;
    return known;
}

static void restore_member(struct core *core, struct entry *entry, const JobRecord *record)
{
    struct task_set tasks = {0};
    struct error ignored;
    if (*record->array_tasks)
        task_set_parse(&tasks, record->array_tasks, JOB_ID_MOST, NULL, &ignored);
    entry->array_task = record->array_task;
    array_join(core, entry, record->array_id, &tasks);
    entry->member->crashes = record->crashes;
    entry->member->restart_time = record->restart_time;
    if (!record->end_time || entry->member->array->members == 1)
        entry->member->array->throttle = record->array_throttle;
}

static void restore_run(struct run *run, const JobRecord *record)
{
    run->script_running = record->script_running;
    run->script_state = record->script_state;
    run->requeue_follows = record->requeue_follows;
    run->hold_on_requeue = record->hold_on_requeue;
    run->cancelled_by_user = record->cancelled_by_user;
    run->cancelled_by = record->cancelled_by;
    run->exit_code = record->exit_code;
    run->exit_signal = record->exit_signal;
    run->derived_exit_code = record->derived_exit_code;
    run->derived_exit_signal = record->derived_exit_signal;
    run->shared_uplink = record->shared_uplink;
    run->next_step = record->next_step;
    run->had_interactive_step = record->had_interactive_step;
    run->master_port = (uint16_t)record->master_port;
    run->eviction = (struct eviction){record->preempted_by, record->preempt_requeues,
                                      record->preempt_time, record->preempt_deadline};
    run->failure = *record->reason_detail ? xstrdup(record->reason_detail) : NULL;
    run->span = xstrdup(record->span);
    run->relaxed = *record->relaxed ? xstrdup(record->relaxed) : NULL;
    run->topology_wait = record->topology_wait;
    metrics_restore(run, record);
    if (record->script_usage)
        message_pack_onto(&run->script_usage, record->script_usage);
}

/* Whatever it left on nodes that still exist is stale, and is killed when they say Hello. It
 * ends only when all jobs are back, since its end may split an array and so take a new id. */
static void restore_homeless(struct core *core, struct entry *entry, JobRecord *record,
                             const JobSpec *spec, const struct error *err)
{
    outbox_log(core, "job %u cannot go on: %s", record->id, err->message);
    if (job_is_running(entry)) {
        record->state = entry->state = JOB_STATE__NODE_FAIL;
        record->reason = entry->reason = REASON__NODE_DOWN;
        record->reason_detail = arena_strdup(&core->scratch, err->message);
        record->requeue_follows = spec->requeue == JOB_SPEC__REQUEUE__YES;
    }
    if (record->script_running)
        record->script_state = JOB_STATE__CANCELLED;
    record->script_running = false;
    vec_push(&core->homeless, message_copy(&outbox_of(core)->arena, record));
}

static void restore_unfinished(struct core *core, struct entry *entry, JobRecord *record,
                               const JobSpec *spec)
{
    bool waits = job_is_waiting(entry);
    entry->job.time_limit = waits ? spec->time_limit : record->time_limit;
    sched_adopt(core->sched, &entry->job, spec);
    if (job_is_pods(entry))
        pods_job_restored(core, entry, spec);
    else if (spec->form != JOB_SPEC__FORM__BATCH)
        watch_expect_client(core, entry);
    if (waits) {
        entry->job.start_time = 0;
        depend_set(core, entry, record->dependency);
        preempt_recall_pledge(core, entry, record);
        return;
    }

    struct error err;
    struct allocation *allocation = allocation_from_record(record, core->cluster, &err);
    if (!allocation) {
        restore_homeless(core, entry, record, spec, &err);
        return;
    }
    sched_keep_priority(core->sched, &entry->job, record->priority);
    suspend_restore(core, entry, record);
    run_create(core, entry, allocation);
    restore_run(entry->run, record);
    meter_restore(core, entry->run, record);
    idle_restore(core, entry, record);
    uplinks_join(core, entry);
    preempt_recall_victim(core, entry);
    run_set_timer(core, entry);
}

static void restore_job(struct core *core, const JobRecord *stored)
{
    JobRecord record = *stored;
    JobSpec *message;
    struct spec *spec = spec_from_bytes(record.spec, &core->scratch, &message);
    if (!spec) {
        note_damage(core, arena_printf(&core->scratch, "the description of job %u", record.id));
        return;
    }
    const struct owner *owner =
        owner_intern(core, record.uid, record.gid, record.user, record.account);
    struct entry *entry = job_add(core, record.id, share_spec(core, &record, spec), owner);
    entry->job.submit_time = record.submit_time;
    entry->job.eligible_time = record.eligible_time;
    entry->job.start_time = record.start_time;
    entry->payload = record.payload;
    entry->attempt = record.attempt;
    entry->job.is_rerun = record.attempt;
    entry->state = record.state;
    entry->reason = record.reason;
    entry->hold = record.hold;
    entry->node_failures = record.node_failures;
    if (record.array_id)
        restore_member(core, entry, &record);
    if (record.end_time)
        finish_keep_record(core, entry, &record, PHASE_WAITING);
    else
        restore_unfinished(core, entry, &record, message);
}

static void restore_step(struct core *core, const StepRecord *record)
{
    struct entry *entry = record->key ? job_find(core, record->key->job) : NULL;
    if (!entry || !entry->run || entry->attempt != record->key->attempt) {
        /* Its job lost its nodes. */
        Batch *batch = batch_of(core);
        StepRecord *ended = message_copy(&core->outbox->arena, record);
        ended->state = JOB_STATE__NODE_FAIL;
        ended->end_time = core->now;
        MESSAGE_APPEND(&core->outbox->arena, batch, steps, ended);
        outbox_release_payload(core, record->payload);
        return;
    }
    struct step *step = step_create(entry, record);
    bitset_parse(&step->unreported, record->unreported, record->n_grants);
    step->was_stopped = record->state != JOB_STATE__RUNNING;
    watch_expect_client(core, entry);
}

static void restore_entry(struct core *core, const Entry *entry)
{
    static const struct {
        const char *name;
        void (*restore)(struct core *core, const Entry *entry);
    } families[] = {
        {OVERRIDE_FAMILY, override_restore},     {RESERVATION_FAMILY, reservation_restore},
        {USAGE_FAMILY, usage_restore},           {TOKEN_FAMILY, token_restore},
        {SUBMIT_KEY_FAMILY, submit_key_restore}, {CONTROLLERS_FAMILY, controllers_restore},
        {PAST_START_FAMILY, past_start_restore},
    };
    /* Any message reads as an empty one, whose fields are all unknown. */
    if (!MESSAGE_UNPACK(&core->scratch, empty, entry->value.data, entry->value.len)) {
        note_damage(core, arena_printf(&core->scratch, "the %s '%s'", entry->family, entry->name));
        return;
    }
    for (size_t i = 0; i < ARRAY_LEN(families); i++) {
        if (text_equal(entry->family, families[i].name)) {
            families[i].restore(core, entry);
            return;
        }
    }
    if (!hooks_restore(core, entry) && !pods_restore(core, entry))
        accounts_restore(core, entry);
}

void core_restore(struct core *core, const Batch *batch)
{
    if (batch->counters) {
        core->counters.next_job_id = MAX(core->counters.next_job_id, batch->counters->next_job_id);
        core->counters.next_payload_id = batch->counters->next_payload_id;
        core->counters.jobs_retired_until = batch->counters->jobs_retired_until;
        core->counters.receipts_expired_until = batch->counters->receipts_expired_until;
        core->sequence = batch->sequence;
        core->counters.last_errand_id = batch->counters->last_errand_id;
        core->counters.last_trigger_id = batch->counters->last_trigger_id;
        core->counters.is_restored = batch->counters->is_restored;
    }
    for (size_t i = 0; i < batch->n_entries; i++)
        restore_entry(core, batch->entries[i]);
    if (batch->n_nodes || batch->n_jobs)
        pods_settle(core);
    for (size_t i = 0; i < batch->n_nodes; i++)
        restore_node(core, batch->nodes[i]);
    for (size_t i = 0; i < batch->n_receipts; i++)
        receipt_restore(core, batch->receipts[i]);
    if (batch->n_jobs)
        labels_settle(core);
    for (size_t i = 0; i < batch->n_jobs; i++) {
        restore_job(core, batch->jobs[i]);
        arena_reset(&core->scratch);
    }
    for (size_t i = 0; i < batch->n_steps; i++)
        restore_step(core, batch->steps[i]);
}

void core_restore_failure(struct core *core, job_id id)
{
    bitset_add(&core->failed, id);
}

/* What an old copy of the state has as waiting or running may have run to its end since, and only
 * people can tell. The agents kill whatever they still hold, on learning of the new incarnation. */
static void hold_every_job(struct core *core)
{
    vec_each (host, &core->hosts)
        host_lose_jobs(core, *host);
    vec_each (slot, &core->slots)
        if (slot->entry && !slot->entry->ending && !slot->entry->hold)
            hold_set(core, slot->entry, JOB_RECORD__HOLD__BY_RESTORE);
    outbox_log(core,
               "the state was restored from a copy: its %zu unfinished jobs are held, since they "
               "may have run, and new ids start at %u",
               core->unfinished_jobs, core->counters.next_job_id);
    core->counters.is_restored = false;
    batch_of(core);
}

void core_restore_done(struct core *core)
{
    bool is_taught = pods_settle(core);
    is_taught |= labels_settle(core);
    sched_follow_roster(core->sched);
    sched_catch_up(core->sched);
    if (!is_taught)
        lessons_teach(core);
    vec_each (slot, &core->slots) {
        if (slot->entry && job_is_waiting(slot->entry)) {
            /* It may wait for a job of a higher id, which was not there when it was restored. */
            depend_watch_targets(core, slot->entry);
            vec_push(&core->to_review, slot->id);
        }
    }
    hooks_follow_cluster(core);
    vec_each (record, &core->homeless)
        finish_conclude(core, job_find(core, (*record)->id), *record);
    vec_free(&core->homeless);
    if (core->counters.is_restored)
        hold_every_job(core);
    core_settle(core);
}

const char *core_damage(const struct core *core)
{
    return core->damage;
}
