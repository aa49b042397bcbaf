/* A start takes no account, QOS or licence past its limit. One that was lowered may be exceeded
 * already, but not by a new job. */
#include "audit/audit.h"
#include "describe.h"

uint64_t licenses_of(const JobSpec *spec)
{
    const char *licenses = spec->parts[0]->licenses, *count = strchr(licenses, ':');
    return count ? strtoul(count + 1, NULL, 10) : *licenses != '\0';
}

static void check_licenses(struct world *world, const struct start *start)
{
    uint64_t held = 0;
    vec_each (other, &world->audit->holding)
        held += licenses_of((*other)->submission->spec);
    EXPECT_START(world, start, !licenses_of(start->spec) || held <= world->site->in_force.licenses,
                 "with a licence that another job has");
}

/* In the limit's own unit. */
static uint64_t use_by(const JobRecord *job, const Limit *limit)
{
    if (limit->kind != LIMIT__KIND__GRP_TRES)
        return 1;
    bool is_cpus = text_equal(limit->tres, "cpu");
    uint64_t milli = 0;
    for (size_t i = 0; i < job->n_grants; i++) {
        milli += is_cpus ? job->grants[i]->cpu_milli : 0;
        for (size_t k = 0; !is_cpus && k < job->grants[i]->n_devices; k++)
            milli += job->grants[i]->devices[k]->milli;
    }
    return milli;
}

/* An account or a QOS: the other name is "". */
struct holder {
    const char *account, *qos;
    Limit *const *limits;
    size_t limit_count;
};

static bool answers_for(const struct holder *holder, const struct life *life)
{
    const char *account = life->record->account, *qos = life->submission->spec->qos;
    if (*holder->qos)
        return text_equal(holder->qos, *qos ? qos : "normal");
    return text_equal(holder->account, account) ||
           (text_equal(holder->account, "dept") && !text_equal(account, "blue"));
}

static void check_holder(struct world *world, const struct start *start,
                         const struct holder *holder)
{
    for (size_t i = 0; answers_for(holder, start->life) && i < holder->limit_count; i++) {
        const Limit *limit = holder->limits[i];
        if (limit->kind == LIMIT__KIND__GUARANTEED_TRES || !use_by(start->job, limit))
            continue;
        uint64_t used = 0;
        vec_each (other, &world->audit->holding)
            if (answers_for(holder, *other) && (limit->kind != LIMIT__KIND__MAX_JOBS_PER_USER ||
                                                (*other)->record->uid == start->job->uid))
                used += use_by((*other)->record, limit);
        EXPECT_START(world, start, used <= limit->value,
                     TEXT(world, "past %s %s of %s: %ju of %ju",
                          enum_text(world, &limit__kind__descriptor, limit->kind), limit->tres,
                          *holder->qos ? holder->qos : holder->account, used, limit->value));
    }
}

static void check_roster(struct world *world, const struct start *start)
{
    vec_each (entry, &world->store->entries) {
        const ProtobufCBinaryData *value = &(*entry)->value;
        if (text_equal((*entry)->family, "association")) {
            const AssociationRecord *record =
                MESSAGE_UNPACK(&world->scratch, association_record, value->data, value->len);
            check_holder(world, start,
                         &(struct holder){record->account, "", record->limits, record->n_limits});
        } else if (text_equal((*entry)->family, "qos")) {
            const QosRecord *record =
                MESSAGE_UNPACK(&world->scratch, qos_record, value->data, value->len);
            check_holder(world, start,
                         &(struct holder){"", record->name, record->limits, record->n_limits});
        }
    }
}

void audit_limits(struct world *world, const struct start *start)
{
    if (!start->causes->reconfigured)
        check_licenses(world, start);
    if (has(world, LIMITS) && !start_follows(start, REQUEST__BODY_CHANGE_ROSTER))
        check_roster(world, start);
}
