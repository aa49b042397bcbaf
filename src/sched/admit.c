/* Whether a new job should be accepted. */
#include "sched/scheduler.h"

static int check_enclave(struct sched *sched, const struct job *job, struct demand *demand,
                         struct error *err)
{
    const struct enclave *enclave = demand->enclave;
    const char *name = enclave->reservation.name;
    if (!enclave->exists || enclave->has_ended)
        return fail(err, ERR_NOT_FOUND, "Requested reservation is invalid: %s %s", name,
                    enclave->exists ? "has ended" : "does not exist");
    if (!reservation_admits(&enclave->reservation, job->owner->user, job->owner->account))
        return fail(err, ERR_DENIED,
                    "Access denied to requested reservation: %s is not for user %s in account '%s'",
                    name, job->owner->user, job->owner->account);
    if (demand_is_possible(sched, demand, enclave))
        return 0;

    struct buf nodes = {0};
    cluster_format_nodes(sched->cluster, &enclave->reservation.nodes, &nodes);
    error_set(err, ERR_IMPOSSIBLE,
              NOT_AVAILABLE "the job does not fit on those nodes "
                            "of reservation %s (%s) that are in its partition",
              name, buf_text(&nodes));
    buf_free(&nodes);
    return -1;
}

static int check_time(const struct job *job, const struct demand *demand, struct error *err)
{
    seconds asked = ticket_durations(job->ticket, demand).shortest;
    if (asked <= ticket_partition_time(job->ticket, demand))
        return 0;
    struct buf text = {0};
    duration_format(&text, asked);
    buf_printf(&text, ", and partition %s allows ", demand->time_limiter->name);
    duration_format(&text, demand->max_time);
    error_set(err, ERR_LIMIT,
              "Requested time limit is invalid (missing or exceeds some limit): asked for %s",
              buf_text(&text));
    buf_free(&text);
    return -1;
}

static void warn_of_a_cut(const struct sched *sched, const struct job *job,
                          struct warnings *warnings)
{
    const struct enclave *enclave = job->ticket->request->demands.at[0]->enclave;
    if (!enclave || job->time_limit <= 0 || job->time_limit >= LONGEST_RUN || job->ticket->time_min)
        return;
    const struct reservation *reservation = &enclave->reservation;
    seconds left = reservation->end_time - MAX(reservation->start_time, sched->now);
    if (job->time_limit <= left)
        return;
    struct buf text = {0};
    duration_format(&text, left);
    warnings_add(warnings,
                 "reservation %s has only %s to run, so the job will be stopped before its time "
                 "limit unless the reservation is extended",
                 reservation->name, buf_text(&text));
    buf_free(&text);
}

static void warn_of_no_gap(struct sched *sched, const struct job *job, struct warnings *warnings)
{
    const struct reservation *bar = NULL;
    vec_each (demand, &job->ticket->request->demands) {
        if (ticket_bar(job->ticket, *demand))
            continue;
        bar = demand_recurring_bar(sched, *demand, ticket_durations(job->ticket, *demand).shortest);
        if (!bar)
            return;
    }
    if (!bar)
        return;
    struct buf text = {0};
    duration_format(&text, bar->period - (bar->end_time - bar->start_time));
    warnings_add(warnings,
                 "reservation %s recurs, and leaves gaps of only %s; the job will wait until that "
                 "changes, or it is given a shorter --time",
                 bar->name, buf_text(&text));
    buf_free(&text);
}

static void warn_of_no_spread(const struct job *job, struct warnings *warnings)
{
    const struct request *request = job->ticket->request;
    if (request->demands.count > 1)
        return;
    vec_each (shape, &request->demands.at[0]->shapes)
        vec_each (rule, &shape->rules.all)
            if (rule->kind == SET_ACROSS && rule->domains == 1 && shape_least_workers(shape) > 1)
                warnings_add(warnings, "%s spreads nothing: only one %s can hold any of the job",
                             rule->text, rule->level->name);
}

/* From best to worst. */
enum verdict {
    CAN_RUN,
    PARTITION_IS_CLOSED,
    OVER_A_LIMIT,
    IMPOSSIBLE,
    VERDICTS,
};

static enum verdict judge(struct sched *sched, const struct job *job, struct demand *demand,
                          struct error *err)
{
    if (demand->bar)
        error_set(err, demand->refusal_code, "%s", demand->refusal);
    if (demand->bar == REASON__BAD_CONSTRAINTS || demand->bar == REASON__PARTITION_CONFIG ||
        (demand->enclave && check_enclave(sched, job, demand, err) < 0))
        return IMPOSSIBLE;
    if (demand->bar == REASON__PARTITION_NODE_LIMIT || check_time(job, demand, err) < 0)
        return OVER_A_LIMIT;
    return demand->bar ? PARTITION_IS_CLOSED : CAN_RUN;
}

int sched_admit(struct sched *sched, const struct job *job, struct warnings *warnings,
                struct error *err)
{
    enum enforcement enforcement = sched->cluster->settings.enforce_partition_limits;
    enum verdict best = VERDICTS;
    struct error cause;
    vec_each (demand, &job->ticket->request->demands) {
        enum verdict verdict = judge(sched, job, *demand, &cause);
        if (verdict == OVER_A_LIMIT && enforcement == ENFORCE_ALL) {
            *err = cause;
            return -1;
        }
        if (verdict < best && verdict != CAN_RUN)
            *err = cause;
        best = MIN(best, verdict);
    }
    if (best >= IMPOSSIBLE || (best == OVER_A_LIMIT && enforcement == ENFORCE_ANY))
        return -1;
    if (limits_admit(sched, job->ticket, warnings, err) < 0)
        return -1;
    if (best != CAN_RUN)
        warnings_add(warnings, "%s; the job will wait until that changes", err->message);
    warn_of_a_cut(sched, job, warnings);
    warn_of_no_gap(sched, job, warnings);
    warn_of_no_spread(job, warnings);
    if (job->ticket->request->softness.hopeless)
        warnings_add(warnings, "no nodes could ever give the job %s, so it will not wait for that",
                     job->ticket->request->softness.hopeless);
    return 0;
}
