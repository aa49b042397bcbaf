#include "sched/limits/charter.h"

#include <math.h>

#include "base/text.h"
#include "model/inherit.h"
#include "sched/scheduler.h"

enum scope {
    WHOLE,
    EACH_USER,
    EACH_ACCOUNT,
};

static const struct {
    enum measure measure;
    enum scope scope; /* within a QOS */
    bool is_scaled;   /* by LimitFactor, on an association */
} kinds[] = {
    [LIMIT__KIND__GRP_TRES] = {MEASURE_TRES, WHOLE, true},
    [LIMIT__KIND__GRP_TRES_MINS] = {MEASURE_MINUTES},
    [LIMIT__KIND__GRP_TRES_RUN_MINS] = {MEASURE_RUN_MINUTES},
    [LIMIT__KIND__GRP_JOBS] = {MEASURE_JOBS},
    [LIMIT__KIND__GRP_JOBS_ACCRUE] = {MEASURE_ACCRUING},
    [LIMIT__KIND__GRP_SUBMIT_JOBS] = {MEASURE_SUBMITTED},
    [LIMIT__KIND__GRP_WALL] = {MEASURE_WALL},
    [LIMIT__KIND__MAX_TRES_PER_JOB] = {MEASURE_NOTHING, WHOLE, true},
    [LIMIT__KIND__MAX_TRES_PER_NODE] = {MEASURE_NOTHING, WHOLE, true},
    [LIMIT__KIND__MAX_JOBS_PER_USER] = {MEASURE_JOBS, EACH_USER},
    [LIMIT__KIND__MAX_JOBS_ACCRUE_PER_USER] = {MEASURE_ACCRUING, EACH_USER},
    [LIMIT__KIND__MAX_SUBMIT_JOBS_PER_USER] = {MEASURE_SUBMITTED, EACH_USER},
    [LIMIT__KIND__MAX_TRES_PER_USER] = {MEASURE_TRES, EACH_USER},
    [LIMIT__KIND__MAX_TRES_RUN_MINS_PER_USER] = {MEASURE_RUN_MINUTES, EACH_USER},
    [LIMIT__KIND__MAX_JOBS_PER_ACCOUNT] = {MEASURE_JOBS, EACH_ACCOUNT},
    [LIMIT__KIND__MAX_JOBS_ACCRUE_PER_ACCOUNT] = {MEASURE_ACCRUING, EACH_ACCOUNT},
    [LIMIT__KIND__MAX_SUBMIT_JOBS_PER_ACCOUNT] = {MEASURE_SUBMITTED, EACH_ACCOUNT},
    [LIMIT__KIND__MAX_TRES_PER_ACCOUNT] = {MEASURE_TRES, EACH_ACCOUNT},
    [LIMIT__KIND__MAX_TRES_RUN_MINS_PER_ACCOUNT] = {MEASURE_RUN_MINUTES, EACH_ACCOUNT},
    [LIMIT__KIND__MIN_PRIO_THRESHOLD] = {MEASURE_NOTHING},
};

/* ---- Precedence ---- */

static struct counter *counter_within(struct sched *sched, const struct charter *charter,
                                      const struct qos *qos, enum scope scope)
{
    const struct association *user = charter->payer.association;
    const struct association *account = *user->record->user ? user->parent : user;
    const struct association *scopes[] = {NULL, user, account};
    return counter_of(&sched->limiter.counters, qos, scopes[scope]);
}

/* Adds the limit, unless one of the first `ahead` rules is of the same kind and TRES. */
static void add_rule(struct sched *sched, struct charter *charter, size_t ahead, const Limit *limit,
                     struct counter *counter)
{
    if (!limit->kind || (size_t)limit->kind >= ARRAY_LEN(kinds))
        return;
    struct rule rule = {
        .kind = limit->kind,
        .measure = kinds[limit->kind].measure,
        .tres = *limit->tres ? tres_intern(&sched->roster->tres, limit->tres) : 0,
        .has_tres = *limit->tres,
        .is_typed = text_starts_with(limit->tres, "gres/") && strchr(limit->tres, ':'),
        .value = (amount)MIN(limit->value, PLENTY - 1),
        .counter = counter,
    };
    for (size_t i = 0; i < ahead; i++)
        if (charter->rules.at[i].kind == rule.kind && charter->rules.at[i].tres == rule.tres)
            return;
    vec_push(&charter->rules, rule);
}

