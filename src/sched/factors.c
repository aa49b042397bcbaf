/* A job's priority: the sum of its factors, each times its weight, less its nice value. */
#include <math.h>

#include "base/sizes.h"
#include "base/text.h"
#include "model/inherit.h"
#include "model/message.h"
#include "sched/scheduler.h"

/* Keeps priorities less the drift beneath the tier in a key. */
#define MOST_DRIFT 0x1p35

/* ---- What a cluster has ---- */

static void add_node(struct sched *sched, const struct node *node, bool with_types, tres_vec *tres)
{
    tres_add(tres, TRES_CPU, (int64_t)node->cpus * MILLI);
    tres_add(tres, TRES_MEMORY, node->memory_unknown ? 0 : (int64_t)node->memory_mib * MILLI);
    if (with_types)
        tres_add(tres, TRES_NODE, MILLI);
    vec_each (device, &node->devices) {
        struct device_tres ids = bill_device(sched->tariff, device->kind, device->type);
        tres_add(tres, ids.of_kind, (int64_t)device->milli);
        if (with_types && ids.of_type != ids.of_kind)
            tres_add(tres, ids.of_type, (int64_t)device->milli);
    }
}

static void total_partition(struct sched *sched, const struct partition *partition, tres_vec *tres)
{
    bitset_each (node, &partition->nodes)
        add_node(sched, sched->cluster->nodes.at[node], true, tres);
    vec_each (license, &sched->cluster->licenses) {
        char *name = xasprintf("license/%s", license->name);
        tres_add(tres, tres_intern(&sched->roster->tres, name), (int64_t)license->count * MILLI);
        free(name);
    }
    tres_add(tres, TRES_BILLING, bill_billing(sched, partition, tres));
}

void factors_init(struct sched *sched)
{
    const struct cluster *cluster = sched->cluster;
    struct priorities *ranking = sched->ranking;
    struct error checked_by_config;
    tres_weights_parse(&sched->roster->tres, ranking->settings->tres_weights,
                       &ranking->tres_weights, &checked_by_config);
    vec_each (node, &cluster->nodes)
        add_node(sched, *node, false, &ranking->capacity);
    ranking->partition_totals = NEW_ARRAY(tres_vec, cluster->partitions.count);
    vec_each (partition, &cluster->partitions) {
        total_partition(sched, *partition, &ranking->partition_totals[(*partition)->index]);
        ranking->highest[FACTOR_PARTITION] =
            MAX(ranking->highest[FACTOR_PARTITION], (*partition)->priority_job_factor);
    }
    for (int factor = 0; factor < FACTOR_COUNT; factor++)
        ranking->ceiling += ranking->settings->weights[factor];
    factors_follow_roster(sched);
}

void factors_free(struct sched *sched)
{
    struct priorities *ranking = sched->ranking;
    for (size_t i = 0; i < sched->cluster->partitions.count; i++)
        vec_free(&ranking->partition_totals[i]);
    free(ranking->partition_totals);
    vec_free(&ranking->capacity);
    vec_free(&ranking->tres_weights);
}

void factors_follow_roster(struct sched *sched)
{
    uint32_t *highest = sched->ranking->highest;
    highest[FACTOR_ASSOCIATION] = highest[FACTOR_QOS] = 0;
    vec_each (association, &sched->roster->associations)
        highest[FACTOR_ASSOCIATION] =
            MAX(highest[FACTOR_ASSOCIATION], (*association)->record->priority);
    vec_each (qos, &sched->roster->qos)
        highest[FACTOR_QOS] = MAX(highest[FACTOR_QOS], (*qos)->record->priority);
}

/* ---- What a demand has ---- */

static double tres_factor(const struct priorities *ranking, const struct partition *partition,
                          const tres_vec *asked, tres_id id)
{
    int64_t whole = ranking->settings->tres_is_raw
                        ? MILLI
                        : tres_get(&ranking->partition_totals[partition->index], id);
    return whole ? (double)tres_get(asked, id) / (double)whole : 0;
}

static const struct heft *heft_of(struct sched *sched, struct demand *demand)
{
    struct heft *heft = &demand->heft;
    if (heft->partition || demand->refusal_code || !demand->payee)
        return heft;
    heft->partition = demand->payee;

    const struct priorities *ranking = sched->ranking;
    tres_vec asked = {0};
    bill_least(sched, demand, &asked);
    heft->cpus =
        (double)tres_get(&asked, TRES_CPU) / (double)MAX(tres_get(&ranking->capacity, TRES_CPU), 1);
    heft->nodes =
        (double)tres_get(&asked, TRES_NODE) / MILLI / (double)MAX(sched->cluster->nodes.count, 1U);
    vec_each (weight, &ranking->tres_weights)
        heft->tres_term += weight->each * tres_factor(ranking, heft->partition, &asked, weight->id);
    vec_free(&asked);
    return heft;
}

/* ---- The factors ---- */

static double age_factor(const struct priorities *ranking, const struct ticket *ticket)
{
    const struct priority_settings *settings = ranking->settings;
    const struct job *job = ticket->job;
    if (!settings->accrues_always && (ticket->age_stands_still || !job->eligible_time))
        return 0;
    seconds since =
        settings->accrues_always ? job->submit_time : MAX(job->eligible_time, ticket->accrues_from);
    seconds age = MAX(ranking->epoch - since, 0);
    return age >= settings->max_age ? 1 : (double)age / (double)settings->max_age;
}

