/* Which running jobs a waiting one may preempt, and what each would cost.
 *
 * Every job has a *class*: its tier, or under preempt/qos the length of the longest chain of QOS
 * that its own may preempt. A job preempts only lower classes, which cannot go round in a circle.
 * WITHIN and guarantees are two exceptions, and hunter_may_take() keeps them from it. The third is
 * a job that is lent, which must first have been idle for a whole window. */
#include "base/sizes.h"
#include "base/text.h"
#include "sched/pods/gang.h"
#include "sched/preempt/state.h"

enum {
    CPUS_IN_A_GPU = 1000,   /* so that sizes go by GPUs, and by CPUs among equals */
    AGES_FROM = 1800000000, /* any time near the present keeps sums of ages small */
};

static const struct preempt_settings *settings_of(const struct sched *sched)
{
    return &sched->cluster->settings.preempt;
}

static struct preempt_mode cluster_mode(const struct sched *sched)
{
    return preempt_mode_read(settings_of(sched)->mode, (struct preempt_mode){0});
}

static struct preempt_mode partition_mode(const struct sched *sched,
                                          const struct partition *partition)
{
    return partition ? preempt_mode_read(partition->preempt_mode, cluster_mode(sched))
                     : (struct preempt_mode){0};
}

/* ---- The rules of QOS ---- */

/* A loop is cut where it is found. */
static uint8_t measure(struct preemption *preemption, struct qos_rule *rule)
{
    if (rule->is_measured)
        return rule->height;
    rule->is_measured = true;
    unsigned height = 0;
    bitset_each (index, &rule->prey) {
        unsigned beneath = measure(preemption, &preemption->rules.at[index]);
        height = MAX(height, beneath + 1);
    }
    return rule->height = (uint8_t)MIN(height, UINT8_MAX);
}

void rules_free(struct preemption *preemption)
{
    vec_each (rule, &preemption->rules)
        bitset_free(&rule->prey);
    vec_free(&preemption->rules);
}

static void note_terms(struct preemption *preemption, struct preempt_mode mode, seconds grace)
{
    preemption->goes_by_priority |= mode.within || mode.by_priority;
    preemption->longest_grace = MAX(preemption->longest_grace, grace);
}

void rules_read(struct sched *sched)
{
    struct preemption *preemption = sched->preemption;
    bool by_qos = settings_of(sched)->type == PREEMPT_BY_QOS;
    rules_free(preemption);
    preemption->goes_by_priority = false;
    preemption->longest_grace = 0;
    vec_each (partition, &sched->cluster->partitions) {
        seconds grace = (*partition)->grace_time;
        note_terms(preemption, partition_mode(sched, *partition), grace);
    }
    vec_each (qos, &sched->roster->qos) {
        const QosRecord *record = (*qos)->record;
        struct qos_rule rule = {.mode =
                                    preempt_mode_read(record->preempt_mode, cluster_mode(sched))};
        for (size_t i = 0; by_qos && i < record->n_preempts; i++) {
            const struct qos *prey = roster_find_qos(sched->roster, record->preempts[i]);
            if (prey && prey != *qos)
                bitset_add(&rule.prey, prey->index);
        }
        note_terms(preemption, rule.mode, record->grace_time);
        vec_push(&preemption->rules, rule);
    }
    vec_each (rule, &preemption->rules)
        measure(preemption, rule);
}

static struct qos_rule rule_of(const struct sched *sched, const struct qos *qos)
{
    const struct preemption *preemption = sched->preemption;
    return qos->index < preemption->rules.count ? preemption->rules.at[qos->index]
                                                : (struct qos_rule){.mode = cluster_mode(sched)};
}

/* ---- Waiting jobs ---- */

static uint32_t class_of(const struct sched *sched, const struct demand *demand)
{
    return settings_of(sched)->type == PREEMPT_BY_PARTITION ? demand->tier : demand->qos_height;
}

static bool has_prey_in(const struct sched *sched, const struct demand *demand,
                        const struct partition *partition)
{
    struct preempt_mode mode = partition_mode(sched, partition);
    bool is_beneath = partition->priority_tier < demand->tier ||
                      (mode.within && partition == demand->shapes.at->partition);
    return mode.fate && is_beneath &&
           (demand->licenses || demand->ties ||
            bitset_overlaps(&partition->nodes, &demand->turf->nodes));
}

/* The mode that a job of the demand would have when it ran. */
static struct preempt_mode mode_to_be(const struct sched *sched, const struct demand *demand,
                                      const struct qos *qos)
{
    return settings_of(sched)->type == PREEMPT_BY_QOS
               ? rule_of(sched, qos).mode
               : partition_mode(sched, demand->shapes.at->partition);
}

