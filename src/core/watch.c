#include "core/watch.h"

#include "core/array.h"
#include "core/depend.h"
#include "core/describe.h"
#include "core/finish.h"
#include "core/hooks/hooks.h"
#include "core/jobs.h"
#include "core/outbox.h"
#include "core/pods/pods.h"
#include "core/steps/step.h"

struct watch {
    job_id id;
    VEC(job_id) dependents;
    struct list waiters;
    struct timer abandoned;
};

/* A client's request that has not had its final reply: an Await, or a StartStep that is parked. */
struct waiter {
    struct origin origin;
    Request *request;
    ProtobufCBinaryData shape; /* of a parked step: all that bears on its placement */
    struct watch *watch;
    struct link link;
    struct arena arena;
};

static void on_abandoned(struct core *core, struct timer *timer);

static struct watch *watch_find(const struct core *core, job_id id)
{
    return map_get(&core->watches, &id, sizeof id);
}

static struct watch *watch_of(struct core *core, job_id id)
{
    struct watch *watch = watch_find(core, id);
    if (!watch) {
        watch = NEW(struct watch);
        watch->id = id;
        watch->abandoned.fire = on_abandoned;
        map_put(&core->watches, &watch->id, sizeof watch->id, watch);
    }
    return watch;
}

static void watch_destroy(struct core *core, struct watch *watch)
{
    timer_set(core, &watch->abandoned, FOREVER);
    vec_free(&watch->dependents);
    free(watch);
}

static void watch_drop_if_idle(struct core *core, job_id id)
{
    struct watch *watch = watch_find(core, id);
    if (watch && !watch->dependents.count && list_is_empty(&watch->waiters) &&
        !heap_holds(&watch->abandoned.node))
        watch_destroy(core, map_remove(&core->watches, &id, sizeof id));
}

void watch_add_dependent(struct core *core, job_id target, job_id dependent)
{
    struct watch *watch = watch_of(core, target);
    if (!watch->dependents.count || vec_last(&watch->dependents) != dependent)
        vec_push(&watch->dependents, dependent);
}

/* ---- Clients ---- */

static struct waiter *waiter_add(struct core *core, struct call *call, job_id id)
{
    struct waiter *waiter = NEW(struct waiter);
    const struct origin *origin = call->origin;
    waiter->origin = (struct origin){
        .client = origin->client,
        .caller = message_copy(&waiter->arena, origin->caller),
        .host = origin->host ? arena_strdup(&waiter->arena, origin->host) : NULL,
    };
    waiter->request = message_copy(&waiter->arena, call->request);
    waiter->watch = watch_of(core, id);
    list_append(&waiter->watch->waiters, &waiter->link);
    map_put(&core->waiters, &waiter->origin.client, sizeof(peer_id), waiter);
    call->deferred = true;
    return waiter;
}

static void waiter_detach(struct core *core, struct waiter *waiter)
{
    map_remove(&core->waiters, &waiter->origin.client, sizeof(peer_id));
    link_remove(&waiter->link);
}

static void waiter_destroy(struct waiter *waiter)
{
    arena_free(&waiter->arena);
    free(waiter);
}

static const Await *await_of(const struct waiter *waiter)
{
    return waiter->request->body_case == REQUEST__BODY_AWAIT ? waiter->request->await : NULL;
}

static JobRecord *worst_task(struct core *core, const struct array *array)
{
    size_t failed = bitset_next(&array->failed, 0);
    struct entry *worst = LIST_FIRST_ITEM(&array->all, struct member, all)->entry;
    JobRecord *record = describe_job(core, worst, 0, &core->scratch);
    for (; failed != BITSET_END; failed = bitset_next(&array->failed, failed + 1)) {
        struct entry *entry = array_find_task(array, (uint32_t)failed);
        if (!entry || entry == worst)
            continue;
        JobRecord *other = describe_job(core, worst = entry, 0, &core->scratch);
        if (record->state == JOB_STATE__COMPLETED || other->exit_code > record->exit_code)
            record = other;
    }
    /* The tasks that failed may all have been retired. */
    if (record->state == JOB_STATE__COMPLETED &&
        (bitset_next(&array->failed, 0) != BITSET_END || bitset_has(&core->failed, array->id))) {
        record->state = JOB_STATE__FAILED;
        record->exit_code = 1;
    }
    return record;
}

/* Fills the reply if what is awaited has happened. `ended` is the step that has just done so. */
static bool answer(struct core *core, const Await *await, const StepRecord *ended, Reply *reply)
{
    struct arena *arena = &core->scratch;
    const struct array *array = array_find(core, await->key->job);
    if (array && await->until == AWAIT__UNTIL__JOB_ENDED) {
        if (!array->unfinished)
            MESSAGE_APPEND(arena, reply, jobs, worst_task(core, array));
        return !array->unfinished;
    }

    struct entry *entry = job_find(core, await->key->job);
    if (!entry ||
        (await->until == AWAIT__UNTIL__JOB_STARTED &&
         (job_is_waiting(entry) || hooks_are_preparing(core, entry))) ||
        (await->until == AWAIT__UNTIL__JOB_ENDED && !entry->ending) ||
        (await->until == AWAIT__UNTIL__STEP_ENDED && step_find(entry, await->key)))
        return false;
    MESSAGE_APPEND(arena, reply, jobs, describe_job(core, entry, WITH_SPEC, arena));
    if (ended && ended->key->step == await->key->step)
        MESSAGE_APPEND(arena, reply, steps, (StepRecord *)ended);
    return true;
}

