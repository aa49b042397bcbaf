/* The limits in force for a payer, once precedence has been settled, and the counters it moves. */
#pragma once

#include "sched/bill.h"
#include "sched/limits/counter.h"

/* One limit. A rule of kind UNKNOWN allows nothing: its QOS or association does not exist. */
struct rule {
    Limit__Kind kind;
    enum measure measure;
    tres_id tres;
    bool has_tres;
    bool is_typed; /* on one type of device, where a node may have others */
    amount value;
    struct counter *counter; /* also for a limit on each job, to say whose it is */
};

/* Jobs that share a node pay for it once, so what a job takes of such a limit depends on where. */
static inline bool rule_counts_nodes(const struct rule *rule)
{
    return rule->measure == MEASURE_TRES && rule->tres == TRES_NODE;
}

struct charter {
    struct payer payer;
    const struct partition *partition; /* or NULL */
    counter_vec counters;
    VEC(struct rule) rules;
    bool has_bounds;  /* some rule bears on where a job may run */
    bool has_budget;  /* some rule counts time, and so changes with it */
    bool counts_time; /* some rule bears on where a job may run, by how long it is */
    bool is_safe;
    bool waives_time, never_books;
    double usage_factor;
    double safe_factor; /* the same, as far as it counts before a job starts */
    seconds most_time;  /* MaxWall, or FOREVER */
    int64_t least_priority_to_book;
};

/* A user's association and a QOS, with their charter in each partition that they have tried. */
struct sponsor {
    struct association *association; /* for no partition in particular */
    struct qos *qos;
    struct charter *charters[]; /* for no partition, and then for each */
};

NEVER_NULL struct sponsor *sponsor_of(struct sched *sched, struct association *association,
                                      struct qos *qos);
/* Gives the ticket's sponsor a charter for each of its demands. */
void charter_adopt(struct sched *sched, const struct ticket *ticket);
void charters_free_all(struct sched *sched);

NEVER_NULL struct charter *charter_in(struct sched *sched, const struct ticket *ticket,
                                      const struct partition *partition);
/* For one of the ticket's own demands. */
NEVER_NULL const struct charter *charter_of(const struct ticket *ticket,
                                            const struct demand *demand);

bool charter_has_counter(const struct charter *charter, const struct counter *counter);

/* What reading the roster again has changed, in any charter. */
struct amendments {
    counter_vec unsettled; /* of the rules that were in force in charters that changed */
    bool counters, times, accrual;
};

void charters_amend_all(struct sched *sched, struct amendments *amendments);

/* What a job that holds `milli` of the rule's TRES for that long takes of the limit. */
amount rule_cost(const struct charter *charter, const struct rule *rule, amount milli,
                 seconds duration);
/* The most of the rule's TRES that a job may hold for that long, with `left` of the limit. */
amount rule_most(const struct charter *charter, const struct rule *rule, amount left,
                 seconds duration);
