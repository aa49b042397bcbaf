#include "core/usage.h"

#include "core/outbox.h"
#include "sched/meters.h"

/* The lengths keep names apart whatever they contain. */
static const char *name_of(const MeterRecord *record, struct arena *arena)
{
    if (*record->qos)
        return arena_printf(arena, "qos %s", record->qos);
    return arena_printf(arena, "%zu:%s %zu:%s %s", strlen(record->account), record->account,
                        strlen(record->user), record->user, record->partition);
}

void usage_store(struct core *core)
{
    struct meters *meters = sched_meters(core->sched);
    for (const MeterRecord *record; (record = meters_take_changed(meters, &core->scratch));) {
        outbox_put_entry(core, USAGE_FAMILY, name_of(record, &core->scratch), record);
        arena_reset(&core->scratch);
    }
}

void usage_restore(struct core *core, const Entry *entry)
{
    const MeterRecord *record =
        MESSAGE_UNPACK(&core->scratch, meter_record, entry->value.data, entry->value.len);
    if (record)
        meters_restore(sched_meters(core->sched), record);
    else
        outbox_log(core, "the stored usage of %s is damaged, and is left out", entry->name);
    arena_reset(&core->scratch);
}

void usage_reset_association(struct core *core, const struct association *association)
{
    batch_of(core);
    meters_reset_association(sched_meters(core->sched), association);
}

void usage_reset_qos(struct core *core, const struct qos *qos)
{
    batch_of(core);
    meters_reset_qos(sched_meters(core->sched), qos);
}
