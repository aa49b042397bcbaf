/* Answers about limits: which one holds a job, and how much of each is in use. */
#include "model/inherit.h"
#include "model/message.h"
#include "sched/scheduler.h"

Breach *limits_describe(const struct allowance *allowance, const struct hold *hold,
                        struct arena *arena)
{
    const struct sched *sched = allowance->sched;
    const struct charter *charter = allowance->charter;
    const struct rule *rule = hold->rule;
    const struct counter *counter = rule->counter;
    Breach *breach = MESSAGE_NEW(arena, breach);
    breach->kind = rule->kind;
    breach->tres = rule->has_tres ? sched->roster->tres.by_id.at[rule->tres] : "";
    breach->limit = (uint64_t)rule->value;
    breach->in_use = (uint64_t)counter_read(sched, counter, rule->measure, rule->tres);
    if (rule->measure != MEASURE_JOBS && (rule->measure < MEASURE_MINUTES || charter->is_safe))
        breach->wanted = (uint64_t)hold->wanted;

    if (counter->association) {
        const AssociationRecord *record = counter->association->record;
        breach->user = arena_strdup(arena, record->user);
        breach->account = counter->qos && *record->user ? "" : arena_strdup(arena, record->account);
        breach->partition = counter->qos ? "" : arena_strdup(arena, record->partition);
    }
    if (counter->qos)
        breach->qos = counter->qos->name;
    if (counter->qos && counter->qos == charter->payer.partition_qos)
        breach->partition = charter->partition->name;
    return breach;
}

Breach *sched_breach(struct sched *sched, const struct job *job, struct arena *arena)
{
    const struct ticket *ticket = job->ticket;
    Breach *first = NULL;
    vec_each (demand, &ticket->request->demands) {
        if (ticket_bar(ticket, *demand))
            continue;
        struct allowance allowance = limits_allowance(sched, ticket, *demand);
        struct hold hold = limits_hold(&allowance, *demand);
        if (!hold.rule)
            return NULL;
        first = first ? first : limits_describe(&allowance, &hold, arena);
    }
    return first;
}

/* ---- Use beside limits ---- */

static void add_use(Holder *holder, Limit__Kind kind, const char *tres, amount value,
                    struct arena *arena)
{
    if (!value)
        return;
    Limit *use = MESSAGE_NEW(arena, limit);
    use->kind = kind;
    use->tres = tres;
    use->value = (uint64_t)value;
    MESSAGE_APPEND(arena, holder, use, use);
}

static Holder *holder_of(struct sched *sched, const struct counter *counter, struct arena *arena)
{
    Holder *holder = MESSAGE_NEW(arena, holder);
    add_use(holder, LIMIT__KIND__GRP_JOBS, "", counter->jobs, arena);
    add_use(holder, LIMIT__KIND__GRP_JOBS_ACCRUE, "", counter->accruing, arena);
    add_use(holder, LIMIT__KIND__GRP_SUBMIT_JOBS, "", counter->submitted, arena);
    add_use(holder, LIMIT__KIND__GRP_WALL, "", counter_spent(sched, counter, MEASURE_WALL, 0),
            arena);
    for (tres_id id = 0; id < sched->roster->tres.by_id.count; id++) {
        const char *name = sched->roster->tres.by_id.at[id];
        add_use(holder, LIMIT__KIND__GRP_TRES, name, counter_read(sched, counter, MEASURE_TRES, id),
                arena);
        add_use(holder, LIMIT__KIND__GRP_TRES_MINS, name,
                counter_spent(sched, counter, MEASURE_MINUTES, id), arena);
        add_use(holder, LIMIT__KIND__GRP_TRES_RUN_MINS, name,
                counter_read(sched, counter, MEASURE_RUN_MINUTES, id), arena);
    }
    return holder;
}

static void list_tree(struct sched *sched, const struct association *association,
                      struct arena *arena, Holders *all)
{
    const AssociationRecord *record = association->record;
    const struct counter *counter = counter_of(&sched->limiter.counters, NULL, association);
    if (association->is_listed || counter->submitted) {
        Holder *holder = holder_of(sched, counter, arena);
        holder->id = record->id;
        holder->account = record->account;
        holder->user = record->user;
        holder->partition = record->partition;
        if (association->parent && !*record->user)
            holder->parent = association->parent->record->account;
        limit_vec limits = {0};
        association_limits(association, &limits);
        vec_each (limit, &limits)
            MESSAGE_APPEND(arena, holder, limits, (Limit *)*limit);
        vec_free(&limits);
        MESSAGE_APPEND(arena, all, holders, holder);
    }
    vec_each (child, &association->children)
        list_tree(sched, *child, arena, all);
}

/* By QOS: its own, then its accounts', then its users'. */
static int compare_counters(const void *left, const void *right)
{
    const struct counter *a = *(struct counter *const *)left, *b = *(struct counter *const *)right;
    if (a->qos != b->qos)
        return COMPARE(a->qos->index, b->qos->index);
    if (!a->association || !b->association)
        return COMPARE(!b->association, !a->association);
    const AssociationRecord *one = a->association->record, *other = b->association->record;
    int by_user = strcmp(one->user, other->user);
    return by_user ? by_user : strcmp(one->account, other->account);
}

static void list_qos(struct sched *sched, struct arena *arena, Holders *all)
{
    struct counters *counters = &sched->limiter.counters;
    vec_each (qos, &sched->roster->qos)
        counter_of(counters, *qos, NULL);
    counter_vec listed = {0};
    map_each (entry, &counters->by_key) {
        struct counter *counter = entry->value;
        if (counter->qos && counter->qos->is_listed &&
            (!counter->association || counter->submitted))
            vec_push(&listed, counter);
    }
    vec_sort(&listed, compare_counters);
    vec_each (counter, &listed) {
        const struct association *within = (*counter)->association;
        const QosRecord *record = (*counter)->qos->record;
        Holder *holder = holder_of(sched, *counter, arena);
        holder->qos = record->name;
        holder->id = record->id;
        holder->n_limits = record->n_limits;
        holder->limits = record->limits;
        if (within && *within->record->user)
            holder->user = within->record->user;
        else if (within)
            holder->account = within->record->account;
        MESSAGE_APPEND(arena, all, holders, holder);
    }
    vec_free(&listed);
}

Holders *sched_holders(struct sched *sched, struct arena *arena)
{
    Holders *all = MESSAGE_NEW(arena, holders);
    list_tree(sched, sched->roster->root, arena, all);
    list_qos(sched, arena, all);
    vec_each (node, &sched->cluster->nodes)
        vec_each (device, &(*node)->devices)
            bill_device(sched->tariff, device->kind, device->type);
    vec_each (name, &sched->roster->tres.by_id)
        MESSAGE_APPEND(arena, all, tres, *name);
    return all;
}
