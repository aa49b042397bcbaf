#include "core/metrics.h"

#include <math.h>

#include "base/text.h"
#include "core/jobs.h"
#include "core/outbox.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./"

enum {
    MOST_METRICS = 32,
    MOST_NAME_BYTES = 64,
};

static struct metric *find(const struct run *run, const char *name)
{
    vec_each (metric, &run->metrics)
        if (text_equal(metric->name, name))
            return metric;
    return NULL;
}

static void put(struct run *run, const Metric *metric)
{
    struct metric *known = find(run, metric->name);
    if (known)
        known->value = metric->value;
    else
        vec_push(&run->metrics, (struct metric){xstrdup(metric->name), metric->value});
}

static int check(const struct run *run, const RecordMetrics *asked, struct error *err)
{
    size_t count = run->metrics.count;
    for (size_t i = 0; i < asked->n_metrics; i++) {
        const Metric *metric = asked->metrics[i];
        size_t length = strlen(metric->name);
        if (!length || length > MOST_NAME_BYTES || strspn(metric->name, NAME_CHARACTERS) < length)
            return fail(err, ERR_INVALID,
                        "a metric's name is 1 to %d letters, digits and any of _-./, not '%.80s'",
                        MOST_NAME_BYTES, metric->name);
        if (!isfinite(metric->value))
            return fail(err, ERR_INVALID, "the value of %s is not a finite number", metric->name);
        count += !find(run, metric->name);
    }
    if (count > MOST_METRICS)
        return fail(err, ERR_LIMIT, "a job records at most %d metrics", MOST_METRICS);
    return 0;
}

int handle_record_metrics(struct core *core, struct call *call, struct error *err)
{
    const RecordMetrics *asked = call->request->record_metrics;
    struct entry *entry = job_find(core, asked->job);
    if (!entry)
        return fail_no_such_job(err);
    if (job_check_owner(core, call, entry, err) < 0)
        return -1;
    if (!entry->run || entry->attempt != asked->attempt)
        return fail(err, ERR_STATE, "job %u is not running%s", asked->job,
                    entry->run ? " that attempt" : "");
    if (check(entry->run, asked, err) < 0)
        return -1;
    for (size_t i = 0; i < asked->n_metrics; i++)
        put(entry->run, asked->metrics[i]);
    job_changed(core, entry);
    return 0;
}

void metrics_describe(const struct run *run, JobRecord *record, struct arena *arena)
{
    vec_each (metric, &run->metrics) {
        Metric *message = MESSAGE_NEW(arena, metric);
        message->name = arena_strdup(arena, metric->name);
        message->value = metric->value;
        MESSAGE_APPEND(arena, record, metrics, message);
    }
}

void metrics_restore(struct run *run, const JobRecord *record)
{
    for (size_t i = 0; i < record->n_metrics; i++)
        put(run, record->metrics[i]);
}

void metrics_free(struct run *run)
{
    vec_each (metric, &run->metrics)
        free(metric->name);
    vec_free(&run->metrics);
}