static void add_qos(struct sched *sched, struct charter *charter, const struct qos *qos)
{
    size_t ahead = charter->rules.count;
    struct counter *counters[EACH_ACCOUNT + 1];
    for (enum scope scope = WHOLE; scope <= EACH_ACCOUNT; scope++) {
        counters[scope] = counter_within(sched, charter, qos, scope);
        vec_push(&charter->counters, counters[scope]);
    }
    for (size_t i = 0; !sched->cluster->settings.ignore_limits && i < qos->record->n_limits; i++) {
        const Limit *limit = qos->record->limits[i];
        if ((size_t)limit->kind < ARRAY_LEN(kinds))
            add_rule(sched, charter, ahead, limit, counters[kinds[limit->kind].scope]);
    }
}

/* A Grp limit holds wherever it is set up the tree. Of the others the nearest decides, and counts
 * the user's own jobs. As in Slurm, the root has no budget. */
static void add_associations(struct sched *sched, struct charter *charter)
{
    struct counters *counters = &sched->limiter.counters;
    size_t of_qos = charter->rules.count;
    struct counter *own = counter_of(counters, NULL, charter->payer.association);
    for (const struct association *at = charter->payer.association; at; at = at->parent) {
        struct counter *counter = counter_of(counters, NULL, at);
        vec_push(&charter->counters, counter);
        for (size_t i = 0; !sched->cluster->settings.ignore_limits && i < at->record->n_limits;
             i++) {
            const Limit *limit = at->record->limits[i];
            if (limit_is_inherited(limit->kind))
                add_rule(sched, charter, charter->rules.count, limit, own);
            else if (at->parent || (limit->kind != LIMIT__KIND__GRP_TRES_MINS &&
                                    limit->kind != LIMIT__KIND__GRP_WALL))
                add_rule(sched, charter, of_qos, limit, counter);
        }
    }
}

static void forbid(struct sched *sched, struct charter *charter, const struct qos *qos,
                   const struct association *association)
{
    vec_push(&charter->rules,
             (struct rule){.counter = counter_of(&sched->limiter.counters, qos, association)});
}

static void forbid_the_unlisted(struct sched *sched, struct charter *charter)
{
    const struct settings *settings = &sched->cluster->settings;
    const struct payer *payer = &charter->payer;
    if (payer->partition_qos && !payer->partition_qos->is_listed)
        forbid(sched, charter, payer->partition_qos, NULL);
    else if ((settings->enforce_qos || settings->enforce_associations) && !payer->qos->is_listed)
        forbid(sched, charter, payer->qos, NULL);
    else if (settings->enforce_associations && !payer->association->is_listed)
        forbid(sched, charter, NULL, payer->association);
}

static void sum_up(struct charter *charter, double limit_factor)
{
    vec_each (rule, &charter->rules) {
        if (limit_factor > 0 && !rule->counter->qos && kinds[rule->kind].is_scaled)
            rule->value = (amount)MIN(round((double)rule->value * limit_factor), PLENTY / 2.0);
        if (rule->kind == LIMIT__KIND__MAX_WALL_PER_JOB)
            charter->most_time = MIN(rule->value, FOREVER);
        if (rule->kind == LIMIT__KIND__MIN_PRIO_THRESHOLD)
            charter->least_priority_to_book = rule->value;
        charter->has_bounds |= rule->has_tres && rule->kind != LIMIT__KIND__MIN_TRES_PER_JOB;
        charter->has_budget |= rule->measure >= MEASURE_RUN_MINUTES;
        charter->counts_time |= rule->measure >= MEASURE_RUN_MINUTES ||
                                rule->kind == LIMIT__KIND__MAX_TRES_MINS_PER_JOB;
    }
}

