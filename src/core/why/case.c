/* The request, and the pieces that every answer is made of. */
#include "core/why/case.h"

#include "core/describe.h"
#include "core/jobs.h"
#include "core/list.h"
#include "core/nodes.h"
#include "core/replicas.h"
#include "core/select.h"
#include "core/why.h"

void case_conclude(struct job_case *job, const char *cause, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    job->answer->cause = cause;
    job->answer->summary = arena_vprintf(job->arena, format, args);
    va_end(args);
}

void case_note(struct job_case *job, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    MESSAGE_APPEND(job->arena, job->answer, notes, arena_vprintf(job->arena, format, args));
    va_end(args);
}

const char *case_duration(const struct job_case *job, seconds duration)
{
    struct buf text = {0};
    duration_format_short(&text, duration);
    return arena_take(job->arena, &text);
}

const char *case_wait(const struct job_case *job, seconds wait)
{
    struct buf text = {0};
    duration_format_words(&text, wait);
    return arena_take(job->arena, &text);
}

const char *case_nodes(const struct job_case *job, const struct bitset *nodes)
{
    return nodes_text(job->core, nodes);
}

const char *case_name(const struct job_case *job, const struct entry *entry)
{
    if (!entry->member)
        return arena_printf(job->arena, "%u", entry->job.id);
    if (!job_is_bundle(entry))
        return arena_printf(job->arena, "%u_%u", entry->member->array->id, entry->array_task);
    struct buf text = {0};
    buf_printf(&text, "%u_[", entry->member->array->id);
    task_set_format(&entry->member->tasks, &text);
    buf_putc(&text, ']');
    return arena_take(job->arena, &text);
}

static void explain_wait(struct job_case *job)
{
    job->inquiry = inquiry_open(job->core->sched, &job->entry->job);
    job->answer->expected_start = job->record->start_time;
    levers_list(job);
    if (!service_explain(job))
        causes_find(job);
    remedies_find(job);
    inquiry_close(job->inquiry);
    vec_free(&job->levers);
}

/* Of an array's tasks, the one that is nearest to a start says most. Lower is better. */
static int interest_of(const struct entry *entry)
{
    if (job_is_waiting(entry))
        return entry->reason != REASON__NONE;
    return entry->run ? 2 : 3;
}

static const struct entry *find_subject(const struct core *core, const JobRef *ref)
{
    slot_vec named = {0};
    const struct entry *best = NULL;
    select_named(core, ref, 0, &named);
    vec_each (slot, &named)
        if (!best || interest_of(slot->entry) < interest_of(best))
            best = slot->entry;
    vec_free(&named);
    return best && ref->part < best->spec->parts ? best : NULL;
}

int handle_explain(struct core *core, struct call *call, struct error *err)
{
    const struct entry *entry = find_subject(core, call->request->explain);
    if (!entry)
        return fail_no_such_job(err);
    const struct entry *named = entry, *ahead = replicas_ahead_of(core, entry);
    entry = ahead ? ahead : entry;
    struct arena *arena = &core->scratch;
    Explanation *answer = call->reply->explanation = MESSAGE_NEW(arena, explanation);
    answer->job = describe_job(core, entry, WITH_SPEC | WITH_GRANTS, arena);
    answer->job->payload = 0;
    answer->is_replica = entry->spec->replicas;
    struct job_case job = {core,        call,  entry,           spec_unpack(entry->spec, arena),
                           answer->job, arena, .answer = answer};
    if (ahead)
        case_note(&job, "Replicas are placed one at a time, and %s comes after this one.",
                  case_name(&job, named));
    if (job_is_waiting(entry))
        explain_wait(&job);
    else if (job_is_running(entry))
        placed_explain(&job);
    if (*answer->cause)
        labels_explain(&job);
    return handle_ping(core, call, err);
}
