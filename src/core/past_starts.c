#include "core/past_starts.h"

#include "core/outbox.h"

struct target {
    uint32_t job, task;
};

struct past_start {
    struct target target;
    seconds time;
    struct timer expiry;
};

static struct past_start *find(const struct core *core, struct target target)
{
    return map_get(&core->past_starts, &target, sizeof target);
}

static void store(struct core *core, struct target target, const JobRecord *record)
{
    const char *name = arena_printf(&core->scratch, "%u_%u", target.job, target.task);
    outbox_put_entry(core, PAST_START_FAMILY, name, record);
}

static void expire(struct core *core, struct timer *timer)
{
    struct past_start *start = CONTAINER_OF(timer, struct past_start, expiry);
    store(core, start->target, NULL);
    free(map_remove(&core->past_starts, &start->target, sizeof start->target));
}

/* Of the record, `end_time` is when it is no longer needed. */
static void keep(struct core *core, const JobRecord *record)
{
    struct target target = {record->id, record->array_task};
    struct past_start *start = find(core, target);
    if (!start) {
        start = NEW(struct past_start);
        *start = (struct past_start){target, .expiry.fire = expire};
        map_put(&core->past_starts, &start->target, sizeof target, start);
    }
    start->time = record->start_time;
    timer_set(core, &start->expiry, record->end_time);
}

void past_start_keep(struct core *core, const struct condition *condition, seconds start_time)
{
    struct target target = {condition->job, condition->task};
    const struct past_start *known = find(core, target);
    seconds until = start_time + condition->delay;
    if (known && known->time == start_time && known->expiry.due >= until)
        return;
    JobRecord record = JOB_RECORD__INIT;
    record.id = target.job;
    record.array_task = target.task;
    record.start_time = start_time;
    record.end_time = until;
    keep(core, &record);
    store(core, target, &record);
}

seconds past_start_find(const struct core *core, const struct condition *condition)
{
    const struct past_start *start = find(core, (struct target){condition->job, condition->task});
    return start ? start->time : 0;
}

void past_start_restore(struct core *core, const Entry *entry)
{
    const JobRecord *record =
        MESSAGE_UNPACK(&core->scratch, job_record, entry->value.data, entry->value.len);
    if (record)
        keep(core, record);
}

void past_starts_free(struct core *core)
{
    map_each (known, &core->past_starts) {
        struct past_start *start = known->value;
        timer_set(core, &start->expiry, FOREVER);
        free(start);
    }
    map_free(&core->past_starts);
}