static struct charter settle(struct sched *sched, const struct sponsor *sponsor,
                             const struct partition *partition)
{
    const QosRecord *own = sponsor->qos->record;
    struct charter charter = {
        .payer = bill_payer_of(sched, sponsor->association, sponsor->qos, partition),
        .partition = partition,
        .is_safe = sched->cluster->settings.safe_limits,
        .waives_time = own->partition_time_limit,
        .never_books = own->no_reserve,
        .usage_factor = own->usage_factor,
        .safe_factor = own->usage_factor_safe ? own->usage_factor : 1,
        .most_time = FOREVER,
    };
    const struct qos *first = sponsor->qos, *second = charter.payer.partition_qos;
    if (second && !own->over_partition_qos) {
        first = second;
        second = sponsor->qos;
    }
    forbid_the_unlisted(sched, &charter);
    add_qos(sched, &charter, first);
    if (second && second != first)
        add_qos(sched, &charter, second);
    add_associations(sched, &charter);

    double factor = first->record->limit_factor;
    sum_up(&charter, factor > 0 || !second ? factor : second->record->limit_factor);
    sched->limiter.has_budgets |= charter.has_budget;
    return charter;
}

/* ---- Sponsors ---- */

static size_t slot_of(const struct partition *partition)
{
    return partition ? partition->index + 1 : 0;
}

static size_t slot_count(const struct sched *sched)
{
    return sched->cluster->partitions.count + 1;
}

struct charter *charter_in(struct sched *sched, const struct ticket *ticket,
                           const struct partition *partition)
{
    struct charter **charter = &ticket->sponsor->charters[slot_of(partition)];
    if (!*charter) {
        *charter = NEW(struct charter);
        **charter = settle(sched, ticket->sponsor, partition);
    }
    return *charter;
}

const struct charter *charter_of(const struct ticket *ticket, const struct demand *demand)
{
    return ticket->sponsor->charters[slot_of(demand->payee)];
}

bool charter_has_counter(const struct charter *charter, const struct counter *counter)
{
    vec_each (own, &charter->counters)
        if (*own == counter)
            return true;
    return false;
}

struct sponsor *sponsor_of(struct sched *sched, struct association *association, struct qos *qos)
{
    const struct sponsor key = {association, qos};
    struct sponsor *sponsor = map_get(&sched->limiter.sponsors, &key, sizeof key);
    if (!sponsor) {
        sponsor = xcalloc(1, sizeof *sponsor + slot_count(sched) * sizeof(struct charter *));
        *sponsor = key;
        map_put(&sched->limiter.sponsors, sponsor, sizeof key, sponsor);
    }
    return sponsor;
}

void charter_adopt(struct sched *sched, const struct ticket *ticket)
{
    vec_each (demand, &ticket->request->demands) {
        charter_in(sched, ticket, (*demand)->payee);
        if (!(*demand)->bar)
            footprint_of(sched, *demand);
    }
}

static void clear(struct charter *charter)
{
    vec_free(&charter->counters);
    vec_free(&charter->rules);
}

void charters_free_all(struct sched *sched)
{
    map_each (entry, &sched->limiter.sponsors) {
        struct sponsor *sponsor = entry->value;
        for (size_t i = 0; i < slot_count(sched); i++) {
            if (sponsor->charters[i])
                clear(sponsor->charters[i]);
            free(sponsor->charters[i]);
        }
        free(sponsor);
    }
    map_free(&sched->limiter.sponsors);
}

/* ---- Amendments ---- */

static bool has_rule(const struct charter *charter, const struct rule *rule)
{
    vec_each (other, &charter->rules)
        if (other->kind == rule->kind && other->tres == rule->tres && other->value == rule->value &&
            other->counter == rule->counter)
            return true;
    return false;
}