void preempt_equip(struct sched *sched, struct demand *demand, const struct qos *qos)
{
    enum preempt_type type = demand->bar ? PREEMPT_NOTHING : settings_of(sched)->type;
    demand->qos_height = type == PREEMPT_BY_QOS ? rule_of(sched, qos).height : 0;
    demand->preempts =
        type == PREEMPT_BY_QOS && (demand->qos_height || rule_of(sched, qos).mode.within);
    vec_each (partition, &sched->cluster->partitions)
        demand->preempts |= type == PREEMPT_BY_PARTITION && has_prey_in(sched, demand, *partition);
    demand->preempts |= !demand->bar && sched->preemption && sched->preemption->lends;
    const struct gang *gang = demand->bar ? NULL : gang_of(demand->ties);
    if (gang)
        demand->preempts = !gang->never_preempts &&
                           (demand->preempts || gang->priority > gang->land->lowest_priority);
    demand->can_be_preempted = type && mode_to_be(sched, demand, qos).fate;
}

struct hunter hunter_of(struct sched *sched, const struct entry *entry, const struct team *team)
{
    const struct ticket *ticket = entry->ticket;
    return (struct hunter){
        .demand = entry->demand,
        .qos = ticket->sponsor->qos,
        .tenant = attempt_view(sched, ticket, entry->demand).tenant,
        .priority =
            sched->preemption->goes_by_priority ? line_priority(sched, ticket, entry->demand) : 0,
        .only_before = ticket->job->is_rerun ? ticket->job->id : 0,
        .team = team,
    };
}

/* ---- Running jobs ---- */

/* A job of several parts is as safe as the safest of them. */
static void judge_by_partitions(const struct sched *sched, struct resident *resident)
{
    const struct allocation *allocation = resident->ticket->job->allocation;
    resident->mode = partition_mode(sched, allocation->partitions.at[0]);
    resident->class = resident->grace = 0;
    vec_each (partition, &allocation->partitions) {
        enum fate fate = partition_mode(sched, *partition).fate;
        resident->mode.fate = fate && resident->mode.fate ? MAX(fate, resident->mode.fate) : 0;
        if (*partition) {
            resident->class = MAX(resident->class, (*partition)->priority_tier);
            resident->grace = MAX(resident->grace, (*partition)->grace_time);
        }
    }
}

static seconds exempt_time_of(const struct sched *sched, const struct payer *payer)
{
    const QosRecord *own = payer->qos->record;
    const QosRecord *partitions = payer->partition_qos ? payer->partition_qos->record : own;
    const QosRecord *first = own->over_partition_qos ? own : partitions;
    const QosRecord *second = own->over_partition_qos ? partitions : own;
    if (first->sets_preempt_exempt_time)
        return first->preempt_exempt_time;
    return second->sets_preempt_exempt_time ? second->preempt_exempt_time
                                            : settings_of(sched)->exempt_time;
}

static struct toll toll_of(struct sched *sched, const struct resident *resident)
{
    const tres_vec *tres = &resident->ticket->tenure->tres;
    const char *gpu = cluster_find_name(sched->cluster, "gpu");
    int64_t gpu_milli = gpu ? tres_get(tres, bill_device(sched->tariff, gpu, NULL).of_kind) : 0;
    int64_t size = (gpu_milli * CPUS_IN_A_GPU + tres_get(tres, TRES_CPU)) / MILLI;
    int64_t age = AGES_FROM - resident->ticket->job->start_time;
    return settings_of(sched)->youngest_first ? (struct toll){{1, resident->class, age, size}}
                                              : (struct toll){{1, resident->class, size, age}};
}

void resident_judge(struct sched *sched, struct resident *resident)
{
    const struct preempt_settings *settings = settings_of(sched);
    const struct ticket *ticket = resident->ticket;
    struct qos_rule rule = rule_of(sched, ticket->sponsor->qos);
    judge_by_partitions(sched, resident);
    if (settings->type == PREEMPT_BY_QOS) {
        resident->class = rule.height;
        resident->mode = rule.mode;
        resident->grace = ticket->sponsor->qos->record->grace_time;
    } else if (!settings->type) {
        resident->class = 0;
        resident->mode = (struct preempt_mode){
            .fate = resident->mode.fate == FATE_CANCELLED ? FATE_CANCELLED : FATE_REQUEUED};
        resident->grace = MAX(resident->grace, ticket->sponsor->qos->record->grace_time);
    }
    if (settings->min_exempt_priority && resident->priority > settings->min_exempt_priority)
        resident->mode.fate = FATE_SPARED;
    seconds exempt_time = MAX(exempt_time_of(sched, &ticket->tenure->payer), 0);
    resident->exempt_until = MIN(ticket->job->start_time + exempt_time, FOREVER);
    resident->exempt_until = MAX(resident->exempt_until, resident->spared_until);
    resident->toll = toll_of(sched, resident);
    const struct gang *gang = gang_of(ticket->request->ties);
    if (gang)
        resident->toll.of[TOLL_CLASS] = ((int64_t)resident->class << 32) + gang->priority;
    if (resident->is_lent) {
        resident->mode.fate = resident->mode.fate ? resident->mode.fate : FATE_REQUEUED;
        resident->exempt_until = MIN(resident->exempt_until, sched->now);
        resident->toll.of[TOLL_CLASS] = -1;
    }
}

