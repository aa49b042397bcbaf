#include "core/replicas.h"

#include "core/admit.h"
#include "core/array.h"
#include "core/jobs.h"
#include "core/outbox.h"
#include "model/pattern.h"

enum {
    MOST_REPLICAS = 1024,
    LONGEST_BACK_OFF = 5 * MINUTE,
    STEADY_RUN = 10 * MINUTE, /* an attempt that lasts this long wipes out earlier crashes */
    LOOKS_IN_A_WAIT = 20,
};

/* ---- Submission ---- */

static bool is_shared_by_replicas(const char *pattern)
{
    struct buf paths[2] = {0};
    for (uint32_t i = 0; i < ARRAY_LEN(paths); i++) {
        JobRecord job = JOB_RECORD__INIT;
        job.array_id = 1;
        job.array_task = i;
        job.id = 1 + i;
        pattern_expand(&paths[i], pattern, "/", &(struct pattern_context){.job = &job});
    }
    bool is_shared = strcmp(buf_text(&paths[0]), buf_text(&paths[1])) == 0;
    buf_free(&paths[0]);
    buf_free(&paths[1]);
    return is_shared && *pattern && strncmp(pattern, "/dev/", strlen("/dev/")) != 0;
}

int replicas_check_form(const JobSpec *spec, struct warnings *warnings, struct error *err)
{
    if (!spec->replicas && (spec->min_replicas || spec->relax_on_failure))
        return fail(err, ERR_INVALID, "%s needs --replicas",
                    spec->min_replicas ? "--min-replicas" : "--on-failure=relax");
    if (!spec->replicas)
        return 0;
    if (spec->form != JOB_SPEC__FORM__BATCH || spec->n_parts > 1 || *spec->array)
        return fail(err, ERR_INVALID, "--replicas is for a batch job of one part, and no --array");
    if (spec->replicas > MOST_REPLICAS)
        return fail(err, ERR_LIMIT, "a job has at most %d replicas, not %u", MOST_REPLICAS,
                    spec->replicas);
    if (spec->min_replicas > spec->replicas)
        return fail(err, ERR_INVALID, "--min-replicas=%u is more than --replicas=%u",
                    spec->min_replicas, spec->replicas);
    const char *logs[] = {spec->process->output, spec->process->error};
    for (size_t i = 0; spec->replicas > 1 && i < ARRAY_LEN(logs); i++)
        if (is_shared_by_replicas(logs[i]))
            warnings_add(warnings, "the replicas will all write to %s: put %%a in the name",
                         logs[i]);
    return 0;
}

int replicas_admit(struct core *core, const struct owner *owner, const JobSpec *spec,
                   struct warnings *warnings, struct error *err)
{
    if (!spec->replicas)
        return 0;
    struct spread *spread =
        spread_create(core->sched, owner, spec, spec->replicas, (struct leeway){.waited = FOREVER});
    int result = spread_admit(spread, warnings, err);
    spread_destroy(spread);
    return result;
}

void replicas_split(struct core *core, struct entry *bundle)
{
    uint32_t count = bundle->spec->replicas;
    for (uint32_t replica = 1; replica <= count; replica++)
        if (job_is_bundle(bundle) && task_set_has(&bundle->member->tasks, replica % count))
            array_split_task(core, bundle, replica % count);
}

/* ---- Losses ---- */

static bool is_crash(JobState state)
{
    return state == JOB_STATE__FAILED || state == JOB_STATE__OUT_OF_MEMORY;
}

void replicas_note_stop(struct core *core, struct entry *entry)
{
    if (!entry->spec->replicas)
        return;
    bool is_lost = entry->state != JOB_STATE__COMPLETED && entry->state != JOB_STATE__TIMEOUT &&
                   !entry->run->cancelled_by_user;
    if (is_lost && spec_unpack(entry->spec, &core->scratch)->requeue == JOB_SPEC__REQUEUE__YES)
        entry->run->requeue_follows = true;
    replicas_review(core, entry);
}

/* None after a first crash, and then 1, 2, 4 seconds and so on. */
void replicas_back_off(struct core *core, struct entry *entry)
{
    if (!entry->spec->replicas)
        return;
    struct member *member = entry->member;
    if (core->now - entry->job.start_time >= STEADY_RUN || entry->state == JOB_STATE__REQUEUED)
        member->crashes = 0;
    member->restart_time = 0;
    if (entry->ending || !is_crash(entry->state) || ++member->crashes < 2)
        return;
    seconds delay = (seconds)1 << MIN(member->crashes - 2, 30);
    member->restart_time = core->now + MIN(delay, LONGEST_BACK_OFF);
}

