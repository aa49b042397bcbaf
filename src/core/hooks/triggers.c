/* When a trigger's program runs. What has happened is noted in its record, with when that is due;
 * the errand is made in the commit that clears the note, so a restart neither loses nor repeats it.
 */
#include "core/hooks/state.h"

#include "base/text.h"
#include "core/array.h"
#include "core/jobs.h"
#include "core/nodes.h"
#include "core/outbox.h"

enum {
    TIME_LIMIT = 5 * MINUTE,
    GATHERING = 1, /* seconds: nodes that change together are reported together */
    IDLE_PERIOD = 5,
};

static bool watches(const struct trigger *trigger, uint32_t events)
{
    return trigger->record->events & events;
}

static const char *stored_name(struct core *core, const struct trigger *trigger)
{
    return arena_printf(&core->scratch, "%010u", trigger->record->id);
}

static void note_change(struct core *core, struct trigger *trigger)
{
    batch_of(core);
    if (!link_is_listed(&trigger->changed))
        list_append(&core->hooks->changed_triggers, &trigger->changed);
}

/* Of an array, it is the whole that ends. */
static bool job_is_over(const struct core *core, job_id id)
{
    const struct array *array = array_find(core, id);
    const struct entry *entry = job_find(core, id);
    return array ? !array->unfinished : !entry || entry->ending;
}

/* ---- Timing ---- */

static seconds limit_due(const struct core *core, const struct trigger *trigger)
{
    const Trigger *record = trigger->record;
    const struct entry *entry = record->job ? job_find(core, record->job) : NULL;
    if (!watches(trigger, TRIGGER_BIT(TIME)) || !entry || !job_is_running(entry) ||
        entry->attempt < record->timed_attempts || entry->job.time_limit >= FOREVER)
        return FOREVER;
    return entry->job.start_time + entry->job.time_limit + record->offset;
}

static void set_timer(struct core *core, struct trigger *trigger)
{
    seconds due =
        MIN(limit_due(core, trigger), trigger->record->due ? trigger->record->due : FOREVER);
    if (watches(trigger, TRIGGER_BIT(IDLE)))
        due = MIN(due,
                  heap_holds(&trigger->timer.node) ? trigger->timer.due : core->now + IDLE_PERIOD);
    timer_set(core, &trigger->timer, due);
}

static void happen(struct core *core, struct trigger *trigger, seconds due)
{
    if (!trigger->record->due)
        trigger->record->due = MAX(due, core->now);
    note_change(core, trigger);
    set_timer(core, trigger);
}

static bool covers(const struct trigger *trigger, const struct host *host)
{
    const Trigger *record = trigger->record;
    vec_each (entry, &host->jobs)
        if ((*entry)->job.id == record->job)
            return true;
    return !record->job && (!*record->nodes || bitset_has(&trigger->nodes, host->node->index));
}

/* Each stretch of idleness is reported once. */
static void look_for_idle(struct core *core, struct trigger *trigger)
{
    Trigger *record = trigger->record;
    bool found = false;
    vec_each (each, &core->hosts) {
        const struct host *host = *each;
        seconds enough = host->last_busy + llabs(record->offset);
        if (host->link && !host->jobs.count && !host->record->down && !host->record->drain &&
            enough < core->now && enough >= record->idle_seen && covers(trigger, host)) {
            bitset_add(&trigger->happened, host->node->index);
            found = true;
        }
    }
    if (found) {
        record->idle_seen = core->now;
        happen(core, trigger, core->now);
    }
}

static void run(struct core *core, const struct trigger *trigger)
{
    struct arena *arena = &core->scratch;
    const Trigger *record = trigger->record;
    string_vec words = {0};
    text_split(arena, record->program, " \t", &words);
    const char *nodes = nodes_text(core, &trigger->happened);
    vec_push(&words, record->job           ? arena_printf(arena, "%u", record->job)
                     : *nodes              ? nodes
                     : *record->controller ? record->controller
                                           : "reconfig");
    const char *title = arena_printf(arena, "trigger %u of %s", record->id, record->user);
    Hook *hook = hook_new(core, title, words.at[0], TIME_LIMIT);
    hook->user = arena_printf(arena, "%u", record->uid);
    hook->arguments = words.at + 1;
    hook->n_arguments = words.count - 1;
    errand_add(core, ERRAND__KIND__TRIGGER, hook, NULL, 0);
    vec_free(&words);
}

static void on_timer(struct core *core, struct timer *timer)
{
    struct trigger *trigger = CONTAINER_OF(timer, struct trigger, timer);
    Trigger *record = trigger->record;
    if (limit_due(core, trigger) <= core->now) {
        record->timed_attempts = job_find(core, record->job)->attempt + 1;
        happen(core, trigger, core->now);
    }
    if (watches(trigger, TRIGGER_BIT(IDLE)))
        look_for_idle(core, trigger);
    timer_set(core, timer, FOREVER);

    if (record->due && record->due <= core->now) {
        run(core, trigger);
        if (!record->permanent || (record->job && job_is_over(core, record->job))) {
            trigger_delete(core, trigger);
            return;
        }
        record->due = 0;
        record->controller = "";
        bitset_free(&trigger->happened);
        note_change(core, trigger);
    }
    set_timer(core, trigger);
}

/* ---- Events ---- */

void triggers_job_timed(struct core *core, const struct entry *entry)
{
    vec_each (trigger, &core->hooks->triggers)
        if ((*trigger)->record->job == entry->job.id)
            set_timer(core, *trigger);
}

static void follow_end(struct core *core, struct trigger *trigger)
{
    if (!job_is_over(core, trigger->record->job))
        return;
    if (watches(trigger, TRIGGER_BIT(FINI)))
        happen(core, trigger, core->now + trigger->record->offset);
    if (!trigger->record->due)
        trigger_delete(core, trigger);
}

