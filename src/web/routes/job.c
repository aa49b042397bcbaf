/* Questions about one job. */
#include "view/job_walk.h"
#include "view/record_json.h"
#include "view/spec_fields.h"
#include "view/summary.h"
#include "view/why/answer.h"
#include "web/routes.h"

static json_t *field(void (*put)(struct buf *, const struct row *), const struct row *row)
{
    struct buf text = {0};
    put(&text, row);
    json_t *value = json_text(buf_text(&text));
    buf_free(&text);
    return value;
}

static json_t *details_to_json(const struct row *row)
{
    const JobRecord *job = row->job;
    struct summary *summary = summary_of(job, row->spec);
    json_t *object = summary_to_json(summary);
    free(summary);
    json_object_update_new(
        object,
        JSON_MEMBERS(
            {"comment", json_text(row->spec->comment)},
            {"reason_detail", json_text(job->reason_detail)},
            {"exit_signal", job->exit_signal ? json_integer(job->exit_signal) : json_null()},
            {"dependency", json_text(job->dependency)},
            {"work_dir", json_text(row->process->work_dir)}, {"command", field(asked_command, row)},
            {"submit_line", json_text(row->spec->submit_line)},
            {"stdout", field(asked_output, row)}, {"stderr", field(asked_error, row)},
            {"span", json_text(job->span)}, {"relaxed", json_text(job->relaxed)},
            {"metrics", metrics_to_json(job->metrics, job->n_metrics)},
            {"placement", placement_to_json(job)}));
    return object;
}

struct search {
    const JobRef *ref;
    json_t *found;
};

/* A bare id that is an array's selects all of its tasks, and is also that of one record. */
static void consider(const struct row *row, void *context)
{
    struct search *search = context;
    if (search->found && (row->job->id != search->ref->id || row->part_number))
        return;
    json_decref(search->found);
    search->found = details_to_json(row);
}

static json_t *find_job(struct exchange *exchange, JobFilter *filter, struct error *err)
{
    struct search search = {filter->refs[0], NULL};
    struct job_walk walk = {&exchange->client, &exchange->display, consider, .context = &search};
    ListJobs live = LIST_JOBS__INIT;
    ListHistory past = LIST_HISTORY__INIT;
    live.filter = past.filter = filter;
    live.details = true;
    if (walk_queue(&walk, live, err) < 0 || (!search.found && walk_history(&walk, past, err) < 0)) {
        json_decref(search.found);
        return NULL;
    }
    if (!search.found)
        error_set(err, ERR_NOT_FOUND, "Invalid job id specified: there is no job %s",
                  exchange->subject);
    return search.found;
}

int show_job(struct exchange *exchange, struct error *err)
{
    JobFilter *filter = exchange_job(exchange, err);
    json_t *job = filter ? find_job(exchange, filter, err) : NULL;
    return job ? exchange_answer(exchange, job) : -1;
}

int explain_job(struct exchange *exchange, struct error *err)
{
    const JobFilter *filter = exchange_job(exchange, err);
    struct answer answer = {.display = exchange->display};
    int result = filter ? answer_find(&answer, &exchange->client, filter->refs[0], err) : -1;
    if (result == 0)
        exchange_answer(exchange, answer_to_json(&answer));
    arena_free(&answer.arena);
    return result;
}

static json_t *point_to_json(const UsePoint *point)
{
    return JSON_MEMBERS(
        {"time", json_integer(point->time)}, {"seconds", json_milli(point->span_ms)},
        {"cpus", json_milli(point->cpu_milli)},
        {"memory_mib", json_integer((json_int_t)point->memory_mib)},
        {"gpus", point->has_gpus ? json_milli(point->gpu_milli) : json_null()},
        {"gpu_memory_mib",
         point->has_gpus ? json_integer((json_int_t)point->gpu_memory_mib) : json_null()});
}

int read_use(struct exchange *exchange, struct error *err)
{
    JobFilter *filter = exchange_job(exchange, err);
    if (!filter)
        return -1;
    ReadUse query = READ_USE__INIT;
    query.job = filter->refs[0];
    const Reply *reply = exchange_ask(exchange, REQUEST__BODY_READ_USE, &query, err);
    json_t *past = !reply && err->code == ERR_NOT_FOUND ? find_job(exchange, filter, err) : NULL;
    if (!reply && !past)
        return -1;
    json_decref(past);

    const JobUse *use = reply && reply->use && reply->use->n_jobs ? reply->use->jobs[0] : NULL;
    json_t *points = json_array();
    for (size_t i = 0; use && i < use->n_series; i++)
        json_array_append_new(points, point_to_json(use->series[i]));
    return exchange_answer(
        exchange, JSON_MEMBERS({"now", json_integer(exchange->identity->now)}, {"points", points}));
}