/* Whether `charter` has a rule that `others` lacks. */
static bool note_differences(const struct charter *charter, const struct charter *others,
                             struct amendments *amendments)
{
    bool differs = false;
    vec_each (rule, &charter->rules) {
        if (has_rule(others, rule))
            continue;
        differs = true;
        amendments->accrual |= rule->measure == MEASURE_ACCRUING;
        amendments->times |= rule->kind == LIMIT__KIND__MAX_WALL_PER_JOB ||
                             rule->kind == LIMIT__KIND__MAX_TRES_MINS_PER_JOB;
    }
    return differs;
}

static void amend(struct charter *charter, struct charter *next, struct amendments *amendments)
{
    bool lost = note_differences(charter, next, amendments);
    bool gained = note_differences(next, charter, amendments);
    amendments->times |= charter->waives_time != next->waives_time;
    amendments->counters |=
        charter->counters.count != next->counters.count ||
        memcmp(charter->counters.at, next->counters.at, next->counters.count * sizeof(void *)) != 0;
    if (lost || gained || charter->usage_factor != next->usage_factor ||
        charter->safe_factor != next->safe_factor)
        vec_each (rule, &charter->rules)
            vec_push(&amendments->unsettled, rule->counter);
    clear(charter);
    *charter = *next;
}

void charters_amend_all(struct sched *sched, struct amendments *amendments)
{
    sched->limiter.has_budgets = false;
    map_each (entry, &sched->limiter.sponsors) {
        const struct sponsor *sponsor = entry->value;
        for (size_t i = 0; i < slot_count(sched); i++) {
            if (!sponsor->charters[i])
                continue;
            struct charter next = settle(sched, sponsor, sponsor->charters[i]->partition);
            amend(sponsor->charters[i], &next, amendments);
        }
    }
}

/* ---- Arithmetic ---- */

/* How many times each second counts, for a limit on time. */
static double factor_of(const struct charter *charter, const struct rule *rule)
{
    if (rule->measure == MEASURE_NOTHING)
        return 1;
    return rule->measure == MEASURE_RUN_MINUTES ? charter->usage_factor : charter->safe_factor;
}

static bool is_in_minutes(const struct rule *rule)
{
    return rule->measure == MEASURE_RUN_MINUTES || rule->measure == MEASURE_MINUTES ||
           rule->kind == LIMIT__KIND__MAX_TRES_MINS_PER_JOB;
}

/* Without `safe`, a job may start on a budget of which anything is left. */
static bool needs_only_some(const struct charter *charter, const struct rule *rule)
{
    return !charter->is_safe && rule->measure >= MEASURE_MINUTES;
}

amount rule_cost(const struct charter *charter, const struct rule *rule, amount milli,
                 seconds duration)
{
    if (rule->has_tres && !milli)
        return 0;
    if (rule->measure == MEASURE_JOBS || needs_only_some(charter, rule))
        return 1;
    bool is_wall = rule->measure == MEASURE_WALL || rule->kind == LIMIT__KIND__MAX_WALL_PER_JOB;
    if (!is_wall && !is_in_minutes(rule))
        return rule->has_tres ? milli : 0;
    double factor = factor_of(charter, rule), time = factor * (double)duration;
    if (duration >= LONGEST_RUN && factor > 0)
        return PLENTY;
    return (amount)MIN(ceil(is_wall ? time : (double)milli * time / MINUTE), (double)PLENTY);
}

amount rule_most(const struct charter *charter, const struct rule *rule, amount left,
                 seconds duration)
{
    if (needs_only_some(charter, rule))
        return left > 0 ? PLENTY : 0;
    if (!is_in_minutes(rule))
        return MAX(left, 0);
    double time = factor_of(charter, rule) * (double)duration;
    if (time <= 0)
        return PLENTY;
    return duration >= LONGEST_RUN
               ? 0
               : (amount)MIN((double)MAX(left, 0) * MINUTE / time, (double)PLENTY);
}
