#include "sim/workload.h"

#include "base/text.h"

enum {
    FIRST_UID = 1000
};

struct amounts amounts_of_record(const JobRecord *record)
{
    struct amounts sum = {0};
    for (size_t i = 0; i < record->n_parts; i++) {
        const PartTotals *part = record->parts[i];
        sum.cpu_milli += part->cpu_milli;
        for (size_t k = 0; k < part->n_devices; k++)
            if (text_equal(part->devices[k]->kind, "gpu"))
                sum.gpu_milli += part->devices[k]->milli;
    }
    return sum;
}

const char *workload_name(struct workload *workload, const char *text)
{
    char *copy = map_get_text(&workload->names, text);
    if (!copy) {
        copy = arena_strdup(&workload->arena, text);
        map_put_text(&workload->names, copy, copy);
    }
    return copy;
}

struct submitter workload_submitter(struct workload *workload, const char *user,
                                    const char *account)
{
    user = workload_name(workload, *user ? user : *account ? account : "unknown");
    uint32_t *uid = map_get_text(&workload->users, user);
    if (!uid) {
        uid = ARENA_NEW(&workload->arena, uint32_t);
        *uid = text_equal(user, "root") ? 0 : FIRST_UID + (uint32_t)workload->users.count;
        map_put_text(&workload->users, user, uid);
    }
    return (struct submitter){*uid, user, workload_name(workload, account)};
}

static int compare_submissions(const void *left, const void *right)
{
    const struct trace_job *a = left, *b = right;
    return a->submit != b->submit ? COMPARE(a->submit, b->submit) : COMPARE(a->order, b->order);
}

void workload_sort(struct workload *workload)
{
    vec_sort(&workload->jobs, compare_submissions);
}

struct edge {
    seconds time;
    bool rises;
    const struct amounts *amounts;
};

static int compare_edges(const void *left, const void *right)
{
    const struct edge *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->rises, b->rises);
}

struct amounts workload_peak(const struct workload *workload)
{
    VEC(struct edge) edges = {0};
    vec_each (job, &workload->jobs) {
        seconds start = job->recorded_start == NO_TIME ? job->submit : job->recorded_start;
        vec_push(&edges, (struct edge){start, true, &job->size.total});
        vec_push(&edges, (struct edge){start + job->run_time, false, &job->size.total});
    }
    vec_sort(&edges, compare_edges);

    struct amounts held = {0}, peak = {0};
    vec_each (edge, &edges) {
        held.cpu_milli += edge->rises ? edge->amounts->cpu_milli : -edge->amounts->cpu_milli;
        held.gpu_milli += edge->rises ? edge->amounts->gpu_milli : -edge->amounts->gpu_milli;
        peak.cpu_milli = MAX(peak.cpu_milli, held.cpu_milli);
        peak.gpu_milli = MAX(peak.gpu_milli, held.gpu_milli);
    }
    vec_free(&edges);
    return peak;
}

void workload_free(struct workload *workload)
{
    vec_each (job, &workload->jobs)
        if (job->dependency)
            dependency_free(job->dependency);
    vec_free(&workload->jobs);
    drops_free(&workload->drops);
    warnings_free(&workload->notes);
    map_free(&workload->names);
    map_free(&workload->users);
    arena_free(&workload->arena);
}
