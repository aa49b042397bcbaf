#include "view/job_walk.h"

#include <unistd.h>

#include "base/bitset.h"
#include "base/map.h"
#include "base/text.h"
#include "model/job.h"
#include "model/task_set.h"
#include "view/site.h"
#include "wire/job_fold.h"

struct known_partition {
    const PartitionInfo *info;
    bool is_visible;
};

struct walker {
    const struct job_walk *walk;
    const JobFilter *filter;
    uid_t uid;
    Reply *reply;
    struct map partitions;
    struct arena lasting, page; /* the first page lasts, since it has the partitions */
};

static const JobSpec no_spec = JOB_SPEC__INIT;
static const Part no_part = PART__INIT;
static const Process no_process = PROCESS__INIT;

/* `text` is the controller's or job_refs_parse()'s, and so well formed. */
static struct task_set read_tasks(const char *text)
{
    struct task_set tasks = {0};
    struct error ignored;
    task_set_parse(&tasks, text, UINT32_MAX, NULL, &ignored);
    return tasks;
}

JobRef *ref_to_record(struct arena *arena, const JobRecord *job)
{
    JobRef *ref = MESSAGE_NEW(arena, job_ref);
    ref->id = job->array_id ? job->array_id : job->id;
    if (job->array_id)
        ref->tasks = *job->array_tasks ? arena_strdup(arena, job->array_tasks)
                                       : arena_printf(arena, "%u", job->array_task);
    return ref;
}

bool ref_names_part(const JobRef *ref, const JobRecord *job, uint32_t part)
{
    if (ref->id == job->array_id && *ref->tasks && !*job->array_tasks) {
        struct task_set tasks = read_tasks(ref->tasks);
        bool named = task_set_has(&tasks, job->array_task);
        task_set_free(&tasks);
        return named;
    }
    if (ref->id == job->id || ref->id == job->array_id)
        return !ref->has_part || ref->part == part;
    return ref->id == job->id + part;
}

/* The controller selects whole jobs, and this their parts. */
static bool wants_part(const JobFilter *filter, const JobRecord *job, uint32_t part)
{
    if (job->n_parts == 1)
        return true;
    bool named = !filter->n_refs, placed = !filter->n_partitions;
    for (size_t i = 0; i < filter->n_refs; i++)
        named |= ref_names_part(filter->refs[i], job, part);
    for (size_t i = 0; i < filter->n_partitions; i++)
        placed |= text_list_has(job->parts[part]->partitions, filter->partitions[i]);
    return named && placed;
}

static bool wants_whole_array(const JobFilter *filter, const JobRecord *job)
{
    for (size_t i = 0; i < filter->n_refs; i++) {
        const JobRef *ref = filter->refs[i];
        if (!*ref->tasks && (ref->id == job->array_id || ref->id == job->id))
            return true;
    }
    return !filter->n_refs;
}

static struct bitset wanted_tasks(const JobFilter *filter, const JobRecord *job)
{
    struct task_set waiting = read_tasks(job->array_tasks);
    struct bitset wanted = {0};
    if (wants_whole_array(filter, job)) {
        task_each (task, &waiting)
            bitset_add(&wanted, task);
    }
    for (size_t i = 0; i < filter->n_refs; i++) {
        if (filter->refs[i]->id != job->array_id || !*filter->refs[i]->tasks)
            continue;
        struct task_set named = read_tasks(filter->refs[i]->tasks);
        task_each (task, &waiting)
            if (task_set_has(&named, (uint32_t)task))
                bitset_add(&wanted, task);
        task_set_free(&named);
    }
    task_set_free(&waiting);
    return wanted;
}

static void visit_waiting_tasks(const struct walker *walker, struct row row)
{
    const struct job_walk *walk = walker->walk;
    struct bitset wanted = wanted_tasks(walker->filter, row.job);
    JobRecord narrowed = *row.job;
    row.job = &narrowed;
    if (walk->split_arrays || bitset_count(&wanted) < 2) {
        narrowed.array_tasks = "";
        bitset_each (task, &wanted) {
            narrowed.array_task = (uint32_t)task;
            walk->visit(&row, walk->context);
        }
    } else {
        struct buf text = {0};
        bitset_format(&wanted, &text);
        narrowed.array_tasks = buf_text(&text);
        walk->visit(&row, walk->context);
        buf_free(&text);
    }
    bitset_free(&wanted);
}

/* In a listing, it comes before step 0. */
#define FIRST_STEP STEP_INTERACTIVE

static int64_t place_of(const StepKey *key)
{
    return key->step == FIRST_STEP ? -1 : (int64_t)key->step;
}

static int compare_keys(const StepKey *a, const StepKey *b)
{
    if (a->job != b->job)
        return COMPARE(a->job, b->job);
    return a->attempt != b->attempt ? COMPARE(a->attempt, b->attempt)
                                    : COMPARE(place_of(a), place_of(b));
}

static int compare_steps(const void *a, const void *b)
{
    return compare_keys((*(StepRecord *const *)a)->key, (*(StepRecord *const *)b)->key);
}