void triggers_job_ended(struct core *core, const JobRecord *job)
{
    for (size_t i = core->hooks->triggers.count; i--;) {
        struct trigger *trigger = core->hooks->triggers.at[i];
        Trigger *record = trigger->record;
        if (!record->job || (record->job != job->id && record->job != job->array_id))
            continue;
        if (job->state == JOB_STATE__TIMEOUT && watches(trigger, TRIGGER_BIT(TIME)) &&
            record->job == job->id && job->attempt >= record->timed_attempts) {
            record->timed_attempts = job->attempt + 1;
            happen(core, trigger,
                   job->start_time + job->suspended_for + job->time_limit + record->offset);
        }
        follow_end(core, trigger);
    }
}

/* The events whose states the node is in. RECONFIG stands for the flag that drains it. */
static uint32_t condition_of(const struct host *host)
{
    const NodeRecord *record = host->record;
    return (record->down ? TRIGGER_BIT(DOWN) : TRIGGER_BIT(UP)) |
           (record->drain ? TRIGGER_BIT(RECONFIG) : 0) |
           (record->drain && record->failing ? TRIGGER_BIT(FAIL) : 0) |
           (record->drain && !host->jobs.count ? TRIGGER_BIT(DRAINED) : 0);
}

void triggers_host_changed(struct core *core, struct host *host)
{
    uint32_t before = host->condition;
    if (!before) /* it is being restored */
        return;
    host->condition = condition_of(host);
    if (host->condition == before)
        return;
    uint32_t events = host->condition & ~before & ~TRIGGER_BIT(RECONFIG);
    vec_each (each, &core->hooks->triggers) {
        struct trigger *trigger = *each;
        bool is_about_it = watches(trigger, events) && covers(trigger, host);
        if (is_about_it)
            bitset_add(&trigger->happened, host->node->index);
        if (is_about_it || watches(trigger, TRIGGER_BIT(RECONFIG)))
            happen(core, trigger, core->now + MAX(trigger->record->offset, (seconds)GATHERING));
    }
}

void hooks_reconfigured(struct core *core)
{
    vec_each (trigger, &core->hooks->triggers)
        if (watches(*trigger, TRIGGER_BIT(RECONFIG)))
            happen(core, *trigger, core->now + (*trigger)->record->offset);
}

void hooks_controller_event(struct core *core, Trigger__Event event, const char *name)
{
    vec_each (each, &core->hooks->triggers) {
        struct trigger *trigger = *each;
        if (!watches(trigger, 1U << event))
            continue;
        trigger->record->controller = arena_strdup(&trigger->arena, name);
        happen(core, trigger, core->now + trigger->record->offset);
    }
}

/* ---- The table ---- */

static void find_nodes(struct core *core, struct trigger *trigger)
{
    bitset_free(&trigger->nodes);
    bitset_free(&trigger->happened);
    nodes_find_known(core, trigger->record->nodes, &trigger->nodes);
    nodes_find_known(core, trigger->record->happened, &trigger->happened);
}

static struct trigger *create(struct core *core, const Trigger *record)
{
    struct trigger *trigger = NEW(struct trigger);
    trigger->record = message_copy(&trigger->arena, record);
    trigger->timer.fire = on_timer;
    find_nodes(core, trigger);
    vec_push(&core->hooks->triggers, trigger);
    return trigger;
}

static void destroy(struct core *core, struct trigger *trigger)
{
    timer_set(core, &trigger->timer, FOREVER);
    link_remove(&trigger->changed);
    bitset_free(&trigger->nodes);
    bitset_free(&trigger->happened);
    arena_free(&trigger->arena);
    free(trigger);
}

void trigger_add(struct core *core, const Trigger *record)
{
    struct trigger *trigger = create(core, record);
    note_change(core, trigger);
    timer_set(core, &trigger->timer, core->now);
    if (record->job)
        follow_end(core, trigger);
}

void trigger_delete(struct core *core, struct trigger *trigger)
{
    size_t index = 0;
    while (core->hooks->triggers.at[index] != trigger)
        index++;
    vec_remove(&core->hooks->triggers, index);
    outbox_put_entry(core, TRIGGER_FAMILY, stored_name(core, trigger), NULL);
    destroy(core, trigger);
}

void trigger_restore(struct core *core, const Entry *entry)
{
    const Trigger *record =
        MESSAGE_UNPACK(&core->scratch, trigger, entry->value.data, entry->value.len);
    if (record)
        create(core, record);
}

void hooks_leave_cluster(struct core *core)
{
    vec_each (each, &core->hooks->triggers) {
        struct trigger *trigger = *each;
        if (trigger->record->due)
            trigger->record->happened =
                arena_strdup(&trigger->arena, nodes_text(core, &trigger->happened));
    }
}

void triggers_follow_cluster(struct core *core)
{
    vec_each (each, &core->hooks->triggers) {
        struct trigger *trigger = *each;
        find_nodes(core, trigger);
        trigger->record->happened = "";
        set_timer(core, trigger);
    }
    vec_each (host, &core->hosts)
        (*host)->condition = condition_of(*host);
}

void triggers_store(struct core *core)
{
    list_each (trigger, &core->hooks->changed_triggers, struct trigger, changed) {
        Trigger record = *trigger->record;
        record.happened = nodes_text(core, &trigger->happened);
        outbox_put_entry(core, TRIGGER_FAMILY, stored_name(core, trigger), &record);
        link_remove(&trigger->changed);
    }
}

void triggers_free(struct core *core)
{
    vec_each (trigger, &core->hooks->triggers)
        destroy(core, *trigger);
    vec_free(&core->hooks->triggers);
}