int handle_await(struct core *core, struct call *call, struct error *err)
{
    const Await *await = call->request->await;
    if (!await->key)
        return fail(err, ERR_INVALID, "the request names no job");
    const struct entry *entry = job_find(core, await->key->job);
    bool whole_array = await->until == AWAIT__UNTIL__JOB_ENDED && !await->attend &&
                       array_find(core, await->key->job);
    if (!entry && !whole_array)
        return fail_no_such_job(err);
    if (await->attend && job_check_owner(core, call, entry, err) < 0)
        return -1;
    if (!answer(core, await, NULL, call->reply))
        waiter_add(core, call, entry ? entry->job.id : await->key->job);
    return 0;
}

void watch_park(struct core *core, struct call *call, const struct entry *entry)
{
    struct waiter *waiter = waiter_add(core, call, entry->job.id);
    StartStep shape = *call->request->start_step;
    StepSpec spec = *shape.spec;
    spec.process = NULL;
    spec.name = spec.submit_line = "";
    shape.spec = &spec;
    shape.payload = NULL;
    waiter->shape = message_pack(&waiter->arena, &shape);
}

static bool answer_waiter(struct core *core, const struct waiter *waiter, const StepRecord *ended)
{
    const Await *await = await_of(waiter);
    Reply reply = REPLY__INIT;
    if ((ended && await->key->step != ended->key->step) || !answer(core, await, ended, &reply))
        return false;
    outbox_effect(core, EFFECT_REPLY, waiter->origin.client, &reply, 0);
    return true;
}

/* A script may start thousands of like steps at once. When one must wait, so must the rest. */
static bool retry_parked(struct core *core, struct waiter *waiter, struct map *blocked)
{
    const ProtobufCBinaryData *shape = &waiter->shape;
    if (map_get(blocked, shape->data, shape->len))
        return false;
    if (step_retry(core, &waiter->origin, waiter->request))
        return true;
    map_put(blocked, shape->data, shape->len, waiter);
    return false;
}

static void serve_waiters(struct core *core, struct watch *watch, const StepRecord *ended)
{
    struct map blocked = {0};
    list_each (waiter, &watch->waiters, struct waiter, link) {
        if (await_of(waiter) ? answer_waiter(core, waiter, ended)
                             : retry_parked(core, waiter, &blocked)) {
            waiter_detach(core, waiter);
            waiter_destroy(waiter);
        }
    }
    map_free(&blocked);
}

/* ---- Jobs and steps that exist for a client ---- */

static seconds patience(const struct core *core)
{
    return MAX(settings_of(core)->node_timeout, (seconds)MINUTE);
}

static bool needs_client(const struct entry *entry)
{
    return entry->spec->form == JOB_SPEC__FORM__ONE_STEP ||
           entry->spec->form == JOB_SPEC__FORM__ALLOCATION;
}

static void expect_client(struct core *core, struct watch *watch)
{
    timer_set(core, &watch->abandoned, core->now + patience(core));
}

/* A script's new step must not put off the end of an older one that nobody attends. */
void watch_expect_client(struct core *core, const struct entry *entry)
{
    struct watch *watch = watch_of(core, entry->job.id);
    if (needs_client(entry) || !heap_holds(&watch->abandoned.node))
        expect_client(core, watch);
}

void watches_postpone(struct core *core, seconds delay)
{
    map_each (known, &core->watches)
        timer_postpone(core, &((struct watch *)known->value)->abandoned, delay);
}

/* With no step: whether the job itself is attended. */
static bool is_attended(const struct watch *watch, const struct step *step)
{
    list_each (waiter, &watch->waiters, struct waiter, link) {
        const Await *await = await_of(waiter);
        if (await && await->attend &&
            (!step || (await->until == AWAIT__UNTIL__STEP_ENDED &&
                       await->key->step == step->record->key->step)))
            return true;
    }
    return false;
}

/* The sruns inside an salloc share its terminal, and do not say the line again. */
bool watch_tell_attendants(struct core *core, const struct entry *entry, const char *line)
{
    const struct watch *watch = watch_find(core, entry->job.id);
    if (!watch)
        return false;
    Reply reply = REPLY__INIT;
    reply.provisional = true;
    reply.notices = &line;
    reply.n_notices = 1;
    bool is_srun = entry->spec->form == JOB_SPEC__FORM__ONE_STEP, was_told = false;
    list_each (waiter, &watch->waiters, struct waiter, link) {
        const Await *await = await_of(waiter);
        if (await && await->attend &&
            (await->until != AWAIT__UNTIL__STEP_ENDED || (is_srun && !await->key->step))) {
            outbox_effect(core, EFFECT_REPLY, waiter->origin.client, &reply, 0);
            was_told = true;
        }
    }
    return was_told;
}

