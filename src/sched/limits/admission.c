/* Limits at submission: those on the number of jobs, and those that a job could never meet. */
#include "model/breach.h"
#include "sched/scheduler.h"

#define VIOLATION                                                                                  \
    "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"

/* "QOSMaxGRESPerUser: QOS normal has ...". The caller frees it. */
static char *explain(const struct allowance *allowance, const struct hold *hold)
{
    struct arena arena = {0};
    struct buf text = {0};
    const Breach *breach = limits_describe(allowance, hold, &arena);
    breach_put_reason(&text, breach);
    buf_puts(&text, ": ");
    breach_describe(&text, breach);
    arena_free(&arena);
    return buf_take(&text);
}

static int refuse(const struct allowance *allowance, const struct hold *hold, struct error *err)
{
    char *cause = explain(allowance, hold);
    error_set(err, ERR_LIMIT, VIOLATION ": %s", cause);
    free(cause);
    return -1;
}

static bool denies(const struct charter *charter, const struct rule *rule)
{
    const struct qos *of_partition = charter->payer.partition_qos;
    return rule->kind && (charter->payer.qos->record->deny_on_limit ||
                          (of_partition && of_partition->record->deny_on_limit));
}

int limits_admit(struct sched *sched, const struct ticket *ticket, struct warnings *warnings,
                 struct error *err)
{
    if (ticket->sponsor->qos->record->requires_reservation &&
        !ticket->request->demands.at[0]->enclave)
        return fail(err, ERR_DENIED,
                    "Invalid qos specification: QOS %s is only for jobs in a reservation; name one "
                    "with --reservation",
                    ticket->sponsor->qos->name);

    /* A job need only be able to run in one of its partitions, or to wait in one. */
    struct allowance kindest = {0};
    struct hold hold = {0};
    vec_each (demand, &ticket->request->demands) {
        if (ticket_bar(ticket, *demand))
            continue;
        struct allowance alone = limits_allowance(sched, ticket, *demand);
        alone.is_alone = true;
        struct hold here = limits_hold(&alone, *demand);
        if (!here.rule)
            return 0;
        if (!hold.rule ||
            (denies(kindest.charter, hold.rule) && !denies(alone.charter, here.rule))) {
            kindest = alone;
            hold = here;
        }
    }
    if (!hold.rule)
        return 0;
    if (denies(kindest.charter, hold.rule))
        return refuse(&kindest, &hold, err);
    char *cause = explain(&kindest, &hold);
    warnings_add(warnings, "%s; the job will wait until that changes", cause);
    free(cause);
    return 0;
}

static int check_count(struct sched *sched, const struct ticket *ticket, uint32_t tasks,
                       struct error *err)
{
    vec_each (demand, &ticket->request->demands) {
        struct allowance allowance = limits_allowance(sched, ticket, *demand);
        vec_each (rule, &allowance.charter->rules)
            if (rule->measure == MEASURE_SUBMITTED && tasks > allowance_left(&allowance, rule))
                return refuse(&allowance, &(struct hold){.rule = rule, .wanted = tasks}, err);
    }
    return 0;
}

int sched_admit_count(struct sched *sched, const struct job *job, uint32_t tasks,
                      const struct job *replaced, struct error *err)
{
    if (replaced)
        limits_count_submitted(sched, replaced->ticket, -1);
    int result = check_count(sched, job->ticket, tasks, err);
    if (replaced)
        limits_count_submitted(sched, replaced->ticket, 1);
    return result;
}