int toll_compare(const struct toll *a, const struct toll *b)
{
    for (int part = 0; part < TOLL_PARTS; part++)
        if (a->of[part] != b->of[part])
            return COMPARE(a->of[part], b->of[part]);
    return 0;
}

int residents_compare(const void *left, const void *right)
{
    const struct resident *a = *(struct resident *const *)left;
    const struct resident *b = *(struct resident *const *)right;
    int order = toll_compare(&a->toll, &b->toll);
    return order ? order : COMPARE(b->ticket->job->id, a->ticket->job->id);
}

/* ---- One against the other ---- */

static bool is_above(const struct sched *sched, const struct hunter *hunter, uint32_t class,
                     const struct qos *qos)
{
    if (class_of(sched, hunter->demand) <= class)
        return false;
    return settings_of(sched)->type == PREEMPT_BY_PARTITION ||
           bitset_has(&sched->preemption->rules.at[hunter->qos->index].prey, qos->index);
}

bool hunter_outclasses(const struct sched *sched, const struct hunter *hunter,
                       const struct entry *entry)
{
    return entry->demand->can_be_preempted &&
           is_above(sched, hunter, class_of(sched, entry->demand), entry->ticket->sponsor->qos);
}

static bool is_peer(const struct sched *sched, const struct hunter *hunter,
                    const struct resident *resident)
{
    const struct ticket *ticket = resident->ticket;
    if (settings_of(sched)->type == PREEMPT_BY_QOS)
        return ticket->sponsor->qos == hunter->qos;
    return resident->class == hunter->demand->tier &&
           ticket->job->allocation->partitions.at[0] == hunter->demand->shapes.at->partition;
}

/* A pod takes from pods of lower priority: in its own namespace, or what they have borrowed. */
static enum leave leave_by_pod_priority(const struct sched *sched, const struct hunter *hunter,
                                        const struct resident *resident)
{
    const struct gang *own = gang_of(hunter->demand->ties);
    const struct gang *other = gang_of(resident->ticket->request->ties);
    if (!own || !other || own->priority <= other->priority ||
        resident->class > class_of(sched, hunter->demand))
        return MAY_NOT;
    return text_equal(gang_namespace(own), gang_namespace(other)) ? MAY : MAY_IF_BORROWED;
}

enum leave hunter_may_take(const struct sched *sched, const struct hunter *hunter,
                           const struct resident *resident)
{
    bool has_priority = hunter->priority > resident->priority;
    const struct gang *gang = gang_of(hunter->demand->ties);
    if ((gang && gang->never_preempts) || !resident->mode.fate ||
        resident->exempt_until > sched->now ||
        (resident->mode.by_priority && !has_priority && !resident->is_lent) ||
        ties_lean_on(hunter->demand->ties, resident->ticket->request->ties))
        return MAY_NOT;
    if (resident->is_lent ||
        is_above(sched, hunter, resident->class, resident->ticket->sponsor->qos))
        return MAY;
    enum leave by_priority = leave_by_pod_priority(sched, hunter, resident);
    if (by_priority)
        return by_priority;

    /* A claimant takes nothing from a job that could come back and preempt it. */
    const struct association *payer = resident->ticket->tenure->payer.association;
    if (hunter->team && !association_is_within(payer, hunter->team->association) &&
        (resident->class <= class_of(sched, hunter->demand) || !hunter->demand->can_be_preempted))
        return MAY_IF_BORROWED;

    /* Priorities change, so a job that has run before might pass the one that preempted it. And a
     * job within a guarantee would only claim its place back. */
    bool could_return_a_blow =
        hunter->only_before && resident->ticket->job->id > hunter->only_before;
    return resident->mode.within && has_priority && !could_return_a_blow &&
                   is_peer(sched, hunter, resident)
               ? MAY_IF_BORROWED
               : MAY_NOT;
}

bool hunter_can_take(const struct sched *sched, const struct hunter *hunter,
                     const struct resident *resident)
{
    enum leave leave = hunter_may_take(sched, hunter, resident);
    return leave == MAY ||
           (leave == MAY_IF_BORROWED && resident_is_borrowed(resident, hunter->team));
}
