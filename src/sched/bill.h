/* What a job is charged, and to whom. Limits, usage and guarantees all count this. */
#pragma once

#include "base/list.h"
#include "model/allocation.h"
#include "model/roster.h"

struct demand;
struct sched;
struct ticket;

/* A job of several parts is charged by the partition of its first. */
struct payer {
    struct association *association;
    struct qos *qos;
    struct qos *partition_qos; /* or NULL */
};

/* A job's hold on resources, from sched_occupy() to sched_release(). */
struct tenure {
    struct ticket *ticket;
    struct payer payer;
    tres_vec tres;
    float usage_factor; /* the one that it is being charged by */
    bool is_leaving;    /* it is being stopped, or has been told that it will be */
    seconds held_until;
    struct resident *resident; /* if there is preemption */
    struct link link;          /* in sched->tenures */
};

/* The cluster's devices, licences and partitions in the roster's terms. */
NEVER_NULL struct tariff *tariff_create(const struct cluster *cluster, struct roster *roster);
void tariff_destroy(struct tariff *tariff);

/* `partition` is NULL if it was removed while the job ran. */
struct payer bill_payer(const struct sched *sched, const struct ticket *ticket,
                        const struct partition *partition);

struct payer bill_payer_of(const struct sched *sched, struct association *association,
                           struct qos *qos, const struct partition *partition);

struct device_tres {
    tres_id of_kind, of_type; /* equal for a device that has no type */
};

/* Both names are interned. The type may be NULL or "". */
struct device_tres bill_device(struct tariff *tariff, const char *kind, const char *type);

/* The billing of these amounts in the partition, which may be NULL. */
int64_t bill_billing(const struct sched *sched, const struct partition *partition,
                     const tres_vec *tres);
/* Whether an earlier part of the job is on the same node. */
bool bill_repeats_node(const struct allocation *allocation, const struct grant *grant);

/* Each of these replaces what `tres` held. */

/* What the job would hold with this allocation. */
void bill_allocation(const struct sched *sched, const struct ticket *ticket,
                     const struct allocation *allocation, tres_vec *tres);
/* The same for one node, without licences. */
void bill_grant(const struct sched *sched, const struct partition *partition,
                const struct grant *grant, tres_vec *tres);
/* The least that a job of the demand could be given. A device asked for with no type has none. */
void bill_least(const struct sched *sched, const struct demand *demand, tres_vec *tres);