static size_t steps_before(const Reply *reply, uint32_t job, uint32_t attempt)
{
    StepKey key = {.job = job, .attempt = attempt, .step = FIRST_STEP};
    size_t low = 0, high = reply->n_steps;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_keys(reply->steps[middle]->key, &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void keep_partitions(struct walker *walker)
{
    for (size_t i = 0; i < walker->reply->n_partitions; i++) {
        struct known_partition *known = ARENA_NEW(&walker->lasting, struct known_partition);
        known->info = walker->reply->partitions[i];
        known->is_visible = partition_is_visible(known->info);
        map_put_text(&walker->partitions, known->info->name, known);
    }
}

/* Sets the row's partition, and returns whether the caller sees any of those that it has. */
static bool look_up_partitions(const struct walker *walker, struct row *row)
{
    bool is_visible = !walker->partitions.count;
    row->partition = NULL;
    for (const char *at = row->totals->partitions; !is_visible && *(at += *at == ',');) {
        size_t length = strcspn(at, ",");
        const struct known_partition *known = map_get(&walker->partitions, at, length);
        if (known && !row->partition)
            row->partition = known->info;
        is_visible = !known || known->is_visible;
        at += length;
    }
    return is_visible;
}

static void visit_job(struct walker *walker, const JobRecord *job)
{
    const struct job_walk *walk = walker->walk;
    const JobSpec *spec = NULL;
    if (job->spec.len)
        spec = MESSAGE_UNPACK(&walker->page, job_spec, job->spec.data, job->spec.len);
    struct row row = {.display = walk->display, .job = job, .spec = spec ? spec : &no_spec};
    row.process = row.spec->process ? row.spec->process : &no_process;
    if (walker->reply->n_steps) {
        size_t first = steps_before(walker->reply, job->id, job->attempt);
        row.steps = (const StepRecord *const *)walker->reply->steps + first;
        row.step_count = steps_before(walker->reply, job->id, job->attempt + 1) - first;
    }
    for (uint32_t part = 0; part < job->n_parts; part++) {
        row.part_number = part;
        row.totals = job->parts[part];
        bool is_hidden = !look_up_partitions(walker, &row) && walk->hide && job->uid != walker->uid;
        if (is_hidden || !wants_part(walker->filter, job, part))
            continue;
        row.part = part < row.spec->n_parts ? row.spec->parts[part] : &no_part;
        if (*job->array_tasks && (walk->split_arrays || !wants_whole_array(walker->filter, job)))
            visit_waiting_tasks(walker, row);
        else
            walk->visit(&row, walk->context);
    }
}

static void visit_page(struct walker *walker)
{
    Reply *reply = walker->reply;
    display_note_reply(walker->walk->display, reply);
    keep_partitions(walker);
    job_unfold(reply, &walker->page);
    if (reply->n_steps)
        qsort(reply->steps, reply->n_steps, sizeof *reply->steps, compare_steps);
    for (size_t i = 0; i < reply->n_jobs; i++)
        visit_job(walker, reply->jobs[i]);
}

/* The controller prepares each page while the one before is being read. If that goes wrong, an
 * ordinary call tries again, or says why. */
static int walk_pages(const struct job_walk *walk, Request *request, const JobFilter *filter,
                      uint64_t *page, struct error *err)
{
    struct walker walker = {.walk = walk, .filter = filter, .uid = getuid()};
    struct client *client = walk->client;
    walker.reply = client_call(client, request, &walker.lasting, err);
    if (request->body_case == REQUEST__BODY_LIST_JOBS)
        request->list_jobs->partitions = false;
    while (walker.reply) {
        *page = walker.reply->next_page;
        bool is_coming = *page && client_send(client, request, &walker.lasting, err) == 0;
        visit_page(&walker);
        if (!*page)
            break;
        arena_reset(&walker.page);
        walker.reply =
            is_coming ? client_receive(client, client->patience_ms, &walker.page, err) : NULL;
        if (!walker.reply)
            walker.reply = client_call(client, request, &walker.page, err);
    }
    map_free(&walker.partitions);
    arena_free(&walker.lasting);
    arena_free(&walker.page);
    return walker.reply ? 0 : -1;
}

int walk_queue(const struct job_walk *walk, ListJobs query, struct error *err)
{
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_LIST_JOBS;
    request.list_jobs = &query;
    query.partitions |= walk->hide;
    query.folded = true;
    return walk_pages(walk, &request, query.filter, &query.page, err);
}

int walk_history(const struct job_walk *walk, ListHistory query, struct error *err)
{
    Request request = REQUEST__INIT;
    request.body_case = REQUEST__BODY_LIST_HISTORY;
    request.list_history = &query;
    return walk_pages(walk, &request, query.filter, &query.page, err);
}

int walk_job_history(const struct job_walk *walk, JobRef *ref, ListHistory query, struct error *err)
{
    JobFilter filter = JOB_FILTER__INIT;
    filter.refs = &ref;
    filter.n_refs = 1;
    query.filter = &filter;
    query.until = FOREVER;
    return walk_history(walk, query, err);
}

static void note_job(UNUSED const struct row *row, void *found)
{
    *(bool *)found = true;
}

int queue_has_job(struct client *client, uint32_t id, struct error *err)
{
    JobRef ref = JOB_REF__INIT;
    JobFilter filter = JOB_FILTER__INIT;
    ListJobs query = LIST_JOBS__INIT;
    ref.id = id;
    filter.refs = (JobRef *[]){&ref};
    filter.n_refs = 1;
    query.filter = &filter;
    bool found = false;
    struct job_walk walk = {client, &(struct display){0}, note_job, .context = &found};
    return walk_queue(&walk, query, err) < 0 ? -1 : found;
}