int64_t factors_drift(const struct priorities *ranking)
{
    const struct priority_settings *settings = ranking->settings;
    double ages = (double)(ranking->epoch - ranking->first_epoch) /
                  (double)MAX(settings->max_age, (seconds)1);
    return (int64_t)MAX(0, MIN(ages * settings->weights[FACTOR_AGE], MOST_DRIFT));
}

static double size_factor(const struct priority_settings *settings, const struct ticket *ticket,
                          const struct demand *demand)
{
    double size = (demand->heft.cpus + demand->heft.nodes) / 2;
    if (settings->size_is_relative_to_time)
        size =
            demand->heft.cpus / MAX((double)ticket_durations(ticket, demand).longest / MINUTE, 1.0);
    size = MIN(size, 1.0);
    return settings->favors_small ? 1 - size : size;
}

static double normalised(const struct priorities *ranking, enum factor factor, uint32_t number)
{
    return ranking->settings->is_raw[factor] ? number
                                             : (double)number / MAX(ranking->highest[factor], 1U);
}

struct terms {
    double factors[FACTOR_COUNT];
    double lift; /* what keeps it from starving */
    double priority;
};

static struct terms terms_of(struct sched *sched, const struct ticket *ticket,
                             struct demand *demand, int64_t order)
{
    struct priorities *ranking = sched->ranking;
    struct terms terms = {.priority = (double)MAX(ticket->priority, 1)};
    if (ticket->priority_is_fixed)
        return terms;

    const uint32_t *weights = ranking->settings->weights;
    const struct heft *heft = heft_of(sched, demand);
    const struct association *association =
        heft->partition ? association_in(ticket->sponsor->association, heft->partition->name)
                        : ticket->sponsor->association;
    double *factors = terms.factors;
    factors[FACTOR_AGE] = age_factor(ranking, ticket);
    if (weights[FACTOR_ASSOCIATION])
        factors[FACTOR_ASSOCIATION] =
            normalised(ranking, FACTOR_ASSOCIATION, association_priority(association));
    factors[FACTOR_FAIR_SHARE] = fair_share_factor(&ranking->shares, association);
    factors[FACTOR_JOB_SIZE] = size_factor(ranking->settings, ticket, demand);
    if (heft->partition)
        factors[FACTOR_PARTITION] =
            normalised(ranking, FACTOR_PARTITION, heft->partition->priority_job_factor);
    factors[FACTOR_QOS] = normalised(ranking, FACTOR_QOS, ticket->sponsor->qos->record->priority);
    factors[FACTOR_POLICY] = sched->policy->merit ? sched->policy->merit(order) : 0;

    double sum = heft->tres_term;
    for (int factor = 0; factor < FACTOR_COUNT; factor++)
        sum += factors[factor] * weights[factor];
    ranking->ceiling = MAX(ranking->ceiling, sum);
    sum += (double)(ticket->priority - BASE_PRIORITY);

    const struct claimant *claimant = ranking_claimant(ranking, ticket);
    if (claimant && claimant->overdue == ticket)
        terms.lift = MAX(ceil(ranking->ceiling) + 1 - sum, 0);
    else if (claimant && claimant->shielded == ticket)
        terms.lift = (1 - factors[FACTOR_FAIR_SHARE]) * weights[FACTOR_FAIR_SHARE];
    /* Thirds that add up to a whole must not be rounded down from just under it. */
    terms.priority = MAX(1, MIN(sum + terms.lift + 1e-6, (double)UINT32_MAX));
    return terms;
}

uint32_t factors_priority(struct sched *sched, const struct ticket *ticket, struct demand *demand,
                          int64_t order)
{
    return (uint32_t)terms_of(sched, ticket, demand, order).priority;
}

static TresFigure *figure(const char *tres, double value, struct arena *arena)
{
    TresFigure *made = MESSAGE_NEW(arena, tres_figure);
    made->tres = tres;
    made->value = value;
    return made;
}

static void explain_tres(struct sched *sched, const struct demand *demand, JobPriority *priority,
                         struct arena *arena)
{
    tres_vec asked = {0};
    bill_least(sched, demand, &asked);
    vec_each (weight, &sched->ranking->tres_weights) {
        const char *name = sched->roster->tres.by_id.at[weight->id];
        double factor = tres_factor(sched->ranking, demand->heft.partition, &asked, weight->id);
        if (factor <= 0)
            continue;
        MESSAGE_APPEND(arena, priority, tres_factors, figure(name, factor, arena));
        MESSAGE_APPEND(arena, priority, tres_terms, figure(name, factor * weight->each, arena));
    }
    vec_free(&asked);
}

void factors_explain(struct sched *sched, const struct ticket *ticket, struct demand *demand,
                     int64_t order, JobPriority *priority, struct arena *arena)
{
    struct terms terms = terms_of(sched, ticket, demand, order);
    const struct partition *partition = heft_of(sched, demand)->partition;
    priority->priority = (uint32_t)terms.priority;
    priority->unrounded = terms.priority;
    priority->qos = ticket->sponsor->qos->name;
    priority->partition = partition ? partition->name : ticket->request->partitions.at[0];
    for (int factor = 0; factor < FACTOR_COUNT; factor++) {
        double term = terms.factors[factor] * sched->ranking->settings->weights[factor];
        MESSAGE_APPEND(arena, priority, factors, terms.factors[factor]);
        MESSAGE_APPEND(arena, priority, terms, factor == FACTOR_POLICY ? term + terms.lift : term);
    }
    if (ticket->priority_is_fixed)
        return;
    priority->nice = BASE_PRIORITY - ticket->priority;
    if (partition && sched->ranking->tres_weights.count)
        explain_tres(sched, demand, priority, arena);
}
