#include "sched/bill.h"

#include <math.h>

#include "base/sizes.h"
#include "base/text.h"
#include "sched/fit.h"
#include "sched/scheduler.h"

struct device_rate {
    const char *kind, *type;
    struct device_tres tres;
};

struct partition_rate {
    struct qos *qos;
    tres_weights weights;
};

struct tariff {
    struct roster *roster;
    VEC(struct device_rate) devices; /* a cluster has a handful of types */
    VEC(tres_id) licenses;
    VEC(struct partition_rate) partitions;
    bool bills_the_largest;
};

static tres_id intern_within(struct tariff *tariff, const char *family, const char *name,
                             const char *type)
{
    char *text = xasprintf("%s/%s%s%s", family, name, type ? ":" : "", type ? type : "");
    tres_id id = tres_intern(&tariff->roster->tres, text);
    free(text);
    return id;
}

struct tariff *tariff_create(const struct cluster *cluster, struct roster *roster)
{
    struct tariff *tariff = NEW(struct tariff);
    tariff->roster = roster;
    tariff->bills_the_largest = cluster->settings.bill_largest_tres;
    vec_each (license, &cluster->licenses)
        vec_push(&tariff->licenses, intern_within(tariff, "license", license->name, NULL));
    vec_each (partition, &cluster->partitions) {
        struct partition_rate rate = {0};
        struct error checked_by_config;
        if (*(*partition)->qos)
            rate.qos = roster_qos(roster, (*partition)->qos);
        tres_weights_parse(&roster->tres, (*partition)->billing_weights, &rate.weights,
                           &checked_by_config);
        vec_push(&tariff->partitions, rate);
    }
    return tariff;
}

void tariff_destroy(struct tariff *tariff)
{
    vec_each (rate, &tariff->partitions)
        vec_free(&rate->weights);
    vec_free(&tariff->partitions);
    vec_free(&tariff->licenses);
    vec_free(&tariff->devices);
    free(tariff);
}

struct payer bill_payer_of(const struct sched *sched, struct association *association,
                           struct qos *qos, const struct partition *partition)
{
    if (!partition)
        return (struct payer){association, qos, NULL};
    return (struct payer){association_in(association, partition->name), qos,
                          sched->tariff->partitions.at[partition->index].qos};
}

struct payer bill_payer(const struct sched *sched, const struct ticket *ticket,
                        const struct partition *partition)
{
    return bill_payer_of(sched, ticket->sponsor->association, ticket->sponsor->qos, partition);
}

struct device_tres bill_device(struct tariff *tariff, const char *kind, const char *type)
{
    if (type && !*type)
        type = NULL;
    vec_each (rate, &tariff->devices)
        if (rate->kind == kind && rate->type == type)
            return rate->tres;
    struct device_tres tres = {intern_within(tariff, "gres", kind, NULL),
                               intern_within(tariff, "gres", kind, type)};
    vec_push(&tariff->devices, (struct device_rate){kind, type, tres});
    return tres;
}

static void add_device(struct tariff *tariff, const char *kind, const char *type, int64_t milli,
                       tres_vec *tres)
{
    struct device_tres device = bill_device(tariff, kind, type);
    tres_add(tres, device.of_kind, milli);
    if (device.of_type != device.of_kind)
        tres_add(tres, device.of_type, milli);
}

/* CPUs, unless the partition has weights. Under MAX_TRES only the dearest of a node's resources
 * counts, beside licences. */
static int64_t billing_of(const struct tariff *tariff, const struct partition *partition,
                          const tres_vec *tres)
{
    const tres_weights *weights =
        partition ? &tariff->partitions.at[partition->index].weights : NULL;
    if (!weights || !weights->count)
        return tres_get(tres, TRES_CPU);
    double sum = 0, largest = 0;
    vec_each (weight, weights) {
        double cost = weight->each * (double)tres_get(tres, weight->id);
        if (tariff->bills_the_largest &&
            !text_starts_with(tariff->roster->tres.by_id.at[weight->id], "license/"))
            largest = MAX(largest, cost);
        else
            sum += cost;
    }
    return llround(MAX(0, MIN(sum + largest, (double)PLENTY)));
}

int64_t bill_billing(const struct sched *sched, const struct partition *partition,
                     const tres_vec *tres)
{
    return billing_of(sched->tariff, partition, tres);
}

static void add_the_rest(const struct tariff *tariff, const struct partition *partition,
                         const amount *licenses, tres_vec *tres)
{
    for (size_t i = 0; licenses && i < tariff->licenses.count; i++)
        if (licenses[i])
            tres_add(tres, tariff->licenses.at[i], licenses[i] * MILLI);
    tres_add(tres, TRES_BILLING, billing_of(tariff, partition, tres));
}

bool bill_repeats_node(const struct allocation *allocation, const struct grant *grant)
{
    if (allocation->partitions.count == 1)
        return false;
    for (const struct grant *earlier = allocation->grants.at; earlier < grant; earlier++)
        if (earlier->node == grant->node)
            return true;
    return false;
}

static void add_grant(const struct sched *sched, const struct grant *grant, bool is_new_node,
                      tres_vec *tres)
{
    const struct host *host = &sched->fleet.hosts[grant->node];
    tres_add(tres, TRES_CPU, (int64_t)grant->cpu_milli);
    tres_add(tres, TRES_MEMORY, amount_times((amount)grant->memory_mib, MILLI));
    tres_add(tres, TRES_NODE, is_new_node ? MILLI : 0);
    int64_t milli = 0; /* of a run of devices that are alike */
    vec_each (share, &grant->devices) {
        const struct device *device = &host->devices[share->device];
        bool is_last = share == &vec_last(&grant->devices);
        const struct device *next = &host->devices[share[!is_last].device];
        milli += (int64_t)share->milli;
        if (!is_last && next->kind == device->kind && next->type == device->type)
            continue;
        add_device(sched->tariff, device->kind, device->type, milli, tres);
        milli = 0;
    }
}

void bill_grant(const struct sched *sched, const struct partition *partition,
                const struct grant *grant, tres_vec *tres)
{
    tres->count = 0;
    add_grant(sched, grant, true, tres);
    add_the_rest(sched->tariff, partition, NULL, tres);
}

void bill_allocation(const struct sched *sched, const struct ticket *ticket,
                     const struct allocation *allocation, tres_vec *tres)
{
    tres->count = 0;
    vec_each (grant, &allocation->grants)
        add_grant(sched, grant, !bill_repeats_node(allocation, grant), tres);
    add_the_rest(sched->tariff, allocation->partitions.at[0], ticket->request->licenses, tres);
}

void bill_least(const struct sched *sched, const struct demand *demand, tres_vec *tres)
{
    int64_t nodes = 0;
    tres->count = 0;
    vec_each (shape, &demand->shapes) {
        PartTotals least = shape_least_totals(shape, NULL);
        tres_add(tres, TRES_CPU, (int64_t)least.cpu_milli);
        tres_add(tres, TRES_MEMORY, amount_times((amount)least.memory_mib, MILLI));
        vec_each (ask, &shape->asks)
            if (!ask->in_shards)
                add_device(sched->tariff, ask->kind, ask->type,
                           amount_times(shape_least_pieces(shape, ask), ask->piece), tres);
        nodes = MAX(nodes, least.nodes);
    }
    tres_add(tres, TRES_NODE, nodes * MILLI);
    add_the_rest(sched->tariff, demand->payee, demand->licenses, tres);
}