/* ---- Turns ---- */

void replicas_review(struct core *core, const struct entry *entry)
{
    if (!entry->spec->replicas || entry->member->array->review_is_due)
        return;
    entry->member->array->review_is_due = true;
    list_each (member, &entry->member->array->queued, struct member, queued)
        vec_push(&core->to_review, member->entry->job.id);
}

/* The one that has the turn, or NULL. */
static struct entry *turn_holder(const struct core *core, const struct array *array)
{
    struct entry *holder = array->turn ? job_find(core, array->turn) : NULL;
    return holder && job_is_waiting(holder) ? holder : NULL;
}

static bool may_break_rules(const struct entry *entry, const JobSpec *spec)
{
    return spec->relax_on_failure && entry->attempt;
}

static seconds waiting_since(const struct core *core, const struct entry *entry)
{
    return entry->job.eligible_time ? MIN(entry->job.eligible_time, core->now) : core->now;
}

static struct spread *survey_after(struct core *core, const struct entry *entry,
                                   const JobSpec *spec, seconds waited)
{
    const struct array *array = entry->member->array;
    struct leeway leeway = {may_break_rules(entry, spec), waited};
    struct spread *spread =
        spread_create(core->sched, entry->job.owner, spec, array->unfinished, leeway);
    list_each (member, &array->all, struct member, all)
        if (job_is_running(member->entry) && member->entry->job.allocation)
            spread_add(spread, member->entry->job.allocation);
    return spread;
}

static struct spread *survey(struct core *core, const struct entry *entry, const JobSpec *spec)
{
    return survey_after(core, entry, spec, core->now - waiting_since(core, entry));
}

static void stop_holding_out(const struct core *core, struct group_holdout *holdout)
{
    seconds stretch = MAX(MIN(core->now, holdout->until) - holdout->since, 0);
    *holdout = (struct group_holdout){.before = holdout->before + stretch};
}

static bool waits_only_by_choice(struct core *core, const struct entry *entry, const JobSpec *spec,
                                 struct spread *spread)
{
    struct sketch *sketch = sketch_present(core->sched);
    bool is_held = spread_find_hold(spread, sketch, &core->scratch).rule;
    if (is_held) {
        struct spread *impatient = survey_after(core, entry, spec, FOREVER);
        is_held = !spread_find_hold(impatient, sketch, &core->scratch).rule;
        spread_destroy(impatient);
    }
    sketch_destroy(sketch);
    return is_held;
}

/* Nothing tells a service when room is freed in a domain that is closed to it, so it looks from
 * time to time. Returns when to look next. */
static seconds watch_holdout(struct core *core, const struct entry *entry, const JobSpec *spec,
                             struct spread *spread)
{
    struct group_holdout *holdout = &entry->member->array->holdout;
    stop_holding_out(core, holdout);
    seconds patience = spread_patience(spread), end = waiting_since(core, entry) + patience;
    if (patience == FOREVER)
        return FOREVER;
    if (waits_only_by_choice(core, entry, spec, spread))
        *holdout = (struct group_holdout){holdout->before, core->now, end};
    return MIN(end, core->now + DIV_CEIL(patience, LOOKS_IN_A_WAIT));
}

/* For a replica that starts. Those behind it have waited for the same reason. */
static seconds settle_holdout(const struct core *core, const struct entry *entry)
{
    struct array *array = entry->member->array;
    stop_holding_out(core, &array->holdout);
    seconds wait = array->holdout.before;
    if (array->waiting == 1)
        array->holdout.before = 0;
    return wait;
}

static void close_nodes(struct spread *spread, JobSpec *spec, struct arena *arena)
{
    struct bitset closed = {0};
    spread_close(spread, &closed);
    spec->parts[0]->closed_nodes = bitset_text(&closed, arena);
    bitset_free(&closed);
}

/* Adopting it afresh would cost it its pledge, so one that the rules still allow is left alone. */
static void confine(struct core *core, struct entry *entry, seconds *wakeup)
{
    JobSpec *spec = spec_unpack(entry->spec, &core->scratch);
    struct spread *spread = survey(core, entry, spec);
    const struct allocation *pledged = sched_pledged(&entry->job);
    bool stands = pledged && spread_allows(spread, pledged);
    if (!stands)
        close_nodes(spread, spec, &core->scratch);
    seconds next_look = watch_holdout(core, entry, spec, spread);
    *wakeup = MIN(*wakeup, next_look);
    spread_destroy(spread);
    if (stands)
        return;
    if (pledged)
        job_changed(core, entry);
    seconds held_out = sched_topology_wait(core->sched, &entry->job);
    sched_dequeue(core->sched, &entry->job);
    sched_forget(core->sched, &entry->job);
    entry->job.may_break_rules = may_break_rules(entry, spec);
    sched_adopt(core->sched, &entry->job, spec);
    sched_add_topology_wait(&entry->job, held_out);
}

