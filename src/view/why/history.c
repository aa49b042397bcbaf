/* What only the records of ended attempts can tell. */
#include <pwd.h>
#include <string.h>

#include "model/states.h"
#include "view/job_fields.h"
#include "view/job_walk.h"
#include "view/why/answer.h"
#include "wire/job_ref.h"

static void keep_job(const struct row *row, void *context)
{
    struct answer *answer = context;
    if (!answer->why->job || answer->why->job->state == JOB_STATE__COMPLETED)
        answer->why->job = message_copy(&answer->arena, row->job);
}

int history_find_job(struct answer *answer, struct client *client, JobRef *ref, struct error *err)
{
    ListHistory query = LIST_HISTORY__INIT;
    answer->why = MESSAGE_NEW(&answer->arena, explanation);
    if (walk_job_history(&(struct job_walk){client, &answer->display, keep_job, .context = answer},
                         ref, query, err) < 0)
        return -1;
    if (answer->why->job)
        return 0;
    struct buf name = {0};
    job_ref_format(ref, &name);
    return fail(err, ERR_NOT_FOUND, "Invalid job id specified: there is no job %s",
                arena_take(&answer->arena, &name));
}

static void keep_victim(const struct row *row, void *context)
{
    struct answer *answer = context;
    Explanation *why = answer->why;
    if (row->job->preempted_by != why->job->id || row->part_number)
        return;
    struct buf name = {0}, nodes = {0};
    row_label(&name, row);
    row_nodes(&nodes, row);
    Blocker *victim = MESSAGE_NEW(&answer->arena, blocker);
    victim->role = BLOCKER__ROLE__PREEMPTED;
    victim->id = row->job->id;
    victim->name = arena_take(&answer->arena, &name);
    victim->user = arena_strdup(&answer->arena, row->job->user);
    victim->nodes = arena_take(&answer->arena, &nodes);
    victim->from = row->job->start_time;
    victim->until = row->job->end_time;
    MESSAGE_APPEND(&answer->arena, why, blockers, victim);
    why->blocker_count++;
}

int history_find_victims(struct answer *answer, struct client *client, struct error *err)
{
    const JobRecord *job = answer->why->job;
    JobFilter filter = JOB_FILTER__INIT;
    MESSAGE_APPEND(&answer->arena, &filter, states, JOB_STATE__PREEMPTED);
    ListHistory query = LIST_HISTORY__INIT;
    query.filter = &filter;
    query.since = MAX(job->submit_time, job->start_time - DAY);
    query.until = job->start_time;
    query.all_attempts = true;
    return walk_history(
        &(struct job_walk){client, &answer->display, keep_victim, .context = answer}, query, err);
}

/* ---- How it ended ---- */

static void put_failure(struct buf *out, const JobRecord *job)
{
    if (job->reason == REASON__LAUNCH_FAILURE)
        buf_puts(out, "It could not be started");
    else if (job->exit_signal)
        buf_printf(out, "It was killed by signal %u (%s)", job->exit_signal,
                   strsignal((int)job->exit_signal));
    else
        buf_printf(out, "It exited with status %u", job->exit_code);
}

static void put_cancellation(struct buf *out, const JobRecord *job)
{
    struct passwd entry, *user = NULL;
    char strings[4096];
    getpwuid_r(job->cancelled_by, &entry, strings, sizeof strings, &user);
    buf_puts(out, "It was cancelled");
    if (job->reason == REASON__DEPENDENCY_NEVER)
        buf_puts(out, ", since its dependency could never be met");
    else if (job->idleness && job->idleness->stage == IDLENESS__STAGE__RECLAIMED)
        buf_puts(out, " for being idle");
    else if (job->cancelled_by_user && user)
        buf_printf(out, " by %s", user->pw_name);
    else if (job->cancelled_by_user)
        buf_printf(out, " by user %u", job->cancelled_by);
}

static void put_end(struct buf *out, const JobRecord *job)
{
    static const char *const plain[] = {
        [JOB_STATE__COMPLETED] = "It succeeded",
        [JOB_STATE__TIMEOUT] = "It ran out of time",
        [JOB_STATE__NODE_FAIL] = "It lost a node",
        [JOB_STATE__DEADLINE] = "It could not end by its deadline",
        [JOB_STATE__OUT_OF_MEMORY] = "It used more memory than it was given",
        [JOB_STATE__REQUEUED] = "It was put back in the queue",
    };
    if (job->state == JOB_STATE__FAILED)
        put_failure(out, job);
    else if (job->state == JOB_STATE__CANCELLED)
        put_cancellation(out, job);
    else if (job->state == JOB_STATE__PREEMPTED)
        buf_printf(out, "It was preempted by job %u", job->preempted_by);
    else
        buf_puts(out, (size_t)job->state < ARRAY_LEN(plain) ? plain[job->state] : "It ended");
}

void history_explain_end(struct answer *answer)
{
    Explanation *why = answer->why;
    const JobRecord *job = why->job;
    struct buf text = {0};
    put_end(&text, job);
    if (*job->reason_detail)
        buf_printf(&text, " (%s)", job->reason_detail);
    if (job->n_grants) {
        buf_puts(&text, ", after ");
        duration_format_words(&text, (job->end_time ? job->end_time : answer->display.now) -
                                         job->start_time);
        buf_printf(&text, " on %s", job->parts[0]->nodelist);
    } else if (job->state == JOB_STATE__CANCELLED) {
        buf_puts(&text, " before it started");
    }
    buf_putc(&text, '.');
    why->cause = "ended";
    why->summary = arena_take(&answer->arena, &text);
    if (*job->relaxed)
        MESSAGE_APPEND(&answer->arena, why, notes,
                       arena_printf(&answer->arena, "It ran without %s.", job->relaxed));
    if (job->completing)
        MESSAGE_APPEND(&answer->arena, why, notes, "Its processes are still being stopped.");
}