static void stop_unattended_steps(struct core *core, struct watch *watch, const struct run *run)
{
    seconds next = FOREVER;
    vec_each (step, &run->steps) {
        seconds due = (*step)->record->start_time + patience(core);
        if (due > core->now)
            next = MIN(next, due);
        else if (!is_attended(watch, *step))
            step_stop(core, *step, JOB_STATE__CANCELLED, "");
    }
    timer_set(core, &watch->abandoned, MAX(next, core->now + patience(core) / 4));
}

static void on_abandoned(struct core *core, struct timer *timer)
{
    struct watch *watch = CONTAINER_OF(timer, struct watch, abandoned);
    job_id id = watch->id;
    struct entry *entry = job_find(core, id);
    if (entry && needs_client(entry) && !is_attended(watch, NULL))
        finish_job(core, entry, JOB_STATE__CANCELLED, REASON__INACTIVE_LIMIT);
    else if (entry && entry->run)
        stop_unattended_steps(core, watch, entry->run);
    watch_drop_if_idle(core, id);
}

static void cancel_attended(struct core *core, const Await *await, uid_t uid)
{
    struct entry *entry = job_find(core, await->key->job);
    if (!entry)
        return;
    struct step *step = step_find(entry, await->key);
    if (await->until != AWAIT__UNTIL__STEP_ENDED)
        finish_cancel(core, entry, uid);
    else if (step)
        step_stop(core, step, JOB_STATE__CANCELLED, "");
}

static void drop_client(struct core *core, peer_id client, bool hung_up)
{
    struct waiter *waiter = map_get(&core->waiters, &client, sizeof client);
    if (!waiter)
        return;
    job_id id = waiter->watch->id;
    const Await *await = await_of(waiter);
    waiter_detach(core, waiter);
    if (await && await->attend && hung_up && !core->frozen)
        cancel_attended(core, await, waiter->origin.caller->uid);
    else if (await && await->attend)
        expect_client(core, waiter->watch);
    waiter_destroy(waiter);
    watch_drop_if_idle(core, id);
}

void watch_forget_client(struct core *core, peer_id client)
{
    drop_client(core, client, false);
}

void core_client_left(struct core *core, peer_id client, bool hung_up)
{
    drop_client(core, client, hung_up);
    pods_client_left(core, client);
    core_settle(core);
}

/* ---- Telling them ---- */

static int compare_ids(const void *a, const void *b)
{
    return COMPARE(*(const job_id *)a, *(const job_id *)b);
}

/* A singleton asks again at each review, so repeats would double with each move of its target. */
static void drop_repeats(struct watch *watch)
{
    size_t kept = 0, ascending = 1;
    const job_id *ids = watch->dependents.at;
    while (ascending < watch->dependents.count && ids[ascending - 1] < ids[ascending])
        ascending++;
    if (ascending >= watch->dependents.count)
        return;
    vec_sort(&watch->dependents, compare_ids);
    vec_each (id, &watch->dependents)
        if (!kept || watch->dependents.at[kept - 1] != *id)
            watch->dependents.at[kept++] = *id;
    watch->dependents.count = kept;
}

static void tell_dependents(struct core *core, struct watch *watch, const struct entry *target)
{
    drop_repeats(watch);
    /* A bundle that splits adds dependents, so this goes by index. */
    size_t kept = 0;
    for (size_t i = 0; i < watch->dependents.count; i++) {
        struct entry *dependent = job_find(core, watch->dependents.at[i]);
        if (!dependent || !dependent->dependency)
            continue;
        depend_notice(core, dependent, target);
        watch->dependents.at[kept++] = dependent->job.id;
    }
    watch->dependents.count = kept;
}

static void tell_watch(struct core *core, job_id id, const struct entry *entry)
{
    struct watch *watch = watch_find(core, id);
    if (!watch)
        return;
    tell_dependents(core, watch, entry);
    serve_waiters(core, watch, NULL);
    if (entry->ending && id == entry->job.id)
        timer_set(core, &watch->abandoned, FOREVER);
    watch_drop_if_idle(core, id);
}

void watch_job_moved(struct core *core, struct entry *entry)
{
    tell_watch(core, entry->job.id, entry);
    if (entry->member && entry->member->array->id != entry->job.id)
        tell_watch(core, entry->member->array->id, entry);
}

void watch_step_ended(struct core *core, struct entry *entry, const StepRecord *step)
{
    struct watch *watch = watch_find(core, entry->job.id);
    if (!watch)
        return;
    serve_waiters(core, watch, step);
    watch_drop_if_idle(core, entry->job.id);
}

void watch_drop(struct core *core, job_id id)
{
    struct watch *watch = watch_find(core, id);
    if (!watch)
        return;
    watch->dependents.count = 0;
    watch_drop_if_idle(core, id);
}

void watches_free(struct core *core)
{
    map_each (known, &core->waiters)
        waiter_destroy(known->value);
    map_each (known, &core->watches)
        watch_destroy(core, known->value);
    map_free(&core->waiters);
    map_free(&core->watches);
}