Reason replicas_steer(struct core *core, struct entry *entry, Reason obstacle, seconds *wakeup)
{
    if (!entry->spec->replicas)
        return obstacle;
    struct array *array = entry->member->array;
    array->review_is_due = false;
    const struct entry *holder = turn_holder(core, array);
    if (obstacle || !entry->spec->has_group_rules) {
        if (holder == entry) {
            array->turn = 0;
            stop_holding_out(core, &array->holdout);
            replicas_review(core, entry);
        }
        return obstacle;
    }
    if (holder && holder != entry) {
        /* One that may break the rules does not wait behind one that may not. But it leaves a
         * pledge alone, or it could be that pledge's victim again and again. */
        bool overtakes = entry->attempt && !holder->attempt && !sched_pledged(&holder->job) &&
                         spec_unpack(entry->spec, &core->scratch)->relax_on_failure;
        if (!overtakes)
            return REASON__PRIORITY;
        vec_push(&core->to_review, holder->job.id);
    }
    array->turn = entry->job.id;
    confine(core, entry, wakeup);
    return REASON__NONE;
}

bool replicas_confirm(struct core *core, struct decision *decision, int *budget)
{
    struct entry *entry = CONTAINER_OF(decision->job, struct entry, job);
    if (!entry->spec->has_group_rules)
        return true;
    struct spread *spread = survey(core, entry, spec_unpack(entry->spec, &core->scratch));
    bool is_allowed = spread_allows(spread, decision->allocation);
    if (is_allowed) {
        spread_improve(spread, decision);
        struct buf relaxed = {0};
        buf_puts(&relaxed, decision->relaxed);
        spread_name_broken(spread, decision->allocation, &relaxed);
        decision->relaxed = arena_take(&core->scratch, &relaxed);
        seconds held_out = decision->topology_wait + settle_holdout(core, entry);
        decision->topology_wait = MIN(held_out, core->now - waiting_since(core, entry));
    } else {
        allocation_destroy(decision->allocation);
        replicas_review(core, entry);
    }
    spread_destroy(spread);
    *budget -= (int)core->hosts.count; /* with the review of the next, a microsecond a node */
    return is_allowed;
}

/* ---- Questions ---- */

const struct entry *replicas_ahead_of(const struct core *core, const struct entry *entry)
{
    if (!entry->spec->replicas || !job_is_waiting(entry) || entry->reason != REASON__PRIORITY)
        return NULL;
    return turn_holder(core, entry->member->array);
}

void replicas_describe_wait(struct core *core, const struct entry *entry, JobRecord *record,
                            struct arena *arena)
{
    if (!entry->spec->has_group_rules || !job_is_waiting(entry))
        return;
    const struct array *array = entry->member->array;
    if (array->holdout.until && array->turn == entry->job.id)
        record->start_time = MIN(record->start_time ?: FOREVER, array->holdout.until);
    const struct entry *holder = replicas_ahead_of(core, entry);
    if (!holder || holder->reason)
        return;
    struct outlook outlook = sched_outlook(core->sched, &holder->job, arena);
    if (outlook.reason == REASON__RESOURCES)
        return;
    record->reason = outlook.reason;
    record->reason_detail = outlook.detail;
    record->breach = outlook.breach;
}

const JobSpec *replicas_confine(struct core *core, const struct entry *entry, const JobSpec *spec,
                                struct arena *arena)
{
    if (!spread_is_ruled(spec))
        return spec;
    JobSpec *confined = admit_draft(spec, arena);
    struct spread *spread = survey(core, entry, spec);
    close_nodes(spread, confined, arena);
    spread_destroy(spread);
    return confined;
}

struct spread_hold replicas_find_hold(struct core *core, const struct entry *entry,
                                      struct arena *arena)
{
    if (!entry->spec->has_group_rules)
        return (struct spread_hold){0};
    struct spread *spread = survey(core, entry, spec_unpack(entry->spec, arena));
    struct sketch *sketch = sketch_present(core->sched);
    struct spread_hold hold = spread_find_hold(spread, sketch, arena);
    sketch_destroy(sketch);
    spread_destroy(spread);
    return hold;
}
