#include "limited.h"

#include "base/sizes.h"
#include "base/text.h"
#include "model/breach.h"
#include "model/message.h"

static Limit *read_limit(char *text, bool *lifts)
{
    Limit *limit = MESSAGE_NEW(&world.arena, limit);
    char *first = strchr(text, '='), *last = strrchr(text, '=');
    *first = *last = '\0';
    while (!text_equal(limit_name(limit->kind, true), text))
        assert_true(++limit->kind <= LIMIT__KIND__GUARANTEED_TRES);
    limit->tres = first == last ? "" : first + 1;
    double value = strtod(last + 1, NULL);
    *lifts = value < 0;
    limit->value = (uint64_t)(MAX(value, 0) * (*limit->tres           ? MILLI
                                               : strstr(text, "Wall") ? MINUTE
                                                                      : 1));
    return limit;
}

static void replace(Limit ***limits, size_t *count, char *text)
{
    bool lifts;
    Limit *limit = read_limit(text, &lifts),
          **next = ARENA_ARRAY(&world.arena, Limit *, *count + 1);
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if ((*limits)[i]->kind != limit->kind || !text_equal((*limits)[i]->tres, limit->tres))
            next[kept++] = (*limits)[i];
    if (!lifts)
        next[kept++] = limit;
    *limits = next;
    *count = kept;
}

void set_limit(const char *who, const char *limit, ...)
{
    va_list args;
    va_start(args, limit);
    char *text = arena_vprintf(&world.arena, limit, args);
    va_end(args);
    const char *name = strchr(who, ':') + 1;
    if (text_starts_with(who, "qos:")) {
        QosRecord record = qos_record(name);
        replace(&record.limits, &record.n_limits, text);
        put_qos(&record);
        return;
    }
    bool is_user = text_starts_with(who, "user:");
    AssociationRecord record =
        *roster_association(world.roster, is_user ? "lab" : name, is_user ? name : "", "")->record;
    replace(&record.limits, &record.n_limits, text);
    roster_put_association(world.roster, &record);
    sched_follow_roster(world.sched);
}

void set_parent(const char *account, const char *parent)
{
    AssociationRecord record = *roster_association(world.roster, account, "", "")->record;
    record.parent = parent;
    roster_put_association(world.roster, &record);
    sched_follow_roster(world.sched);
}

QosRecord qos_record(const char *name)
{
    return *roster_qos(world.roster, name)->record;
}

void put_qos(const QosRecord *record)
{
    roster_put_qos(world.roster, record);
    sched_follow_roster(world.sched);
}

const char *breach_of(const struct test_job *job)
{
    const Breach *breach = sched_outlook(world.sched, &job->job, &world.arena).breach;
    struct buf text = {0};
    if (breach)
        breach_describe(&text, breach);
    return arena_take(&world.arena, &text);
}

int64_t holding(const struct test_job *job, const char *tres)
{
    const char *type = strchr(tres, ':');
    uint64_t milli = 0;
    vec_each (grant, &job->job.allocation->grants) {
        const struct device *devices = world.cluster->nodes.at[grant->node]->devices.at;
        if (text_equal(tres, "cpu"))
            milli += grant->cpu_milli;
        else if (text_equal(tres, "mem"))
            milli += grant->memory_mib * MILLI;
        else
            vec_each (share, &grant->devices)
                if (!type || text_equal(devices[share->device].type, type + 1))
                    milli += share->milli;
    }
    return (int64_t)milli;
}
