/* Why a job waits, in a sentence: a row for each of squeue's reasons. */
#include <ctype.h>

#include "base/sizes.h"
#include "core/array.h"
#include "core/jobs.h"
#include "core/pods/pods.h"
#include "core/why/case.h"
#include "model/breach.h"

enum {
    MOST_CONDITIONS = 4
};

static void explain_hold(struct job_case *job)
{
    if (job->entry->hold == JOB_RECORD__HOLD__BY_USER)
        case_conclude(job, "hold", "It is held, until its owner releases it.");
    else if (job->entry->hold == JOB_RECORD__HOLD__BY_RESTORE)
        case_conclude(job, "hold",
                      "It comes from a backup, and may have run since that was made. It is held, "
                      "until its owner releases or cancels it.");
    else if (job->entry->reason == REASON__HELD_MAX_REQUEUE)
        case_conclude(job, "hold",
                      "It has lost its nodes more often than MaxBatchRequeue allows (%u times). It "
                      "is held, until an operator releases it.",
                      job->entry->node_failures);
    else
        case_conclude(job, "hold",
                      "It is held by an operator, and only an operator can release it.");
    if (job->spec->n_unsupported)
        case_note(job, "It cannot be released while it asks for %s.", job->spec->unsupported[0]);
}

static void put_condition(struct job_case *job, const struct condition *condition, struct buf *out)
{
    static const char *const events[] = {
        [AFTER] = "start",
        [AFTER_ANY] = "end",
        [AFTER_OK] = "succeed",
        [AFTER_NOT_OK] = "fail",
        [AFTER_CORRESPONDING] = "succeed, task for task",
    };
    if (condition->kind == SINGLETON) {
        buf_printf(out, "its owner's earlier jobs named '%s' to end", job->spec->name);
        return;
    }
    buf_printf(out, "job %u", condition->job);
    if (condition->task != ANY_TASK)
        buf_printf(out, "_%u", condition->task);
    buf_printf(out, " to %s", events[condition->kind]);
    if (condition->delay)
        buf_printf(out, " and %s to pass", case_wait(job, condition->delay));

    const struct array *array = array_find(job->core, condition->job);
    const struct entry *target = array && condition->task != ANY_TASK
                                     ? array_find_task(array, condition->task)
                                     : job_find(job->core, condition->job);
    if (target && !target->ending)
        blockers_add(job, BLOCKER__ROLE__AWAITED, target);
}

static void explain_dependency(struct job_case *job)
{
    const struct dependency *dependency = job->entry->dependency;
    bool never = job->entry->reason == REASON__DEPENDENCY_NEVER;
    struct buf text = {0};
    size_t count = 0;
    vec_each (condition, &dependency->conditions) {
        if (condition->failed != never || ++count > MOST_CONDITIONS)
            continue;
        buf_separate(&text, dependency->any ? ", or for " : ", and for ");
        put_condition(job, condition, &text);
    }
    if (count > MOST_CONDITIONS)
        buf_printf(&text, ", with %zu more conditions", count - MOST_CONDITIONS);
    case_conclude(job, "dependency", "It waits for %s%s.", arena_take(job->arena, &text),
                  never ? ", which can no longer happen" : "");
}

static void explain_begin(struct job_case *job)
{
    case_conclude(job, "begin", "It may not start before its --begin time, which is in %s.",
                  case_wait(job, MAX(job->spec->begin - job->core->now, 0)));
}

static void explain_throttle(struct job_case *job)
{
    const struct array *array = job->entry->member->array;
    case_conclude(job, "throttle", "Array %u may run only %u of its tasks at once.", array->id,
                  array->throttle);
    case_note(job, "`scontrol update JobId=%u ArrayTaskThrottle=N` changes that.", array->id);
    list_each (member, &array->all, struct member, all)
        if (member->entry->run)
            blockers_add(job, BLOCKER__ROLE__RUNNING, member->entry);
}

static void explain_bar(struct job_case *job)
{
    const char *refusal = inquiry_refusal(job->inquiry);
    if (job->record->reason == REASON__PARTITION_TIME_LIMIT || !refusal)
        case_conclude(
            job, "partition", "It asks for %s, and partition %s allows %s.",
            case_duration(job, job->spec->time_min ? job->spec->time_min : job->record->time_limit),
            job->record->parts[0]->partitions, case_duration(job, inquiry_most_time(job->inquiry)));
    else
        case_conclude(job,
                      job->record->reason == REASON__BAD_CONSTRAINTS ? "impossible" : "partition",
                      "%c%s.", toupper((unsigned char)*refusal), refusal + 1);
}

static void explain_limit(struct job_case *job)
{
    struct buf text = {0};
    breach_describe(&text, job->record->breach);
    case_conclude(job, "limit", "A limit holds it: %s.", arena_take(job->arena, &text));
    rival_vec payers = {0};
    inquiry_find_payers(job->inquiry, &payers);
    blockers_add_rivals(job, &payers);
}

static void explain_licenses(struct job_case *job)
{
    const struct cluster *cluster = job->core->cluster;
    DomainSupply *row = MESSAGE_NEW(job->arena, domain_supply);
    row->name = job->answer->level = "cluster";
    MESSAGE_APPEND(job->arena, job->answer, domains, row);
    job->answer->domain_count = 1;

    struct buf text = {0};
    rival_vec holders = {0};
    for (uint32_t i = 0; i < cluster->licenses.count; i++) {
        const struct license *license = &cluster->licenses.at[i];
        uint32_t wanted = inquiry_licenses_wanted(job->inquiry, i);
        uint32_t free =
            license->count - MIN(sched_licenses_used(job->core->sched, i), license->count);
        if (wanted <= free)
            continue;
        buf_separate(&text, "; and ");
        buf_printf(&text, "%u of the licence %s, which has %u of %u free", wanted, license->name,
                   free, license->count);
        supplies_add(job, row, license->name, SUPPLY__UNIT__COUNT, (uint64_t)wanted * MILLI,
                     (uint64_t)free * MILLI);
        if (!holders.count)
            inquiry_find_licensees(job->inquiry, i, &holders);
    }
    case_conclude(job, "licenses", "It needs %s.", arena_take(job->arena, &text));
    blockers_add_rivals(job, &holders);
}

static void explain_own_reservation(struct job_case *job)
{
    const struct reservation *reservation = inquiry_reservation(job->inquiry);
    const char *name = job->spec->parts[0]->reservation;
    seconds now = job->core->now;
    if (!reservation || reservation->end_time <= now)
        case_conclude(job, "reservation", "Its reservation, %s, %s.", name,
                      reservation ? "has ended" : "no longer exists");
    else if (reservation->start_time > now)
        case_conclude(job, "reservation", "Its reservation, %s, begins in %s.", name,
                      case_wait(job, reservation->start_time - now));
    else
        case_conclude(job, "reservation",
                      "It does not fit on the nodes of its reservation, %s (%s).", name,
                      case_nodes(job, &reservation->nodes));
}

static void explain_unavailable(struct job_case *job)
{
    const struct reservation *next = inquiry_reservation(job->inquiry);
    if (!next || !inquiry_fit_idle(job->inquiry, &job->entry->job)) {
        room_explain_outage(job);
        return;
    }
    seconds now = job->core->now;
    const char *kind = next->maintenance ? "maintenance reservation" : "reservation";
    if (*job->spec->parts[0]->reservation)
        case_conclude(job, "reservation", "Another reservation overlaps its own, %s.", next->name);
    else if (next->start_time > now)
        case_conclude(job, "reservation",
                      "With a time limit of %s it would run into %s %s, which takes %s in %s.",
                      case_duration(job, job->record->time_limit), kind, next->name,
                      case_nodes(job, &next->nodes), case_wait(job, next->start_time - now));
    else
        case_conclude(job, "reservation", "It needs nodes that %s %s has (%s)%s%s.", kind,
                      next->name, case_nodes(job, &next->nodes),
                      next->end_time < FOREVER ? ", for another " : "",
                      next->end_time < FOREVER ? case_wait(job, next->end_time - now) : "");
}

static void explain_pledge(struct job_case *job)
{
    job_id *victims;
    size_t count = sched_victims(job->core->sched, &job->entry->job, job->arena, &victims);
    struct bitset nodes = {0};
    vec_each (grant, &sched_pledged(&job->entry->job)->grants)
        bitset_add(&nodes, grant->node);
    if (count)
        case_conclude(
            job, "preempting", "It has preempted %zu job%s, and starts on %s when %s gone.", count,
            count == 1 ? "" : "s", case_nodes(job, &nodes), count == 1 ? "that has" : "they have");
    else
        case_conclude(job, "preempting",
                      "It starts on %s when the jobs that are ending there have gone.",
                      case_nodes(job, &nodes));
    for (size_t i = 0; i < count; i++)
        blockers_add(job, BLOCKER__ROLE__PREEMPTED, job_find(job->core, victims[i]));
    bitset_free(&nodes);
}

void causes_explain_pods(struct job_case *job, const char *cause)
{
    case_conclude(job, cause, "%s.", pods_verdict(job->core, job->entry));
}

void causes_find(struct job_case *job)
{
    static void (*const explainers[])(struct job_case *) = {
        [REASON__HELD_USER] = explain_hold,
        [REASON__HELD_ADMIN] = explain_hold,
        [REASON__HELD_MAX_REQUEUE] = explain_hold,
        [REASON__HELD_RESTORED] = explain_hold,
        [REASON__DEPENDENCY] = explain_dependency,
        [REASON__DEPENDENCY_NEVER] = explain_dependency,
        [REASON__BEGIN_TIME] = explain_begin,
        [REASON__ARRAY_TASK_LIMIT] = explain_throttle,
        [REASON__PARTITION_DOWN] = explain_bar,
        [REASON__PARTITION_INACTIVE] = explain_bar,
        [REASON__PARTITION_NODE_LIMIT] = explain_bar,
        [REASON__PARTITION_TIME_LIMIT] = explain_bar,
        [REASON__PARTITION_CONFIG] = explain_bar,
        [REASON__BAD_CONSTRAINTS] = explain_bar,
        [REASON__LIMIT] = explain_limit,
        [REASON__LICENSES] = explain_licenses,
        [REASON__RESERVATION] = explain_own_reservation,
        [REASON__NODE_NOT_AVAILABLE] = explain_unavailable,
    };
    size_t reason = job->record->reason;
    if (sched_pledged(&job->entry->job))
        explain_pledge(job);
    else if (job_is_pods(job->entry) && reason == REASON__BAD_CONSTRAINTS)
        causes_explain_pods(job, "impossible");
    else if (job_is_pods(job->entry) && reason == REASON__NODE_NOT_AVAILABLE)
        causes_explain_pods(job, "down");
    else if (reason < ARRAY_LEN(explainers) && explainers[reason])
        explainers[reason](job);
    else
        room_explain(job);
}
